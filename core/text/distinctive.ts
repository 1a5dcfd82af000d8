// Finds what is distinctive in a statement, so that other texts which repeat it can be recognised.
// "Lives at 12 Baker Street" is repeated by "Baker Street". "Likes green tea" is not repeated by "black tea".
import { conditionIn, isCommonInNames, type Label, labelOf } from './labels';
import { type Language, simplified } from './languages';
import {
	beginningPattern,
	dayPattern,
	numberPattern,
	searchable,
	withScriptsApart,
	wordsPattern,
} from './spellings';
import { hasDigit, isShortNumber, languageOf, type Phrase, type Word } from './statement';
import { type Value, valueOf } from './value';

export interface Distinctive {
	/** It has a name, a long number or the like, and so is a value and not a topic such as "address". */
	hasMarker: boolean;
	/** Whether a text repeats any distinctive part. */
	isRepeatedIn(text: string): boolean;
	/** Whether another statement says all that this one does, or is a shorter form of it. */
	isDuplicatedBy(statement: string): boolean;
}

const MAX_STATEMENT_CHARS = 600;
const EMAIL = /[\p{L}\p{N}._+-]+@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+/gu;
/** A phone number, an account number or an amount, however it is grouped. */
const LONG_NUMBER = /(?<![\p{L}\d])\d(?:(?:[\s\p{Pd}./()]{0,2}|,(?=\d{3}))\d){4,}(?![\p{L}\d])/gu;
const ISO_DAY = /\d{4}-\d\d-\d\d/g;
const CAPITALISED_WORD = /\p{Lu}[\p{L}\p{M}]*/gu;
/** "Takes sertraline" names a medicine, and "Takes the bus" does not. */
const MEDICINE_LETTERS = 7;

interface Patterns {
	topics: Set<Label>;
	/** Names, codes, long numbers, addresses and conditions. Each is enough by itself. */
	markers: RegExp[];
	/** Pairs of words, or the one word that is the whole value. Each is enough too. */
	parts: RegExp[];
	/** The words of a longer name. They count only with their capital, since "Baker" is also a trade. */
	capitalised: RegExp[];
	/** For a value of separate ordinary words, of which any two count. */
	loose: RegExp[];
}

/** Such as a booking code. A short number alone could be anything. */
function isCode(word: Word): boolean {
	return hasDigit(word) && /\p{L}/u.test(word.plain) && word.plain.length >= 4;
}

function pairsIn(phrase: Phrase): Word[][] {
	return phrase.slice(1).map((word, index) => [phrase[index] as Word, word]);
}

/** A number stands before or after its word, as in "12 April" and "April 12". */
function numberPairsIn(phrase: Phrase): string[] {
	return pairsIn(phrase)
		.filter((pair) => pair.some(hasDigit))
		.flatMap((pair) => (pair.every(hasDigit) ? [pair] : [pair, pair.toReversed()]))
		.map((pair) => wordsPattern(...pair));
}

/** Beside a number, ordinary words are only its label, as in "shoe size 42". */
function wordPairsIn(phrase: Phrase): string[] {
	return pairsIn(phrase)
		.filter((pair) => !pair.some(hasDigit))
		.filter((pair) => !phrase.some(hasDigit) || pair.some(({ isName }) => isName))
		.map((pair) => wordsPattern(...pair));
}

/** Each name of one or more words. */
function namesIn(phrase: Phrase): Word[][] {
	const names: Word[][] = [];
	for (const [index, word] of phrase.entries()) {
		if (!word.isName) continue;
		if (phrase[index - 1]?.isName) names.at(-1)?.push(word);
		else names.push([word]);
	}
	return names;
}

function isTelling({ plain }: Word): boolean {
	return plain.length > 1 && !isCommonInNames(plain);
}

function conditionsIn({ phrases, topics, words }: Value): string[] {
	const singles = phrases.filter(({ length }) => length === 1).flat();
	const isCondition = (word: Word) =>
		topics.has('diet') || (topics.has('medicine') && word.plain.length >= MEDICINE_LETTERS);
	const byTopic = singles.filter(
		(word) =>
			isCondition(word) && !hasDigit(word) && !conditionIn(word.plain) && !labelOf(word.plain),
	);
	return [
		...words.flatMap(({ plain }) => conditionIn(plain) ?? []).map(beginningPattern),
		...byTopic.map((word) => wordsPattern(word)),
	];
}

/** Many facts share a day, so only a day of birth counts. */
function identifiersIn(statement: string, value: Value, language: Language): string[] {
	const days = value.topics.has('birth') ? (statement.match(ISO_DAY) ?? []) : [];
	const numbers = statement.replace(EMAIL, ',').replace(ISO_DAY, ',').match(LONG_NUMBER) ?? [];
	const codes = value.phrases.flat().filter(isCode);
	return [
		...(statement.match(EMAIL) ?? []).map((address) => beginningPattern(simplified(address))),
		...days.map((day) => dayPattern(day, [language.code, 'en'])),
		...numbers.map(numberPattern),
		...codes.map((code) => wordsPattern(code)),
	];
}

/** The one word that is the whole value, as in "Plays tennis" or "Door code is 4711". */
function onlyWordOf({ phrases, hasTime }: Value): Word | undefined {
	const singles = phrases.filter(({ length }) => length === 1).flat();
	const candidates = singles.filter((word) => !isShortNumber(word));
	if (hasTime || phrases.length > 2) return undefined;
	return phrases.length === 1 ? candidates[0] : candidates.find(hasDigit);
}

function patternsOf(givenStatement: string, givenQuotes: string[]): Patterns {
	const prepared = (text: string) => withScriptsApart(text.slice(0, MAX_STATEMENT_CHARS));
	const statement = prepared(givenStatement);
	const quotes = givenQuotes.map(prepared);
	const language = languageOf([statement, ...quotes]);
	const inWords = statement.replace(EMAIL, ',').replace(ISO_DAY, ',').replace(LONG_NUMBER, ',');
	const value = valueOf(inWords, quotes, language);

	const identifiers = identifiersIn(statement, value, language);
	const names = value.phrases.flatMap(namesIn).filter((name) => name[1] ?? name.every(isTelling));
	const markers = [
		...identifiers,
		...names.map((name) => wordsPattern(...name.slice(0, 2))),
		...conditionsIn(value),
	];

	const nameWords = [...names.filter(({ length }) => length > 1).flat(), ...value.ambiguousNames];
	const hasCase = ({ plain }: Word) => /^\p{Ll}/u.test(plain);
	const capitalised = nameWords.filter((word) => isTelling(word) && hasCase(word));
	const caseless = nameWords.filter((word) => isTelling(word) && !hasCase(word));
	const only = markers.length === 0 ? onlyWordOf(value) : undefined;
	const parts = [
		...value.phrases.flatMap(numberPairsIn),
		// Beside an identifier, ordinary words are only its label, as in "booking code X7K2PQ".
		...(identifiers.length === 0 ? value.phrases.flatMap(wordPairsIn) : []),
		...[...caseless, ...(only ? [only] : [])].map((word) => wordsPattern(word)),
	];

	const compile = (source: string) => new RegExp(source, 'u');
	const compileWord = (word: Word) => compile(wordsPattern(word));
	return {
		topics: value.topics,
		markers: markers.map(compile),
		parts: parts.map(compile),
		capitalised: capitalised.map(compileWord),
		loose: markers.length + parts.length === 0 ? value.words.map(compileWord) : [],
	};
}

function hasAnyOf({ markers, parts, capitalised, loose }: Patterns, text: string): boolean {
	const plain = searchable(text);
	const isFound = (pattern: RegExp) => pattern.test(plain);
	if (markers.some(isFound) || parts.some(isFound)) return true;
	if (loose.filter(isFound).length >= Math.max(2, loose.length / 2)) return true;
	if (capitalised.length === 0) return false;
	const withCapitals = simplified(text.match(CAPITALISED_WORD)?.join(' ') ?? '');
	return capitalised.some((pattern) => pattern.test(withCapitals));
}

function hasAllMarkersOf({ markers }: Patterns, text: string): boolean {
	const plain = searchable(text);
	return markers.length > 0 && markers.every((pattern) => pattern.test(plain));
}

/** `quotes` are the user's own words behind the statement. They show its language and its names. */
export function distinctiveIn(statement: string, quotes: string[] = []): Distinctive {
	const patterns = patternsOf(statement, quotes);
	const hasMarker = patterns.markers.length > 0;

	/** As "Lives in Leeds" is of "Address is 12 Baker Street, Leeds". */
	const isShorterForm = (other: string) => {
		const theirs = patternsOf(other, []);
		const isShared = (topic: Label) =>
			topic !== 'subject' && topic !== 'other' && theirs.topics.has(topic);
		return [...patterns.topics].some(isShared) && hasAllMarkersOf(theirs, statement);
	};
	return {
		hasMarker,
		isRepeatedIn: (text) => hasAnyOf(patterns, text),
		isDuplicatedBy: (other) =>
			hasAnyOf(patterns, other) &&
			(!hasMarker || hasAllMarkersOf(patterns, other) || isShorterForm(other)),
	};
}
