// The items of Export All. docs/stored-formats.md describes them for those who keep them as a backup.
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';

import type { Document } from '../../storage/contract';
import { MemoryError } from '../../util/errors';
import { isObject, type JsonObject } from '../../util/json';

export const EXPORT_FORMAT = 1;

/** Where Export All or Import runs. */
export interface Site {
	/** The n8n instance, outside which an execution's ID would name another execution. */
	instance?: string;
	workflow?: string;
}

/** A place in a conversation that means the same in any store: after so many messages of a save. */
export interface Anchor {
	saveId: string;
	count: number;
}

export interface PortableDocument {
	name: string;
	text?: string;
	base64?: string;
	expiresAt?: number;
	/** It covers all messages but the last `allBut`. */
	covers?: { allBut: number; irreplaceable?: boolean };
}

/** What an item holds, apart from its format and its origin. */
export interface Content {
	/** 'conversation', 'user', or the name of a kind of data that has a store of its own. */
	type: string;
	key: string;
	expiresAt?: number;
	/** The last message of the conversation's earlier items. */
	after?: Anchor;
	entries?: JsonObject[];
	/** Which of the user's shelves it is. */
	shelf?: string;
	documents?: PortableDocument[];
	data?: JsonObject;
}

export interface ExportItem extends Content {
	sessionMemoryExport: number;
	from: Site;
	nextCursor?: string;
}

export function toPortable(name: string, { value, expiresAt, covers }: Document): PortableDocument {
	// JSON would spell each control character with six.
	const isText = isUtf8(value) && !value.includes(0);
	return {
		name,
		...(isText ? { text: value.toString() } : { base64: value.toString('base64') }),
		expiresAt,
		covers: covers && { allBut: Number(covers.next), irreplaceable: covers.irreplaceable },
	};
}

export function fromPortable({ text, base64 = '', expiresAt, covers }: PortableDocument): Document {
	return {
		value: text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text),
		version: randomUUID(),
		expiresAt,
		covers: covers && { next: BigInt(covers.allBut), irreplaceable: covers.irreplaceable },
	};
}

export function damaged(part: string): MemoryError {
	return new MemoryError(
		`The item's "${part.slice(0, 60)}" is not as Export All gave it`,
		'Pass its items on unchanged. Nothing of this item was imported.',
	);
}

export function fromNewerRelease(): MemoryError {
	return new MemoryError(
		'This item was exported by a newer version of n8n-nodes-session-memory',
		'Update the package. Nothing of this item was imported.',
	);
}

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === 'string';
const isCount: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const optional = (check: Check) => (value: unknown) => value === undefined || check(value);
const listOf = (check: Check) => (value: unknown) => Array.isArray(value) && value.every(check);
const having = (checks: Record<string, Check>) => (value: unknown) =>
	isObject(value) && Object.entries(checks).every(([name, check]) => check(value[name]));

const hasDocumentFields = having({
	name: isText,
	text: optional(isText),
	base64: optional(isText),
	expiresAt: optional(Number.isFinite),
	covers: optional(having({ allBut: isCount })),
});

const FIELDS: Record<Exclude<keyof ExportItem, 'nextCursor'>, Check> = {
	sessionMemoryExport: isCount,
	from: having({ instance: optional(isText), workflow: optional(isText) }),
	type: isText,
	key: isText,
	expiresAt: optional(Number.isFinite),
	after: optional(having({ saveId: isText, count: isCount })),
	entries: optional(listOf(isObject)),
	shelf: optional((value) => typeof value === 'string' && /^\w+$/.test(value)),
	documents: optional(listOf(hasDocumentFields)),
	data: optional(isObject),
};

export function readItem(given: JsonObject): ExportItem {
	if (Number(given.sessionMemoryExport) > EXPORT_FORMAT) throw fromNewerRelease();
	for (const [name, check] of Object.entries(FIELDS)) if (!check(given[name])) throw damaged(name);
	return given as unknown as ExportItem;
}
