// Messages in an export. Each has the ID of its save, by which Import recognises it.
import { hash } from 'node:crypto';

import { decodeEntry, encodeEntry } from '../../messages/codec';
import type { ReadEntry } from '../../messages/turns';
import { STAMP } from '../../storage/contract';
import { asObject, type JsonObject, tryParse } from '../../util/json';
import type { Anchor } from './item';

/** A message that another program wrote has no save, so it gets one of its own. It needs the whole `raw`. */
export function saveIdOf({ saveId, position, raw }: ReadEntry): string {
	if (saveId !== undefined) return saveId;
	const digest = hash('sha256', `${position} ${raw}`);
	return digest.slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** The place after some more messages. */
export function anchorAfter(start: Anchor | undefined, saveIds: string[]): Anchor | undefined {
	let anchor = start;
	for (const saveId of saveIds)
		anchor = { saveId, count: anchor?.saveId === saveId ? anchor.count + 1 : 1 };
	return anchor;
}

/** As Redis stores it, without the key, the namespace and what is derived. */
export function portableEntry(entry: ReadEntry): JsonObject[] {
	const stored = decodeEntry(entry.raw);
	if (!stored) return [];
	const stamp = {
		...stored.stamp,
		saveId: saveIdOf(entry),
		at: entry.at,
		namespace: undefined,
		key: undefined,
	};
	const portable = asObject(tryParse(encodeEntry('nested', stored.record, stamp).raw));
	delete asObject(portable[STAMP]).brief;
	return [portable];
}
