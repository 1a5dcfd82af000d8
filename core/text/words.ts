import { detectLanguage, type Language, simplified, UNSPACED_STOP_WORDS } from './languages';

const UNSPACED =
	'\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const LETTER = `[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]`;
// Intl.Segmenter is slow, and quadratic on long input, so it is used only on short runs of scripts without
// spaces.
const TOKEN = new RegExp(`([${UNSPACED}]{1,200})|${LETTER}+(?:[\\-_.@+'\\/]${LETTER}+)*`, 'gv');
const PAIRED_SCRIPT = /[\p{sc=Han}\p{sc=Hangul}]{2,}/gu;
const MAX_TERM_CHARS = 80;

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

export interface SplitText {
	/** Words to be stemmed, without stop words. */
	words: string[];
	/** Terms that are matched as they are. */
	exact: string[];
	language: Language;
}

/** Pairs of characters find a name that the dictionary splits differently in each sentence. */
function characterPairs(text: string): string[] {
	return (text.match(PAIRED_SCRIPT) ?? []).flatMap((run) => {
		const characters = [...run];
		return characters.slice(1).map((second, index) => characters[index] + second);
	});
}

function unspacedTerms(run: string): string[] {
	const words = Array.from(segmenter.segment(run), ({ segment }) => segment);
	const content = words.map((word) => (UNSPACED_STOP_WORDS.has(word) ? ' ' : word));
	return [
		...new Set([...content.filter((word) => word !== ' '), ...characterPairs(content.join(''))]),
	];
}

export function wordsOf(text: string): SplitText {
	const spaced: string[] = [];
	const exact: string[] = [];
	for (const [token, unspaced] of simplified(text).matchAll(TOKEN)) {
		if (unspaced) {
			exact.push(...unspacedTerms(unspaced));
		} else if (token.length <= MAX_TERM_CHARS) {
			const parts = token.split(/[-_.@+/]/);
			// An order number or an e-mail address is found whole, however it is punctuated, or by a part.
			if (parts.length > 1) exact.push(parts.join(''));
			if (/\d/.test(token)) {
				const pieces = token.match(/\d{3,}/g) ?? [];
				exact.push(...pieces.filter((digits) => !parts.includes(digits)));
			}
			if (/\p{sc=Hangul}/u.test(token)) exact.push(...characterPairs(token));
			spaced.push(...parts);
		}
	}
	const language = detectLanguage(spaced);
	const isStopWord = (word: string) => language.stopWords.has(word);
	const words = spaced
		.filter((word) => !isStopWord(word))
		.flatMap((word) => word.split("'"))
		.filter((word) => !isStopWord(word) && (word.length > 1 || /\d/.test(word)));
	return { words, exact, language };
}
