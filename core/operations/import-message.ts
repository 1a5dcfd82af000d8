// Turns one row of an import into a message to store.
import type { NewMessage } from '../conversation/append';
import { type AttachedFile, attachedFilesIn, withFiles } from '../messages/attached-files';
import { MAX_MESSAGE_BYTES } from '../messages/codec';
import { callsOf, isWordless, textOf } from '../messages/message';
import { normalize } from '../messages/normalize';
import { localKey } from '../storage/keys';
import { asArray, asObject, isObject, type JsonObject } from '../util/json';
import { readTime } from './dates';
import { contentOf, isBlank, type Row, unknownContent } from './import-row';
import { type PlainMessage, recordOf } from './transcript';

type Role = PlainMessage['role'];

const SPELLINGS: Record<Role, string[]> = {
	user: ['user', 'human', 'customer'],
	assistant: ['assistant', 'ai', 'bot', 'model'],
	operator: ['operator'],
	note: ['note', 'system', 'developer'],
	tool: ['tool', 'function'],
};
const TIME_FIELDS = ['at', 'timestamp', 'createdAt', 'time', 'date', 'ts'];

function roleIn(row: Row): Role {
	const given = row.text('role', 'type')?.trim().toLowerCase() ?? '';
	// LangChain's JSON names a class, such as HumanMessage.
	const name = given.replace(/message(chunk)?$/, '');
	const role = (Object.keys(SPELLINGS) as Role[]).find((each) => SPELLINGS[each].includes(name));
	if (role) return role;
	throw row.unreadable(
		'has no known role',
		'Set "role" to user, assistant, operator, note or tool.',
	);
}

function textAndCallsIn(row: Row, role: Role): Pick<PlainMessage, 'text' | 'toolCalls'> {
	const content = contentOf(row, role === 'tool');
	const calls = row.first('toolCalls') ?? [];
	if (!Array.isArray(calls) || !calls.every(isObject)) throw unknownContent(row, 'toolCalls');
	if (row.first('function_call')) throw unknownContent(row, 'function_call');
	const [only, ...others] = content ?? [];
	const message = normalize({
		type: 'ai',
		// n8n's filler beside a tool call is recognised only in plain text.
		content: only?.type === 'text' && others.length === 0 ? only.text : content,
		tool_calls: calls,
		additional_kwargs: { tool_calls: asObject(row.get('additional_kwargs')).tool_calls },
	});
	const toolCalls = message ? callsOf(message) : [];
	if (toolCalls.some(({ name }) => !name)) throw unknownContent(row, 'a tool call without a name');
	if (toolCalls.length > 0 && role !== 'assistant')
		throw unknownContent(row, `a tool call in the role ${role}`);
	if (!message || (content === undefined && toolCalls.length === 0))
		throw row.unreadable('has no text', 'Put its words into "text", "content" or "message".');
	const isOnlyCalls = toolCalls.length > 0 && isWordless(message.content);
	return { text: isOnlyCalls ? '' : textOf(message.content), toolCalls };
}

function timeIn(row: Row, timeZone: string): NewMessage['at'] {
	const day = row.text('date')?.trim();
	const clock = row.text('time')?.trim() ?? '';
	const isInTwoColumns = day && /^\d\d?:\d\d/.test(clock);
	const time = isInTwoColumns ? `${day} ${clock}` : row.first(...TIME_FIELDS);
	// Get gives null for a message that nobody dated, and it stays so.
	if (time === undefined) return row.get('at') === null ? null : undefined;
	const at = readTime(time, timeZone);
	if (at !== undefined) return at;
	throw row.unreadable(
		`has a time that cannot be read with certainty: ${JSON.stringify(time).slice(0, 60)}`,
		'Write it as 2026-03-04T13:00:00Z, or as an epoch time in seconds or milliseconds.',
	);
}

/** Get gives only the files' names. Export User gives their contents too, which are stored before the message. */
export function exportedFilesIn(files: unknown): AttachedFile[] {
	return attachedFilesIn(
		asArray(files).map((file) => {
			const { name, type, bytes, id, keptUntil, data } = asObject(file);
			const until = typeof keptUntil === 'string' ? Date.parse(keptUntil) : NaN;
			const isKept = typeof data === 'string' && !Number.isNaN(until);
			return { name, type, bytes, kept: isKept ? { id, until } : undefined };
		}),
	);
}

export function readMessage(row: Row, timeZone: string): NewMessage {
	const role = roleIn(row);
	const userKey = row.text('userKey');
	const users = asArray(row.get('userKeys'))
		.filter((key) => typeof key === 'string' || typeof key === 'number')
		.map((key) => localKey(String(key)));
	const mark = row.get('mark');
	const isHidden =
		row.isTrue('hidden') || asObject(row.get('additional_kwargs')).hideFromUI === true;
	const plain = recordOf({
		role,
		author: row.text('author', 'name') ?? null,
		...textAndCallsIn(row, role),
		userKey,
		toolCallId: row.text('toolCallId'),
		hidden: isHidden || undefined,
		shownText: row.text('shownText'),
		delivery: row.get('delivery') === 'uncertain' ? 'uncertain' : undefined,
		mark: mark === 'subAgent' || mark === 'interrupted' ? mark : undefined,
	});
	const record = withFiles(plain, exportedFilesIn(row.get('files')));
	if (Buffer.byteLength(JSON.stringify(record)) > MAX_MESSAGE_BYTES)
		throw row.unreadable('is over the limit of 10 MB', 'Shorten it, or leave it out.');
	return {
		record,
		at: timeIn(row, timeZone),
		user: users.length > 0 ? null : userKey && localKey(userKey),
		users: users.length > 0 ? users : undefined,
		forgotten: row.isTrue('forgotten') || undefined,
	};
}

const GROUP_FIELDS = ['human', 'ai', 'system', 'tool'];

/**
 * Chat Memory Manager's simplified output has groups such as { human: "Hi", ai: "Hello" }, with the
 * fields in the order of the conversation. Anything else is one message.
 */
export function ungrouped(given: JsonObject): JsonObject[] {
	const fields = Object.entries(given);
	if (!fields.every(([name]) => GROUP_FIELDS.includes(name))) return [given];
	// That form leaves out tool calls, and so has an empty reply in the place of each.
	return fields
		.filter(([, content]) => !isBlank(content) && !(Array.isArray(content) && !content.length))
		.map(([role, content]) => ({ role, content }));
}
