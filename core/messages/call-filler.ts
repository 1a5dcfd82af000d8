// n8n has written a description of a call into the call's own text, which models imitate.
import { isDeepStrictEqual } from 'node:util';

import { isObject, type JsonObject, shallowEnough, tryParse } from '../json';
import { callsOf, type Message, type ToolCall } from './message';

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
	const [{ content }, calls] = [message, callsOf(message)];
	if (calls.length === 0 || typeof content !== 'string') return false;
	return describesOne(content, calls) || describesSeveral(content, calls);
}
