// Time passes between a user's words and their storing. What was erased meanwhile must not come back.
import {
	commitOf,
	CONFLICT,
	type DocumentsRead,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../storage/documents';
import { firstPage, NO_TEXT, type Page } from '../storage/paging';
import type { Scope } from '../scope/scope';
import type { Commit, Snapshot } from '../storage/contract';
import { hasFullRights } from '../storage/rights';
import { MARKS_LAST_MS } from '../storage/rules';
import { MERGED_INTO, mergedIntoIn } from '../users/merged-keys';
import { userWithId } from '../scope/user';
import { WAITING_RUNS, waitingRunsIn } from './waiting-runs';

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

/** What a load has read, which saves reading it again. */
export interface Loaded {
	/** With the documents that the commit depends on. */
	head?: Page;
	/** The shelf of the scope's user. */
	shelf?: DocumentsRead;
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
	head: Pick<Snapshot, 'generation' | 'missingRights'>,
	ownShelf?: DocumentsRead,
): Promise<string[] | 'all'> {
	const { store, namespace, session } = scope;
	if (wasErasedSince(start.generation, head)) return 'all';
	let listedUsers: string[] | undefined;
	if (mustBeListedAsWaiting(scope, start) && hasFullRights(head)) {
		const runs = waitingRunsIn(await session.read({ documents: [WAITING_RUNS] }));
		listedUsers = runs.find(({ id }) => id === start.runId)?.users;
		if (!listedUsers) return 'all';
	}
	const erased: string[] = [];
	for (const { id, generation } of start.users) {
		const known = id === scope.user?.id ? ownShelf : undefined;
		const user = userWithId(store, namespace, id);
		const shelf = known ?? (await user.shelf.read({ documents: [MERGED_INTO] }));
		// A merge since then has put the person's other key into that list.
		const isListed = listedUsers?.some(
			(other) => other === id || other === mergedIntoIn(shelf)?.id,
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

export interface Plan {
	commit: Commit;
	/** The users under whom the conversation may not be listed yet. */
	newcomers: string[];
}

/**
 * Makes the commit that `plan` gives for the conversation as it is. Gives false when something has been
 * erased since one of the starts, or when the commit's own expectations fail.
 */
export async function commitUnlessErased(
	scope: Scope,
	{ starts = [], documents, ...loaded }: Loaded & { starts?: TurnStart[]; documents: string[] },
	plan: (head: Page) => Promise<Plan>,
): Promise<boolean> {
	const { session } = scope;
	let known = loaded;
	let tried: string | undefined;
	return await untilCommitted(async () => {
		const head =
			known.head ?? (await firstPage(session, 'newest', { ...NO_TEXT, firstPage: 1, documents }));
		const { generation, revision } = head;
		const versions = JSON.stringify([revision, versionsIn(head, ...documents)]);
		if (versions === tried) return false;
		tried = versions;
		const { commit, newcomers } = await plan(head);
		// In this order, an erasure either finds the conversation or is seen here.
		await listUnder(scope, newcomers, commit.listing?.at ?? Math.round(scope.now()));
		const shelf = newcomers.length === 0 ? known.shelf : undefined;
		known = {};
		for (const start of starts) {
			const erased = await erasedSince(scope, start, head, shelf);
			if (erased === 'all' || erased.length > 0) return false;
		}
		// Erasing one user of a group starts a revision, and no generation.
		const whole = commitOf({ expect: { generation, revision } }, commit);
		return (await session.commit({ ...whole, id: commit.id })) || CONFLICT;
	});
}
