import { isDeepStrictEqual } from 'node:util';

import { type NewEntry, STAMP, type Store } from '../storage/contract';
import { MemoryError } from '../util/errors';
import {
	asArray,
	asObject,
	isObject,
	type JsonObject,
	mapStrings,
	shallowEnough,
	tryParse,
} from '../util/json';
import { shortenToChars } from './shorten-json';

/** A message as it is stored: LangChain's fields beside its `type`, unchecked. */
export type MessageRecord = JsonObject & { type: string };

/** How many turns a conversation has had so far, and the time of its first message, if that is known. */
export type Progress = [turns: number, startedAt: number | null];

/** What this package notes beside a message. Other writers note none of it. */
export interface Stamp {
	/** The ID of the commit that stored it. The messages of one agent's turn share it. */
	saveId?: string;
	at?: number;
	/** The User Key. */
	user?: string;
	/** In place of `user`, for a reply to several users at once. */
	users?: string[];
	/** It stays in the record, and no model gets it. */
	forgotten?: true;
	/** The turn's number in its conversation, where a stepping window needs it. */
	ordinal?: number;
	/** On the last message of a save. */
	progress?: Progress;
	/** The ID of the host's execution that stored it. */
	execution?: string;
	/** The other executions that had its words, such as those whose messages a gate merged into it. */
	receivedIn?: string[];
	/** The workflow whose agent holds the conversation. */
	workflow?: string;
	/** An agent answered this message though its User Key was empty. */
	guest?: true;
	/** A stored key does not always show it. */
	namespace?: string;
	/** The Session Key as JSON text, where the stored key does not spell it. */
	key?: string;
}

const FORMAT = 2;
export const MAX_MESSAGE_BYTES = 10 * 2 ** 20;
/** A tool result past this size is stored with a short form of itself, for reads that need no more. */
export const BRIEF_FROM_CHARS = 100_000;
export const BRIEF_CHARS = 9000;

// JSON.stringify escapes a surrogate only when it is a lone one.
const MAYBE_UNSTORABLE = /\\u(?:0000|d[89a-f])/i;

/** Whether Postgres can hold the text, and every provider can parse it. */
export function isStorable(text: string): boolean {
	return text.isWellFormed() && !text.includes('\0');
}

export function storable(text: string): string {
	return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

export function shallowRecord(record: MessageRecord): MessageRecord {
	return shallowEnough(record) as MessageRecord;
}

function checkSize(record: MessageRecord): void {
	const bytes = Buffer.byteLength(JSON.stringify(record));
	if (bytes <= MAX_MESSAGE_BYTES) return;
	throw new MemoryError(
		`A ${record.type} message of ${(bytes / 2 ** 20).toFixed(1)} MB is over the limit of 10 MB`,
		'Nothing of this turn was stored. Keep large content in a file store and give the agent a link or an extract.',
	);
}

function briefOf({ type, content, name, tool_call_id }: MessageRecord, stamp: JsonObject) {
	if (type !== 'tool' || typeof content !== 'string' || content.length < BRIEF_FROM_CHARS)
		return undefined;
	const short = storable(shortenToChars(content, BRIEF_CHARS));
	return JSON.stringify({ type, content: short, name, tool_call_id, [STAMP]: stamp });
}

function nested({ type, ...data }: MessageRecord): JsonObject {
	return { type, data };
}

/** Lays a message out as n8n's own node for the store does, with our stamp after it. */
export function encodeEntry(layout: Store['layout'], given: MessageRecord, noted: Stamp): NewEntry {
	const record = shallowRecord(given);
	// The stores recognise a repeated save by the field `turn`.
	const { saveId: turn, ...rest } = noted;
	const stamp = { v: FORMAT, turn, ...rest };
	const brief = briefOf(record, stamp);
	const entryOf = (fields: JsonObject, exact?: string) => ({
		raw: JSON.stringify({ ...fields, [STAMP]: { ...stamp, exact, brief } }),
		at: noted.at,
	});
	const entry = entryOf(layout === 'nested' ? nested(record) : record);
	// The limit is the message's own, without our stamp.
	if (Buffer.byteLength(entry.raw) > MAX_MESSAGE_BYTES) checkSize(record);
	if (layout === 'nested' || !MAYBE_UNSTORABLE.test(entry.raw)) return entry;
	// What jsonb cannot hold is kept escaped, in `exact`.
	const exact = JSON.stringify(record);
	const safe = asObject(mapStrings(tryParse(exact), storable));
	return JSON.stringify(safe) === exact ? entry : entryOf(safe, exact);
}

function readTexts(stored: unknown): string[] | undefined {
	return Array.isArray(stored) ? stored.filter((each) => typeof each === 'string') : undefined;
}

function readProgress(stored: unknown): Progress | undefined {
	const [turns, startedAt] = asArray(stored);
	if (typeof turns !== 'number' || !Number.isSafeInteger(turns)) return undefined;
	return [turns, typeof startedAt === 'number' && Math.abs(startedAt) < 1e14 ? startedAt : null];
}

function readStamp(stamp: JsonObject): Stamp {
	const { v, turn, at, user, users, forgotten, ordinal, execution, namespace } = stamp;
	if (typeof v === 'number' && v > FORMAT) {
		throw new MemoryError(
			'This conversation was stored by a newer version of n8n-nodes-session-memory',
			'Update the package on every worker. Nothing was changed.',
		);
	}
	return {
		saveId: typeof turn === 'string' ? turn : undefined,
		at: typeof at === 'number' && Math.abs(at) < 1e14 ? at : undefined,
		execution: typeof execution === 'string' ? execution : undefined,
		namespace: typeof namespace === 'string' ? namespace : undefined,
		user: typeof user === 'string' ? user : undefined,
		key: typeof stamp.key === 'string' ? stamp.key : undefined,
		users: readTexts(users),
		receivedIn: readTexts(stamp.receivedIn),
		workflow: typeof stamp.workflow === 'string' ? stamp.workflow : undefined,
		progress: readProgress(stamp.progress),
		guest: stamp.guest === true || undefined,
		forgotten: forgotten === true || undefined,
		ordinal: typeof ordinal === 'number' && Number.isSafeInteger(ordinal) ? ordinal : undefined,
	};
}

function flatFields(stored: JsonObject): JsonObject {
	if (!(STAMP in stored)) return stored;
	const { [STAMP]: stamp, ...fields } = stored;
	const { exact } = asObject(stamp);
	if (typeof exact !== 'string') return fields;
	const original = asObject(shallowEnough(tryParse(exact)));
	// A row that was edited by hand no longer matches, and the edit wins.
	return isDeepStrictEqual(mapStrings(original, storable), fields) ? original : fields;
}

/** Reads either layout, whoever wrote it. Gives undefined for what is no message. */
export function decodeEntry(raw: string): { record: MessageRecord; stamp: Stamp } | undefined {
	const stored = shallowEnough(tryParse(raw));
	if (!isObject(stored) || typeof stored.type !== 'string') return undefined;
	const fields = isObject(stored.data) && !('content' in stored) ? stored.data : flatFields(stored);
	const record = Object.assign(fields, { type: stored.type });
	return { record, stamp: readStamp(asObject(stored[STAMP])) };
}

/** A stored message with parts of its stamp changed. Gives undefined for what is no message. */
export function restamped(layout: Store['layout'], { raw, at }: NewEntry, changes: Stamp) {
	const stored = decodeEntry(raw);
	return stored && encodeEntry(layout, stored.record, { ...stored.stamp, at, ...changes });
}
