// Gives stored messages to another user. Their stamps change, so that no record elsewhere has to explain them.
import type { Events, Rewrite } from '../lifecycle/events';
import { firstMatching } from '../log';
import { restamped, type Stamp } from '../messages/codec';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope';
import { rewrite } from './rewrite';

export interface Reassignment<Name extends 'conversationLinked' | 'userMerged'> {
	name: Name;
	/** The users whose shelves it concerns. */
	users: string[];
	/** An entry's new users, or undefined when it keeps its own. */
	usersFor(entry: ReadEntry): Pick<Stamp, 'user' | 'users'> | undefined;
	event(rewritten: Rewrite, changed: ReadEntry[]): Events[Name];
}

/** Gives how many messages changed hands. */
export async function reassign<Name extends 'conversationLinked' | 'userMerged'>(
	scope: Scope,
	how: Reassignment<Name>,
): Promise<number> {
	let changed = new Map<bigint, ReadEntry>();
	await rewrite(scope, how.name, async () => {
		changed = new Map();
		return {
			from: await firstMatching(scope.session, (entry) => how.usersFor(entry) !== undefined),
			users: how.users,
			change(entry) {
				const users = how.usersFor(entry);
				if (!users) return undefined;
				changed.set(entry.position, entry);
				return restamped(scope.store.layout, entry, users);
			},
			event: (rewritten) => how.event(rewritten, [...changed.values()]),
		};
	});
	return changed.size;
}
