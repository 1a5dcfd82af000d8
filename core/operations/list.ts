import { asTags, comparableText } from '../features/hand-off/details';
import { directoryName, type ListName, putInDirectories } from '../features/hand-off/paused-lists';
import { activeDirectory, scopeAt, type StoreScope } from '../scope/scope';
import { type User, userWithKey } from '../scope/user';
import type { Listed } from '../storage/contract';
import { followMerge } from '../users/merged-keys';
import { catchUp, UNDATED_BELOW } from './catch-up';
import { fromCursor, toCursor } from './cursor';
import {
	countUndated,
	type DateFilter,
	filtersByDate,
	isInTime,
	warnOfUndated,
} from './date-filter';
import { nextFailed, recordAbandoned } from './failed';
import { migrateNamespace } from './migrations';
import { type Overview, type Preview, PREVIEWS_AT_ONCE, previewsOf } from './overview';
import { beginWalk, nextOfWalk, type WalkPlace } from './walk';

// Keeps the directories of paused and waiting conversations true, as a list comes across their faults.

async function putEachInDirectories(scope: StoreScope, previews: Preview[]): Promise<void> {
	for (const { listed, listTimes } of previews)
		if (listTimes.paused !== undefined)
			await putInDirectories(scopeAt(scope, listed.storedKey), {});
}

/** No code runs when a pause ends by itself, so its conversation stays listed until a list meets it. */
async function repairList(scope: StoreScope, list: ListName, previews: Preview[]) {
	const wrong = previews.filter(({ listed, listTimes }) => listTimes[list] !== listed.at);
	const ended = wrong.filter(({ listTimes }) => listTimes[list] === undefined);
	if (ended.length > 0) {
		const sessions = ended.map(({ listed }) => listed);
		await scope.store.directory(directoryName(list, scope.namespace)).remove(sessions);
		// One of them may have been paused again since it was read.
		const again = await previewsOf(scope, sessions);
		wrong.push(...again);
	}
	const belonging = wrong.filter(({ listTimes }) => listTimes[list] !== undefined);
	await putEachInDirectories(scope, belonging);
}

export const STATES = ['any', 'waiting', 'failed', 'paused', 'notPaused'] as const;

/** An empty one lets everything through. */
export interface DetailFilters {
	/** Any part of it. */
	name?: string;
	/** A conversation needs all of them. A list, or text with commas. */
	tags?: unknown;
	status?: string;
	/** Null is for those without one. */
	assignee?: string | null;
}

export interface ListQuery extends DetailFilters, DateFilter {
	limit: number;
	cursor?: string;
	state?: (typeof STATES)[number];
	userKey?: string;
	/** The page ends early, with a cursor, once so many conversations have been read. */
	maxRead?: number;
	/** For a list that is asked again every few seconds. It does not look for what others have stored. */
	isRefresh?: boolean;
	/**
	 * For a reader who watches the top of the list. A later page then does not look for the conversations that
	 * have moved up since the first, so it costs the same however many have.
	 */
	isWatched?: boolean;
	/** Ends a watched list at this time in its directory. */
	since?: number;
	/** A last filter, for what takes further reading. It may change what it lets through. */
	narrow?: (previews: Preview[]) => Promise<Preview[]>;
}

function detailsFilter({ name, status, assignee, ...rest }: DetailFilters) {
	const tags = asTags(rest.tags).map(comparableText);
	const isSame = (wanted: string | undefined, value: string | null) =>
		!wanted?.trim() || comparableText(wanted) === comparableText(value ?? '');
	return (overview: Overview) =>
		comparableText(overview.name ?? '').includes(comparableText(name ?? '')) &&
		tags.every((tag) => overview.tags.some((own) => comparableText(own) === tag)) &&
		isSame(status, overview.status) &&
		(assignee === null ? overview.assignee === null : isSame(assignee, overview.assignee));
}

/** All the filters but those by date. */
export function filterOf(query: Omit<ListQuery, 'limit'>, user?: User) {
	const { state = 'any' } = query;
	const hasDetails = detailsFilter(query);
	return ({ overview, listTimes, userIds }: Preview) => {
		const isInState = {
			any: true,
			waiting: listTimes.waiting !== undefined,
			failed: overview?.failed === true,
			paused: listTimes.paused !== undefined,
			notPaused: listTimes.paused === undefined,
		}[state];
		const isTheirs = !user || userIds.includes(user.id);
		return overview !== undefined && isInState && isTheirs && hasDetails(overview);
	};
}

/** Where the conversations come from, in their order, and how to drop those that do not belong there. */
interface Source {
	place: WalkPlace;
	/** Whether this is the first page of a list that stops before the undated conversations. */
	skipsUndated?: boolean;
	next(size: number): Promise<Listed[]>;
	repair(previews: Preview[]): Promise<void>;
}

async function sourceOf(scope: StoreScope, query: ListQuery, user?: User): Promise<Source> {
	const { store, namespace } = scope;
	const { state, activeAfter = -Infinity, activeBefore, isRefresh } = query;
	const list = state === 'waiting' || (state === 'paused' && !user) ? state : undefined;
	const active = store.directory(activeDirectory(namespace));
	const directory = list
		? store.directory(directoryName(list, namespace))
		: (user?.conversations ?? active);
	const shape = { began: 'number', at: 'number', storedKey: 'string' } as const;
	const resumed = fromCursor<Listed & { began: number }>(cursorKindOf(query), query.cursor, shape);
	const after = resumed && { at: resumed.at, storedKey: resumed.storedKey };
	if (state === 'failed') {
		const place = { began: 0, after };
		const next = (count: number) => nextFailed(scope, { after: place.after, count });
		return { place, next, repair: async () => {} };
	}
	if (!resumed && !isRefresh) await recordAbandoned(scope);
	if (!resumed && !isRefresh && list) await migrateNamespace(scope);
	if (!resumed && !isRefresh && directory === active) await catchUp(scope);

	const repair = async (previews: Preview[]) => {
		if (list) return await repairList(scope, list, previews);
		const gone = previews.filter(({ page, overview }) => !overview && page.entries.length === 0);
		if (gone.length > 0) await active.remove(gone.map(({ listed }) => listed));
	};
	// A conversation keeps its place for as long as it waits, so plain pages miss none.
	if (list === 'waiting' || query.isWatched) {
		const place = { began: 0, after };
		const since = list === 'waiting' ? undefined : query.since;
		return { place, repair, next: (limit) => directory.page({ after: place.after, since, limit }) };
	}
	const place = resumed ? { began: resumed.began, after } : await beginWalk(directory);
	if (activeBefore !== undefined) place.after ??= { at: activeBefore, storedKey: '' };
	const earliest = filtersByDate(query) ? Math.max(activeAfter, UNDATED_BELOW) : -Infinity;
	const next = async (size: number) =>
		(await nextOfWalk(scope, directory, place, size)).filter(({ at }) => at >= earliest);
	const skipsUndated = filtersByDate(query) && directory === active && !resumed;
	return { place, repair, next, skipsUndated };
}

function cursorKindOf({ state }: ListQuery): string {
	return state === 'waiting' || state === 'failed' ? `list ${state}` : 'list';
}

/** A page of conversations, last active first. Waiting ones come longest wait first. */
export async function listConversations(scope: StoreScope, query: ListQuery) {
	const { limit, userKey, maxRead = Infinity, narrow } = query;
	const user =
		userKey === undefined ? undefined : userWithKey(scope.store, scope.namespace, userKey);
	if (user) await followMerge(scope, user);
	const isWanted = filterOf(query, user);
	const source = await sourceOf(scope, query, user);
	const { place } = source;

	// The results are kept by stored key, because a conversation whose place is repaired may be met again.
	const found = new Map<string, Overview>();
	const undated = source.skipsUndated
		? await countUndated(scope, isWanted)
		: { count: 0, isAll: true };
	const page = (hasMore: boolean) => {
		if (filtersByDate(query)) warnOfUndated(scope, undated.count, undated.isAll);
		return {
			conversations: [...found.values()],
			nextCursor: hasMore
				? toCursor(cursorKindOf(query), { began: place.began, ...place.after })
				: null,
		};
	};
	for (let read = 0; read < maxRead;) {
		// A first step that did not fill the page shows that a filter lets few through.
		const size = read === 0 ? Math.min(limit + 1, PREVIEWS_AT_ONCE) : PREVIEWS_AT_ONCE;
		const previews = await previewsOf(scope, await source.next(size));
		await source.repair(previews);
		const passing = previews.filter((preview) => isWanted(preview) && isInTime(query, preview));
		const wanted = new Map((narrow ? await narrow(passing) : passing).map((it) => [it.listed, it]));
		for (const preview of previews) {
			const { listed } = preview;
			const overview = wanted.get(listed)?.overview;
			if (overview && found.size >= limit) return page(true);
			if (isWanted(preview) && !preview.overview?.lastAt) undated.count++;
			if (overview) found.set(listed.storedKey, overview);
			place.after = listed;
		}
		if (previews.length < size) return page(false);
		read += size;
	}
	return page(true);
}
