// Makes tool calls and their results acceptable to every provider.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

import { asArray, isObject, type JsonObject } from '../util/json';
import {
	callsOf,
	GEMINI_SIGNATURES,
	isToolTraffic,
	isWordless,
	mergeMessages,
	type Message,
	plainMessage,
	type ToolCall,
} from './message';
import { NOTICES } from './notices';

function toolName(name: string | undefined): string {
	return name?.replace(/[^\w-]/g, '_').slice(0, 64) || 'unknown_tool';
}

/** Finds each call's result. Results that answer no call of this turn are left over. */
function matchResults(messages: Message[]) {
	const calls = messages.flatMap((message, index) =>
		callsOf(message).map((call) => ({ call, index })),
	);
	const results = new Map<ToolCall, Message>();
	const orphans = new Set<Message>();
	for (const [index, result] of messages.entries()) {
		if (result.type !== 'tool') continue;
		const same = calls.filter(({ call }) =>
			result.tool_call_id ? call.id === result.tool_call_id : call.name === result.name,
		);
		const open = same.filter(({ call }) => !results.has(call));
		const nearest = open.findLast((call) => call.index < index)?.index;
		const match =
			open.find((call) => call.index === nearest) ??
			same.findLast((call) => call.index < index) ??
			open[0];
		const earlier = match && results.get(match.call);
		if (!match) {
			orphans.add(result);
		} else if (!earlier) {
			results.set(match.call, result);
		} else if (!isDeepStrictEqual(earlier.content, result.content)) {
			results.set(match.call, mergeMessages(earlier, result));
		}
	}
	return { results, orphans };
}

/** What providers want to find beside the calls of a message. */
function providerFieldsOf(caller: Message): JsonObject {
	// DeepSeek refuses a call without this field, and not every agent hands the reasoning over.
	const fields: JsonObject = { reasoning_content: '', ...caller.additional_kwargs };
	const signatures = asArray(fields.signatures);
	const calls = callsOf(caller).length;
	const hasOneForEachCall = signatures.length === calls || signatures.length === calls + 1;
	if (!hasOneForEachCall || typeof caller.content !== 'string') return fields;
	// Vertex's client drops the signatures unless there is one for each part, and text is a part.
	const forText = caller.content ? [signatures.length > calls ? signatures[0] : ''] : [];
	return { ...fields, signatures: [...forText, ...signatures.slice(-calls)] };
}

function exchange(caller: Message, resultOf: (call: ToolCall) => Message | undefined): Message[] {
	const calls = callsOf(caller);
	return [
		{
			...caller,
			additional_kwargs: providerFieldsOf(caller),
			tool_calls: calls.map((call) => ({ ...call, name: toolName(call.name) })),
		},
		...calls.map((call) => {
			const result = resultOf(call) ?? plainMessage('tool', NOTICES.noResult);
			const content = isWordless(result.content) ? NOTICES.emptyResult : result.content;
			return { ...result, content, tool_call_id: call.id, name: toolName(call.name) };
		}),
	];
}

/**
 * Puts one result after each call, in the calls' order. The missing half of a pair is supplied,
 * so that the other half stays in view.
 */
export function pairToolCalls(messages: Message[]): Message[] {
	if (!messages.some(isToolTraffic)) return messages;
	const { results, orphans } = matchResults(messages);
	return messages.flatMap((message) => {
		if (orphans.has(message)) {
			const id = message.tool_call_id ?? '';
			const call: ToolCall = { id, name: message.name ?? '', args: {}, type: 'tool_call' };
			return exchange({ ...plainMessage('ai', ''), tool_calls: [call] }, () => message);
		}
		if (message.type === 'tool') return [];
		return callsOf(message).length > 0 ? exchange(message, (call) => results.get(call)) : message;
	});
}

// Anthropic limits the characters and OpenAI the length.
const PORTABLE_ID = /^[\w-]{1,40}$/;
/** Nine letters and digits is the one form that Mistral takes too. */
export const SHORT_ID_CHARS = 9;

/** Renames calls whose ID is repeated, too long or not portable. Results must follow in the calls' order. */
export function withUniqueCallIds(messages: Message[], maxLength = Infinity): Message[] {
	const used = new Set<string>();
	const claim = (wanted: string) => {
		let id = wanted;
		while (used.has(id) || !PORTABLE_ID.test(id) || id.length > maxLength) {
			id = hash('sha256', `${used.size}:${id}`).slice(0, SHORT_ID_CHARS);
		}
		used.add(id);
		return id;
	};

	let awaited: string[] = [];
	return messages.map((message) => {
		if (message.type === 'tool') return { ...message, tool_call_id: awaited.shift() };
		if (callsOf(message).length === 0) return message;
		const renamed = callsOf(message).map((call) => ({ call, id: claim(call.id) }));
		awaited = renamed.map(({ id }) => id);
		const additional_kwargs = { ...message.additional_kwargs };
		const signatures = additional_kwargs[GEMINI_SIGNATURES];
		if (isObject(signatures)) {
			additional_kwargs[GEMINI_SIGNATURES] = Object.fromEntries(
				renamed
					.filter(({ call }) => Object.hasOwn(signatures, call.id))
					.map(({ call, id }) => [id, signatures[call.id]]),
			);
		}
		const tool_calls = renamed.map(({ call, id }) => ({ ...call, id }));
		return { ...message, additional_kwargs, tool_calls };
	});
}
