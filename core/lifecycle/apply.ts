// Applies an event to every kind of data. Whatever says where the other copies are is changed last, so
// an event that is cut off can be applied again.
import { randomUUID } from 'node:crypto';

import type { Scope, StoreScope } from '../scope/scope';
import { type User, userWithId } from '../scope/user';
import type { AnyDocument } from '../storage/documents';
import type { Page } from '../storage/paging';
import type { Transaction } from '../storage/transaction';
import { readFrom, update } from '../storage/update';
import type { EventName, Events } from './events';
import { type KeyedKind, type KeyPair, kindsAt } from './kinds';

/** How many items were removed or moved, for each kind of data. */
export class Counts {
	private readonly counts = new Map<string, number>();

	add({ name }: { name: string }, count: number | void): void {
		this.counts.set(name, this.of({ name }) + (count ?? 0));
	}

	of({ name }: { name: string }): number {
		return this.counts.get(name) ?? 0;
	}
}

export interface Occurrence<Name extends EventName> {
	name: Name;
	event: Events[Name];
	/** Takes the counts, where the operation reports them. */
	removed?: Counts;
}

/** After these, nothing that a process has cached or is still working on can be of use. */
const ERASURES: EventName[] = ['overridden', 'deleted', 'userErased'];

function isRule<Rule>(rule: Rule | 'unaffected' | undefined): rule is Rule {
	return typeof rule === 'function';
}

/** What an update must read of a conversation, for an event to be applied in it. */
export function documentsFor(scope: StoreScope, name: EventName): AnyDocument[] {
	return kindsAt(scope, 'conversation')
		.filter((kind) => isRule(kind.on[name]) || kind.pendingUsers)
		.flatMap(({ documents }) => documents);
}

/** The users whose words are on their way into the conversation's history. */
export function pendingUsersIn(scope: StoreScope, read: Page): string[] {
	return kindsAt(scope, 'conversation').flatMap((kind) => kind.pendingUsers?.(read) ?? []);
}

/** Applies an event to all that a user's shelf holds, in one commit. */
export async function applyToUser<Name extends EventName>(
	scope: StoreScope,
	user: User,
	{ name, event, removed }: Occurrence<Name>,
): Promise<void> {
	const kinds = kindsAt(scope, 'user').filter((kind) => isRule(kind.on[name]));
	if (kinds.length === 0) return;
	const documents = kinds.flatMap((kind) => kind.documents);
	await update(user.shelf, { documents }, async (tx) => {
		for (const kind of kinds) {
			const rule = kind.on[name];
			const count = typeof rule === 'function' ? await rule(tx, event, { scope, user }) : 0;
			tx.afterCommit(() => removed?.add(kind, count));
		}
	});
}

/** Applies an event to the shelves of the users who have words in a conversation, or are about to. */
export async function applyToWriters<Name extends EventName>(
	scope: Scope,
	occurrence: Occurrence<Name>,
	userIds: Iterable<string>,
): Promise<void> {
	const users = [...new Set(userIds)].map((id) => userWithId(scope.store, scope.namespace, id));
	for (const user of users) await applyToUser(scope, user, occurrence);
	if (!ERASURES.includes(occurrence.name)) return;
	for (const { id } of [scope.session, ...users.map(({ shelf }) => shelf)])
		scope.runtime.forget(id);
}

/**
 * Adds an event's effects to an update of a conversation, which has read `documentsFor` the event.
 * `userIds` are the users who have words among the messages concerned.
 */
export async function applyInConversation<Name extends EventName>(
	tx: Transaction,
	scope: Scope,
	occurrence: Occurrence<Name>,
	userIds: Iterable<string>,
): Promise<void> {
	const writers = [...userIds, ...pendingUsersIn(scope, tx.read)];
	// The shelves are changed before the commit, while the conversation still names its users, and again
	// after it, for whatever was copied there in between.
	await applyToWriters(scope, occurrence, writers);
	tx.afterCommit(() => applyToWriters(scope, occurrence, writers));
	for (const kind of kindsAt(scope, 'conversation')) {
		const rule = kind.on[occurrence.name];
		if (typeof rule === 'function') await rule(tx, occurrence.event, scope);
	}
}

/** Moves what one user's shelf holds to another's. `leave` writes what is to remain on the emptied one. */
export async function moveShelf(
	scope: StoreScope,
	{ from, into, leave }: { from: User; into: User; leave: (tx: Transaction) => void },
	moved: Counts,
): Promise<void> {
	const kinds = kindsAt(scope, 'user').filter(({ merge }) => merge);
	const documents = kinds.flatMap((kind) => kind.documents);
	// Two shelves cannot change in one commit. Merging is idempotent, so it is repeated if the old one changes.
	await update(from.shelf, { documents }, async (old) => {
		for (const document of documents) old.dependOn(document);
		await update(into.shelf, { documents }, async (tx) => {
			tx.renewLifetime(scope.retention.userTtlSeconds);
			for (const kind of kinds) {
				const count = await kind.merge?.(tx, old.read, { scope, user: into });
				tx.afterCommit(() => moved.add(kind, count));
			}
		});
		old.changeLog({ clear: true });
		leave(old);
	});
	scope.runtime.forget(from.shelf.id);
}

/** Erases the data that is stored under some Session Keys or User Keys. */
export async function eraseUnderKeys(
	scope: StoreScope,
	name: keyof KeyedKind['erase'],
	keys: string[],
	removed?: Counts,
): Promise<void> {
	if (keys.length === 0) return;
	for (const kind of kindsAt(scope, 'key')) {
		const count = await kind.erase[name](scope, keys);
		removed?.add(kind, count);
	}
}

/** Moves the data that is stored under one Session Key or User Key to another key. */
export async function moveBetweenKeys(
	scope: StoreScope,
	name: keyof KeyedKind['move'],
	keys: KeyPair,
	moved: Counts,
): Promise<void> {
	for (const kind of kindsAt(scope, 'key')) moved.add(kind, await kind.move[name](scope, keys));
}

/** Empties a user's shelf. From then on, turns of theirs that had begun are not stored. */
export async function eraseShelf(scope: StoreScope, user: User, removed?: Counts): Promise<void> {
	const counted = kindsAt(scope, 'user').filter(({ count }) => count);
	const documents = counted.flatMap((kind) => kind.documents);
	const read = removed && (await readFrom(user.shelf, { documents }));
	await user.shelf.commit({ id: randomUUID(), erase: true });
	if (read) for (const kind of counted) removed.add(kind, kind.count?.(read));
	scope.runtime.forget(user.shelf.id);
}
