// Moves one user into another. The old key then leads to the new one, for good.
import { setTimeout as sleep } from 'node:timers/promises';

import { reassign } from '../conversation/reassign';
import { Facts } from '../features/facts/document';
import { VARIABLES_KIND } from '../features/variables/lifecycle';
import { Counts, moveBetweenKeys, moveShelf } from '../lifecycle/apply';
import type { Events } from '../lifecycle/events';
import { kindsAt } from '../lifecycle/kinds';
import type { ReadEntry } from '../messages/turns';
import type { Scope, StoreScope, VariablesPlace } from '../scope/scope';
import type { User } from '../scope/user';
import { update } from '../storage/update';
import { usersOf } from '../users/access';
import {
	changeMergedKeys,
	followMerge,
	MergedInto,
	mergedKeysOf,
	readPerson,
	redirectTo,
	userOf,
} from '../users/merged-keys';
import { MemoryError } from '../util/errors';
import { mapConversations } from './many-conversations';
import { conversationsOf } from './users-conversations';

/** Two merges in opposite directions back off at random, so one of them wins after a try or two. */
const MAX_REDIRECT_TRIES = 20;

/** From here on, data for the old keys is stored under `into`, and erasing that user finds them. Gives those keys. */
async function redirect(scope: StoreScope, from: User, into: User): Promise<User[]> {
	for (let tries = 0; tries < MAX_REDIRECT_TRIES; tries++) {
		await followMerge(scope, into);
		const { person } = await readPerson(scope, from);
		// A merge that was cut off has led the keys here already, and not yet moved all that they hold.
		const old = [from, person].filter(({ id }) => id !== into.id);
		const earlier = await Promise.all(old.map((user) => mergedKeysOf(scope, user)));
		const keys = [...new Map([...earlier.flat(), ...old].map((each) => [each.id, each])).values()];
		if (keys.length === 0) return [];
		await changeMergedKeys(scope, into, (known) => [...known, ...keys]);
		if (person.id !== into.id)
			await update(person.shelf, { documents: [] }, (tx) => redirectTo(tx, into));
		if (!(await readPerson(scope, into)).isCircle) return keys.map((each) => userOf(scope, each));

		// The opposite merge is under way. No commit spans both shelves, so this one undoes its redirect.
		await update(person.shelf, { documents: [] }, (tx) => tx.remove(MergedInto));
		await changeMergedKeys(scope, into, (known) =>
			known.filter(({ id }) => !keys.some((each) => each.id === id)),
		);
		await sleep(Math.random() * 50);
	}
	throw new MemoryError(
		'These two users are being merged in the opposite direction too',
		'Try again.',
	);
}

/** Applies the merges of many conversations to one user's shelf, in one commit. */
async function applyMerges(scope: StoreScope, user: User, events: Array<Events['userMerged']>) {
	const kinds = kindsAt(scope, 'user');
	const documents = kinds.flatMap((kind) => kind.documents);
	await update(user.shelf, { documents }, async (tx) => {
		for (const { userMerged: rule } of kinds.map(({ on }) => on)) {
			if (typeof rule !== 'function') continue;
			for (const event of events) await rule(tx, event, { scope, user });
		}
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
	const move = (within: Scope, events: Array<Events['userMerged']> = []) =>
		reassign(within, {
			name: 'userMerged',
			users: [from.id, into.id],
			usersFor,
			event(rewritten) {
				const event = { ...rewritten, fromId: from.id, into: { id: into.id, generation } };
				// A shelf's rules need to know the conversation, and keeping its messages for them would be costly.
				events.push({ ...event, replaced: [] });
				return event;
			},
		});
	const counts: number[] = [];
	for await (const batch of conversationsOf(scope, from)) {
		const listed = batch.map((conversation) => conversation.listed);
		await into.conversations.raise(listed);
		// The private conversations concern only the same two shelves, which are changed once for them all.
		const events: Array<Events['userMerged']> = [];
		const kinds = scope.kinds.filter(({ home }) => home !== 'user');
		const own = batch.filter(({ isNobodyElses }) => isNobodyElses);
		counts.push(
			...(await mapConversations(scope, own, (each) => move({ ...each.scope, kinds }, events))),
		);
		for (const user of [from, into]) await applyMerges(scope, user, events);
		for (const group of batch.filter(({ isNobodyElses }) => !isNobodyElses))
			counts.push(await move(group.scope));
		// Last, so that a second run still finds what this one did not finish.
		await from.conversations.remove(listed);
	}
	return counts.filter((messages) => messages > 0).length;
}

/** Gives how much moved. When it is cut off, it can be run again. */
export async function mergeUser(
	within: StoreScope,
	{ from, into }: { from: User; into: User },
	variables?: VariablesPlace,
) {
	const scope = { ...within, variables };
	const moved = new Counts();
	let conversations = 0;
	const oldKeys = await redirect(scope, from, into);
	for (const old of oldKeys) {
		conversations += await moveConversations(scope, old, into);
		await moveShelf(scope, { from: old, into, leave: (tx) => redirectTo(tx, into) }, moved);
		const keys = { from: old.key ?? old.id, into: into.key ?? into.id };
		await moveBetweenKeys(scope, 'userMerged', keys, moved);
	}
	for (const old of oldKeys) await changeMergedKeys(scope, old, () => []);
	return { conversations, facts: moved.of(Facts), variables: moved.of(VARIABLES_KIND) };
}
