// Memory nodes that take their namespace from their name, as behind a Chat Trigger, while the workflow is edited.
import { randomUUID } from 'node:crypto';

import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { baseNode, openAiModel, webhookNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { conversations } from '../support/desk.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const userKey = '={{ $json.person }}';

/** A node as the editor adds it, with an ID that it keeps when it is renamed. */
function added(name, type, parameters) {
	const node = n8n.memory(type, { sessionIdType: 'fromInput', ...parameters }, name);
	return { ...node, id: randomUUID() };
}

const renamed = (node, name) => ({ ...node, name });

/** Gives each memory an agent, and the first one these operations of Conversations too. */
function definitionOf(path, memories, operations) {
	const agents = memories.map((_memory, index) => renamed(agentNode(), `Agent ${index}`));
	const desks = operations.map((operation) =>
		conversations(operation, { operation, text: '={{ $json.text }}' }),
	);
	const entries = [...agents, ...desks];
	const route = baseNode('Route', 'switch', 3.2, {
		mode: 'expression',
		numberOutputs: entries.length,
		output: `={{ ${JSON.stringify(entries.map(({ name }) => name))}.indexOf($json.to) }}`,
	});
	const source = baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} });
	const model = openAiModel('Model', n8n.openAi);
	return workflow(
		'Edited',
		[webhookNode(path), source, route, model, ...entries, ...memories],
		[
			['Webhook', 'Source'],
			['Source', 'Route'],
			...entries.map(({ name }, output) => ['Route', name, 'main', output]),
			...agents.map(({ name }) => ['Model', name, 'ai_languageModel']),
			...agents.map(({ name }, index) => [memories[index].name, name, 'ai_memory']),
			...desks.map(({ name }) => [memories[0].name, name, 'ai_memory']),
			...memories
				.filter(({ parameters }) => parameters.options?.facts)
				.map(({ name }) => ['Model', name, 'ai_languageModel']),
		],
	);
}

async function publish(memories, operations = []) {
	const path = randomUUID();
	const id = await n8n.api.publish(definitionOf(path, memories, operations));
	async function run(to, item) {
		const { status, text } = await n8n.api.webhook(path, { items: [{ to, ...item }] });
		if (status !== 200) throw await n8n.api.failure(id, { status, text });
		return JSON.parse(text);
	}
	return {
		run,
		async edit(...edited) {
			const definition = definitionOf(path, edited, operations);
			const { versionId } = await n8n.api.rest('PATCH', `workflows/${id}`, definition);
			await n8n.api.rest('POST', `workflows/${id}/activate`, { versionId });
		},
		/** Gives what the model was shown before the new message. */
		async say(text, { agent = 0, sessionId = 'chat', person } = {}) {
			await run(`Agent ${agent}`, { sessionId, person, text });
			const request = n8n.asked().findLast((asked) => questions(asked).at(-1) === text);
			return questions(request).slice(0, -1);
		},
		warningsOf: async (name) => logOf(await n8n.api.lastExecution(id), name)[0].warnings,
	};
}

describe.each(['file', 'memory'])('a buffer node with the storage %s', (storage) => {
	const buffer = (name, options) => added(name, 'windowBufferMemory', { storage, options });

	test('takes its chats and facts along, also those from before it recorded its name', async () => {
		const options = { userKey, facts: true };
		const memory = buffer('Memory', options);
		// With the option, it stores what release 0.2.0 stored: chats under the name, and no record of the node.
		const earlier = { ...buffer('Memory', { ...options, namespace: 'Memory' }), id: memory.id };
		const bot = await publish([earlier], ['setFact', 'list']);
		await bot.say('one', { person: 'ann' });
		await bot.run('setFact', { person: 'ann', text: 'Likes oolong' });
		await bot.edit(memory);
		expect(await bot.say('two', { person: 'ann' })).toContain('one');

		await bot.edit(renamed(memory, 'Brain'));
		expect(await bot.run('list', {})).toMatchObject([{ key: 'chat', userKey: 'ann' }]);
		expect((await bot.say('three', { person: 'ann' })).slice(-2)).toEqual(['one', 'two']);
		expect(await bot.say('hello', { sessionId: 'new', person: 'ann' })).toEqual([
			expect.stringContaining('Likes oolong'),
		]);
	});

	test('keeps its chats from a node that takes its name, and leaves them to its replacement', async () => {
		const sales = buffer('Sales');
		const bot = await publish([sales]);
		await bot.say('for sales');

		const copy = buffer('Sales');
		await bot.edit(renamed(sales, 'Support'), copy);
		expect(await bot.say('for the copy', { agent: 1 })).toEqual([]);
		expect(await bot.warningsOf('Sales')).toBeUndefined();
		expect(await bot.say('again')).toEqual(['for sales']);

		await bot.edit(sales, renamed(copy, 'Support'));
		expect(await bot.say('swapped', { agent: 1 })).toEqual(['for the copy']);

		await bot.edit(sales, buffer('Support'));
		expect(await bot.say('replaced', { agent: 1 })).toEqual(['for the copy', 'swapped']);
		expect(await bot.say('last')).toEqual(['for sales', 'again']);
	});
});

test('a buffer node that was renamed before it recorded its name says how to go on', async () => {
	const parameters = { storage: 'file', options: { namespace: 'Memory' } };
	const bot = await publish([added('Memory', 'windowBufferMemory', parameters)]);
	await bot.say('one');
	await bot.edit(added('Brain', 'windowBufferMemory', { storage: 'file' }));
	await bot.say('two');
	expect(await bot.warningsOf('Brain')).toEqual([
		expect.stringContaining('set Keep Bots Apart (Namespace) to "Memory"'),
	]);
});

test("a bot with a Namespace of its own is not advised to take another bot's", async () => {
	const sessionId = unique();
	const botIn = (namespace) =>
		publish([added('Memory', 'redisMemory', { options: { namespace } })]);
	await (await botIn('shop')).say('one', { sessionId });
	const clinic = await botIn('clinic');
	await clinic.say('two', { sessionId });
	expect(await clinic.warningsOf('Memory')).toBeUndefined();
});

test.each(['postgresMemory', 'redisMemory'])(
	"a renamed %s warns in a returning user's new chat, and its advice works",
	async (type) => {
		const person = unique();
		const memory = added('Memory', type, { options: { userKey, recall: true } });
		const bot = await publish([memory]);
		await bot.say('my zebra is ill', { sessionId: unique(), person });

		await bot.edit(renamed(memory, 'Brain'));
		await bot.say('hello', { sessionId: unique(), person });
		expect(await bot.warningsOf('Brain')).toEqual([
			expect.stringMatching(/was renamed.*\(Namespace\) to "Memory"/),
		]);
		await bot.say('hello', { sessionId: unique(), person: unique() });
		expect(await bot.warningsOf('Brain')).toBeUndefined();

		const options = { userKey, recall: true, namespace: 'Memory' };
		await bot.edit({ ...added('Brain', type, { options }), id: memory.id });
		expect(await bot.say('how is my zebra?', { sessionId: unique(), person })).toEqual([
			expect.stringContaining('my zebra is ill'),
		]);
	},
);
