import { needsStandIn, RESERVED, standInFor } from '../keys';
import type { VariableScope } from '../variables';

const SLOTS = 16384;

function hashTagOf(key: string): string | undefined {
	return /^[^{]*\{([^}]+)\}/.exec(key)?.[1];
}

/** The Redis Cluster slot of a key. ioredis's own gets keys such as `a{}b}` wrong. */
export function slotOf(key: string): number {
	let crc = 0;
	for (const byte of Buffer.from(hashTagOf(key) ?? key)) {
		crc ^= byte << 8;
		for (let bit = 0; bit < 8; bit++)
			crc = (crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1) & 0xffff;
	}
	return crc % SLOTS;
}

export function listKey(prefix: string, key: string): string {
	return needsStandIn(prefix + key) ? prefix + standInFor(key) : prefix + key;
}

/** Whether a key, without its prefix, may be a session's list and is nothing that we keep beside one. */
export function isListKey(storedKey: string): boolean {
	return !new RegExp(`${RESERVED}(?!#)`).test(storedKey);
}

/** The keys of a session or a shelf. They share a slot, so that one script can use them all. */
export interface RecordKeys {
	keys: [list: string, state: string, marks: string];
	isShelf: boolean;
	/** A shelf's name, where its key has a stand-in in its place. */
	shelfName?: string;
}

export function recordKeys(list: string, isShelf: boolean): RecordKeys {
	const state = `${list}${RESERVED}state`;
	const marks = `${list}${RESERVED}marks`;
	const record = (...companions: [string, string]): RecordKeys => ({
		keys: [list, ...companions],
		isShelf,
	});
	if (hashTagOf(list)) return record(state, marks);
	if (!/[{}]/.test(list)) return record(`${state}{${list}}`, `${marks}{${list}}`);
	// A key with unmatched braces cannot be a hash tag, so the tag is a number that hashes to the same
	// slot.
	const slot = slotOf(list);
	let tag = 0;
	while (slotOf(String(tag)) !== slot) tag++;
	if (!list.includes('{')) return record(`${state}{${tag}}`, `${marks}{${tag}}`);
	// These keys do not start with the prefix, so an ACL has to match them by their ending.
	return record(`{${tag}}${state}-tagged`, `{${tag}}${marks}${RESERVED}state-tagged`);
}

/** A state's key may have a tag before its prefix, so only its `list` field can tell for sure. */
export function mayBeStateKey(prefix: string, key: string): boolean {
	return key.includes(prefix) && key.includes(`${RESERVED}state`);
}

export function sessionKeys(list: string): RecordKeys {
	return recordKeys(list, false);
}

/** Makes any text safe to use as the name of a document, a shelf or a directory. */
export function asName(name: string): string {
	return needsStandIn(name) || /[{}]/.test(name) ? standInFor(name) : name;
}

/** A shelf is kept as a session whose list never exists. */
export function shelfKeys(prefix: string, name: string): RecordKeys {
	const record = recordKeys(`${prefix}${RESERVED}shelf:${asName(name)}`, true);
	return asName(name) === name || !name.isWellFormed() ? record : { ...record, shelfName: name };
}

const DIRECTORY = `${RESERVED}directory:`;

export function directoryKey(prefix: string, storedName: string): string {
	return prefix + DIRECTORY + storedName;
}

/** Undefined for a key that is no directory's. */
export function prefixOfDirectory(key: string): string | undefined {
	return key.includes(DIRECTORY) ? key.slice(0, key.indexOf(DIRECTORY)) : undefined;
}

export function variablesKey(prefix: string, scope: VariableScope, key: string): string {
	return `${listKey(prefix, key)}${RESERVED}${scope}`;
}
