// One person under several User Keys. A key that was merged leads to the one that holds their data.
import {
	commitOf,
	CONFLICT,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
} from '../storage/documents';
import { GOES, STAYS, type UserKind } from '../lifecycle/registry';
import type { StoreScope } from '../scope/scope';
import type { Shelf, Snapshot } from '../storage/contract';
import { type User, userWithId } from '../scope/user';

/** On the shelf of the key that was merged, so that a load finds it in the read that it makes anyway. */
export const MERGED_INTO = 'mergedInto';
const MERGED_KEYS = 'mergedKeys';

export type Identity = Pick<User, 'id' | 'key'>;

export function userOf({ store, namespace }: StoreScope, { id, key }: Identity): User {
	return { ...userWithId(store, namespace, id), key };
}

export function mergedIntoIn(read: Pick<Snapshot, 'documents'>): Identity | undefined {
	return jsonIn<Identity>(read, MERGED_INTO);
}

/**
 * Reads the shelf of the person whom a key stands for, and gives that user with it. `passed` has the IDs
 * on the way, so that two merges in opposite directions cannot make this go round for ever.
 */
export async function readPerson(scope: StoreScope, user: User, documents: string[] = []) {
	const passed = new Set<string>();
	for (let person = user; ;) {
		const read = await person.shelf.read({ documents: [...documents, MERGED_INTO] });
		const next = mergedIntoIn(read);
		passed.add(person.id);
		if (!next || passed.has(next.id)) return { person, read, isCircle: next !== undefined };
		person = userOf(scope, next);
	}
}

/** Makes `user` itself stand for that person, so that all who hold it follow. Gives their shelf. */
export async function followMerge(scope: StoreScope, user: User, documents?: string[]) {
	const { person, read } = await readPerson(scope, user, documents);
	Object.assign(user, person);
	return read;
}

/** Apart from the user's own shelf, because User Time to Live must not end it. */
function keysShelf({ store, namespace }: StoreScope, { id }: Identity): Shelf {
	return store.shelf(`keys ${JSON.stringify([namespace, id])}`);
}

/** The keys that were merged into this one. */
export async function mergedKeysOf(scope: StoreScope, user: Identity): Promise<Identity[]> {
	const read = await keysShelf(scope, user).read({ documents: [MERGED_KEYS] });
	return jsonIn<Identity[]>(read, MERGED_KEYS) ?? [];
}

export async function changeMergedKeys(
	scope: StoreScope,
	user: Identity,
	change: (keys: Identity[]) => Identity[],
): Promise<void> {
	const shelf = keysShelf(scope, user);
	await untilCommitted(async () => {
		const read = await shelf.read({ documents: [MERGED_KEYS] });
		const changed = change(jsonIn<Identity[]>(read, MERGED_KEYS) ?? []);
		const keys = [...new Map(changed.map(({ id, key }) => [id, { id, key }])).values()];
		if (keys.length === 0 && !read.documents.has(MERGED_KEYS)) return true;
		const expect = { documents: versionsIn(read, MERGED_KEYS) };
		const changes =
			keys.length > 0 ? { put: { [MERGED_KEYS]: jsonDocument(keys) } } : { remove: [MERGED_KEYS] };
		return (await shelf.commit(commitOf({ expect }, changes))) || CONFLICT;
	});
}

/** What makes a key lead to another, for good. */
export function redirectTo({ id, key }: Identity) {
	return { put: { [MERGED_INTO]: jsonDocument({ id, key }) }, ttlSeconds: 0 };
}

export const MERGED_KEYS_KIND: UserKind = {
	name: 'Merged keys',
	home: 'user',
	holds: 'nobody',
	documents: [MERGED_INTO, MERGED_KEYS],
	on: {
		trimmed: STAYS,
		expired: STAYS,
		edited: STAYS,
		overridden: STAYS,
		deleted: STAYS,
		forgotten: STAYS,
		userErased: GOES,
		conversationLinked: STAYS,
		userMerged: { fate: 'follows' },
	},
	exported: async ({ scope, user }) => ({
		mergedKeys: (await mergedKeysOf(scope, user)).map(({ id, key = id }) => key),
	}),
};
