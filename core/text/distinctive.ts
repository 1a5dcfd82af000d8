// Finds what is distinctive in a statement, so that other texts which repeat it can be recognised.
// "Lives at 12 Baker Street" is repeated by "Baker Street". "Likes green tea" is not repeated by "black tea".
import { withPlainDigits } from './digits';
import { simplified } from './languages';
import { languageOf, type Phrase, phrasesIn, timeWordsOf, type Word } from './statement';

export interface Distinctive {
	/** It has a name, a long number or an address, and so is a value and not a topic such as "address". */
	hasMarker: boolean;
	/** Whether a text repeats any distinctive part. */
	isRepeatedIn(text: string): boolean;
	/** Whether a text repeats all its names and numbers, or else a distinctive part. */
	isDuplicatedBy(text: string): boolean;
}

const MAX_STATEMENT_CHARS = 600;
const EMAIL = /[\p{L}\p{N}._+-]+@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+/gu;
/** A phone or account number, however it is grouped. */
const LONG_NUMBER = /(?<![\p{L}\d])\d(?:[ ./()-]{0,2}\d){4,}(?![\p{L}\d])/gu;
const ISO_DAY = /\d{4}-\d\d-\d\d/g;
/** These scripts have no spaces between words, or join endings to them. */
const UNBOUNDED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}]/u;
/** In these scripts' languages the verb comes last. */
const VERB_LAST = /[\p{sc=Hiragana}\p{sc=Hangul}\p{sc=Devanagari}]/u;
const WORD_START = '(?<![\\p{L}\\p{N}])';
const WORD_END = '(?![\\p{L}\\p{N}])';

function escaped(text: string): string {
	return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}

/** A word in any of its usual forms, such as its plural or another case. */
function wordPattern({ plain }: Word): string {
	if (UNBOUNDED.test(plain)) return escaped(plain);
	if (/\d/.test(plain)) return WORD_START + escaped(plain) + WORD_END;
	if (plain.length <= 4)
		return `${WORD_START}${escaped(plain.replace(/(?<=...)s$/, ''))}s?${WORD_END}`;
	const stem = plain.replace(/(?:e[smnr]|[saeiouаеиоуыяюьй])$/u, '');
	return `${WORD_START}${escaped(stem)}\\p{L}{0,2}${WORD_END}`;
}

function pairPattern([first, second]: [Word, Word]): string {
	return `${wordPattern(first)}[^\\p{L}\\p{N}]{0,3}${wordPattern(second)}`;
}

function numberPattern(number: string): string {
	// A phone number is also written with its country's code in the place of its leading zero.
	const digits = [...number.replace(/\D/g, '').replace(/^0+(?=\d{7})/, '')];
	return `${digits.length >= 7 ? '' : '(?<!\\d)'}${digits.join('[ ,./()-]{0,2}')}(?!\\d)`;
}

const hasDigit = ({ plain }: Word) => /\d/.test(plain);

/** Such as a booking code. A short number alone could be anything. */
const isCode = (word: Word) =>
	hasDigit(word) && word.plain.length >= (/\p{L}/u.test(word.plain) ? 4 : Infinity);

/** Beside a number, the other words are only its label, as in "shoe size 42". */
function pairsIn(phrase: Phrase): Array<[Word, Word]> {
	const pairs = phrase.slice(1).map((word, index): [Word, Word] => [phrase[index] as Word, word]);
	const isTelling = (pair: Word[]) => pair.some((word) => hasDigit(word) || word.isCapitalised);
	return phrase.some(hasDigit) ? pairs.filter(isTelling) : pairs;
}

/** The phrases without the verb, such as "Likes" or "allergic", which says what kind of fact it is. */
function valuePhrases(phrases: Phrase[], isVerbLast: boolean): Phrase[] {
	const [first = [], ...rest] = isVerbLast ? phrases.toReversed() : phrases;
	if (rest.length > 0 && first.length === 1 && !first[0]?.isCapitalised) return rest;
	const startsWithVerb = first[0]?.index === 0 && first.length > 1 && !isVerbLast;
	const isVerb =
		startsWithVerb && first[0] !== undefined && !hasDigit(first[0]) && !first[0].isCapitalised;
	return [isVerb ? first.slice(1) : first, ...rest];
}

interface Patterns {
	/** Names, codes, long numbers and addresses. Each is enough by itself. */
	markers: string[];
	/** Pairs of words, or the one word that is the whole value. Each is enough too. */
	parts: string[];
	/** The first word of a longer name. It counts only with its capital, since "Baker" is also a trade. */
	firstNames: string[];
	/** For a value of separate ordinary words, of which any two count. */
	loose: string[];
}

function patternsOf(given: string, quotes: string[]): Patterns {
	const statement = withPlainDigits(given.slice(0, MAX_STATEMENT_CHARS)).replace(ISO_DAY, ',');
	const identifiers = [
		...(statement.match(EMAIL) ?? []).map((address) => escaped(simplified(address))),
		...(statement.replace(EMAIL, ',').match(LONG_NUMBER) ?? []).map(numberPattern),
	];
	const language = languageOf([statement, ...quotes]);
	const timeWords = timeWordsOf(language);
	const phrases = phrasesIn(statement.replace(EMAIL, ',').replace(LONG_NUMBER, ','), language);
	const quoted = quotes.flatMap((quote) =>
		phrasesIn(quote.slice(0, MAX_STATEMENT_CHARS), language).flat(),
	);
	for (const word of phrases.flat()) {
		word.isCapitalised ||= quoted.some(
			(other) => other.isCapitalised && other.plain === word.plain,
		);
		// German gives every noun a capital.
		if (language.code === 'de' || timeWords.has(word.plain)) word.isCapitalised = false;
	}

	const withTimes = valuePhrases(phrases, VERB_LAST.test(statement));
	const isTimeWord = ({ plain }: Word) => timeWords.has(plain);
	const value = withTimes
		.map((phrase) => (phrase.some(hasDigit) ? phrase : phrase.filter((word) => !isTimeWord(word))))
		.filter(({ length }) => length > 0);
	const markers = [...identifiers, ...value.flat().filter(isCode).map(wordPattern)];
	const firstNames: string[] = [];
	const hasIdentifier = markers.length > 0;
	const numberPairs: string[] = [];
	for (const phrase of value) {
		for (const [index, word] of phrase.entries()) {
			const next = phrase[index + 1];
			if (!word.isCapitalised || phrase[index - 1]?.isCapitalised) continue;
			markers.push(next?.isCapitalised ? pairPattern([word, next]) : wordPattern(word));
			if (next?.isCapitalised) firstNames.push(WORD_START + escaped(word.written) + WORD_END);
		}
		numberPairs.push(
			...pairsIn(phrase)
				.filter((pair) => pair.some(hasDigit))
				.map(pairPattern),
		);
	}
	if (hasIdentifier) return { markers, parts: numberPairs, firstNames, loose: [] };

	const parts = value.flatMap(pairsIn).map(pairPattern);
	const singles = value.filter(({ length }) => length === 1).flat();
	const [only] = singles.filter(({ plain }) => !/^\d{1,2}$/.test(plain));
	// A number after its label, as in "Door code is 4711", is the whole value too.
	const isAlone = withTimes.length === 1 || (withTimes.length === 2 && only && hasDigit(only));
	const isWholeValue = only && isAlone && markers.length === 0;
	if (isWholeValue) parts.push(wordPattern(only));
	const isLoose = markers.length + parts.length === 0;
	return { markers, parts, firstNames, loose: isLoose ? phrases.flat().map(wordPattern) : [] };
}

/** `quotes` are the user's own words behind the statement. They show its language and its names. */
export function distinctiveIn(statement: string, quotes: string[] = []): Distinctive {
	const patterns = patternsOf(statement, quotes);
	const compile = (sources: string[]) => sources.map((source) => new RegExp(source, 'u'));
	const markers = compile(patterns.markers);
	const parts = compile(patterns.parts);
	const firstNames = compile(patterns.firstNames);
	const loose = compile(patterns.loose);
	const plainForm = (text: string) => withPlainDigits(simplified(text));

	const isRepeatedIn = (text: string) => {
		const plain = plainForm(text);
		const isFound = (pattern: RegExp) => pattern.test(plain);
		return (
			markers.some(isFound) ||
			parts.some(isFound) ||
			firstNames.some((pattern) => pattern.test(text)) ||
			loose.filter(isFound).length >= Math.max(2, loose.length / 2)
		);
	};
	return {
		hasMarker: markers.length > 0,
		isRepeatedIn,
		isDuplicatedBy: (text) =>
			markers.length > 0
				? markers.every((pattern) => pattern.test(plainForm(text)))
				: isRepeatedIn(text),
	};
}
