import { asTags, folded } from '../conversation/details';
import { directoryName } from '../gate/waiting';
import { activeDirectory, type StoreScope } from '../scope';
import type { Listed } from '../stores/contract';
import { followMerge } from '../user/merged-keys';
import { type User, userWithKey } from '../users';
import { catchUp } from './catch-up';
import { fromCursor, toCursor } from './cursor';
import { type Glance, glanceAt, GLANCES_AT_ONCE, type Overview } from './overview';
import { adoptOlderPauses, mendListings } from './paused';
import { beginWalk, nextOfWalk, type WalkPlace } from './walk';

export const STATES = ['any', 'waiting', 'paused', 'notPaused'] as const;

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

export interface ListQuery extends DetailFilters {
	limit: number;
	cursor?: string;
	state?: (typeof STATES)[number];
	userKey?: string;
	activeAfter?: number;
	activeBefore?: number;
	/** The page ends early, with a cursor, once so many conversations have been read. */
	maxRead?: number;
	/** For a list that is asked again every few seconds. It does not look for what others have stored. */
	isRefresh?: boolean;
	/** A last filter, for what takes further reading. It may change what it lets through. */
	narrow?: (glances: Glance[]) => Promise<Glance[]>;
}

function detailsFilter({ name, status, assignee, ...rest }: DetailFilters) {
	const tags = asTags(rest.tags).map(folded);
	const isSame = (wanted: string | undefined, value: string | null) =>
		!wanted?.trim() || folded(wanted) === folded(value ?? '');
	return (overview: Overview) =>
		folded(overview.name ?? '').includes(folded(name ?? '')) &&
		tags.every((tag) => overview.tags.some((own) => folded(own) === tag)) &&
		isSame(status, overview.status) &&
		(assignee === null ? overview.assignee === null : isSame(assignee, overview.assignee));
}

function filterOf(query: ListQuery, user: User | undefined) {
	const { state = 'any', activeAfter = -Infinity, activeBefore = Infinity } = query;
	const hasDetails = detailsFilter(query);
	return ({ overview, standing, userIds, listed }: Glance) => {
		const isInState = {
			any: true,
			waiting: standing.waiting !== undefined,
			paused: standing.paused !== undefined,
			notPaused: standing.paused === undefined,
		}[state];
		const activeAt = standing.paused ?? listed.at;
		const isInTime = activeAt >= activeAfter && activeAt < activeBefore;
		const isTheirs = !user || userIds.includes(user.id);
		return overview !== undefined && isInState && isInTime && isTheirs && hasDetails(overview);
	};
}

/** Where the conversations come from, in their order, and how to drop those that do not belong there. */
interface Source {
	place: WalkPlace;
	next(size: number): Promise<Listed[]>;
	mend(glances: Glance[]): Promise<void>;
}

async function sourceOf(scope: StoreScope, query: ListQuery, user?: User): Promise<Source> {
	const { store, namespace } = scope;
	const { state, activeAfter = -Infinity, activeBefore, isRefresh } = query;
	const listing = state === 'waiting' || (state === 'paused' && !user) ? state : undefined;
	const active = store.directory(activeDirectory(namespace));
	const directory = listing
		? store.directory(directoryName(listing, namespace))
		: (user?.conversations ?? active);
	const shape = { began: 'number', at: 'number', storedKey: 'string' } as const;
	const resumed = fromCursor<Listed & { began: number }>(cursorKindOf(query), query.cursor, shape);
	if (!resumed && !isRefresh && listing) await adoptOlderPauses(scope);
	if (!resumed && !isRefresh && directory === active) await catchUp(scope);

	const after = resumed && { at: resumed.at, storedKey: resumed.storedKey };
	const mend = async (glances: Glance[]) => {
		if (listing) return await mendListings(scope, listing, glances);
		const gone = glances.filter(({ page, overview }) => !overview && page.entries.length === 0);
		if (gone.length > 0) await active.remove(gone.map(({ listed }) => listed));
	};
	if (listing === 'waiting') {
		// A conversation keeps its place for as long as it waits, so plain pages miss none.
		const place = { began: 0, after };
		return { place, mend, next: (limit) => directory.page({ after: place.after, limit }) };
	}
	const place = resumed ? { began: resumed.began, after } : await beginWalk(directory);
	if (activeBefore !== undefined) place.after ??= { at: activeBefore, storedKey: '' };
	const next = async (size: number) =>
		(await nextOfWalk(scope, directory, place, size)).filter(({ at }) => at >= activeAfter);
	return { place, mend, next };
}

function cursorKindOf({ state }: ListQuery): string {
	return state === 'waiting' ? 'list waiting' : 'list';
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

	// By stored key, because one whose place is mended may be met again.
	const found = new Map<string, Overview>();
	const page = (hasMore: boolean) => ({
		conversations: [...found.values()],
		nextCursor: hasMore
			? toCursor(cursorKindOf(query), { began: place.began, ...place.after })
			: null,
	});
	for (let read = 0; read < maxRead;) {
		// A first step that did not fill the page shows that a filter lets few through.
		const size = read === 0 ? Math.min(limit + 1, GLANCES_AT_ONCE) : GLANCES_AT_ONCE;
		const glances = await glanceAt(scope, await source.next(size));
		await source.mend(glances);
		const passing = glances.filter(isWanted);
		const wanted = new Map((narrow ? await narrow(passing) : passing).map((it) => [it.listed, it]));
		for (const { listed } of glances) {
			const overview = wanted.get(listed)?.overview;
			if (overview && found.size >= limit) return page(true);
			if (overview) found.set(listed.storedKey, overview);
			place.after = listed;
		}
		if (glances.length < size) return page(false);
		read += size;
	}
	return page(true);
}
