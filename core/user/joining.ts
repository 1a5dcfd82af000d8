// A turn with a User Key also records that its user has written in the session.
import {
	commitOf,
	CONFLICT,
	type DocumentChanges,
	type DocumentsRead,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../documents';
import { messageOf } from '../errors';
import type { Scope } from '../scope';
import type { Commit } from '../stores/contract';
import { membersIn, USERS, withMembers } from './members';
import type { User } from './user';

/** What a writer saw when it began. Nothing is stored if that has been erased since. */
export interface Beginning {
	generation?: string;
	userGeneration?: string;
	/** The session's USERS and the user's shelf, if they were read then. */
	head?: DocumentsRead;
	shelf?: DocumentsRead;
}

/** Puts the session among the users' conversations, where erasing them will find it. */
async function enlist({ session }: Scope, users: User[], at: number): Promise<void> {
	const listed = [{ storedKey: session.storedKey(), at }];
	await Promise.all(users.map(({ conversations }) => conversations.raise(listed)));
}

function memberChanges(
	scope: Scope,
	head: DocumentsRead,
	joining: string[],
): DocumentChanges | undefined {
	const { shared, ttlSeconds } = membersIn(head) ?? {};
	if (joining.length > 0 || ttlSeconds !== scope.retention.ttlSeconds) {
		return withMembers(head, scope, (before) => [...before, ...joining]);
	}
	// Erasing one user of a shared session changes its members, and not its generation.
	return shared ? { expect: { documents: versionsIn(head, USERS) } } : undefined;
}

export async function commitAsUsers(scope: Scope, users: User[], commit: Commit, began: Beginning) {
	const { session, user, observer } = scope;
	const at = commit.listing?.at ?? scope.now();
	let known = began.head;
	let tried: string | undefined;
	const stored = await untilCommitted(async () => {
		const head = known ?? (await session.read({ documents: [USERS] }));
		known = undefined;
		const version = versionsIn(head, USERS)[USERS];
		// With the members as they were, it was another expectation that failed.
		if (wasErasedSince(began.generation, head) || tried === version) return false;
		tried = version;
		const members = membersIn(head)?.ids ?? [];
		const joining = users.map(({ id }) => id).filter((id) => !members.includes(id));
		if (joining.length > 0) {
			// In this order, an erasure either finds the session or is seen here.
			await enlist(scope, users, at);
			if (user && wasErasedSince(began.userGeneration, await user.shelf.read({}))) return false;
		}
		const whole = commitOf(commit, memberChanges(scope, head, joining));
		return (await session.commit({ ...whole, id: commit.id })) || CONFLICT;
	});
	if (!stored) return false;
	await enlist(scope, users, at).catch((error: unknown) =>
		observer.warn(`The turn was stored, but not listed as the user's latest: ${messageOf(error)}`),
	);
	return true;
}
