import { commitOf } from '../documents';
import { dropCopies } from '../recall-index/copy';
import type { Scope } from '../scope';
import { forgetOrigins } from '../user/knowledge';
import { membersIn, USERS } from '../user/members';
import { type User, userWithId } from '../user/user';

/** Those who have written in the session. One that has expired no longer knows, so the caller counts. */
async function usersOf({ session, store, namespace, user }: Scope): Promise<User[]> {
	const { ids = [] } = membersIn(await session.read({ documents: [USERS] })) ?? {};
	const all = new Set(user ? [...ids, user.id] : ids);
	return [...all].map((id) => userWithId(store, namespace, id));
}

async function forgetConversation(scope: Scope, users: User[]): Promise<number> {
	const { session, runtime } = scope;
	await dropCopies(
		scope,
		users.map(({ id }) => id),
	);
	let forgotten = 0;
	for (const user of users) {
		forgotten += await forgetOrigins(
			user,
			({ conversation }) => conversation === session.storedKey(),
		);
		runtime.forget(user.shelf.id);
	}
	return forgotten;
}

/**
 * Runs a step that empties the session, and takes back what its users' shelves have from it.
 * Gives how many facts went.
 */
export async function emptying(scope: Scope, step: () => Promise<unknown>): Promise<number> {
	const users = await usersOf(scope);
	// Before, so that it can be run again when it is cut off, and after, for a turn that came between.
	const forgotten = await forgetConversation(scope, users);
	await step();
	scope.runtime.forget(scope.session.id);
	return forgotten + (await forgetConversation(scope, users));
}

/** Deletes a conversation with all that was derived from it. A turn in flight is not stored. */
export async function eraseConversation(scope: Scope): Promise<number> {
	return await emptying(scope, () => scope.session.commit(commitOf({ erase: true })));
}
