// From a Session Key to its conversation, and back from a stored key to a key that opens it.
import { hash } from 'node:crypto';

import type { Session, Store } from '../storage/contract';
import { RESERVED, withNamespace } from '../storage/keys';

/** A stored key that does not spell its Session Key is handed out inside a reference. */
const REFERENCE = new RegExp(`^${RESERVED}@(.+)@([\\w-]{8})$`, 's');
/** What a store makes of a key that it cannot hold: a stand-in, or a UUID of version 8. */
const DERIVED = new RegExp(
	`${RESERVED}#|^[\\da-f]{8}-[\\da-f]{4}-8[\\da-f]{3}-8[\\da-f]{3}-[\\da-f]{12}$`,
);

/** Keeps a reference from opening its conversation under another namespace. */
function checksum(storedKey: string, namespace: string): string {
	return hash('sha256', JSON.stringify([storedKey, namespace]), 'base64url').slice(0, 8);
}

export function isDerived(storedKey: string): boolean {
	return DERIVED.test(storedKey);
}

export function sessionOf(store: Store, key: string, namespace: string): Session {
	const [, storedKey = '', sum] = (key.startsWith(RESERVED) && REFERENCE.exec(key)) || [];
	const isReference = isDerived(storedKey) && sum === checksum(storedKey, namespace);
	return isReference ? store.sessionAt(storedKey) : store.session(withNamespace(key, namespace));
}

/** A stamp's `key`. It is JSON text, because a key may have characters that Postgres cannot hold. */
export function keyForStamp(session: Session, key: string): string | undefined {
	return isDerived(session.storedKey()) && !REFERENCE.test(key) ? JSON.stringify(key) : undefined;
}

/** A Session Key that opens a conversation of this namespace. */
export function keyOf(storedKey: string, namespace: string): string {
	if (isDerived(storedKey)) return `${RESERVED}@${storedKey}@${checksum(storedKey, namespace)}`;
	return namespace ? storedKey.slice(0, -namespace.length - 2) : storedKey;
}
