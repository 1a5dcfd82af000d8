import { keyOf } from '../keys';
import { readEntries } from '../log';
import { PAUSE, pausedUntil } from '../gate/pause';
import { isoOf } from '../messages/time';
import { cutToChars } from '../messages/tokens';
import { activeDirectory, type StoreScope } from '../scope';
import type { Listed } from '../stores/contract';
import { authorsAmong } from '../user/access';
import { AUTHORS, authorsIn, withAuthors } from '../user/authors';
import { followMerge } from '../user/merged-keys';
import { type User, userWithKey } from '../users';
import { catchUp, UNDATED_BELOW } from './catch-up';
import { fromCursor, toCursor } from './cursor';
import { isOfNamespace } from './namespace';
import { pausedByActivity } from './paused';
import { plainMessagesOf } from './transcript';
import { beginWalk, nextOfWalk, type WalkPlace } from './walk';

export interface ListQuery {
	limit: number;
	cursor?: string;
	userKey?: string;
	activeAfter?: number;
	activeBefore?: number;
	paused?: boolean;
}

export interface Overview {
	key: string;
	userKey: string | null;
	lastAt: string | null;
	lastMessage: string | null;
	pausedUntil: string | null;
}

const PREVIEW_CHARS = 500;
/** Reads at once, which leaves most of a pool to the chats. */
const BATCH = 5;

/** Gives undefined for what is no conversation of this namespace, or of this user. */
async function overviewOf(
	scope: StoreScope,
	listed: Listed,
	user?: User,
): Promise<Overview | undefined> {
	const read = await scope.store.sessionAt(listed.storedKey).read({
		entries: { end: 'newest', limit: 4, maxBytes: 2 ** 16, brief: true },
		documents: [AUTHORS, PAUSE],
	});
	const entries = await readEntries(read.entries, { textChars: PREVIEW_CHARS });
	const paused = pausedUntil(read);
	const stamped = withAuthors(
		{ ids: [], shared: false, key: keyOf(listed.storedKey, scope.namespace) },
		authorsAmong(entries),
	);
	const authors = authorsIn(read) ?? stamped;
	if (entries.length === 0 && !paused) {
		await scope.store.directory(activeDirectory(scope.namespace)).remove([listed]);
		return undefined;
	}
	// Redis may hold lists that are no conversations.
	const isForeign = !paused && !entries.some(({ message }) => message);
	if (isForeign || !isOfNamespace(entries, scope.namespace)) return undefined;
	if (user && !authors.ids.includes(user.id)) return undefined;
	const said = entries.flatMap((entry) => plainMessagesOf(entry, false));
	const last = said.findLast(({ role, hidden }) => role !== 'note' && !hidden) ?? said.at(-1);
	const lastAt = entries.at(-1)?.at ?? listed.at;
	return {
		key: authors.key,
		userKey: authors.shared ? null : (authors.ids[0] ?? null),
		lastAt: lastAt < UNDATED_BELOW ? null : isoOf(lastAt),
		lastMessage: last ? cutToChars(last.text, PREVIEW_CHARS) : null,
		pausedUntil: isoOf(paused),
	};
}

function placeIn(cursor: string | undefined): WalkPlace | undefined {
	const shape = { began: 'number', at: 'number', storedKey: 'string' } as const;
	const place = fromCursor<Listed & { began: number }>('list', cursor, shape);
	return place && { began: place.began, after: { at: place.at, storedKey: place.storedKey } };
}

/** A page of conversations, last active first. */
export async function listConversations(scope: StoreScope, query: ListQuery) {
	const { store, namespace } = scope;
	const { limit, userKey, activeAfter = -Infinity, activeBefore, paused } = query;
	const user = userKey === undefined ? undefined : userWithKey(store, namespace, userKey);
	if (user) await followMerge(scope, user);
	const directory =
		user?.conversations ??
		(paused ? await pausedByActivity(scope) : store.directory(activeDirectory(namespace)));
	const resumed = placeIn(query.cursor);
	if (!resumed && !user && !paused) await catchUp(scope);
	const place = resumed ?? (await beginWalk(directory));
	if (activeBefore !== undefined) place.after ??= { at: activeBefore, storedKey: '' };

	const conversations: Overview[] = [];
	for (;;) {
		const size = Math.min(limit, 500) + 1;
		const step = (await nextOfWalk(scope, directory, place, size)).filter(
			({ at }) => at >= activeAfter,
		);
		for (let from = 0; from < step.length; from += BATCH) {
			const batch = step.slice(from, from + BATCH);
			const overviews = await Promise.all(batch.map((listed) => overviewOf(scope, listed, user)));
			for (const [index, overview] of overviews.entries()) {
				const isWanted =
					overview && (paused === undefined || paused === (overview.pausedUntil !== null));
				if (isWanted && conversations.length >= limit) {
					return {
						conversations,
						nextCursor: toCursor('list', { began: place.began, ...place.after }),
					};
				}
				if (isWanted) conversations.push(overview);
				place.after = batch[index];
			}
		}
		if (step.length < size) return { conversations, nextCursor: null };
	}
}
