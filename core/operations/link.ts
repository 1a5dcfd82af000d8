// Gives a visitor's conversation to the user that they turn out to be.
import { reassign } from '../conversation/reassign';
import { listUnder } from '../conversation/turn-start';
import { VARIABLES_KIND } from '../features/variables/lifecycle';
import { Counts, moveBetweenKeys } from '../lifecycle/apply';
import type { ReadEntry } from '../messages/turns';
import type { Scope, VariablesPlace } from '../scope/scope';
import type { User } from '../scope/user';
import { firstPage, NO_TEXT } from '../storage/paging';
import { authorsAmong } from '../users/access';
import { followMerge } from '../users/merged-keys';
import { MemoryError } from '../util/errors';
import { ownershipOf } from './users-conversations';

function someoneElses(): MemoryError {
	return new MemoryError(
		'Another user has written in this conversation, so it cannot be linked',
		'Check the Session Key and the User Key. If both keys are one person, use Merge User. Nothing was changed.',
	);
}

/** When it is cut off, it can be run again. */
export async function linkConversation(scope: Scope, user: User, variables?: VariablesPlace) {
	const { session, key } = scope;
	await followMerge(scope, user);
	if (!(await ownershipOf(scope, user)).isNobodyElses) throw someoneElses();
	const usersFor = (entry: ReadEntry) => {
		if (authorsAmong([entry]).some((id) => id !== user.id)) throw someoneElses();
		return entry.message && entry.user !== user.id
			? { user: user.id, users: undefined }
			: undefined;
	};
	const [newest] = (await firstPage(session, 'newest', { ...NO_TEXT, firstPage: 1 })).entries;
	let messages = 0;
	if (newest) {
		await listUnder(scope, [user.id], newest.at ?? Math.round(scope.now()));
		messages = await reassign(scope, {
			name: 'conversationLinked',
			users: [user.id],
			usersFor,
			event: (rewrite) => ({ ...rewrite, userId: user.id }),
		});
	}
	const moved = new Counts();
	const keys = { from: key, into: user.key ?? user.id };
	await moveBetweenKeys({ ...scope, variables }, 'conversationLinked', keys, moved);
	return { messages, variables: moved.of(VARIABLES_KIND) };
}
