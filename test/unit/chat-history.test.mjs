import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { createAgent, FakeToolCallingModel, tool } from 'langchain';
import { expect, test } from 'vitest';

import { ProcessCache } from '../../dist/core/stores/in-process/cache.js';
import { inProcessChatStore } from '../../dist/core/stores/in-process/sessions.js';
import { freshSession, openMemory } from '../../scripts/lib/memory.mjs';
import { ai, human, turnOf } from '../../scripts/lib/turns.mjs';
import { flawIn } from '../../scripts/lib/validity.mjs';

test("a LangChain agent's tool turn goes in, and comes back as the next turn's history", async () => {
	const { memory, load } = openMemory(freshSession());
	const weather = tool(() => 'sunny', {
		name: 'weather',
		schema: { type: 'object', properties: {} },
	});
	const model = new FakeToolCallingModel({
		toolCalls: [[{ id: 'c1', name: 'weather', args: {} }], []],
	});
	const { messages } = await createAgent({ model, tools: [weather] }).invoke({
		messages: ['Weather?'],
	});
	await memory.chatHistory.addMessages(messages);
	const view = await load();
	expect(view.map(({ type }) => type)).toEqual(['human', 'ai', 'tool', 'ai']);
	expect([view[2].content, flawIn(view)]).toEqual(['sunny', undefined]);
});

test('tool traffic is hidden from chat windows, and adding it back stores what was there', async () => {
	const session = freshSession();
	const { chatHistory } = openMemory(session).memory;
	const caller = new AIMessage({ content: [], tool_calls: [{ id: 'c', name: 'f', args: {} }] });
	await chatHistory.addMessages([
		new HumanMessage('q'),
		caller,
		new ToolMessage('r', 'c'),
		new AIMessage('a'),
	]);
	const stored = async () =>
		(await session.after(0, 10)).map(({ raw }) => JSON.parse(raw.replace(/"turn":"[^"]*",/, '')));
	const before = await stored();
	const messages = await chatHistory.getMessages();
	expect(messages.map((message) => !!message.additional_kwargs.hideFromUI)).toEqual([
		false,
		true,
		true,
		false,
	]);
	await chatHistory.clear();
	for (const message of messages) await chatHistory.addMessage(message);
	expect(await stored()).toEqual(before);
});

test.each([
	[true, '{"output":{"a":1}}', '{"a":1}'],
	[true, { output: { output: 1 } }, '{"output":1}'],
	[true, '{"output":1,"b":2}', '{"output":1,"b":2}'],
	[false, '{"output":{"a":1}}', '{"output":{"a":1}}'],
])(
	'with an output parser %s, the answer %j is stored as %s',
	async (structuredOutput, output, expected) => {
		const { memory, load } = openMemory(freshSession(), { structuredOutput });
		await memory.saveContext(
			{ input: 'q', system_message: 's' },
			{ output, intermediateSteps: [] },
		);
		expect((await load()).map(({ content }) => content)).toEqual(['q', expected]);
	},
);

test('a message over 10 MB is refused with its whole turn', async () => {
	const { save, load } = openMemory(freshSession());
	await expect(save('q', '好'.repeat(3_600_000))).rejects.toThrow(
		/10\.3 MB is over the limit of 10 MB/,
	);
	expect(await load()).toEqual([]);
	await save('q', 'a'.repeat(10_000_000));
	expect((await load())[1].content).toHaveLength(10_000_000);
});

test('the in-process store drops the least recently used session, and keeps workflows apart', async () => {
	const cache = new ProcessCache(100_000);
	const session = (key, owner = 'one') => inProcessChatStore(cache, owner).session(key);
	const size = async (...which) => (await session(...which).tail(1000)).entries.length;
	const turn = () => turnOf(human('x'.repeat(5000)), ai('y'));
	for (let n = 0; n < 20; n++) {
		await session(`s${n}`).append(turn(), 0);
		await size('s0');
	}
	expect([await size('s0'), await size('s1'), await size('s19'), await size('s0', 'two')]).toEqual([
		2, 0, 2, 0,
	]);
	for (let n = 0; n < 50; n++) await session('long').append(turn(), 0);
	expect(await size('long')).toBe(18);
	expect(cache.bytes).toBeLessThanOrEqual(100_000);
});
