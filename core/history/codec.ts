import { isDeepStrictEqual } from 'node:util';

import { asObject, isObject, type JsonObject, mapStrings, tryParse } from '../json';

/** A message as it is stored: LangChain's fields beside its `type`, unchecked. */
export type MessageRecord = JsonObject & { type: string };

export interface NewTurn {
	/** A UUID. Appending the same turn again stores nothing. */
	id: string;
	messages: Array<{ record: MessageRecord; at: number }>;
}

/** The one field that this package adds to a stored message. */
export const STAMP = 'session_memory';

const FORMAT = 1;

// JSON.stringify escapes a surrogate only when it is a lone one.
const MAYBE_UNSTORABLE = /\\u(?:0000|d[89a-f])/i;

/** Whether Postgres can hold the text, and every provider can parse it. */
export function isStorable(text: string): boolean {
	return text.isWellFormed() && !text.includes('\0');
}

export function storable(text: string): string {
	return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

function stampOf(turn: NewTurn, at: number) {
	return { v: FORMAT, turn: turn.id, at };
}

/** The form of n8n's Redis node. */
export function encodeNested(turn: NewTurn): string[] {
	return turn.messages.map(({ record: { type, ...data }, at }) =>
		JSON.stringify({ type, data, [STAMP]: stampOf(turn, at) }),
	);
}

/** The form of n8n's Postgres node. What jsonb cannot hold is kept escaped, in `exact`. */
export function encodeFlat(turn: NewTurn): string[] {
	return turn.messages.map(({ record, at }) => {
		const json = JSON.stringify({ ...record, [STAMP]: stampOf(turn, at) });
		if (!MAYBE_UNSTORABLE.test(json)) return json;
		const exact = JSON.stringify(record);
		const safe = asObject(mapStrings(tryParse(exact), storable));
		if (JSON.stringify(safe) === exact) return json;
		return JSON.stringify({ ...safe, [STAMP]: { ...stampOf(turn, at), exact } });
	});
}

/** Reads either form, whoever wrote it. Gives undefined for what is no message. */
export function decodeRecord(raw: string): { record: MessageRecord; at?: number } | undefined {
	const stored = tryParse(raw);
	if (!isObject(stored) || typeof stored.type !== 'string') return undefined;
	const { [STAMP]: stamp, ...outer } = stored;
	const { at, exact } = asObject(stamp);
	let fields = isObject(outer.data) && !('content' in outer) ? outer.data : outer;
	if (typeof exact === 'string') {
		const original = asObject(tryParse(exact));
		// A row that was edited by hand no longer matches, and the edit wins.
		if (isDeepStrictEqual(mapStrings(original, storable), outer)) fields = original;
	}
	return { record: { ...fields, type: stored.type }, at: typeof at === 'number' ? at : undefined };
}
