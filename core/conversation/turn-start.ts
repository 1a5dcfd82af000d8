// Time passes between a user's words and their storing. What was erased meanwhile must not come back.
import type { Scope } from '../scope/scope';
import { userWithId } from '../scope/user';
import type { Snapshot } from '../storage/contract';
import type { Page } from '../storage/paging';
import { MARKS_LAST_MS } from '../storage/rules';
import { readFrom, update, wasErasedSince } from '../storage/update';
import { MergedInto } from '../users/merged-keys';
import { addWaitingRun, WaitingRuns } from './waiting-runs';

/** What a writer saw when it took up someone's words. Plain JSON. */
export interface TurnStart {
	/** On the store's clock. */
	at?: number;
	/** The conversation's. */
	generation?: string;
	/** Whose words they are, each with the generation of their shelf. */
	users: Array<{ id: string; generation?: string }>;
	/** Its ID among the waiting runs, should it have to wait. */
	runId?: string;
	/** It was stored among the waiting runs. */
	isNoted?: boolean;
}

/**
 * A store forgets an erasure after a day. An older run must therefore still be listed among the
 * conversation's waiting runs, since an erasure removes it from there.
 */
export function mustBeListedAsWaiting(
	{ now, retention }: Scope,
	{ at, isNoted }: TurnStart,
): boolean {
	// Where the conversation can expire, a missing run may have expired with it, and proves no erasure.
	return (at !== undefined && now() - at >= MARKS_LAST_MS) || (!!isNoted && !retention.ttlSeconds);
}

/** Those of a turn's users who have been erased since it began, or 'all' when its conversation has. */
export async function erasedSince(
	scope: Scope,
	start: TurnStart,
	head: Pick<Snapshot, 'generation'>,
	ownShelf?: Page,
): Promise<string[] | 'all'> {
	const { store, namespace, session } = scope;
	if (wasErasedSince(start.generation, head)) return 'all';
	let listedUsers: string[] | undefined;
	if (mustBeListedAsWaiting(scope, start)) {
		const runs = WaitingRuns.from(await readFrom(session, { documents: [WaitingRuns] }));
		listedUsers = runs.find(({ id }) => id === start.runId)?.users;
		if (!listedUsers) return 'all';
	}
	const erased: string[] = [];
	for (const { id, generation } of start.users) {
		const known = id === scope.user?.id ? ownShelf : undefined;
		const user = userWithId(store, namespace, id);
		const shelf = known ?? (await readFrom(user.shelf, { documents: [MergedInto] }));
		// A merge since then has put the person's other key into that list.
		const isListed = listedUsers?.some(
			(other) => other === id || other === MergedInto.from(shelf)?.id,
		);
		if (wasErasedSince(generation, shelf) || isListed === false) erased.push(id);
	}
	return erased;
}

/** Puts the conversation among these users', where erasing them will find it. */
export async function listUnder(scope: Scope, userIds: string[], at: number): Promise<void> {
	const listed = [{ storedKey: scope.session.storedKey(), at }];
	const users = userIds.map((id) => userWithId(scope.store, scope.namespace, id));
	await Promise.all(users.map(({ conversations }) => conversations.raise(listed)));
}

/** Whether nothing has been erased since these starts. `ownShelf` is a read of the scope's user's shelf. */
export async function isIntactSince(
	scope: Scope,
	starts: TurnStart[],
	head: Page,
	ownShelf?: Page,
): Promise<boolean> {
	for (const start of starts) {
		const erased = await erasedSince(scope, start, head, ownShelf);
		if (erased === 'all' || erased.length > 0) return false;
	}
	return true;
}

/** Lists a run among the conversation's waiting runs, where an erasure will find it. */
export async function beginWaiting(
	scope: Scope,
	runId: string,
	start: TurnStart,
): Promise<'done' | 'erased'> {
	const users = start.users.map(({ id }) => id);
	const { outcome } = await update(scope.session, { documents: [WaitingRuns] }, async (tx) => {
		// In this order, an erasure either finds the conversation in its user's list, or is noticed here.
		await listUnder(scope, users, Math.round(scope.now()));
		tx.isErased = !(await isIntactSince(scope, [start], tx.read));
		addWaitingRun(tx, { id: runId, users });
		tx.renewLifetime(scope.retention.ttlSeconds || undefined);
	});
	return outcome;
}
