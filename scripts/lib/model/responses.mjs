import { randomUUID } from 'node:crypto';

import { event, textOf } from './wire.mjs';

const PART_TYPES = {
	assistant: ['output_text', 'refusal'],
	other: ['input_text', 'input_image', 'input_file'],
};
const STOPS = { cap: 'max_output_tokens', filter: 'content_filter' };

function itemsOf({ input }) {
	return typeof input === 'string' ? [{ role: 'user', content: input }] : input;
}

export function read(body) {
	const messages = [];
	for (const { type, role, content, name, output } of itemsOf(body)) {
		if (type === 'function_call') {
			if (messages.at(-1)?.role !== 'assistant')
				messages.push({ role: 'assistant', text: '', calls: [] });
			messages.at(-1).calls.push(name);
		} else if (type === 'function_call_output') {
			messages.push({ role: 'tool', text: textOf(output), calls: [] });
		} else if (role) {
			const speaker = role === 'developer' ? 'system' : role;
			messages.push({ role: speaker, text: textOf(content), calls: [] });
		}
	}
	const { model, stream, tools = [] } = body;
	return { model, stream, tools: tools.map(({ name }) => name), messages };
}

export function brokenRule(body) {
	const unanswered = new Set();
	for (const [index, { type, role, content, call_id, name }] of itemsOf(body).entries()) {
		const allowed = PART_TYPES[role] ?? PART_TYPES.other;
		if (role && Array.isArray(content) && content.some((part) => !allowed.includes(part.type)))
			return `input[${index}] has a content part of a type that its role cannot have`;
		if (type === 'function_call') {
			if (!call_id || call_id.length > 64 || !/^[\w-]+$/.test(name))
				return `input[${index}] has an invalid call_id or name`;
			unanswered.add(call_id);
		}
		if (type === 'function_call_output' && !unanswered.delete(call_id))
			return `No tool call found for function call output ${call_id}`;
	}
	if (unanswered.size > 0) return `No tool output found for function call ${[...unanswered][0]}`;
}

export function whole({ text, calls = [], stop }) {
	const item = (prefix, fields) => ({
		id: `${prefix}_${randomUUID()}`,
		status: stop ? 'incomplete' : 'completed',
		...fields,
	});
	const content = [{ type: 'output_text', text, annotations: [] }];
	return item('resp', {
		object: 'response',
		incomplete_details: stop ? { reason: STOPS[stop] } : null,
		model: 'scripted',
		output: [
			...(text ? [item('msg', { type: 'message', role: 'assistant', content })] : []),
			...calls.map(({ id, name, args }) =>
				item('fc', { type: 'function_call', call_id: id, name, arguments: JSON.stringify(args) }),
			),
		],
		usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 },
	});
}

function streamed(item, output_index) {
	const [empty, type, delta] =
		item.type === 'message'
			? [{ content: [] }, 'response.output_text.delta', item.content[0].text]
			: [{ arguments: '' }, 'response.function_call_arguments.delta', item.arguments];
	return [
		{ type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
		{ type, output_index, content_index: 0, item_id: item.id, delta },
		{ type: 'response.output_item.done', output_index, item },
	];
}

export function events(answer) {
	const response = whole(answer);
	return [
		{ type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
		...response.output.flatMap(streamed),
		{ type: `response.${response.status}`, response },
	].map((data) => event(data, data.type));
}
