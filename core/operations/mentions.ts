// The inbox's search. It finds the conversations that have all the words, in any order and with or without accents.
import type { ReadEntry } from '../messages/turns';
import type { StoreScope } from '../scope/scope';
import { type Preview, PREVIEW_CHARS } from './overview';
import { readBackwards, searchedTextsOf } from './search';

/** What a list shows before the place where a word was found. */
const LEAD_IN_CHARS = 30;
const MAX_WORDS = 20;

/** Latin accents, Hebrew points and Arabic vowel signs. In other scripts a mark makes another letter. */
const ACCENTS = /[\u0300-\u036f]|[\u05b0-\u05bc]|[\u064b-\u0652]/g;
/** The letters that Unicode does not take apart. */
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
};

function folded(text: string): string {
	return text
		.normalize('NFKD')
		.toLowerCase()
		.replace(ACCENTS, '')
		.replace(/[ßøłđıæœς’]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
		.normalize('NFC');
}

export interface Mention {
	/** The position of the message that has most of the words. */
	position: string;
	excerpt: string;
}

function mentionIn(entry: ReadEntry, word: string): Mention {
	const text = searchedTextsOf(entry).join(' ').normalize('NFC');
	// Folding changes a text's length only a little, so the place in the folded text is near enough.
	const from = Math.max(folded(text).indexOf(word) - LEAD_IN_CHARS, 0);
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
	const words = folded(text).split(/\s+/).filter(Boolean).slice(0, MAX_WORDS);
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
