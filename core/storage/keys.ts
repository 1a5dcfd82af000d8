import { createHash } from 'node:crypto';

import type { Listed } from './contract';

/** Marks the keys that this package generates, so that none can collide with a user's key. */
export const RESERVED = '~sm~';

const DIGEST_CHARS = 43;
const READABLE_CHARS = 64;

export function withNamespace(key: string, namespace: string): string {
	return namespace ? `${key}__${namespace}` : key;
}

/** Hashes the UTF-16 form, because UTF-8 would make different lone surrogates equal. */
export function keyDigest(key: string): Buffer {
	return createHash('sha256').update(key, 'utf16le').digest();
}

export function needsStandIn(key: string): boolean {
	return key.includes(RESERVED) || !key.isWellFormed();
}

/**
 * A substitute for a key that a store cannot hold: its readable start, followed by a hash of the whole
 * key.
 */
export function standInFor(key: string, maxChars = Infinity): string {
	const ending = `${RESERVED}#${keyDigest(key).toString('base64url')}`;
	const room = Math.min(READABLE_CHARS, maxChars - DIGEST_CHARS - RESERVED.length - 1);
	const start = key.slice(0, Math.max(room, 0)).replace(/[^\w.:@+-]/g, '_');
	return (start + ending).slice(0, maxChars);
}

/** The stored key in a store whose keys have no limit of their own. */
export function localKey(key: string): string {
	return needsStandIn(key) || key.includes('\0') || key.length > 1000 ? standInFor(key) : key;
}

/** The namespace under which `stored` is a session of `key`, if it is one. */
export function namespaceOf(stored: string, key: string): string | undefined {
	if (stored === key) return '';
	const namespace = stored.startsWith(`${key}__`) ? stored.slice(key.length + 2) : '';
	return namespace && !namespace.includes(RESERVED) ? namespace : undefined;
}

/** The order of a directory, earliest first. */
export function byTimeAndKey(a: Listed, b: Listed): number {
	return a.at - b.at || Buffer.compare(Buffer.from(a.storedKey), Buffer.from(b.storedKey));
}

/** Whether some store would keep a shelf of this name under a stand-in, from which it cannot be read back. */
export function mayGetStandIn(name: string): boolean {
	return localKey(name) !== name || /[{}]/.test(name) || Buffer.byteLength(name) > 2000;
}
