import type { ImportWatcher } from '../context/recall/embedding';
import { appendMessages, type NewMessage } from '../conversation/append';
import { setSummary } from '../conversation/edit';
import { SUMMARY, summaryIn } from '../conversation/summary';
import { MemoryError } from '../errors';
import { asArray, asObject, isObject, type JsonObject, shallowEnough, tryParse } from '../json';
import { isOver, SIZE_LIMITS, withinLimit } from '../limits';
import { MAX_MESSAGE_BYTES, storable } from '../messages/codec';
import { callsOf, isWordless, textOf } from '../messages/message';
import { normalize } from '../messages/normalize';
import type { Scope } from '../scope';
import { pacedMap } from '../stores/batches';
import { localKey } from '../stores/keys';
import { readTime } from './dates';
import { type PlainMessage, recordOf } from './transcript';

const MAX_MESSAGES = 20_000;

const SPELLINGS: Record<PlainMessage['role'], string[]> = {
	user: ['user', 'human', 'customer'],
	assistant: ['assistant', 'ai', 'bot', 'model'],
	operator: ['operator'],
	note: ['note', 'system', 'developer'],
	tool: ['tool', 'function'],
};
const TIME_FIELDS = ['at', 'timestamp', 'created_at', 'createdAt', 'time', 'date', 'ts'];

function refusal(message: string, fix: string): MemoryError {
	return new MemoryError(message, `${fix} Nothing was imported.`);
}

/** A row of n8n's table and an entry of its list have the message one level down. */
function fieldsOf(given: JsonObject): JsonObject {
	return { ...given, ...asObject(given.message), ...asObject(given.data) };
}

function roleIn(fields: JsonObject): PlainMessage['role'] | undefined {
	const given = fields.role ?? fields.type;
	const name = typeof given === 'string' ? given.trim().toLowerCase() : '';
	return (Object.keys(SPELLINGS) as Array<PlainMessage['role']>).find((role) =>
		SPELLINGS[role].includes(name),
	);
}

function textIn(value: unknown): string | undefined {
	return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

function readMessage(given: unknown, number: number, timeZone: string): NewMessage {
	const unreadable = (problem: string, fix: string) => refusal(`Message ${number} ${problem}`, fix);
	if (!isObject(given))
		throw unreadable('is not an object', 'Write it as { "role": "user", "text": "Hello" }.');
	const fields = fieldsOf(given);
	const role = roleIn(fields);
	if (!role)
		throw unreadable('has no known role', 'Set "role" to user, assistant, operator, note or tool.');

	const content = fields.text ?? fields.content ?? fields.parts ?? textIn(given.message);
	const blocks = Array.isArray(content)
		? content.map((part: unknown) =>
				isObject(part) && 'text' in part ? { type: 'text', ...part } : part,
			)
		: content;
	const message = normalize({
		type: 'ai',
		content: blocks,
		tool_calls: fields.toolCalls ?? fields.tool_calls,
	});
	const toolCalls = message && role === 'assistant' ? callsOf(message) : [];
	if (!message || (content === undefined && toolCalls.length === 0)) {
		throw unreadable('has no text', 'Put its words into "text" or "content".');
	}

	const time = TIME_FIELDS.map((field) => fields[field]).find((value) => (value ?? '') !== '');
	const at = readTime(time, timeZone);
	if (time !== undefined && at === undefined) {
		throw unreadable(
			`has a time that cannot be read with certainty: ${JSON.stringify(time).slice(0, 60)}`,
			'Write it as 2026-03-04T13:00:00Z, or as an epoch time in seconds or milliseconds.',
		);
	}
	const userKey = textIn(fields.userKey) || undefined;
	const users = asArray(fields.userKeys)
		.flatMap((key) => textIn(key) ?? [])
		.map(localKey);
	const record = recordOf({
		role,
		author: textIn(fields.author ?? fields.name) ?? null,
		text: isWordless(message.content) && toolCalls.length > 0 ? '' : textOf(message.content),
		userKey,
		toolCalls,
		toolCallId: textIn(fields.toolCallId ?? fields.tool_call_id),
		hidden:
			fields.hidden === true || asObject(fields.additional_kwargs).hideFromUI === true || undefined,
		mark: fields.mark === 'subAgent' || fields.mark === 'interrupted' ? fields.mark : undefined,
	});
	if (Buffer.byteLength(JSON.stringify(record)) > MAX_MESSAGE_BYTES)
		throw unreadable('is over the limit of 10 MB', 'Shorten it, or leave it out.');
	// Get gives null for a message that nobody dated, and it stays so.
	return {
		record,
		at: fields.at === null && at === undefined ? null : at,
		user: users.length > 0 ? null : userKey && localKey(userKey),
		users: users.length > 0 ? users : undefined,
		forgotten: fields.forgotten === true || undefined,
	};
}

/** Takes a list of messages or all that Get gives, as a value or as JSON text. */
async function readImport(
	given: unknown,
	timeZone: string,
): Promise<{ messages: NewMessage[]; summary?: string }> {
	const tooLarge = () =>
		refusal(
			'The import is over the limit of 20,000 messages or 32 MB',
			'Import it in parts, oldest first.',
		);
	if (isOver(given, SIZE_LIMITS.import)) throw tooLarge();
	const value = shallowEnough(typeof given === 'string' ? tryParse(given.trim()) : given);
	const [only, ...others] = asArray(value);
	const whole = asObject(others.length === 0 && 'messages' in asObject(only) ? only : value);
	const list = whole.messages ?? (isObject(value) ? [value] : value);
	if (!Array.isArray(list)) {
		throw refusal(
			value === undefined ? 'Messages is not valid JSON' : 'Messages is not a list',
			'Give a list such as [{ "role": "user", "text": "Hello" }], or {{ $json.messages }} after Get.',
		);
	}
	if (list.length > MAX_MESSAGES) throw tooLarge();
	const summary = withinLimit('The summary', whole.summary, SIZE_LIMITS.other);
	const messages = await pacedMap(list, (message, index) =>
		readMessage(message, index + 1, timeZone),
	);
	return {
		messages,
		summary: typeof summary === 'string' ? storable(summary) : undefined,
	};
}

/** Adds the messages after any that the conversation has, all of them or none. */
export async function importMessages(
	scope: Scope,
	given: unknown,
	watcher: ImportWatcher = {},
): Promise<number> {
	const { messages, summary } = await readImport(given, scope.timeZone);
	if (messages.length > 0) await appendMessages(scope, messages, { isHistory: true });
	// It may hold turns that were no longer stored. The next update merges it with the rest.
	if (summary && !summaryIn(await scope.session.read({ documents: [SUMMARY] })))
		await setSummary(scope, summary);
	if (scope.embedder && messages.length > 0) {
		// The search libraries load only for those who use them.
		const { embedImported } = await import('../context/recall/embedding');
		await embedImported(scope, scope.embedder, watcher);
	}
	return messages.length;
}
