// Gives stored messages to another user. Their stamps change, so that no record elsewhere has to explain them.
import type { Events, Rewrite } from '../lifecycle/events';
import { restamped, type Stamp } from '../messages/codec';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { FIRST_POSITION } from '../storage/contract';
import { resultOf, update } from '../storage/update';
import { type Edit, editIn, readingForEdit } from './rewrite';

type ReassigningEvent = 'conversationLinked' | 'userMerged';

export interface Reassignment<Name extends ReassigningEvent> {
	name: Name;
	/** The users whose shelves it concerns. */
	users: string[];
	/** An entry's new users, or undefined when it keeps its own. */
	usersFor(entry: ReadEntry): Pick<Stamp, 'user' | 'users'> | undefined;
	event(rewrite: Rewrite): Events[Name];
}

/** Gives how many messages changed hands. */
export async function reassign<Name extends ReassigningEvent>(
	scope: Scope,
	reassignment: Reassignment<Name>,
): Promise<number> {
	const edit: Edit<Name> = {
		from: FIRST_POSITION,
		users: reassignment.users,
		change(entry) {
			const users = reassignment.usersFor(entry);
			return users && restamped(scope.store.layout, entry, users);
		},
		event: (rewrite) => reassignment.event(rewrite),
	};
	const { name } = reassignment;
	const updated = await update(scope.session, readingForEdit(scope, name), (tx) =>
		editIn(tx, scope, { name, edit }),
	);
	return resultOf(updated).replaced.length;
}
