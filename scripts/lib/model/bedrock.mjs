import * as anthropic from './anthropic.mjs';

const STOPS = { cap: 'max_tokens', filter: 'guardrail_intervened' };

/** Converse has the rules of Anthropic's API, under other names. */
function asAnthropicBlock({ text, toolUse, toolResult }) {
	if (toolUse) return { type: 'tool_use', id: toolUse.toolUseId, name: toolUse.name };
	if (toolResult) {
		const content = toolResult.content.map((part) => ({
			text: part.text ?? JSON.stringify(part.json),
		}));
		return { type: 'tool_result', tool_use_id: toolResult.toolUseId, content };
	}
	return text === undefined ? { type: 'other' } : { type: 'text', text };
}

function asAnthropicBody({ messages, toolConfig }) {
	return {
		tools: toolConfig?.tools.map(({ toolSpec }) => toolSpec),
		messages: messages.map(({ role, content }) => ({
			role,
			content: content.map(asAnthropicBlock),
		})),
	};
}

export function read(body, url) {
	const model = decodeURIComponent(/model\/([^/]+)/.exec(url)[1]);
	return anthropic.read({ ...asAnthropicBody(body), model });
}

export function brokenRule(body) {
	const blocks = body.messages.flatMap(({ content }) => content);
	if (!body.toolConfig && blocks.some((block) => block.toolUse || block.toolResult))
		return 'toolConfig must be defined when messages hold toolUse or toolResult blocks';
	return anthropic.brokenRule(asAnthropicBody(body));
}

export function whole({ text, calls = [], stop }) {
	const content = [
		...(text ? [{ text }] : []),
		...calls.map(({ id, name, args }) => ({ toolUse: { toolUseId: id, name, input: args } })),
	];
	return {
		output: { message: { role: 'assistant', content } },
		stopReason: STOPS[stop] ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
		usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 },
	};
}
