import { MemoryError } from '../../util/errors';
import { keyDigest, needsStandIn, standInFor } from '../keys';

export interface KeyColumn {
	table: string;
	keyType: 'text' | 'uuid' | 'bigint';
	maxKeyChars: number;
}

/** Less than the largest value that a b-tree index can hold. */
const MAX_KEY_BYTES = 2000;
/** A stand-in needs this much to keep 128 bits of its digest. */
const MIN_STAND_IN_CHARS = 27;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function fitsTextColumn(key: string, maxChars: number): boolean {
	if (needsStandIn(key) || key.includes('\0') || Buffer.byteLength(key) > MAX_KEY_BYTES)
		return false;
	return key.length <= maxChars || [...key].length <= maxChars;
}

function uuidFor(key: string): string {
	if (UUID.test(key)) return key.toLowerCase();
	const hex = keyDigest(key).toString('hex');
	return hex.slice(0, 32).replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-8$3-8$4-');
}

/** The value of `session_id` for a key, in this table. */
export function storedKeyFor(key: string, { keyType, maxKeyChars, table }: KeyColumn): string {
	if (keyType === 'uuid') return uuidFor(key);
	if (keyType === 'bigint' ? /^(0|-?[1-9]\d{0,17})$/.test(key) : fitsTextColumn(key, maxKeyChars)) {
		return key;
	}
	if (keyType === 'text' && maxKeyChars >= MIN_STAND_IN_CHARS) return standInFor(key, maxKeyChars);
	throw new MemoryError(
		`The session key does not fit the column "session_id" of "${table}"`,
		"Change the column's type to text, or choose another Table Name.",
	);
}

/** Any text, as a value for an indexed `text` column. */
export function asTextKey(key: string): string {
	return fitsTextColumn(key, Infinity) ? key : standInFor(key);
}
