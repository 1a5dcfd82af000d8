// Which conversations Prune must look at. A directory has them by their oldest turn, and each run adds only
// those that have changed since the last. So its cost does not grow with what is stored and not yet due.
import { defineMetadata } from '../../lifecycle/kinds';
import { activeDirectory, type Scope, type StoreScope } from '../../scope/scope';
import type { Directory, Listed } from '../../storage/contract';
import { listedIn } from '../../storage/directories';
import { byTimeAndKey } from '../../storage/keys';
import { NO_TEXT, OLDEST_ENTRY, readEntries } from '../../storage/paging';
import { readFrom, update } from '../../storage/update';
import { catchUp, namespaceShelf, ScanProgress, UNDATED_BELOW } from '../catch-up';

const PRUNE_DIRECTORIES = 'prune ';

/** A directory gives the latest time first, and keeps the later of two. Times are subtracted from this, so both go to the oldest. */
const FAR_FUTURE = 8e12;
/** The age of a conversation whose turns have yet to be dated. It is always due. */
const UNKNOWN = 0;
/** A message is stored a little after the time that it carries. */
const OVERLAP_MS = 120_000;
const PAGE = 200;

/** The conversations that changed before this time are in the directory. */
export const PruneProgress = defineMetadata<number | undefined>({
	name: 'pruneProgress',
	home: 'namespace',
	directory: PRUNE_DIRECTORIES,
	empty: () => undefined,
});

function directoryName(order: 'by age' | 'undated', namespace: string): string {
	return `${PRUNE_DIRECTORIES}${order} ${JSON.stringify(namespace)}`;
}

function byAge({ store, namespace }: StoreScope): Directory {
	return store.directory(directoryName('by age', namespace));
}

/** For the commit after which a conversation's oldest turn has this time. */
export function listingByAge({ namespace }: StoreScope, oldestAt: number) {
	return { directory: directoryName('by age', namespace), at: FAR_FUTURE - Math.round(oldestAt) };
}

function listByAge(scope: StoreScope, sessions: Listed[]): Promise<void> {
	return byAge(scope).raise(
		sessions.map((each) => ({ ...each, at: listingByAge(scope, each.at).at })),
	);
}

/** For a change that the conversation's last activity does not show, such as an import of old messages. */
export function havePruneLookAt(scope: Scope): Promise<void> {
	return listByAge(scope, [{ storedKey: scope.session.storedKey(), at: UNKNOWN }]);
}

async function* pagesIn(directory: Directory, range: { before?: number; since?: number }) {
	let after = range.before === undefined ? undefined : { at: range.before, storedKey: '' };
	for (;;) {
		const page: Listed[] = await directory.page({ after, since: range.since, limit: PAGE });
		if (page.length > 0) yield page;
		if (page.length < PAGE) return;
		after = page.at(-1);
	}
}

async function listByOldestEntry(scope: StoreScope, sessions: Listed[]): Promise<void> {
	const query = { entries: OLDEST_ENTRY };
	const reads = await scope.store.readMany(sessions.map(({ storedKey }) => ({ storedKey, query })));
	const aged: Listed[] = [];
	for (const [index, listed] of sessions.entries()) {
		const [oldest] = await readEntries(reads[index]?.entries ?? [], NO_TEXT);
		// A conversation without messages, as after an Undo, is as old as its last activity.
		aged.push(oldest ? { ...listed, at: oldest.at ?? UNKNOWN } : listed);
	}
	await listByAge(scope, aged);
}

/**
 * A conversation without dates is listed by its last position. A second directory has the positions that
 * Prune has seen, so comparing the two finds those with new rows, and reads no conversation.
 */
async function listUndated(scope: StoreScope, active: Directory): Promise<void> {
	const seen = scope.store.directory(directoryName('undated', scope.namespace));
	const known = listedIn(seen, {});
	let next = (await known.next()).value;
	for await (const page of pagesIn(active, { before: UNDATED_BELOW })) {
		const changed: Listed[] = [];
		for (const listed of page) {
			while (next && byTimeAndKey(next, listed) > 0) next = (await known.next()).value;
			if (!next || byTimeAndKey(next, listed) !== 0) changed.push(listed);
		}
		if (changed.length === 0) continue;
		await listByAge(
			scope,
			changed.map(({ storedKey }) => ({ storedKey, at: UNKNOWN })),
		);
		await seen.raise(changed);
	}
}

/** Brings the directory up to date. Gives the time before which a message is due. */
export async function prepare(scope: StoreScope, olderThanMs: number): Promise<number> {
	const { store, namespace } = scope;
	await catchUp(scope);
	const shelf = namespaceShelf(scope);
	const read = await readFrom(shelf, { documents: [PruneProgress, ScanProgress] });
	const cutoff = Math.round(read.now - olderThanMs);
	const since = Math.max((PruneProgress.from(read) ?? 0) - OVERLAP_MS, UNDATED_BELOW);
	const active = store.directory(activeDirectory(namespace));
	for await (const page of pagesIn(active, { since })) await listByOldestEntry(scope, page);
	// A scan may list a conversation long after its last message.
	for await (const page of pagesIn(active, {
		before: Math.min(cutoff, since),
		since: UNDATED_BELOW,
	}))
		await listByAge(scope, page);
	await listUndated(scope, active);
	if (!store.scan || ScanProgress.from(read).passedOnce)
		await update(shelf, { documents: [] }, (tx) => tx.set(PruneProgress, Math.round(read.now)));
	return cutoff;
}

/** The conversations that may have a turn from before the cutoff, the oldest first. */
export async function* dueConversations(scope: StoreScope, cutoff: number): AsyncGenerator<Listed> {
	for await (const page of pagesIn(byAge(scope), { since: FAR_FUTURE - cutoff + 1 })) yield* page;
}

export function unlist(scope: StoreScope, listed: Listed): Promise<void> {
	return byAge(scope).remove([listed]);
}
