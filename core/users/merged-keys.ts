// One person under several User Keys. A key that was merged leads to the one that holds their data.
import { type DefinedDocument, defineMetadata } from '../lifecycle/kinds';
import type { StoreScope } from '../scope/scope';
import { type User, userWithId } from '../scope/user';
import type { Shelf } from '../storage/contract';
import type { AnyDocument } from '../storage/documents';
import { Transaction } from '../storage/transaction';
import { readFrom, update } from '../storage/update';

export type Identity = Pick<User, 'id' | 'key'>;

/** It is stored on the shelf of the key that was merged, so that a load finds it in a read that it makes anyway. */
export const MergedInto = defineMetadata<Identity | undefined>({
	name: 'mergedInto',
	home: 'user',
	empty: () => undefined,
});

function distinct(keys: Identity[]): Identity[] {
	const byId = new Map<string, Identity>();
	for (const { id, key } of keys) byId.set(id, { id, key: key ?? byId.get(id)?.key });
	return [...byId.values()];
}

/** The keys that lead to this one. */
export const MergedKeys: DefinedDocument<Identity[]> = defineMetadata<Identity[]>({
	name: 'mergedKeys',
	home: 'user',
	empty: () => [],
	isEmpty: (keys) => keys.length === 0,
	transfer: { join: (own, imported) => distinct([...own, ...imported]) },
	exported: async (_read, { scope, user }) => ({
		mergedKeys: (await mergedKeysOf(scope, user)).map(({ id, key = id }) => key),
	}),
});

export function userOf({ store, namespace }: StoreScope, { id, key }: Identity): User {
	return { ...userWithId(store, namespace, id), key };
}

/**
 * Finds the person whom a key stands for, and reads their shelf. Two merges in opposite directions can
 * lead in a circle, so each key is visited only once.
 */
export async function readPerson(
	scope: StoreScope,
	user: User,
	documents: readonly AnyDocument[] = [],
) {
	const visited = new Set<string>();
	for (let person = user; ;) {
		const read = await readFrom(person.shelf, { documents: [...documents, MergedInto] });
		const next = MergedInto.from(read);
		visited.add(person.id);
		if (!next || visited.has(next.id)) return { person, read, isCircle: next !== undefined };
		person = userOf(scope, next);
	}
}

/** Changes `user` into the person whom the key stands for, so that all who hold it follow. Gives their shelf. */
export async function followMerge(
	scope: StoreScope,
	user: User,
	documents?: readonly AnyDocument[],
) {
	const { person, read } = await readPerson(scope, user, documents);
	Object.assign(user, person);
	return read;
}

/** The list is stored apart from the user's own shelf, because User Time to Live must not end it. */
function keysShelf({ store, namespace }: StoreScope, { id }: Identity): Shelf {
	return store.shelf(`keys ${JSON.stringify([namespace, id])}`);
}

export async function mergedKeysOf(scope: StoreScope, user: Identity): Promise<Identity[]> {
	return MergedKeys.from(await readFrom(keysShelf(scope, user), { documents: [MergedKeys] }));
}

export async function changeMergedKeys(
	scope: StoreScope,
	user: Identity,
	change: (keys: Identity[]) => Identity[],
): Promise<void> {
	await update(keysShelf(scope, user), { documents: [MergedKeys] }, (tx) => {
		tx.set(MergedKeys, distinct(change(tx.get(MergedKeys))));
	});
}

/** Makes the key whose shelf is being updated lead to another, for good. */
export function redirectTo(tx: Transaction, { id, key }: Identity): void {
	tx.set(MergedInto, { id, key });
	tx.renewLifetime(0);
}
