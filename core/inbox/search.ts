import { keyOf } from '../keys';
import { pagesOf } from '../log';
import { kindOf } from '../messages/marks';
import { callsOf, textOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import { activeDirectory, type Scope, type StoreScope } from '../scope';
import type { Listed } from '../stores/contract';
import { catchUp } from './catch-up';
import { isOfNamespace } from './namespace';
import { type PlainMessage, plainMessagesOf } from './transcript';
import { beginWalk, nextOfWalk } from './walk';

export interface SearchQuery {
	query: string;
	limit: number;
	signal?: AbortSignal;
}

export type FoundMessage = PlainMessage & { key: string };

interface Hit {
	storedKey: string;
	entry: ReadEntry;
	at: number;
}

const SESSIONS_PER_STEP = 200;
/** Reads at once, which leaves most of a pool to the chats. */
const BATCH = 3;
const PAGE_ENTRIES = 250;

function asFound(key: string, entry: ReadEntry): FoundMessage[] {
	return plainMessagesOf(entry, true)
		.slice(-1)
		.map((message) => ({ key, ...message }));
}

/** By recall's ranking, best first. */
export async function searchConversation(
	scope: Scope,
	query: SearchQuery,
): Promise<FoundMessage[]> {
	const { search } = await import('../context/recall');
	return (await search(scope, query)).flatMap((entry) => asFound(scope.key, entry));
}

export async function searchConversationsOfUser(
	scope: StoreScope,
	query: SearchQuery,
): Promise<FoundMessage[]> {
	const { searchUser } = await import('../context/recall');
	const hits = await searchUser(scope, query);
	return hits.flatMap(({ storedKey, entry }) => asFound(keyOf(storedKey, scope.namespace), entry));
}

function caseless(text: string): string {
	return text.normalize('NFC').toLowerCase();
}

function contains({ message }: ReadEntry, wanted: string): boolean {
	if (!message || kindOf(message) === 'interrupted') return false;
	const texts = [
		textOf(message.content),
		...callsOf(message).map(({ args }) => JSON.stringify(args)),
	];
	return texts.some((text) => caseless(text).includes(wanted));
}

/** A session's newest hits, back to a time. */
async function hitsIn(
	scope: StoreScope,
	listed: Listed,
	{ query, limit }: SearchQuery,
	since: number,
) {
	const { storedKey } = listed;
	const hits: Hit[] = [];
	const pages = pagesOf(scope.store.sessionAt(storedKey), 'newest', { firstPage: PAGE_ENTRIES });
	for await (const { entries } of pages) {
		if (!isOfNamespace(entries, scope.namespace)) return [];
		for (const entry of entries.toReversed()) {
			const at = entry.at ?? listed.at;
			if (at < since || hits.length >= limit) return hits;
			if (contains(entry, query)) hits.push({ storedKey, entry, at });
		}
	}
	return hits;
}

/** Finds exact text in any case, newest first. It reads a page at a time, and stops when it can. */
export async function searchAll(scope: StoreScope, given: SearchQuery): Promise<FoundMessage[]> {
	const query = { ...given, query: caseless(given.query) };
	const directory = scope.store.directory(activeDirectory(scope.namespace));
	await catchUp(scope);
	const place = await beginWalk(directory);
	let hits: Hit[] = [];
	const oldestWanted = () => hits[query.limit - 1]?.at ?? -Infinity;
	do {
		const step = await nextOfWalk(scope, directory, place, SESSIONS_PER_STEP);
		for (let from = 0; from < step.length; from += BATCH) {
			query.signal?.throwIfAborted();
			const batch = step.slice(from, from + BATCH).filter(({ at }) => at >= oldestWanted());
			const more = await Promise.all(
				batch.map((listed) => hitsIn(scope, listed, query, oldestWanted())),
			);
			hits = [...hits, ...more.flat()].sort((a, b) => b.at - a.at).slice(0, query.limit);
		}
		place.after = step[SESSIONS_PER_STEP - 1];
	} while (place.after && place.after.at >= oldestWanted());
	return hits.flatMap(({ storedKey, entry }) => asFound(keyOf(storedKey, scope.namespace), entry));
}
