// Splits a short statement into its phrases: the runs of words that carry meaning.
import { stopwords as arabicWords } from '@orama/stopwords/arabic';

import { detectLanguage, type Language, simplified, UNSPACED_STOP_WORDS } from './languages';

export interface Word {
	/** As it was written. */
	written: string;
	/** Without case and accents. */
	plain: string;
	/** It is taken for a name, at first because it has a capital letter inside a sentence. */
	isName: boolean;
	/** Its place among all words of the statement. */
	index: number;
}

export type Phrase = Word[];

export function hasDigit({ plain }: Word): boolean {
	return /\d/.test(plain);
}

/** It could be anything, unless a word beside it says what. */
export function isShortNumber({ plain }: Word): boolean {
	return /^\d{1,2}$/.test(plain);
}

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

/** In a language without a list of stop words, a word this short in UTF-8 is taken for grammar. */
const GRAMMAR_BYTES = 2;
/** French and Italian join an article or a pronoun to the next word, as in "l'arachide". */
const ELISION = /^(?:[djlms]|all|dell|[JS](?=['’]\p{Ll}))['’]/u;

const ARABIC_STOP_WORDS = new Set(arabicWords.map(simplified));

function isGrammar(plain: string, { stopWords }: Language): boolean {
	if (/\d/.test(plain)) return false;
	const isShort =
		Buffer.byteLength(plain) <= GRAMMAR_BYTES || /^\p{sc=Hiragana}{1,2}$/u.test(plain);
	return (
		isShort ||
		stopWords.has(plain) ||
		UNSPACED_STOP_WORDS.has(plain) ||
		ARABIC_STOP_WORDS.has(plain)
	);
}

export function languageOf(texts: string[]): Language {
	return detectLanguage(simplified(texts.join(' ')).match(/[\p{L}\p{M}']+/gu) ?? []);
}

/** Punctuation and words of grammar end a phrase. Those words are given separately. */
export function phrasesIn(statement: string, language: Language) {
	const phrases: Phrase[] = [[]];
	const grammar: Word[] = [];
	let index = 0;
	let startsSentence = true;
	for (const { segment, isWordLike } of segmenter.segment(statement)) {
		if (!isWordLike) {
			if (/[^\s-]/.test(segment)) phrases.push([]);
			startsSentence ||= /[.!?:]/.test(segment);
			continue;
		}
		const written = segment.replace(/['’]s$/, '').replace(ELISION, '');
		const plain = simplified(written);
		const isName = !startsSentence && /^\p{Lu}/u.test(written);
		const word = { written, plain, isName, index };
		if (isGrammar(simplified(segment), language) || isGrammar(plain, language)) {
			grammar.push(word);
			phrases.push([]);
		} else {
			phrases.at(-1)?.push(word);
		}
		startsSentence = false;
		index++;
	}
	return { phrases: phrases.filter(({ length }) => length > 0), grammar };
}

/** The names of days and months, and the words of "tomorrow" and "next week". Many facts share them. */
export function timeWordsOf({ code }: Language): Set<string> {
	const names = new Intl.DateTimeFormat(code, { timeZone: 'UTC', weekday: 'long', month: 'long' });
	// 29 days on is the next month, and the next day of the week.
	const dates = Array.from({ length: 12 }, (_, month) =>
		names.format(Date.UTC(2024, 0, 25 + month * 29)),
	);
	const relative = new Intl.RelativeTimeFormat(code, { numeric: 'auto' });
	const units = ['day', 'week', 'month', 'year'] as const;
	const periods = units.flatMap((unit) => [-1, 0, 1].map((count) => relative.format(count, unit)));
	return new Set(simplified([...dates, ...periods].join(' ')).match(/[\p{L}\p{M}]+/gu));
}
