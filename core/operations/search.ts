import { callsOf, kindOf, textOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import { keyOf } from '../scope/keys';
import { activeDirectory, type Scope, type StoreScope } from '../scope/scope';
import type { Listed, Position } from '../storage/contract';
import { PAGE_BYTES, PAGE_ENTRIES, readEntries } from '../storage/paging';
import { pacedMap } from '../util/batches';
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
/** What one round trip reads of all its conversations together. */
const STEP = { entries: 10 * PAGE_ENTRIES, bytes: 4 * PAGE_BYTES };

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
	const { search } = await import('../features/recall');
	return (await search(scope, query)).flatMap((entry) => asFound(scope.key, entry));
}

export async function searchConversationsOfUser(
	scope: StoreScope,
	query: SearchQuery,
): Promise<FoundMessage[]> {
	const { searchUser } = await import('../features/recall');
	const hits = await searchUser(scope, query);
	return hits.flatMap(({ storedKey, entry }) => asFound(keyOf(storedKey, scope.namespace), entry));
}

function caseless(text: string): string {
	return text.normalize('NFC').toLowerCase();
}

/** What a search looks through: a message's text, and the arguments of its tool calls. */
export function searchedTextsOf({ message }: ReadEntry): string[] {
	if (!message || kindOf(message) === 'interrupted') return [];
	return [textOf(message.content), ...callsOf(message).map(({ args }) => JSON.stringify(args))];
}

function contains(entry: ReadEntry, wanted: string): boolean {
	return searchedTextsOf(entry).some((text) => caseless(text).includes(wanted));
}

/**
 * Gives `visit` each conversation's entries, newest first, until it says 'enough'. Every round trip reads a part
 * of all that have more.
 */
export async function readBackwards(
	{ store, namespace }: StoreScope,
	sessions: Listed[],
	visit: (listed: Listed, entry: ReadEntry) => 'more' | 'enough',
	signal?: AbortSignal,
): Promise<void> {
	let open: Array<Listed & { before?: Position }> = sessions;
	while (open.length > 0) {
		signal?.throwIfAborted();
		const range = {
			end: 'newest',
			limit: Math.min(Math.ceil(STEP.entries / open.length), PAGE_ENTRIES),
			maxBytes: Math.min(Math.ceil(STEP.bytes / open.length), PAGE_BYTES),
		} as const;
		const reads = await store.readMany(
			open.map(({ storedKey, before }) => ({
				storedKey,
				query: { entries: { ...range, before } },
			})),
		);
		const unfinished = await pacedMap(open, async (session, index) => {
			const { entries: stored = [], more } = reads[index] ?? {};
			const entries = await readEntries(stored);
			if (!isOfNamespace(entries, namespace)) return [];
			for (const entry of entries.toReversed()) if (visit(session, entry) === 'enough') return [];
			return more && entries[0] ? [{ ...session, before: entries[0].position }] : [];
		});
		open = unfinished.flat();
	}
}

/** Each conversation's newest hits, back to a time. */
async function hitsIn(
	scope: StoreScope,
	sessions: Listed[],
	{ query, limit, signal }: SearchQuery,
	since: number,
): Promise<Hit[]> {
	const hits: Hit[] = [];
	const counts = new Map<string, number>();
	const visit = ({ storedKey, at: listedAt }: Listed, entry: ReadEntry) => {
		const at = entry.at ?? listedAt;
		const count = counts.get(storedKey) ?? 0;
		if (at < since || count >= limit) return 'enough';
		if (contains(entry, query)) {
			hits.push({ storedKey, entry, at });
			counts.set(storedKey, count + 1);
		}
		return 'more';
	};
	await readBackwards(scope, sessions, visit, signal);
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
		const recent = step.filter(({ at }) => at >= oldestWanted());
		const more = await hitsIn(scope, recent, query, oldestWanted());
		hits = [...hits, ...more].sort((a, b) => b.at - a.at).slice(0, query.limit);
		place.after = step[SESSIONS_PER_STEP - 1];
	} while (place.after && place.after.at >= oldestWanted());
	return hits.flatMap(({ storedKey, entry }) => asFound(keyOf(storedKey, scope.namespace), entry));
}
