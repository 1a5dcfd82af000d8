import { randomUUID } from 'node:crypto';

import { appendMessages, type NewMessage } from '../conversation/append';
import { learnFromImport, type LearningWatcher } from '../features/facts/imported';
import type { FactsModel } from '../features/facts/learn';
import { updatePausedLists } from '../features/hand-off/paused-lists';
import type { ImportWatcher } from '../features/recall/embedding';
import { setSummary, Summary } from '../features/summary/document';
import { storable } from '../messages/codec';
import { normalize } from '../messages/normalize';
import { TurnBoundaries } from '../messages/turns';
import type { Observer } from '../runtime/observer';
import type { Scope } from '../scope/scope';
import { readFrom } from '../storage/update';
import { pacedMap } from '../util/batches';
import { asArray, asObject, isObject, type JsonObject, shallowEnough } from '../util/json';
import { isOver, SIZE_LIMITS, withinLimit } from '../util/size-limits';
import { leadsToNewerMessages } from './get';
import { readMessage, ungrouped } from './import-message';
import { refusal, Row } from './import-row';
import { parsedImport } from './import-text';
import { havePruneLookAt } from './prune/due';

const MAX_MESSAGES = 20_000;

/** Search gives each message's conversation as `key`. */
const CONVERSATION_FIELDS = [
	'session_id',
	'session_key',
	'conversation_id',
	'chat_id',
	'thread_id',
	'key',
];

function rowsIn(given: unknown, index: number): Row[] {
	if (!isObject(given)) {
		throw refusal(
			`Message ${index + 1} is not an object`,
			'Write it as { "role": "user", "text": "Hello" }.',
		);
	}
	return ungrouped(given)
		.map((fields) => new Row(fields, index + 1))
		.filter((row) => !row.isEmpty());
}

/** `seen` has the values of the rows before this one. */
function requireSameConversation(row: Row, seen: Map<string, string>): void {
	for (const field of CONVERSATION_FIELDS) {
		const value = row.text(field);
		if (value === undefined) continue;
		if (value !== (seen.get(field) ?? value)) {
			throw row.unreadable(
				`is from another conversation than those before it, going by its "${field}"`,
				'Import one conversation for each item: group the rows by that field, and give its value as the option Session Key.',
			);
		}
		seen.set(field, value);
	}
}

async function readMessages(list: unknown[], timeZone: string): Promise<NewMessage[]> {
	const seen = new Map<string, string>();
	const groups = await pacedMap(list, (given, index) =>
		rowsIn(given, index).map((row) => {
			requireSameConversation(row, seen);
			return readMessage(row, timeZone);
		}),
	);
	return groups.flat();
}

/** Import only adds at the end, so the messages before a page of Get could not be added later. */
function checkPage({ nextCursor }: JsonObject, observer: Observer): void {
	if (typeof nextCursor !== 'string' || !nextCursor) return;
	if (!leadsToNewerMessages(nextCursor)) {
		throw refusal(
			'Messages is only the newest page of a longer conversation',
			'Raise the Limit of Get, which can be 10,000. For more than that, set its option Start With to Oldest Messages, and import each page in turn. To import only these messages, give {{ $json.messages }}.',
		);
	}
	observer.warn(
		'This page is not the end of its conversation. Give its "nextCursor" to Get as Cursor, and import the next page too.',
	);
}

/** Reverses a list that is wholly newest first. Any other order may be meant, so it is kept. */
function oldestFirst(messages: NewMessage[], observer: Observer): NewMessage[] {
	const times = messages.flatMap(({ at }) => at ?? []);
	const neverRises = times.every((at, index) => at <= (times[index - 1] ?? at));
	if (!neverRises || times[0] === times.at(-1)) return messages;
	if (times.length === messages.length) return messages.toReversed();
	observer.warn(
		'The dated messages are newest first, but some have no time, so the order was kept. If it is backwards, delete the conversation and import it oldest first.',
	);
	return messages;
}

interface ReadImport {
	messages: NewMessage[];
	summary?: string;
}

/** Takes a list of messages or all that Get or Chat Memory Manager gives, as a value or as JSON text. */
export async function readImport(
	given: unknown,
	{ timeZone, observer }: Scope,
): Promise<ReadImport> {
	const tooLarge = () =>
		refusal(
			'The import is over the limit of 20,000 messages or 32 MB',
			'Import it in parts, oldest first.',
		);
	if (isOver(given, SIZE_LIMITS.import)) throw tooLarge();
	const value = shallowEnough(parsedImport(given));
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
	const messages = await readMessages(list, timeZone);
	if (messages.length > MAX_MESSAGES) throw tooLarge();
	checkPage(whole, observer);
	return {
		messages: oldestFirst(messages, observer),
		summary: typeof summary === 'string' ? storable(summary) : undefined,
	};
}

/**
 * Gives each turn a save of its own, so that a fact's source is one turn and not the whole import. The last
 * has the commit's ID, by which a store recognises an append that arrives twice.
 */
function withSaveIds(messages: NewMessage[]): NewMessage[] {
	const boundaries = new TurnBoundaries();
	let saveId = '';
	return messages.map((message) => {
		if (boundaries.startsTurn({ message: normalize(message.record) })) saveId = randomUUID();
		return { ...message, saveId };
	});
}

export interface ImportOptions extends ImportWatcher {
	/** The model that reads the imported messages for facts, if it is to. */
	factsModel?: FactsModel;
	onLearning?: LearningWatcher['onProgress'];
}

/** Adds the messages after any that the conversation has, all of them or none. Gives how many they are. */
export async function importMessages(
	scope: Scope,
	given: unknown,
	options: ImportOptions = {},
): Promise<number> {
	return await storeImport(scope, await readImport(given, scope), options);
}

export async function storeImport(scope: Scope, read: ReadImport, options: ImportOptions) {
	const messages = withSaveIds(read.messages);
	const { factsModel, signal } = options;
	if (factsModel && !scope.user && !messages.some(({ user }) => user)) {
		throw refusal(
			'Learn Facts does not know whose messages these are',
			'Add the option User Key, here or on the memory node, or give each message a "userKey".',
		);
	}
	const saveId = messages.at(-1)?.saveId;
	if (saveId) await appendMessages(scope, messages, { isHistory: true, saveId });
	if (saveId) await havePruneLookAt(scope);
	await updatePausedLists(scope);
	// It may hold turns that were no longer stored. The next update merges it with the rest.
	if (read.summary && !Summary.from(await readFrom(scope.session, { documents: [Summary] })))
		await setSummary(scope, read.summary);
	if (scope.embedder && messages.length > 0) {
		// The search libraries load only for those who use them.
		const { embedImported } = await import('../features/recall/embedding');
		await embedImported(scope, scope.embedder, options);
	}
	if (factsModel) {
		const saveIds = new Set(messages.map((message) => message.saveId));
		const progress = await learnFromImport(scope, factsModel, saveIds, {
			signal,
			onProgress: options.onLearning,
		});
		options.onLearning?.(progress);
	}
	return messages.length;
}
