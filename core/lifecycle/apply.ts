// Turns an event into commits. The data that says where the other copies are is changed last, so an
// event that is cut off can be applied again.
import {
	commitOf,
	CONFLICT,
	type DocumentChanges,
	untilCommitted,
	versionsIn,
} from '../storage/documents';
import type { Scope, StoreScope } from '../scope/scope';
import type { Commit } from '../storage/contract';
import { requireFullRights } from '../storage/rights';
import { type User, userWithId } from '../scope/user';
import type { EventName, Events } from './events';
import {
	type Changes,
	type Effects,
	type InConversation,
	type KeyPair,
	kindsAt,
	type Read,
	type UserKind,
} from './registry';

/** How many items went or moved, by the name of their kind. */
export class Counts {
	private readonly counts = new Map<string, number>();

	add({ name }: { name: string }, count = 0): void {
		this.counts.set(name, this.of({ name }) + count);
	}

	of({ name }: { name: string }): number {
		return this.counts.get(name) ?? 0;
	}
}

export interface Occurrence<Name extends EventName> {
	name: Name;
	event: Events[Name];
	removed: Counts;
}

/** After these, nothing that a process has cached or is still working on can be of use. */
const ERASURES: EventName[] = ['overridden', 'deleted', 'userErased'];

/** What to read of a conversation before an event is applied to it. */
export function documentsFor(scope: StoreScope, name: EventName): string[] {
	return kindsAt(scope, 'conversation')
		.filter((kind) => kind.on[name].changes ?? kind.pendingUsers)
		.flatMap(({ documents }) => documents);
}

/** The users whose words are on their way into the conversation's history. */
export function pendingUsersIn(scope: StoreScope, read: Read): string[] {
	return kindsAt(scope, 'conversation').flatMap((kind) => kind.pendingUsers?.(read) ?? []);
}

/** Makes the changes that some kinds give for a user's shelf, in one commit. */
async function changeShelf(
	user: User,
	{ kinds, documents, removed }: { kinds: UserKind[]; documents: string[]; removed: Counts },
	changesOf: (kind: UserKind, read: Read) => Changes | undefined | Promise<Changes | undefined>,
): Promise<void> {
	await untilCommitted(async () => {
		const read = await user.shelf.read({ documents });
		const each = [];
		for (const kind of kinds) {
			const { removed: count, ...changes } = (await changesOf(kind, read)) ?? {};
			each.push({ kind, count, changes });
		}
		const commit = commitOf(...each.map(({ changes }) => changes));
		if (!commit.put && !commit.remove) return;
		const expect = { generation: read.generation, documents: versionsIn(read, ...documents) };
		if (!(await user.shelf.commit(commitOf(commit, { expect })))) return CONFLICT;
		for (const { kind, count } of each) removed.add(kind, count);
		return undefined;
	});
}

/** Applies an event to all that a user's shelf holds. */
export async function applyToUser<Name extends EventName>(
	scope: StoreScope,
	user: User,
	{ name, event, removed }: Occurrence<Name>,
	conversation?: string,
): Promise<void> {
	const kinds = kindsAt(scope, 'user').filter((kind) => kind.on[name].changes);
	const documents = kinds.flatMap(({ documents: fixed, documentFor }) =>
		documentFor && conversation !== undefined ? [...fixed, documentFor(conversation)] : fixed,
	);
	await changeShelf(user, { kinds, documents, removed }, (kind, read) =>
		kind.on[name].changes?.({ scope, user, read }, event),
	);
}

/** Moves what one user's shelf holds to another's, and leaves only `leaving` there. */
export async function moveShelf(
	scope: StoreScope,
	{ from, into, leaving }: { from: User; into: User; leaving: Pick<Commit, 'put' | 'ttlSeconds'> },
	removed: Counts,
): Promise<void> {
	const kinds = kindsAt(scope, 'user').filter(({ moved }) => moved);
	const documents = kinds.flatMap((kind) => kind.documents);
	const ttlSeconds = scope.retention.userTtlSeconds;
	await untilCommitted(async () => {
		const old = await from.shelf.read({ documents });
		await changeShelf(into, { kinds, documents, removed }, (kind, read) => {
			const changes = kind.moved?.({ scope, user: into, read }, old);
			return changes && { ...changes, ttlSeconds };
		});
		const expect = { documents: versionsIn(old, ...documents) };
		return (await from.shelf.commit(commitOf({ expect, clear: true }, leaving))) || CONFLICT;
	});
	scope.runtime.forget(from.shelf.id);
}

async function changesIn<Name extends EventName>(
	scope: Scope,
	read: Read,
	{ name, event }: Occurrence<Name>,
): Promise<DocumentChanges> {
	const parts: Array<DocumentChanges | undefined> = [];
	for (const kind of kindsAt(scope, 'conversation')) {
		const effects: Effects<InConversation> = kind.on;
		const { changes } = effects[name];
		if (!changes) continue;
		parts.push({ expect: { documents: versionsIn(read, ...kind.documents) } });
		parts.push(await changes({ scope, read }, event));
	}
	const { expect, put, remove } = commitOf(...parts);
	return { expect, put, remove };
}

export interface Step {
	/** A read of the documents that `documentsFor` names. */
	read: Read;
	/** The users who have words among the messages concerned. */
	users: Iterable<string>;
	/** Changes the messages, and in the same step these documents. Gives false after a conflict. */
	commit(changes: DocumentChanges): Promise<boolean>;
}

/** Applies an event to a conversation and to its users' shelves. Gives false after a conflict. */
export async function applyToConversation<Name extends EventName>(
	scope: Scope,
	occurrence: Occurrence<Name>,
	step: Step,
): Promise<boolean> {
	const { store, namespace, session, runtime } = scope;
	const ids = new Set([...step.users, ...pendingUsersIn(scope, step.read)]);
	const users = [...ids].map((id) => userWithId(store, namespace, id));
	const applyToUsers = async () => {
		for (const user of users) await applyToUser(scope, user, occurrence, session.storedKey());
	};
	// Before, while the conversation still names its users, and after, for what was copied meanwhile.
	await applyToUsers();
	if (!(await step.commit(await changesIn(scope, step.read, occurrence)))) return false;
	if (ERASURES.includes(occurrence.name)) {
		for (const { id } of [session, ...users.map(({ shelf }) => shelf)]) runtime.forget(id);
	}
	await applyToUsers();
	return true;
}

/** Erases what lies under some Session Keys or User Keys. */
export async function applyToKeys(
	scope: StoreScope,
	name: EventName,
	keys: string[],
	removed: Counts,
): Promise<void> {
	if (keys.length === 0) return;
	for (const kind of kindsAt(scope, 'key'))
		removed.add(kind, await kind.on[name].erase?.(scope, keys));
}

/** Moves what lies under one Session Key or User Key to another. */
export async function moveBetweenKeys(
	scope: StoreScope,
	name: EventName,
	keys: KeyPair,
	moved: Counts,
) {
	for (const kind of kindsAt(scope, 'key'))
		moved.add(kind, await kind.on[name].move?.(scope, keys));
}

/** Empties a user's shelf. From then on, turns of theirs that had begun are not stored. */
export async function eraseShelf(scope: StoreScope, user: User, removed?: Counts): Promise<void> {
	const counted = removed ? kindsAt(scope, 'user').filter(({ count }) => count) : [];
	const read = await user.shelf.read({ documents: counted.flatMap(({ documents }) => documents) });
	requireFullRights(read);
	await user.shelf.commit(commitOf({ erase: true }));
	for (const kind of counted) removed?.add(kind, kind.count?.(read));
	scope.runtime.forget(user.shelf.id);
}
