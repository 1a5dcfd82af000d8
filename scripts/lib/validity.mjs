import { get_encoding } from 'tiktoken';

let encoding;

export function textOf({ content }) {
	return typeof content === 'string' ? content : content.map((block) => block.text ?? '').join('');
}

/** Counted apart from the product: text and calls, and four tokens for each message. */
export function tokensOf(view) {
	encoding ??= get_encoding('o200k_base');
	const texts = view.map(
		(message) =>
			textOf(message) + (message.tool_calls?.length ? JSON.stringify(message.tool_calls) : ''),
	);
	return texts.reduce((sum, text) => sum + encoding.encode_ordinary(text).length + 4, 0);
}

/** The first way in which a view breaks the rules that all providers share, if any. */
export function flawIn(view) {
	const ids = new Set();
	let expected = 'human';
	let awaited = [];
	for (const [index, message] of view.entries()) {
		const at = `message ${index} (${message.type})`;
		if (message.type !== expected) return `${at} stands where ${expected} belongs`;
		const calls = message.tool_calls ?? [];
		const hasMedia =
			Array.isArray(message.content) && message.content.some(({ type }) => type.includes('image'));
		if (!textOf(message).trim() && calls.length === 0 && !hasMedia) return `${at} is empty`;
		if (!textOf(message).isWellFormed()) return `${at} has a lone surrogate`;
		if (message.type === 'tool' && message.tool_call_id !== awaited.shift())
			return `${at} answers no call`;
		for (const { id, name } of calls) {
			if (ids.has(id) || !/^[\w-]{1,40}$/.test(id) || !/^[\w-]+$/.test(name))
				return `${at} has a bad call`;
			ids.add(id);
		}
		if (calls.length > 0) awaited = calls.map(({ id }) => id);
		expected = awaited.length > 0 ? 'tool' : message.type === 'ai' ? 'human' : 'ai';
	}
	return expected === 'human' ? undefined : 'it does not end with a reply';
}
