import type { Directory, Shelf, Store } from '../storage/contract';
import { localKey } from '../storage/keys';

/** A person, across their conversations within one store and namespace. */
export interface User {
	/** The User Key in a form that every store can hold. Each of their entries is stamped with it. */
	id: string;
	/** The User Key itself, where it is known. */
	key?: string;
	shelf: Shelf;
	/** The conversations in which they have written, last active first. */
	conversations: Directory;
}

export const USER_DIRECTORY = 'user ';

export function userWithId(store: Store, namespace: string, id: string): User {
	const name = USER_DIRECTORY + JSON.stringify([namespace, id]);
	return { id, shelf: store.shelf(name), conversations: store.directory(name) };
}

export function userWithKey(store: Store, namespace: string, key: string): User {
	return { ...userWithId(store, namespace, localKey(key)), key };
}
