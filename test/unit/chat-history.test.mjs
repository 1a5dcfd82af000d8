import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { createAgent, FakeToolCallingModel, tool } from 'langchain';
import { expect, test } from 'vitest';

import { ProcessCache } from '#core/storage/in-process/cache';
import { inProcessChatStore } from '#core/storage/in-process/store';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { ai, append, human } from '../../scripts/lib/turns.mjs';
import { flawIn } from '../../scripts/lib/validity.mjs';
import { entriesOf } from '../support/entries.mjs';

test("a LangChain agent's tool turn goes in, and comes back as the next turn's history", async () => {
	const { memory, load } = openMemory(freshStore());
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
	expect(view[2].content).toBe('sunny');
	expect(flawIn(view)).toBeUndefined();
});

test('tool traffic is hidden from chat windows', async () => {
	const { chatHistory } = openMemory(freshStore()).memory;
	const caller = new AIMessage({ content: [], tool_calls: [{ id: 'c', name: 'f', args: {} }] });
	await chatHistory.addMessages([
		new HumanMessage('q'),
		caller,
		new ToolMessage('r', 'c'),
		new AIMessage('a'),
	]);
	const messages = await chatHistory.getMessages();
	expect(messages.map((message) => !!message.additional_kwargs.hideFromUI)).toEqual([
		false,
		true,
		true,
		false,
	]);
});

test.each([
	[true, '{"output":{"a":1}}', '{"a":1}'],
	[true, { output: { output: 1 } }, '{"output":1}'],
	[true, '{"output":1,"b":2}', '{"output":1,"b":2}'],
	[false, '{"output":{"a":1}}', '{"output":{"a":1}}'],
])(
	'with an output parser %s, the answer %j is stored as %s',
	async (structuredOutput, output, expected) => {
		const { memory, load } = openMemory(freshStore(), 'key', { structuredOutput });
		await memory.saveContext(
			{ input: 'q', system_message: 's' },
			{ output, intermediateSteps: [] },
		);
		expect((await load()).map(({ content }) => content)).toEqual(['q', expected]);
	},
);

test('a message over 10 MB is refused with its whole turn', async () => {
	const { save, load } = openMemory(freshStore());
	await expect(save('q', '好'.repeat(3_600_000))).rejects.toThrow(
		/10\.3 MB is over the limit of 10 MB/,
	);
	expect(await load()).toEqual([]);
	await save('q', 'a'.repeat(10_000_000));
	expect((await load())[1].content).toHaveLength(10_000_000);
});

test('the in-process store drops the least recently used session, and keeps workflows apart', async () => {
	const cache = new ProcessCache(100_000);
	const store = inProcessChatStore(cache, 'one');
	const size = async (key, owner = 'one') =>
		(await entriesOf(inProcessChatStore(cache, owner).session(key))).length;
	const turn = [human('x'.repeat(5000)), ai('y')];
	for (let n = 0; n < 20; n++) {
		await append(store, `s${n}`, turn);
		await size('s0');
	}
	expect(await size('s0')).toBe(2);
	expect(await size('s1')).toBe(0);
	expect(await size('s19')).toBe(2);
	expect(await size('s0', 'two')).toBe(0);
	for (let n = 0; n < 50; n++) await append(store, 'long', turn);
	expect(await size('long')).toSatisfy((count) => count >= 16 && count < 20);
	expect(cache.bytes).toBeLessThanOrEqual(100_000);
});
