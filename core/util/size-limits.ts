// How large a parameter may be. docs/production.md lists the limits for users.
import { MemoryError } from './errors';
import { MAX_DEPTH } from './json';

export interface SizeLimit {
	megabytes: number;
	fix: string;
}

export const SIZE_LIMITS = {
	message: {
		megabytes: 10,
		fix: 'Keep large content in a file store, and pass on a link or an extract.',
	},
	import: { megabytes: 32, fix: 'Import it in parts, oldest first.' },
	/** What Export All or Export User gave, with room for its files in base64. */
	export: { megabytes: 128, fix: 'Give Import one item of the export at a time.' },
	/** An item has the message's text among its fields, and may have it more than once. */
	gateFields: {
		megabytes: 32,
		fix: 'Take large fields out with an Edit Fields node before the gate.',
	},
	other: { megabytes: 1, fix: 'Shorten it, or check that its expression gives the right field.' },
} satisfies Record<string, SizeLimit>;

export class TooLargeError extends MemoryError {
	constructor(label: string, { megabytes, fix }: SizeLimit) {
		super(`${label} is over the limit of ${megabytes} MB`, `${fix} Nothing was changed.`);
	}
}

/** Counts no more than the value's JSON would have, copies nothing, and stops when the room is used up. */
function roomAfter(value: unknown, room: number, depth: number): number {
	if (typeof value === 'string') return room - value.length;
	if (ArrayBuffer.isView(value)) return room - value.byteLength;
	if (typeof value !== 'object' || !value || 'toJSON' in value || depth > MAX_DEPTH)
		return room - 1;
	let left = room - 1;
	if (Array.isArray(value)) {
		for (const item of value) if ((left = roomAfter(item, left - 1, depth + 1)) < 0) break;
		return left;
	}
	for (const [name, field] of Object.entries(value))
		if ((left = roomAfter(field, left - name.length, depth + 1)) < 0) break;
	return left;
}

export function hasMoreCharsThan(value: unknown, chars: number): boolean {
	return roomAfter(value, chars, 0) < 0;
}

/** A character counts as a byte, so that the check costs nothing however long a text is. */
export function isOver(value: unknown, { megabytes }: SizeLimit): boolean {
	return hasMoreCharsThan(value, megabytes * 2 ** 20);
}

export function withinLimit<Value>(label: string, value: Value, limit: SizeLimit): Value {
	if (isOver(value, limit)) throw new TooLargeError(label, limit);
	return value;
}
