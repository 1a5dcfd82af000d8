// Moves one user into another. The old key then leads to the new one, for good.
import { reassign } from '../conversation/rewrite';
import { commitOf, CONFLICT, untilCommitted } from '../storage/documents';
import { Counts, moveBetweenKeys, moveShelf } from '../lifecycle/apply';
import type { ReadEntry } from '../messages/turns';
import type { StoreScope, VariablesPlace } from '../scope/scope';
import { requireFullRights } from '../storage/rights';
import { usersOf } from '../users/access';
import { FACTS_KIND } from '../features/facts/document';
import {
	changeMergedKeys,
	followMerge,
	MERGED_INTO,
	mergedKeysOf,
	readPerson,
	redirectTo,
	userOf,
} from '../users/merged-keys';
import type { User } from '../scope/user';
import { VARIABLES_KIND } from '../features/variables/lifecycle';
import { conversationsOf } from './users-conversations';

/** From here on, whatever comes under the old keys goes to `into`, and erasing that finds them. */
async function redirect(scope: StoreScope, from: User, into: User): Promise<User[]> {
	return await untilCommitted(async () => {
		requireFullRights(await followMerge(scope, into));
		const { person } = await readPerson(scope, from);
		// A merge that was cut off has led the keys here already, and not yet moved all that they hold.
		const old = [from, person].filter(({ id }) => id !== into.id);
		const earlier = await Promise.all(old.map((user) => mergedKeysOf(scope, user)));
		const keys = [...new Map([...earlier.flat(), ...old].map((each) => [each.id, each])).values()];
		if (keys.length === 0) return [];
		await changeMergedKeys(scope, into, (known) => [...known, ...keys]);
		if (person.id !== into.id) await person.shelf.commit(commitOf(redirectTo(into)));
		if (!(await readPerson(scope, into)).isCircle) return keys.map((each) => userOf(scope, each));
		// The opposite merge is under way. Whichever merge sees that undoes its redirect and tries again.
		await person.shelf.commit(commitOf({ remove: [MERGED_INTO] }));
		await changeMergedKeys(scope, into, (known) =>
			known.filter(({ id }) => !keys.some((each) => each.id === id)),
		);
		return CONFLICT;
	});
}

/** Gives how many conversations moved. */
async function moveConversations(scope: StoreScope, from: User, into: User): Promise<number> {
	const { generation } = await into.shelf.read({});
	const renamed = (id: string) => (id === from.id ? into.id : id);
	const usersFor = (entry: ReadEntry) =>
		usersOf(entry).includes(from.id)
			? { user: entry.user && renamed(entry.user), users: entry.users?.map(renamed) }
			: undefined;
	let count = 0;
	for await (const batch of conversationsOf(scope, from)) {
		const listed = batch.map((conversation) => conversation.listed);
		await into.conversations.raise(listed);
		for (const conversation of batch) {
			const messages = await reassign(conversation.scope, {
				name: 'userMerged',
				users: [from.id, into.id],
				usersFor,
				event: (rewritten) => ({
					...rewritten,
					fromId: from.id,
					into: { id: into.id, generation },
				}),
			});
			if (messages > 0) count++;
		}
		// Last, so that a second run still finds what this one did not finish.
		await from.conversations.remove(listed);
	}
	return count;
}

/** Gives how much moved. When it is cut off, it can be run again. */
export async function mergeUser(
	within: StoreScope,
	{ from, into }: { from: User; into: User },
	variables?: VariablesPlace,
) {
	const [scope, moved] = [{ ...within, variables }, new Counts()];
	let conversations = 0;
	const oldKeys = await redirect(scope, from, into);
	for (const old of oldKeys) {
		conversations += await moveConversations(scope, old, into);
		await moveShelf(scope, { from: old, into, leaving: redirectTo(into) }, moved);
		const keys = { from: old.key ?? old.id, into: into.key ?? into.id };
		await moveBetweenKeys(scope, 'userMerged', keys, moved);
	}
	for (const old of oldKeys) await changeMergedKeys(scope, old, () => []);
	return { conversations, facts: moved.of(FACTS_KIND), variables: moved.of(VARIABLES_KIND) };
}
