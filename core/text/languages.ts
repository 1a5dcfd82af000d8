import { stemmer as dutch } from '@orama/stemmers/dutch';
import { stemmer as english } from '@orama/stemmers/english';
import { stemmer as french } from '@orama/stemmers/french';
import { stemmer as german } from '@orama/stemmers/german';
import { stemmer as italian } from '@orama/stemmers/italian';
import { stemmer as portuguese } from '@orama/stemmers/portuguese';
import { stemmer as russian } from '@orama/stemmers/russian';
import { stemmer as spanish } from '@orama/stemmers/spanish';
import { stopwords as dutchWords } from '@orama/stopwords/dutch';
import { stopwords as englishWords } from '@orama/stopwords/english';
import { stopwords as frenchWords } from '@orama/stopwords/french';
import { stopwords as germanWords } from '@orama/stopwords/german';
import { stopwords as italianWords } from '@orama/stopwords/italian';
import { stopwords as japaneseWords } from '@orama/stopwords/japanese';
import { stopwords as mandarinWords } from '@orama/stopwords/mandarin';
import { stopwords as portugueseWords } from '@orama/stopwords/portuguese';
import { stopwords as russianWords } from '@orama/stopwords/russian';
import { stopwords as spanishWords } from '@orama/stopwords/spanish';

import { baseForm } from './irregular-english';

export interface Language {
	code: string;
	stem: (word: string) => string;
	stopWords: Set<string>;
}

/** Folds case, width and the accents of alphabets. Other scripts' marks are parts of letters. */
export function simplified(text: string): string {
	return text
		.normalize('NFKD')
		.toLowerCase()
		.replace(/[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640]/g, '')
		.replace(/[ßıøłđς’]/g, (letter) => FOLDED_LETTERS[letter] ?? letter)
		.normalize('NFC');
}

const FOLDED_LETTERS: Record<string, string> = {
	ß: 'ss',
	ı: 'i',
	ø: 'o',
	ł: 'l',
	đ: 'd',
	ς: 'σ',
	'’': "'",
};

/** Most lists also hold long words that carry meaning, such as the Spanish for "account". */
function language(
	code: string,
	stemmer: (word: string) => string,
	words: string[],
	maxLength = 5,
): Language {
	const stopWords = new Set(words.map(simplified).filter((word) => word.length <= maxLength));
	return { code, stem: (word) => simplified(stemmer(word)), stopWords };
}

const ENGLISH = language('en', (word) => english(baseForm(word)), [...englishWords, 'a'], Infinity);

/** Stored indexes refer to a language by its index in this list, so the order must not change. */
export const LANGUAGES = [
	ENGLISH,
	// These two stemmers recognise their commonest noun ending only with its accents, so the accents are
	// restored.
	language('es', (word) => spanish(word.replace(/cion$/, 'ción')), spanishWords),
	language('pt', (word) => portuguese(word.replace(/cao$/, 'ção')), portugueseWords),
	language('fr', french, frenchWords),
	language('de', german, germanWords),
	language('it', italian, italianWords),
	language('nl', dutch, dutchWords),
	language('ru', russian, russianWords),
];

export const UNSPACED_STOP_WORDS = new Set([...mandarinWords, ...japaneseWords]);

/** The language with the most stop words in the text. English wins a tie. */
export function detectLanguage(words: string[]): Language {
	const sample = words.slice(0, 100);
	const votes = LANGUAGES.map(({ stopWords }) => sample.filter((w) => stopWords.has(w)).length);
	return LANGUAGES[votes.indexOf(Math.max(...votes))] ?? ENGLISH;
}
