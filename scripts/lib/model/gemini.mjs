import { event, sameItems, textOf } from './wire.mjs';

const STOPS = { cap: 'MAX_TOKENS', filter: 'SAFETY' };

function partsOf(content, kind) {
	return (content?.parts ?? []).flatMap((part) => part[kind] ?? []);
}

export function read({ contents, tools = [] }, url) {
	return {
		model: /models\/([^:]+)/.exec(url)[1],
		stream: url.includes('stream'),
		tools: tools.flatMap((tool) => tool.functionDeclarations.map(({ name }) => name)),
		messages: contents.flatMap((content) => {
			const results = partsOf(content, 'functionResponse');
			if (results.length > 0)
				return results.map((r) => ({ role: 'tool', text: r.response.result, calls: [] }));
			const calls = partsOf(content, 'functionCall').map(({ name }) => name);
			return {
				role: content.role === 'model' ? 'assistant' : 'user',
				text: textOf(content.parts),
				calls,
			};
		}),
	};
}

export function brokenRule({ contents }) {
	// LangChain sends each function response as a content of its own, which Gemini takes as one turn.
	const turns = [];
	for (const content of contents) {
		const [last, isResponse] = [
			turns.at(-1),
			(turn) => partsOf(turn, 'functionResponse').length > 0,
		];
		if (isResponse(last) && isResponse(content)) last.parts.push(...content.parts);
		else turns.push({ role: content.role, parts: [...content.parts] });
	}
	if (turns[0].role !== 'user') return 'the first turn must be a user turn';
	for (const [index, turn] of [...turns, undefined].entries()) {
		const asked = partsOf(turns[index - 1], 'functionCall').map(({ name }) => name);
		const answered = partsOf(turn, 'functionResponse').map(({ name }) => name);
		if (!sameItems(asked, answered))
			return `turn ${index} must answer each function call before it`;
		if (!turn) break;
		if (turn.role === turns[index - 1]?.role) return `turn ${index}: user and model must alternate`;
		if (turn.parts.length === 0 || turn.parts.some(({ text }) => text === ''))
			return `turn ${index} is empty`;
	}
}

export function whole({ text, calls = [], signature, stop, thinkingTokens = 0 }) {
	const callParts = calls.map(({ name, args }, index) => ({
		functionCall: { name, args },
		thoughtSignature: index === 0 ? signature : undefined,
	}));
	const parts = text || calls.length === 0 ? [{ text }, ...callParts] : callParts;
	const finishReason = STOPS[stop] ?? 'STOP';
	return {
		candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
		usageMetadata: {
			promptTokenCount: 1,
			candidatesTokenCount: 1,
			thoughtsTokenCount: thinkingTokens,
			totalTokenCount: 2 + thinkingTokens,
		},
	};
}

export const events = (answer) => [event(whole(answer))];
