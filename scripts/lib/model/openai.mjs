import { missingReasoning } from './deepseek.mjs';
import { event, sameItems, textOf } from './wire.mjs';

const PART_TYPES = ['text', 'image_url', 'input_audio', 'file', 'refusal'];
const STOPS = { cap: 'length', filter: 'content_filter' };

export function read({ model, messages, tools = [], stream }) {
	return {
		model,
		stream,
		tools: tools.map((tool) => tool.function.name),
		messages: messages.map(({ role, content, tool_calls = [] }) => ({
			role,
			text: textOf(content),
			calls: tool_calls.map((call) => call.function.name),
		})),
	};
}

export function brokenRule({ model, messages }) {
	for (const [index, { role, content, tool_calls }] of messages.entries()) {
		if (Array.isArray(content) && content.some(({ type }) => !PART_TYPES.includes(type))) {
			return `messages[${index}] has a content part of an unknown type`;
		}
		if (
			role === 'tool' &&
			messages[index - 1]?.role !== 'tool' &&
			!messages[index - 1]?.tool_calls
		) {
			return `messages[${index}] is a tool message that follows no tool call`;
		}
		if (!tool_calls) continue;
		if (tool_calls.length === 0) return `messages[${index}].tool_calls is empty`;
		const end = messages.findIndex((other, at) => at > index && other.role !== 'tool');
		const answered = messages
			.slice(index + 1, end < 0 ? undefined : end)
			.map((m) => m.tool_call_id);
		if (
			!sameItems(
				answered,
				tool_calls.map(({ id }) => id),
			)
		) {
			return `messages[${index}] has tool calls that are not each followed by one result`;
		}
		if (tool_calls.some((call) => call.id.length > 40 || !/^[\w-]+$/.test(call.function.name))) {
			return `messages[${index}] has a tool call with an invalid ID or name`;
		}
	}
	return missingReasoning({ model, messages });
}

function completion({ text, calls, reasoning, stop }, object, field) {
	const tool_calls = calls?.map(({ id, name, args }, index) => ({
		index,
		id,
		type: 'function',
		function: { name, arguments: JSON.stringify(args) },
	}));
	const message = {
		role: 'assistant',
		content: text ?? null,
		tool_calls,
		reasoning_content: reasoning,
	};
	const finish_reason = STOPS[stop] ?? (calls ? 'tool_calls' : 'stop');
	const choice = { index: 0, [field]: message, finish_reason };
	return { id: 'scripted', object, created: 0, model: 'scripted', choices: [choice] };
}

export const whole = (answer) => completion(answer, 'chat.completion', 'message');

export const events = (answer) => [
	event(completion(answer, 'chat.completion.chunk', 'delta')),
	'data: [DONE]\n\n',
];
