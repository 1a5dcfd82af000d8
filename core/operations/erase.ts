// Deleting a conversation, and erasing a user.
import { eraseConversation } from '../conversation/erase';
import { rewrite } from '../conversation/rewrite';
import { Facts } from '../features/facts/document';
import { VARIABLES_KIND } from '../features/variables/lifecycle';
import { Counts, eraseShelf, eraseUnderKeys } from '../lifecycle/apply';
import type { ReadEntry } from '../messages/turns';
import type { Scope, StoreScope, VariablesPlace } from '../scope/scope';
import type { User } from '../scope/user';
import { firstMatching } from '../storage/paging';
import { usersOf } from '../users/access';
import { changeMergedKeys, mergedKeysOf, readPerson, userOf } from '../users/merged-keys';
import { Executions } from './executions';
import { mapConversations } from './many-conversations';
import { conversationsOf, ownershipOf, type UsersConversation } from './users-conversations';

export interface Erased {
	conversations: number;
	messages: number;
	facts: number;
	variables: number;
}

/** What an erasure reports, given the messages that were deleted from each conversation. */
function erasedOf(messageCounts: number[], removed: Counts): Erased {
	return {
		conversations: messageCounts.filter((count) => count > 0).length,
		messages: messageCounts.reduce((sum, count) => sum + count, 0),
		facts: removed.of(Facts),
		variables: removed.of(VARIABLES_KIND),
	};
}

/** Deletes one conversation with its variables, and says how much was deleted. */
export async function deleteConversation(
	scope: Scope,
	variables?: VariablesPlace,
	executions?: Executions,
): Promise<Erased> {
	const removed = new Counts();
	await executions?.addFrom(scope.session);
	await eraseUnderKeys({ ...scope, variables }, 'deleted', [scope.key], removed);
	return erasedOf([await eraseConversation(scope, removed)], removed);
}

/** In a conversation that others have written in, only the user's own turns are deleted. */
async function eraseOwnTurns({ scope, hasWritten }: UsersConversation, user: User) {
	const isTheirs = (entry: ReadEntry) => usersOf(entry).includes(user.id);
	const result = await rewrite(scope, 'userErased', async () => {
		return {
			from: await firstMatching(scope.session, isTheirs),
			change: (entry) => (isTheirs(entry) ? null : undefined),
			event: (rewritten) => ({
				...rewritten,
				userId: user.id,
				hasWritten: hasWritten || rewritten.saveIds.size > 0,
			}),
		};
	});
	return result?.deletedMessages ?? 0;
}

/** Gives no count for a conversation in which someone has begun to write since it was read. */
function eraseWhole({ store }: StoreScope, conversations: UsersConversation[]) {
	return store.eraseMany(
		conversations.map(({ listed: { storedKey }, versions }) => ({ storedKey, expect: versions })),
	);
}

/** Someone began to write in the conversation after it was read, so this checks again whose it is. */
async function eraseAfterRereading(given: UsersConversation, user: User): Promise<number> {
	if (!given.isTheirs) return await eraseOwnTurns(given, user);
	const conversation = { ...given, ...(await ownershipOf(given.scope, user)) };
	const [count] = conversation.isTheirs ? await eraseWhole(conversation.scope, [conversation]) : [];
	return count ?? (await eraseAfterRereading(conversation, user));
}

/** Gives how many messages were deleted from each conversation. */
async function eraseKey(
	scope: StoreScope,
	user: User,
	removed: Counts,
	executions?: Executions,
): Promise<number[]> {
	const messageCounts: number[] = [];
	// First, so that a turn in flight in a conversation that is not listed yet is refused.
	await eraseShelf(scope, user, removed);
	for await (const batch of conversationsOf(scope, user)) {
		if (executions) {
			await mapConversations(scope, batch, ({ scope: { session }, isTheirs }) =>
				executions.addFrom(session, isTheirs ? undefined : user.id),
			);
		}
		const keys = batch.flatMap((each) => (each.isNobodyElses ? each.scope.key : []));
		await eraseUnderKeys(scope, 'userErased', keys, removed);
		const theirs = batch.filter(({ isTheirs }) => isTheirs);
		const counts = await eraseWhole(scope, theirs);
		for (const conversation of batch) {
			const count = counts[theirs.indexOf(conversation)];
			messageCounts.push(count ?? (await eraseAfterRereading(conversation, user)));
			scope.runtime.forget(conversation.scope.session.id);
		}
		// Last, so that a second run still finds what this one did not finish.
		await user.conversations.remove(batch.map(({ listed }) => listed));
	}
	// What was copied from a conversation while the others were being erased.
	await eraseShelf(scope, user);
	return messageCounts;
}

/** Erases all that a memory holds of a person, under all their keys. When it is cut off, it can be run again. */
export async function eraseUser(
	within: StoreScope,
	given: User,
	variables?: VariablesPlace,
	executions?: Executions,
): Promise<Erased> {
	const scope = { ...within, variables };
	const removed = new Counts();
	const { person } = await readPerson(scope, given);
	await eraseUnderKeys(scope, 'userErased', [person.key ?? person.id], removed);
	const messageCounts = await eraseKey(scope, person, removed, executions);
	const eraseOld = async (old: User) => {
		// It holds nothing but a pointer, unless its merge was cut off.
		await eraseUnderKeys(scope, 'userErased', [old.key ?? old.id]);
		messageCounts.push(...(await eraseKey(scope, old, removed, executions)));
	};
	for (const old of await mergedKeysOf(scope, person))
		if (old.id !== given.id) await eraseOld(userOf(scope, old));
	await changeMergedKeys(scope, person, () => []);
	// Last, because a second run needs it to lead to the others.
	if (given.id !== person.id) await eraseOld(given);
	return erasedOf(messageCounts, removed);
}
