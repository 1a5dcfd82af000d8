// Which namespace a stored conversation belongs to.
import type { ReadEntry } from '../messages/turns';
import { isDerived } from '../scope/keys';
import { localKey, RESERVED } from '../storage/keys';

/** "a__b" is the conversation "a" of the namespace "b", so it is none of the unnamed namespace's. */
export function seemsWithin(storedKey: string, namespace: string): boolean {
	const readable = isDerived(storedKey) ? (storedKey.split(RESERVED)[0] ?? '') : storedKey;
	return namespace ? readable.endsWith(`__${namespace}`) : !readable.includes('__');
}

/** A stored key can look as if it were of this namespace. The stamp tells. */
export function isOfNamespace(entries: ReadEntry[], namespace: string): boolean {
	return entries.every(
		(entry) => entry.namespace === undefined || entry.namespace === localKey(namespace),
	);
}
