import { callsOf, kindOf, textOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import { keyOf } from '../scope/keys';
import { activeDirectory, type Scope, type StoreScope } from '../scope/scope';
import type { Listed, Position } from '../storage/contract';
import { PAGE_BYTES, PAGE_ENTRIES, readEntries } from '../storage/paging';
import { pacedMap } from '../util/batches';
import { catchUp } from './catch-up';
import { isOfNamespace } from './namespace';
import { type Preview, PREVIEW_CHARS } from './overview';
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
/** What a list shows before the place where a text was found. */
const LEAD_IN_CHARS = 30;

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

function contains({ message }: ReadEntry, wanted: string): boolean {
	if (!message || kindOf(message) === 'interrupted') return false;
	const texts = [
		textOf(message.content),
		...callsOf(message).map(({ args }) => JSON.stringify(args)),
	];
	return texts.some((text) => caseless(text).includes(wanted));
}

/** Each conversation's newest hits, back to a time. Every round trip reads a part of all that have more. */
async function hitsIn(
	{ store, namespace }: StoreScope,
	sessions: Listed[],
	{ query, limit, signal }: SearchQuery,
	since = -Infinity,
): Promise<Hit[]> {
	const hits: Hit[] = [];
	let open: Array<Listed & { found: number; before?: Position }> = sessions.map((listed) => ({
		...listed,
		found: 0,
	}));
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
			for (const entry of entries.toReversed()) {
				const at = entry.at ?? session.at;
				if (at < since || session.found >= limit) return [];
				if (!contains(entry, query)) continue;
				hits.push({ storedKey: session.storedKey, entry, at });
				session.found++;
			}
			return more && entries[0] ? [{ ...session, before: entries[0].position }] : [];
		});
		open = unfinished.flat();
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
		const recent = step.filter(({ at }) => at >= oldestWanted());
		const more = await hitsIn(scope, recent, query, oldestWanted());
		hits = [...hits, ...more].sort((a, b) => b.at - a.at).slice(0, query.limit);
		place.after = step[SESSIONS_PER_STEP - 1];
	} while (place.after && place.after.at >= oldestWanted());
	return hits.flatMap(({ storedKey, entry }) => asFound(keyOf(storedKey, scope.namespace), entry));
}

function excerptOf({ message }: ReadEntry, wanted: string): string | undefined {
	const text = textOf(message?.content ?? '').normalize('NFC');
	const at = text.toLowerCase().indexOf(wanted);
	if (at < 0) return undefined;
	const from = Math.max(at - LEAD_IN_CHARS, 0);
	return (from > 0 ? '…' : '') + text.slice(from, from + PREVIEW_CHARS).toWellFormed();
}

/**
 * Narrows a list to the conversations that have a text in their keys, name, tags or messages. The message
 * that has it takes the place of the last one.
 */
export function mentioning(scope: StoreScope, text: string) {
	const query = caseless(text);
	const isNamed = ({ overview: it }: Preview) =>
		[it?.key, it?.userKey, it?.name, it?.tags]
			.flat()
			.some((own) => caseless(own ?? '').includes(query));
	return async (previews: Preview[]): Promise<Preview[]> => {
		const others = previews.filter((preview) => !isNamed(preview)).map(({ listed }) => listed);
		const hits = await hitsIn(scope, others, { query, limit: 1 });
		const entries = new Map(hits.map(({ storedKey, entry }) => [storedKey, entry]));
		return previews.flatMap((preview) => {
			const entry = entries.get(preview.listed.storedKey);
			const { overview } = preview;
			if (!entry || !overview) return isNamed(preview) ? preview : [];
			const lastMessage = excerptOf(entry, query) ?? overview.lastMessage;
			return { ...preview, overview: { ...overview, lastMessage } };
		});
	};
}
