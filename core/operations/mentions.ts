// The inbox's search. It finds the conversations that have all the words, in any order and with or without accents.
import type { ReadEntry } from '../messages/turns';
import type { StoreScope } from '../scope/scope';
import { type Preview, PREVIEW_CHARS } from './overview';
import { readBackwards, searchedTextsOf } from './search';

/** What a list shows before the place where a word was found. */
const LEAD_IN_CHARS = 30;
/** Chinese, Japanese and Korean letters are twice as wide, so a row has room for fewer. */
const WIDE_LEAD_IN_CHARS = 10;
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;
const MAX_WORDS = 20;

/**
 * Latin accents, Hebrew points, and Arabic's vowel signs, hamza and stretching line. In other scripts a mark
 * makes another letter.
 */
const ACCENTS = /[\u0300-\u036f]|[\u05b0-\u05bc]|[\u064b-\u0655]|\u0670|\u0640/g;
/** The letters that Unicode does not take apart, and those that writers use for one another. */
const PLAIN_LETTERS: Record<string, string> = {
	ß: 'ss',
	ø: 'o',
	ł: 'l',
	đ: 'd',
	ı: 'i',
	æ: 'ae',
	œ: 'oe',
	ς: 'σ',
	'’': "'",
	ة: 'ه',
	ى: 'ي',
	ی: 'ي',
	ک: 'ك',
};
const VARIANT_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join('')}]`, 'g');
/** Both the Arabic and the Persian digits start at a multiple of 16. */
const EASTERN_DIGITS = /[\u0660-\u0669\u06f0-\u06f9]/g;

function folded(text: string): string {
	return text
		.normalize('NFKD')
		.toLowerCase()
		.replace(ACCENTS, '')
		.replace(VARIANT_LETTERS, (letter) => PLAIN_LETTERS[letter] ?? letter)
		.replace(EASTERN_DIGITS, (digit) => String(digit.charCodeAt(0) % 16))
		.normalize('NFC');
}

/** The quotes and punctuation around a word are not searched for, unless there is nothing else. */
function wordsOf(query: string): string[] {
	const parts = folded(query).split(/[\s,،、]+/);
	const words = parts.flatMap((part) => /[^\p{P}](?:.*[^\p{P}])?/u.exec(part) ?? []);
	return words.length > 0 ? words.slice(0, MAX_WORDS) : [folded(query)];
}

/** Where a word of the folded text starts in the text itself. Folding changes lengths, so it takes a binary search. */
function placeOf(word: string, text: string): number {
	const foldedPlace = folded(text).indexOf(word);
	let low = 0;
	let high = text.length;
	while (low < high) {
		const middle = Math.floor((low + high) / 2);
		if (folded(text.slice(0, middle)).length < foldedPlace) low = middle + 1;
		else high = middle;
	}
	return low;
}

export interface Mention {
	/** The position of the message that has most of the words. */
	position: string;
	excerpt: string;
}

function mentionIn(entry: ReadEntry, word: string): Mention {
	const text = searchedTextsOf(entry).join(' ').normalize('NFC');
	const place = placeOf(word, text);
	const isWide = WIDE.test(text.slice(Math.max(place - LEAD_IN_CHARS, 0), place));
	const from = Math.max(place - (isWide ? WIDE_LEAD_IN_CHARS : LEAD_IN_CHARS), 0);
	const excerpt = (from > 0 ? '…' : '') + text.slice(from, from + PREVIEW_CHARS).toWellFormed();
	return { position: String(entry.position), excerpt };
}

interface Progress {
	missing: string[];
	/** How many of the words the mention has. */
	count: number;
	mention?: Mention;
}

/** By stored key, those that have every word in their keys, name, tags or messages. A name needs no mention. */
export async function mentionsAmong(
	scope: StoreScope,
	previews: Preview[],
	text: string,
): Promise<Map<string, Mention | undefined>> {
	const words = wordsOf(text);
	const progress = new Map<string, Progress>();
	for (const { listed, overview } of previews) {
		const names = folded(
			[overview?.key, overview?.userKey, overview?.name, overview?.tags].flat().join(' '),
		);
		progress.set(listed.storedKey, {
			missing: words.filter((word) => !names.includes(word)),
			count: 0,
		});
	}
	const unnamed = previews
		.map(({ listed }) => listed)
		.filter(({ storedKey }) => progress.get(storedKey)?.missing.length);
	await readBackwards(scope, unnamed, ({ storedKey }, entry) => {
		const own = progress.get(storedKey) as Progress;
		const said = folded(searchedTextsOf(entry).join(' '));
		const found = words.filter((word) => said.includes(word));
		if (found[0] && found.length > own.count) {
			own.count = found.length;
			own.mention = mentionIn(entry, found[0]);
		}
		own.missing = own.missing.filter((word) => !found.includes(word));
		return own.missing.length > 0 ? 'more' : 'enough';
	});
	const complete = [...progress].filter(([, { missing }]) => missing.length === 0);
	return new Map(complete.map(([storedKey, { mention }]) => [storedKey, mention]));
}
