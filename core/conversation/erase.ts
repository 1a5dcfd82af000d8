// The two ways to empty a conversation: deleting it, and putting other messages in the place of its own.
import { commitOf, CONFLICT, untilCommitted } from '../storage/documents';
import { applyToConversation, applyToUser, documentsFor, Counts } from '../lifecycle/apply';
import type { MessageRecord } from '../messages/codec';
import type { Scope } from '../scope/scope';
import { FIRST_POSITION, LAST_POSITION } from '../storage/contract';
import { authorsByStamps } from '../users/access';
import { AUTHORS, authorsIn } from '../users/authors';
import type { User } from '../scope/user';
import { appendMessages } from './append';

async function readFor(scope: Scope, event: 'deleted' | 'overridden') {
	const { session, store, user } = scope;
	const documents = [...new Set([AUTHORS, ...documentsFor(scope, event)])];
	const read = await session.read({ documents });
	// A user's messages can lack the record of their authors: after an eviction, which a store forgets
	// when it restarts, and after a save by 0.2.0 that followed an expiry. So a deletion always reads the stamps.
	const isInDoubt = async () => event === 'deleted' || (await store.mayHaveEvicted?.());
	const authors =
		authorsIn(read) ?? ((await isInDoubt()) ? await authorsByStamps(scope) : undefined);
	// A conversation that has expired no longer knows its authors, so the caller's user counts too.
	return { read, authors, users: [...(authors?.ids ?? []), ...(user ? [user.id] : [])] };
}

/** Deletes a conversation with all that was derived from it, and gives how many messages it had. */
export async function eraseConversation(scope: Scope, removed = new Counts()): Promise<number> {
	const { read, users } = await readFor(scope, 'deleted');
	const conversation = scope.session.storedKey();
	let messages: number | undefined;
	const commit = async () => {
		[messages] = await scope.store.eraseMany([{ storedKey: conversation }]);
		return true;
	};
	const occurrence = { name: 'deleted', event: { conversation }, removed } as const;
	await applyToConversation(scope, occurrence, { read, users, commit });
	return messages ?? 0;
}

/** Replaces all messages. What does not derive from them, such as a pause, stays. */
export async function overrideMessages(scope: Scope, records: MessageRecord[]): Promise<void> {
	await untilCommitted(async () => {
		const { read, authors, users } = await readFor(scope, 'overridden');
		// The new messages are usually a digest of the old, so in a group they may hold anyone's words.
		const whose = authors?.shared ? { user: null, users: authors.ids } : undefined;
		const messages = records.map((record) => ({ record, ...whose }));
		const event = {
			conversation: scope.session.storedKey(),
			leavesNoMessage: records.length === 0,
		};
		const isDone = await applyToConversation(
			scope,
			{ name: 'overridden', event, removed: new Counts() },
			{
				read,
				users,
				commit(changes) {
					const also = { ...changes, dropFrom: FIRST_POSITION };
					return messages.length > 0
						? appendMessages(scope, messages, { also, isHistory: true })
						: scope.session.commit(commitOf(also));
				},
			},
		);
		return isDone || CONFLICT;
	});
}

/** Removes the facts whose source is a turn that was not stored after all. */
export async function takeBackTurn(scope: Scope, user: User, turn: string): Promise<void> {
	const turns = new Set([turn]);
	const takenBack = new Map([[user.id, turns]]);
	const conversation = scope.session.storedKey();
	const event = { conversation, from: LAST_POSITION, turns, takenBack, leavesNoMessage: false };
	await applyToUser(scope, user, { name: 'edited', event, removed: new Counts() });
}
