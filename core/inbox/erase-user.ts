import { ROUNDS } from '../conversation/kept-histories';
import { keyOf } from '../conversation/keys';
import { NO_TEXT, pagesOf } from '../conversation/log';
import { rewrite } from '../conversation/rewrite';
import { SUMMARY } from '../conversation/summary';
import { commitOf, CONFLICT, untilCommitted } from '../documents';
import { dropWaitingOf, GATE } from '../gate/state';
import type { Scope, StoreScope } from '../scope';
import type { Position } from '../stores/contract';
import { FACTS, knowledgeIn } from '../user/knowledge';
import { membersIn, USERS, withMembers } from '../user/members';
import type { User } from '../user/user';
import { deleteConversation, type Erased, eraseVariables, type VariablesPlace } from './delete';
import { allIn } from './walk';

/** Takes the user out of a session's documents. A turn of theirs that is in flight then fails. */
async function leave(scope: Scope, user: User, hasWritten: boolean): Promise<void> {
	await untilCommitted(async () => {
		const read = await scope.session.read({ documents: [USERS, GATE] });
		const members =
			membersIn(read) && withMembers(read, scope, (ids) => ids.filter((id) => id !== user.id));
		// The summary may hold turns of theirs that are no longer stored.
		const derived = hasWritten ? { remove: [SUMMARY, ROUNDS] } : undefined;
		const commit = commitOf(members, dropWaitingOf(read, user.id), derived);
		return (await scope.session.commit(commit)) ? undefined : CONFLICT;
	});
}

/** In a conversation that others have written in, only the user's own turns go. */
async function eraseOwnTurns(scope: Scope, user: User, isMember: boolean): Promise<number> {
	const deleteOwn = () =>
		rewrite(scope, async () => {
			const changes = new Map<Position, null>();
			for await (const { entries } of pagesOf(scope.session, 'oldest', NO_TEXT)) {
				for (const entry of entries) if (entry.user === user.id) changes.set(entry.position, null);
			}
			return { changes, sparesNoSummary: true };
		});
	await leave(scope, user, isMember);
	const count = (await deleteOwn())?.deleted.length ?? 0;
	scope.runtime.forget(scope.session.id);
	return count;
}

async function eraseIn(within: StoreScope, user: User, storedKey: string, place?: VariablesPlace) {
	const session = within.store.sessionAt(storedKey);
	const members = membersIn(await session.read({ documents: [USERS] }));
	const scope = { ...within, session, key: members?.key ?? keyOf(storedKey, within.namespace) };
	const isMember = members?.ids.includes(user.id) ?? false;
	const isOthers = members !== undefined && (members.shared || !isMember);
	const variables = isOthers ? 0 : await eraseVariables(place, scope.key, ['conversation', 'user']);
	if (isMember && !isOthers) return { ...(await deleteConversation(scope)), variables };
	const messages = await eraseOwnTurns(scope, user, isMember);
	return { conversations: messages > 0 ? 1 : 0, messages, variables };
}

/** Erases all that a memory holds of a user. When it is cut off, it can be run again. */
export async function eraseUser(
	scope: StoreScope,
	user: User,
	place?: VariablesPlace,
): Promise<Erased> {
	const read = await user.shelf.read({ documents: [FACTS] });
	if (read.limitation) throw read.limitation;
	// First, so that a turn in flight in a conversation that is not listed yet is refused.
	await user.shelf.commit(commitOf({ erase: true }));
	const variables = await eraseVariables(place, user.key ?? user.id, ['conversation', 'user']);
	const total = { conversations: 0, messages: 0, facts: knowledgeIn(read).facts.length, variables };
	for (const listed of await allIn(user.conversations)) {
		const erased = await eraseIn(scope, user, listed.storedKey, place);
		total.conversations += erased.conversations;
		total.messages += erased.messages;
		total.variables += erased.variables;
		// Last, so that a second run still finds what this one did not finish.
		await user.conversations.remove([listed]);
	}
	// What was copied from a conversation while the others were being erased.
	await user.shelf.commit(commitOf({ erase: true }));
	scope.runtime.forget(user.shelf.id);
	return total;
}
