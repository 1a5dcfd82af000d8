import { createHash } from 'node:crypto';

import { event, sameItems, textOf } from './wire.mjs';

const STOPS = { cap: 'max_tokens', filter: 'refusal' };

function blocksOf(message, type) {
	const { content = [] } = message ?? {};
	const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
	return blocks.filter((block) => !type || block.type === type);
}

export function read({ model, messages, tools = [], stream }) {
	return {
		model,
		stream,
		tools: tools.map(({ name }) => name),
		messages: messages.flatMap((message) => {
			const results = blocksOf(message, 'tool_result');
			if (results.length > 0)
				return results.map((r) => ({ role: 'tool', text: textOf(r.content), calls: [] }));
			const calls = blocksOf(message, 'tool_use').map(({ name }) => name);
			return { role: message.role, text: textOf(message.content), calls };
		}),
	};
}

/** Part of a signature: what came before the thinking, apart from other thinking. */
function sealOf(system, messages) {
	const said = messages.map((message) => [
		message.role,
		blocksOf(message).filter(({ type }) => !type.endsWith('thinking')),
	]);
	const text = JSON.stringify([system, said], (key, value) =>
		key === 'cache_control' ? undefined : value,
	);
	return createHash('sha256').update(text).digest('base64url');
}

function brokenSeal({ system, messages }) {
	// n8n repeats one block for each call of a parallel round. Only its first place is checked.
	const checked = new Set();
	for (const [index, message] of messages.entries()) {
		for (const { signature } of blocksOf(message, 'thinking')) {
			if (!signature) return `messages.${index} has unsigned thinking`;
			if (!checked.has(signature) && !signature.endsWith(sealOf(system, messages.slice(0, index))))
				return `messages.${index} has signed thinking, and what came before it has changed`;
			checked.add(signature);
		}
	}
}

export function brokenRule({ system, messages }) {
	if (messages[0].role !== 'user') return 'the first message must have the user role';
	const ids = messages.flatMap((message) => blocksOf(message, 'tool_use').map(({ id }) => id));
	if (new Set(ids).size < ids.length) return 'tool_use ids must be unique';
	if (ids.some((id) => !/^[\w-]+$/.test(id))) return 'a tool_use id has invalid characters';
	for (const [index, message] of [...messages, undefined].entries()) {
		const asked = blocksOf(messages[index - 1], 'tool_use').map(({ id }) => id);
		const answered = blocksOf(message, 'tool_result').map((result) => result.tool_use_id);
		if (!sameItems(asked, answered))
			return `messages.${index} must hold one tool_result for each tool_use before it`;
		if (!message) break;
		if (message.role === messages[index - 1]?.role)
			return `messages.${index}: roles must alternate`;
		const texts = blocksOf(message, 'text').map(({ text }) => text);
		if (blocksOf(message).length === 0 || texts.some((text) => !text.trim()))
			return `messages.${index} is empty`;
		if (texts.some((text) => !text.isWellFormed())) return `messages.${index} has a lone surrogate`;
	}
	return brokenSeal({ system, messages });
}

export function whole({ text, calls = [], signature, stop }, { system, messages }) {
	const sealed = signature && `${signature}.${sealOf(system, messages)}`;
	const content = [
		...(signature ? [{ type: 'thinking', thinking: 'Let me see.', signature: sealed }] : []),
		...(text ? [{ type: 'text', text }] : []),
		...calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: args })),
	];
	const stop_reason = STOPS[stop] ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
	const usage = { input_tokens: 1, output_tokens: 1 };
	return {
		id: 'msg',
		type: 'message',
		role: 'assistant',
		model: 'scripted',
		content,
		stop_reason,
		usage,
	};
}

function streamed(block) {
	if (block.type === 'text')
		return [
			{ ...block, text: '' },
			{ type: 'text_delta', text: block.text },
		];
	if (block.type === 'tool_use') {
		return [
			{ ...block, input: {} },
			{ type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
		];
	}
	const { thinking, signature } = block;
	return [
		{ type: 'thinking', thinking: '' },
		{ type: 'thinking_delta', thinking },
		{ type: 'signature_delta', signature },
	];
}

export function events(answer, body) {
	const { content, stop_reason, ...message } = whole(answer, body);
	const blocks = content
		.map(streamed)
		.flatMap(([content_block, ...deltas], index) => [
			{ type: 'content_block_start', index, content_block },
			...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
			{ type: 'content_block_stop', index },
		]);
	return [
		{ type: 'message_start', message: { ...message, content: [] } },
		...blocks,
		{ type: 'message_delta', delta: { stop_reason }, usage: message.usage },
		{ type: 'message_stop' },
	].map((data) => event(data, data.type));
}
