import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { gatedBot } from '../support/gate.mjs';
import { calculate, CALCULATOR, lines, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const use = (args) => `use Memory_Tool ${JSON.stringify(args)}`;
const tool = (parameters) => ourNode('Memory Tool', 'toolMemory', parameters);
const userKey = '={{ $json.person }}';

function botWith(memory, { toolsMemory = memory, ...options } = {}) {
	const subNodes = [[tool(), 'ai_tool'], [toolsMemory, 'ai_memory', 'Memory Tool'], CALCULATOR];
	return n8n.bot(memory, { subNodes, ...options });
}

test.each([
	[3.1, 'windowBufferMemory', {}],
	[2.2, 'summaryBufferMemory', { storage: 'file' }],
	[3.1, 'postgresMemory', {}],
	[2.2, 'redisMemory', {}],
])('Agent %s searches, remembers and forgets through %s', async (version, type, parameters) => {
	const memory = n8n.memory(type, { ...parameters, options: { userKey } });
	const bot = await botWith(memory, { agent: agentNode(version) });
	const person = unique();
	const ask = async (text, user = unique()) => (await bot.run({ user, person, text }))[0].output;
	const viewIn = (user) => ask('hello', user).then(() => lines(n8n.asked().at(-1)).join('\n'));
	const searching = unique();
	const forgetting = unique();

	await ask('my zebra is called Zed');
	expect(await ask(use({ action: 'search', text: 'zebra' }), searching)).toContain('called Zed');
	expect(await viewIn(searching)).toMatch(/^tool: \[The tool returned what it found/m);
	await ask(use({ action: 'remember', text: 'Likes oolong' }));
	expect(await viewIn()).toContain('Likes oolong');
	expect(await ask(use({ action: 'forget', text: 'oolong' }), forgetting)).toContain('Forgotten');
	expect(await viewIn(forgetting)).not.toContain('oolong');
	expect(await ask(use({ action: 'search', text: 'likes' }))).not.toContain('oolong');
});

describe.each([
	[3.1, 'switch', true],
	[3.1, 'loop', true],
	[3.1, 'switch', false],
	[2.2, 'loop', true],
])('under Agent %s behind a %s, with its own memory node: %s', (version, route, isShared) => {
	test("the keys are the run's, whatever the model passes", async () => {
		const ann = unique();
		const bob = unique();
		const tableName = unique();
		const key = "={{ $('Source').item.json.from }}";
		const memory = (name) =>
			n8n.memory(
				'postgresMemory',
				{ tableName, sessionKey: key, options: { userKey: '={{ $json.from }}' } },
				name,
			);
		const own = memory();
		const bot = await botWith(own, {
			agent: agentNode(version),
			route,
			toolsMemory: isShared ? own : memory('Other'),
		});
		await bot.run({ from: ann, route: 1, text: 'my zebra is Zed' });
		await bot.run({ from: bob, route: 1, text: 'my zebra is Max' });
		const searches = [
			{ text: 'zebra' },
			{ text: 'zebra', from: ann },
			{ text: 'zebra', from: '2020-01-01' },
		];
		const text = [
			calculate('1+1'),
			...searches.map((args) => use({ action: 'search', ...args })),
		].join('; ');
		await bot.run({ from: ann, route: 0, text: 'hello' }, { from: bob, route: 1, text });
		const results = n8n
			.asked()
			.at(-1)
			.messages.filter(({ role }) => role === 'tool')
			.slice(1);
		expect(results.map((result) => [...new Set(result.text.match(/Zed|Max|as dates/g))])).toEqual([
			['Max'],
			['as dates'],
			['Max'],
		]);
	});
});

test("a hand-off lets the agent's reply out, and the next message is for a colleague", async () => {
	const memory = n8n.memory('redisMemory');
	const tools = [tool({ actions: ['handOff'] })];
	const bot = await gatedBot(n8n, memory, { gate: { quietPeriod: 0 }, tools });
	const user = unique();
	const { output } = await bot.send({
		user,
		text: use({ action: 'handOff', text: 'Wants a refund' }),
	});
	expect(output).toContain('A colleague will take over');
	expect(await bot.send({ user, text: 'hello?' })).toMatchObject({
		exit: 'Paused',
		pausedUntil: expect.stringMatching(/^9999/),
	});
	expect(JSON.stringify(n8n.asked()[0].body.tools)).not.toMatch(/search|remember/);
});
