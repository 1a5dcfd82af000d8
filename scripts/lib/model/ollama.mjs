// Ollama's chat API. Like the real one, it silently drops what does not fit into the model's context.
const CHARS_PER_TOKEN = 4;

export function read({ model, messages, options }) {
	let room = (options?.num_ctx ?? 2048) * CHARS_PER_TOKEN;
	const seen = messages.map(({ role, content }) => {
		const text = content.slice(-Math.max(room, 1));
		room -= text.length;
		return { role, text };
	});
	return { model, messages: seen, tools: [], stream: true };
}

export function brokenRule({ messages }) {
	return messages.length === 0 ? 'messages cannot be empty' : undefined;
}

export function events({ text, stop }, { model }) {
	const message = { role: 'assistant', content: text };
	const done_reason = stop === 'cap' ? 'length' : 'stop';
	return [`${JSON.stringify({ model, message, done: true, done_reason })}\n`];
}
