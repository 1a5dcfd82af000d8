import { randomUUID } from 'node:crypto';

export const human = (content) => ({ type: 'human', content });
export const ai = (content, fields) => ({ type: 'ai', content, ...fields });
export const system = (content) => ({ type: 'system', content });
export const calls = (...ids) =>
	ai('', { tool_calls: ids.map((id) => ({ id, name: 'lookup', args: { id } })) });
export const result = (id, content = `result ${id}`) => ({
	type: 'tool',
	tool_call_id: id,
	name: 'lookup',
	content,
});

/** Records, as a store takes them. */
export function turnOf(...records) {
	return { id: randomUUID(), messages: records.map((record) => ({ record, at: Date.now() })) };
}

/** Turns "q1"/"a1" to "qN"/"aN", unless `make` gives other records. */
export async function fill(session, count, make = (n) => [human(`q${n}`), ai(`a${n}`)]) {
	for (let from = 1; from <= count; from += 1000) {
		const numbers = Array.from({ length: Math.min(1000, count - from + 1) }, (_, i) => from + i);
		await session.append(turnOf(...numbers.flatMap(make)), 0);
	}
}

/** Text of about that many tokens, which starts with a label. */
export function words(label, tokens) {
	return `${label}${' word'.repeat(tokens - 3)}`;
}
