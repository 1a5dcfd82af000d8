// Compares texts by their words, in any script and with no stemmer to load.
import { asSeen } from './as-seen';

/** The least length of a content word, in UTF-8 bytes. Shorter words are mostly function words. */
const CONTENT_WORD_BYTES = 4;

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

export function wordsIn(text: string): Set<string> {
	const words = [...segmenter.segment(asSeen(text))].filter(({ isWordLike }) => isWordLike);
	return new Set(words.map(({ segment }) => segment));
}

export function isContentWord(word: string): boolean {
	return Buffer.byteLength(word) >= CONTENT_WORD_BYTES || /\d/.test(word);
}
