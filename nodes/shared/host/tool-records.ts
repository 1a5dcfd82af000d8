import type { MessageRecord } from '../../../core/messages/codec';
import {
	callsOf,
	GEMINI_SIGNATURES,
	isWordless,
	plainMessage,
} from '../../../core/messages/message';
import { isCallBlock, normalize } from '../../../core/messages/normalize';
import { asObject, type JsonObject } from '../../../core/util/json';
import type { NodeContext } from './internals';
import { type Call, denialOf, isDenied, runsOf } from './tool-calls';

function truncateMiddle(text: string, maxChars: number): string {
	if (text.length <= maxChars) return text;
	const gap = `\n[… ${text.length - maxChars} characters were not stored …]\n`;
	return (text.slice(0, maxChars / 2) + gap + text.slice(-maxChars / 2)).toWellFormed();
}

/** The call's result, in the form in which the agent showed it to the model. */
function resultOf(ctx: NodeContext, call: Call): string {
	if (isDenied(ctx, call)) return denialOf(ctx, call);
	const task = runsOf(ctx, call.node)[call.runIndex];
	const items = (task?.data?.ai_tool?.[0] ?? []).map(({ json }) => json);
	// When a logged tool fails, its log holds its input where the output would be.
	if (task?.error && (items.length === 0 || call.isLogged)) {
		return JSON.stringify({ error: task.error.message });
	}
	const isWrapped = call.isLogged && items.length === 1;
	const result = (isWrapped ? items[0]?.response : undefined) ?? items;
	return typeof result === 'string' ? result : JSON.stringify(result);
}

function textWithCalls(calls: Call[]): string {
	return calls.flatMap(({ said }) => said ?? []).join('\n\n');
}

/** The model's reasoning before these calls, which its provider requires in later requests. */
function thinkingBefore(calls: Call[]): JsonObject {
	const signed = calls.find((call) => call.thoughtSignature);
	const reasoning = calls.find((call) => call.reasoning)?.reasoning;
	return {
		...(signed && { [GEMINI_SIGNATURES]: { [signed.id]: signed.thoughtSignature } }),
		...(reasoning && { reasoning_content: reasoning }),
	};
}

function roundRecords(ctx: NodeContext, calls: Call[], maxChars: number): MessageRecord[] {
	const request = {
		...plainMessage('ai', textWithCalls(calls)),
		additional_kwargs: thinkingBefore(calls),
		tool_calls: calls.map(({ id, name, args }) => ({ id, name, args, type: 'tool_call' })),
		invalid_tool_calls: [],
	};
	const results = calls.map((call) => ({
		...plainMessage('tool', truncateMiddle(resultOf(ctx, call), maxChars)),
		tool_call_id: call.id,
		name: call.name,
	}));
	return [request, ...results];
}

/** For each round, the model's request and then its results. */
export function toolRecords(ctx: NodeContext, calls: Call[], maxChars: number): MessageRecord[] {
	const rounds = new Set(calls.map(({ round }) => round));
	return [...rounds].flatMap((round) =>
		roundRecords(
			ctx,
			calls.filter((call) => call.round === round),
			maxChars,
		),
	);
}

/** Restores the arguments that Agent 3 leaves out of a call when the model was thinking. */
function withArguments(record: MessageRecord, calls: Call[]): MessageRecord {
	if (!Array.isArray(record.content)) return record;
	const content = record.content.map((block: unknown) => {
		const { type, id } = asObject(block);
		const call = type === 'tool_use' && calls.find((other) => other.id === id);
		return call ? { ...asObject(block), input: call.args } : block;
	});
	return { ...record, content };
}

/**
 * Completes the tool messages that Agent 3 saves with the arguments, reasoning and text that it leaves out.
 */
export function completedRound(toolMessages: MessageRecord[], calls: Call[]): MessageRecord[] {
	return toolMessages.map((given, index) => {
		const record = withArguments(given, calls);
		const message = normalize(record);
		if (message?.type !== 'ai') return record;
		const own = calls.filter((call) => callsOf(message).some(({ id }) => id === call.id));
		const additional_kwargs = { ...thinkingBefore(own), ...message.additional_kwargs };
		const text = index === 0 && isWordless(message.content) && textWithCalls(calls);
		if (!text) return { ...record, additional_kwargs };
		const blocks = typeof message.content === 'string' ? [] : message.content;
		const firstCall = blocks.findIndex(isCallBlock);
		const content = firstCall < 0 ? text : blocks.toSpliced(firstCall, 0, { type: 'text', text });
		return { ...record, content, additional_kwargs };
	});
}
