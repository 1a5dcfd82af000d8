// A conversation as a list shows it.
import { progressOf } from '../conversation/progress';
import { Failure, hasFailed } from '../features/gate/failure';
import { ConversationDetails, type Details, detailsIn } from '../features/hand-off/details';
import { HandedOff, Pause } from '../features/hand-off/pause';
import { type ListTimes, listTimesIn, waitingSinceOf } from '../features/hand-off/paused-lists';
import { cutToChars } from '../messages/tokens';
import { keyOf } from '../scope/keys';
import type { StoreScope } from '../scope/scope';
import type { Listed } from '../storage/contract';
import { type AnyDocument, namesOf } from '../storage/documents';
import { type Page, readEntries } from '../storage/paging';
import { isoOf } from '../text/time';
import { authorsAmong } from '../users/access';
import { Authors, noAuthors, withAuthors } from '../users/authors';
import { pacedMap } from '../util/batches';
import { UNDATED_BELOW } from './catch-up';
import { isOfNamespace, seemsWithin } from './namespace';
import { plainMessagesOf } from './transcript';

export interface Overview extends Details {
	key: string;
	userKey: string | null;
	/** Both are null for a long conversation that another program or an older release began. */
	startedAt: string | null;
	turns: number | null;
	lastAt: string | null;
	lastMessage: string | null;
	pausedUntil: string | null;
	waitingSince: string | null;
	/** It has been paused at some time. */
	handedOff: boolean;
	/** The workflow failed on a message or after a reply, and nobody has answered since. */
	failed: boolean;
}

export interface Preview {
	listed: Listed;
	/** Its newest entries, with shortened texts. */
	page: Page;
	listTimes: ListTimes;
	userIds: string[];
	/** Missing for what was deleted, or is no conversation of this namespace. */
	overview?: Overview;
}

export const PREVIEW_CHARS = 500;
/** How many conversations one round trip reads. */
export const PREVIEWS_AT_ONCE = 200;

async function previewOf(scope: StoreScope, listed: Listed, page: Page): Promise<Preview> {
	const { entries } = page;
	const paused = Pause.from(page)?.until;
	// Redis may hold lists that are no conversations.
	const isConversation = paused !== undefined || entries.some(({ message }) => message);
	if (!isConversation || !isOfNamespace(entries, scope.namespace))
		return { listed, page, listTimes: {}, userIds: [] };
	const authors =
		Authors.from(page) ??
		withAuthors(noAuthors(keyOf(listed.storedKey, scope.namespace)), authorsAmong(entries));
	const listTimes = await listTimesIn(scope.store.sessionAt(listed.storedKey), page);
	const said = entries.flatMap((entry) => plainMessagesOf(entry, false));
	const last = said.findLast(({ role, hidden }) => role !== 'note' && !hidden) ?? said.at(-1);
	// The directory's time cannot date a message: n8n's own nodes add theirs without changing it.
	const lastAt = entries.length > 0 ? entries.at(-1)?.at : (listTimes.paused ?? listed.at);
	const [turns = null, startedAt] = progressOf(entries, page.more) ?? [];
	const overview = {
		key: authors.key,
		userKey: authors.shared ? null : (authors.ids[0] ?? null),
		...detailsIn(page),
		startedAt: isoOf(startedAt ?? undefined),
		turns,
		lastAt: lastAt === undefined || lastAt < UNDATED_BELOW ? null : isoOf(lastAt),
		lastMessage: last ? cutToChars(last.shownText ?? last.text, PREVIEW_CHARS) : null,
		pausedUntil: isoOf(paused),
		waitingSince: isoOf(waitingSinceOf(listTimes)),
		handedOff: paused !== undefined || HandedOff.isStoredIn(page),
		failed: hasFailed(page),
	};
	return { listed, page, listTimes, userIds: authors.ids, overview };
}

/** Reads up to `PREVIEWS_AT_ONCE` conversations in one round trip, with any further documents. */
export async function previewsOf(
	scope: StoreScope,
	sessions: Listed[],
	documents: AnyDocument[] = [],
): Promise<Preview[]> {
	if (sessions.length === 0) return [];
	const query = {
		entries: { end: 'newest', limit: 4, maxBytes: 2 ** 15, brief: true } as const,
		documents: namesOf([Authors, Pause, HandedOff, Failure, ConversationDetails, ...documents]),
	};
	const reads = await scope.store.readMany(sessions.map(({ storedKey }) => ({ storedKey, query })));
	return await pacedMap(reads, async (read, index) => {
		const entries = await readEntries(read.entries, { textChars: PREVIEW_CHARS });
		return await previewOf(scope, sessions[index] as Listed, { ...read, entries });
	});
}

/** Whether a key that came from outside names a conversation of this namespace. */
export function isWithinNamespace({ namespace }: StoreScope, { listed, page }: Preview): boolean {
	const isStamped = page.entries.some(({ saveId }) => saveId !== undefined);
	return isStamped || seemsWithin(listed.storedKey, namespace);
}

/** Reads any number of conversations, a batch at a time. */
export async function* previewsInBatches(
	scope: StoreScope,
	all: Listed[],
	documents?: AnyDocument[],
) {
	for (let from = 0; from < all.length; from += PREVIEWS_AT_ONCE)
		yield await previewsOf(scope, all.slice(from, from + PREVIEWS_AT_ONCE), documents);
}
