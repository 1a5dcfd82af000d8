import { rewrite } from '../conversation/rewrite';
import { CONFLICT, untilCommitted } from '../documents';
import { applyToKeys, eraseShelf, Removed } from '../lifecycle/apply';
import { NO_TEXT, pagesOf } from '../log';
import type { ReadEntry } from '../messages/turns';
import type { StoreScope, VariablesPlace } from '../scope';
import { FIRST_POSITION } from '../stores/contract';
import { usersOf } from '../user/access';
import type { User } from '../users';
import { type Erased, erasedOf } from './delete';
import { conversationsOf, readAgain, type UsersConversation } from './users-conversations';

/** In a conversation that others have written in, only the user's own turns go. */
async function eraseOwnTurns({ scope, hasWritten }: UsersConversation, user: User) {
	const isTheirs = (entry: ReadEntry) => usersOf(entry).includes(user.id);
	const result = await rewrite(scope, 'userErased', async () => {
		// Their first entry, or else the newest, after which one may yet arrive.
		let from = FIRST_POSITION;
		for await (const { entries } of pagesOf(scope.session, 'oldest', NO_TEXT)) {
			const first = entries.find(isTheirs);
			from = (first ?? entries.at(-1))?.position ?? from;
			if (first) break;
		}
		return {
			from,
			change: (entry) => (isTheirs(entry) ? null : undefined),
			event: (rewritten) => ({
				...rewritten,
				userId: user.id,
				hasWritten: hasWritten || rewritten.turns.size > 0,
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

/** For a conversation that could not be erased whole as it was read. */
async function eraseCarefully(given: UsersConversation, user: User): Promise<number> {
	return await untilCommitted(async () => {
		const conversation = given.isTheirs ? await readAgain(given, user) : given;
		if (!conversation.isTheirs) return await eraseOwnTurns(conversation, user);
		const [count] = await eraseWhole(conversation.scope, [conversation]);
		return count ?? CONFLICT;
	});
}

/** Erases all that a memory holds of a user. When it is cut off, it can be run again. */
export async function eraseUser(
	within: StoreScope,
	user: User,
	variables?: VariablesPlace,
): Promise<Erased> {
	const scope = { ...within, variables };
	const [removed, messageCounts] = [new Removed(), [] as number[]];
	// First, so that a turn in flight in a conversation that is not listed yet is refused.
	await eraseShelf(scope, user, removed);
	await applyToKeys(scope, 'userErased', [user.key ?? user.id], removed);
	for await (const batch of conversationsOf(scope, user)) {
		const keys = batch.flatMap((each) => (each.isNobodyElses ? each.scope.key : []));
		await applyToKeys(scope, 'userErased', keys, removed);
		const theirs = batch.filter(({ isTheirs }) => isTheirs);
		const counts = await eraseWhole(scope, theirs);
		for (const conversation of batch) {
			const count = counts[theirs.indexOf(conversation)];
			messageCounts.push(count ?? (await eraseCarefully(conversation, user)));
			scope.runtime.forget(conversation.scope.session.id);
		}
		// Last, so that a second run still finds what this one did not finish.
		await user.conversations.remove(batch.map(({ listed }) => listed));
	}
	// What was copied from a conversation while the others were being erased.
	await eraseShelf(scope, user);
	return erasedOf(messageCounts, removed);
}
