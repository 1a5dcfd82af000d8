// Text that n8n's agents write into a reply by themselves. A model that is shown it starts to imitate it.
import { isDeepStrictEqual } from 'node:util';

import { isObject, type JsonObject, shallowEnough, tryParse } from '../util/json';
import type { MessageRecord } from './codec';
import { callsOf, type Message, plainMessage, type ToolCall } from './message';

const ONE_CALL = /^Calling ([^\n]{1,200}?) with input: (\{.*\})$/s;
const SEVERAL_CALLS = /^Calling tools: ([^\n]+)$/;

/** The filler names the tool's node, of which the tool's name is a plainer spelling. */
function isNodeOf(node: string, { name, args }: ToolCall): boolean {
	const letters = (text: string) => text.replace(/[^a-z\d]/gi, '');
	// A node with several tools, or one that asks for approval, has a name of its own.
	return letters(node) === letters(name) || args.tool === name || 'toolParameters' in args;
}

/** n8n adds the call's ID to its arguments in some places, and not in others. */
function withoutId({ id: _id, ...args }: JsonObject): JsonObject {
	return args;
}

function describesOne(text: string, calls: ToolCall[]): boolean {
	const [, node = '', json] = ONE_CALL.exec(text) ?? [];
	const input = json && shallowEnough(tryParse(json));
	if (!isObject(input)) return false;
	return calls.some(
		(call) => isNodeOf(node, call) && isDeepStrictEqual(withoutId(input), withoutId(call.args)),
	);
}

function describesSeveral(text: string, calls: ToolCall[]): boolean {
	const nodes = SEVERAL_CALLS.exec(text)?.[1]?.split(', ');
	return (
		nodes?.length === calls.length && calls.every((call, at) => isNodeOf(nodes[at] ?? '', call))
	);
}

/** The text does nothing but spell out the message's own calls, in n8n's words. */
export function hasCallFiller(message: Message): boolean {
	const { content } = message;
	const calls = callsOf(message);
	if (calls.length === 0 || typeof content !== 'string') return false;
	return describesOne(content, calls) || describesSeveral(content, calls);
}

const OPENING = '[Used tools: Tool: ';

/** The index of the "]" that closes the opening "[", or -1. */
function closingBracket(text: string, tokens: RegExp): number {
	let depth = 0;
	for (const { 0: token, index } of text.matchAll(tokens)) {
		if (token === '[') depth++;
		if (token === ']' && --depth === 0) return index;
	}
	return -1;
}

function exchangeOf(use: string, id: string): Message[] {
	const [, name = '', input = '', result = ''] = /^(.*?), Input: (.*?)(?:, Result: (.*))?$/s.exec(
		use,
	) ?? [use, '', '', use];
	const parsed = shallowEnough(tryParse(input));
	const args = isObject(parsed) ? parsed : { input };
	return [
		{ ...plainMessage('ai', ''), tool_calls: [{ id, name, args, type: 'tool_call' }] },
		{ ...plainMessage('tool', result), tool_call_id: id, name },
	];
}

/**
 * Older n8n releases wrote tool use into the reply's text, which models imitate in place of calling
 * tools. This gives such a reply as calls, results and the answer.
 */
export function withUsedToolsApart(message: Message): Message[] {
	const { type, content } = message;
	if (type !== 'ai' || typeof content !== 'string' || !content.startsWith(OPENING))
		return [message];
	// A result is usually JSON, whose strings may hold brackets, but it can be any text.
	const candidates = [
		closingBracket(content, /"[^"\\]*(?:\\.[^"\\]*){0,10000}"|[[\]]/g),
		closingBracket(content, /[[\]]/g),
		content.lastIndexOf('] '),
	];
	const end = candidates.find((index) => index > 0 && /^\](\s|$)/.test(content.slice(index)));
	if (end === undefined) return [message];
	const uses = content.slice(OPENING.length, end).split(/; Tool: (?=[^\n,]{1,200}, Input: )/);
	return [
		...uses.flatMap((use, index) => exchangeOf(use, `used_${index}`)),
		{ ...message, content: content.slice(end + 1).trimStart() },
	];
}

/** A model that sees `{"output": …}` in its past answers starts to wrap its own. */
export function withoutOutputWrapper(turn: MessageRecord[]): MessageRecord[] {
	const answer = turn.at(-1);
	if (answer?.type !== 'ai' || typeof answer.content !== 'string') return turn;
	const parsed = tryParse(answer.content);
	if (!isObject(parsed) || Object.keys(parsed).join() !== 'output') return turn;
	const content = typeof parsed.output === 'string' ? parsed.output : JSON.stringify(parsed.output);
	return turn.with(-1, { ...answer, content });
}
