import { LRUCache } from 'lru-cache';

import { hashOf } from './hash';
import { LANGUAGES } from './languages';
import { wordsOf } from './words';

/**
 * A 32-bit hash of a stem. All but its last bits come from the stem's first letters, so that the
 * forms of a word are of one family even where we have no stemmer.
 */
export type Term = number;

const FAMILY_SHIFT = 7;
const FAMILY_LETTERS = 5;
const MAX_QUESTION_WORDS = 200;

// The cache holds only numbers, because V8 keeps a whole message alive for as long as any substring of it
// is.
const stemmed = new LRUCache<number, Term>({ max: 100_000 });

export function familyOf(term: Term): number {
	return ((term >>> FAMILY_SHIFT) << FAMILY_SHIFT) >>> 0;
}

function termOf(stem: string): Term {
	const start = /\d/.test(stem) ? stem : stem.slice(0, FAMILY_LETTERS);
	return (familyOf(hashOf(start)) | (hashOf(stem, 0x9e3779b9) >>> (32 - FAMILY_SHIFT))) >>> 0;
}

function stemmedTerm(word: string, language: number): Term {
	const key = hashOf(word, 0x27d4eb2f + language * 0x10000) * 2 ** 20 + (hashOf(word, 1) >>> 12);
	let term = stemmed.get(key);
	if (term === undefined)
		stemmed.set(key, (term = termOf(LANGUAGES[language]?.stem(word) ?? word)));
	return term;
}

export function termsOf(text: string): { terms: Uint32Array; language: number } {
	const { words, exact, language: detected } = wordsOf(text);
	const language = LANGUAGES.indexOf(detected);
	const terms = [...words.map((word) => stemmedTerm(word, language)), ...exact.map(termOf)];
	return { terms: Uint32Array.from(terms), language };
}

/**
 * Each word of a question, as the terms that it has in these languages and its own: a short
 * question can be taken for another language than the passage that answers it.
 */
export function askedTerms(question: string, languages: Iterable<number>): Term[][] {
	const { words, exact, language } = wordsOf(question);
	const stemmers = [...new Set([LANGUAGES.indexOf(language), ...languages])];
	const asked = [
		...words.map((word) => stemmers.map((each) => stemmedTerm(word, each))),
		...exact.map((text) => [termOf(text)]),
	];
	return [...new Map(asked.map((terms) => [terms[0], terms])).values()].slice(
		0,
		MAX_QUESTION_WORDS,
	);
}
