// Tells a statement's value from its label. The value of "Is allergic to nuts" is "nuts".
import { type Label, labelOf } from './labels';
import type { Language } from './languages';
import {
	hasDigit,
	isShortNumber,
	type Phrase,
	phrasesIn,
	timeWordsOf,
	type Word,
} from './statement';

export interface Value {
	/** What the statement is about, as far as its labels say. */
	topics: Set<Label>;
	phrases: Phrase[];
	/** The statement names a time too, which is left out of the phrases. */
	hasTime: boolean;
	/** All words that carry meaning, with the labels. */
	words: Word[];
	/** Names that are also words of grammar, such as "Will". */
	ambiguousNames: Word[];
}

/** In these scripts' languages the verb comes last. */
const VERB_LAST = /[\p{sc=Hiragana}\p{sc=Hangul}\p{sc=Devanagari}]/u;
const WITHOUT_CAPITALS = /^[\p{sc=Han}\p{sc=Katakana}\p{sc=Arabic}]/u;

/** Leaves some words out, and ends a phrase at each. */
function without(phrases: Phrase[], isLeftOut: (word: Word, next?: Word) => boolean): Phrase[] {
	const pieces: Phrase[] = [];
	for (const phrase of phrases) {
		pieces.push([]);
		for (const [index, word] of phrase.entries()) {
			if (isLeftOut(word, phrase[index + 1])) pieces.push([]);
			else pieces.at(-1)?.push(word);
		}
	}
	return pieces.filter(({ length }) => length > 0);
}

function isLabelled(topics: Set<Label>): boolean {
	return [...topics].some((topic) => topic !== 'subject');
}

function isFollowedByNames({ plain }: Word): boolean {
	const label = labelOf(plain);
	return label === 'name' || label === 'home';
}

function isSubject({ plain }: Word): boolean {
	return labelOf(plain) === 'subject';
}

/** In "table number 2" and "called back", the word after the label says nothing without it. */
function isLabel({ plain }: Word, next?: Word): boolean {
	const label = labelOf(plain);
	if (next && label === 'other') return !isShortNumber(next);
	if (next && label === 'name') return next.isName;
	return label !== undefined;
}

/** Such as "work address", which names a topic and has no value. */
function isBareTopic([phrase = [], ...others]: Phrase[]): boolean {
	const label = labelOf(phrase.at(-1)?.plain ?? '');
	const hasValue = phrase.some((word) => word.isName || hasDigit(word));
	return others.length === 0 && !hasValue && label !== undefined && label !== 'diet';
}

/** A fact mostly starts with its verb, as in "Plays tennis". "Green tea" and "Baker Street" have none. */
function startsWithVerb([first]: Phrase, start: number, language: Language): boolean {
	if (!first || first.index !== start || first.isName || hasDigit(first)) return false;
	if (language.code === 'en' && /^[a-z]+$/.test(first.plain)) return /(?:s|ed)$/.test(first.plain);
	return start > 0 || !/^\p{Ll}/u.test(first.written);
}

/** For a statement without a known label. Its first word then says what kind of fact it is. */
function withoutVerb(
	phrases: Phrase[],
	start: number,
	language: Language,
	isVerbLast: boolean,
): Phrase[] {
	const [first = [], ...rest] = isVerbLast ? phrases.toReversed() : phrases;
	if (rest.length > 0 && first.length === 1 && !first[0]?.isName) return rest;
	const hasVerb = first.length > 1 && !isVerbLast && startsWithVerb(first, start, language);
	return [hasVerb ? first.slice(1) : first, ...rest];
}

/** A capital is the usual sign of a name. Where it is no sign, the label or the user's own words tell. */
function markNames(words: Word[], quoted: Word[], language: Language): void {
	const nameLabel = words.find(isFollowedByNames);
	// Many people type without capitals. A topic such as "address at work" has no number and no "is".
	const isTypedInLowerCase =
		words.every(({ written }) => !/^\p{Lu}/u.test(written)) &&
		words.some((word) => hasDigit(word) || word.plain === 'is');
	for (const word of words) {
		const followsLabel = nameLabel !== undefined && word.index > nameLabel.index;
		word.isName ||= quoted.some((other) => other.isName && other.plain === word.plain);
		word.isName ||=
			followsLabel && !hasDigit(word) && (isTypedInLowerCase || WITHOUT_CAPITALS.test(word.plain));
		// German gives every noun a capital.
		if (labelOf(word.plain) || (language.code === 'de' && !followsLabel)) word.isName = false;
	}
}

/** As in "Is called April" or "Is called Will", where the word is neither a month nor grammar. */
function isIntroducedAsName(word: Word, all: Word[]): boolean {
	const before = all.findLast(({ index, plain }) => index < word.index && plain !== 'is');
	return /^\p{Lu}./u.test(word.written) && labelOf(before?.plain ?? '') === 'name';
}

/** Every statement starts with a capital, so it takes more to show that its first word is a name. */
function startsWithName(phrases: Phrase[], topics: Set<Label>, language: Language): boolean {
	const [phrase = []] = phrases;
	const [first, second] = phrase;
	if (first?.index !== 0 || !/^\p{Lu}/u.test(first.written) || labelOf(first.plain)) return false;
	if (second?.isName) return !startsWithVerb(phrase, 0, language);
	return !second && topics.has('name') && !phrases.flat().some(({ isName }) => isName);
}

/** `quotes` are the user's own words behind the statement. */
export function valueOf(statement: string, quotes: string[], language: Language): Value {
	const { phrases: meaningful, grammar } = phrasesIn(statement, language);
	const words = meaningful.flat();
	const all = [...words, ...grammar].sort((a, b) => a.index - b.index);
	const topics = new Set(all.flatMap(({ plain }) => labelOf(plain) ?? []));

	const quoted = quotes.flatMap((quote) => phrasesIn(quote, language).phrases.flat());
	markNames(all, quoted, language);
	const [first] = words;
	if (first && startsWithName(meaningful, topics, language)) first.isName = true;
	const timeWords = timeWordsOf(language);
	const times = words.filter((word) => timeWords.has(word.plain) && !isIntroducedAsName(word, all));
	for (const word of times) word.isName = false;

	const labelled = without(meaningful, isSubject);
	let withTimes = without(labelled, isLabel);
	if (withTimes.length === 0 || isBareTopic(labelled)) {
		withTimes = labelled;
	} else if (!isLabelled(topics)) {
		const start = first && isSubject(first) ? first.index + 1 : 0;
		withTimes = withoutVerb(labelled, start, language, VERB_LAST.test(statement));
	}

	const phrases = withTimes
		.map((phrase) =>
			phrase.some(hasDigit) ? phrase : phrase.filter((word) => !times.includes(word)),
		)
		.filter(({ length }) => length > 0);
	return {
		topics,
		phrases,
		hasTime: phrases.length < withTimes.length,
		words: labelled.flat(),
		ambiguousNames: grammar.filter((word) => isIntroducedAsName(word, all)),
	};
}
