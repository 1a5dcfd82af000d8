import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { aiNode, baseNode, openAiModel, ourNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const keyed = (sessionKey, options) =>
	n8n.memory('windowBufferMemory', { sessionKey, options: options ?? {} });
const storedKey = async (bot) => logOf(await bot.execution())[0].sessionKey;

const bots = new Map();
async function botFor(sessionKey) {
	if (!bots.has(sessionKey)) bots.set(sessionKey, await n8n.bot(keyed(sessionKey)));
	return bots.get(sessionKey);
}

const USER = '={{ $json.user }}';
const JOINED = "={{ 'tg_' + $json.user }}";
const TEMPLATE = '=tg_{{ $json.user }}';
const THREAD = "={{ $json.user }}_{{ $json.thread ?? '' }}";

test.each([
	[USER, 0, '0'],
	[USER, -100123, '-100123'],
	[USER, ' Ab ', ' Ab '],
	[USER, '12345678901234567890', '12345678901234567890'],
	[USER, 'dev_null', 'dev_null'],
	[USER, 'annulled', 'annulled'],
	[USER, 'undefined_behavior', 'undefined_behavior'],
	[JOINED, 'dev_null', 'tg_dev_null'],
	["={{ $('Source').item.json['user'].toLowerCase() }}", 'Dev_Null', 'dev_null'],
	[TEMPLATE, 0, 'tg_0'],
	[THREAD, 7, '7_'],
])('%s accepts %j', async (sessionKey, user, expected) => {
	const bot = await botFor(sessionKey);
	await bot.say(user, 'q');
	expect(await storedKey(bot)).toBe(expected);
});

test.each([
	...[
		['', 'empty text'],
		[' \t', 'empty text'],
		[null, 'nothing'],
		[undefined, 'nothing'],
		[{}, 'an object'],
		[[1], 'an array'],
		[true, 'the boolean true'],
		[2 ** 53, 'past 2^53'],
	].map((row) => [USER, ...row]),
	...['undefined', 'null', 'NaN', '[object Object]', 'tg_undefined'].map((text) => [
		USER,
		text,
		'in place of a value',
	]),
	['={{ $json.user * 1 }}', 'x', 'NaN'],
	['={{ $JSON.user }}', 'x', 'nothing'],
	...[
		[undefined, '"undefined"'],
		[null, '"null"'],
		[{}, '"[object Object]"'],
		[2 ** 60, 'past 2^53'],
	].map((row) => [JOINED, ...row]),
	...[
		[undefined, 'nothing'],
		[null, 'nothing'],
		[{}, 'an object'],
		[2 ** 60, 'past 2^53'],
		['', 'all its parts are empty'],
	].map((row) => [TEMPLATE, ...row]),
	[THREAD, '', 'all its parts are empty'],
	["={{ $json.user + '_' + $json.thread }}", 'dev_x', '"undefined"'],
	["={{ $fromai('user') }}", 'x', 'the model supplied'],
])('%s refuses %j', async (sessionKey, user, gave) => {
	const error = await (await botFor(sessionKey)).fail({ user, text: 'tg_null' });
	expect(error).toContain(`Memory: Session Key ${sessionKey.slice(1)} gave `);
	expect(error.includes(gave)).toBe(true);
	expect(n8n.model.requests).toEqual([]);
});

test.each([
	['={{ $json.usr }}', /missing from this message.*ID-like fields: {{ \$json.user }}\.$/],
	["={{ $json.usr ?? '' }}", /works only beside one that always identifies/],
	['={{ $json.user. }}', /invalid syntax.*Check its brackets/],
	["={{ $('Sorce').item.json.user }}", /No node has that name/],
	['{{ $json.user }}', /plain text, not an expression.*from "Fixed" to "Expression"/],
])('the error for %s names its cause', async (sessionKey, cause) => {
	expect(await (await botFor(sessionKey)).fail({ user: 'u', text: 'q' })).toMatch(cause);
});

test("a key with today's date is the one that n8n's own node makes", async () => {
	const sessionKey = '={{ $json.user }}_{{ $today }}';
	const parameters = { sessionIdType: 'customKey', sessionKey };
	const user = unique();
	const credentials = n8n.credentialsFor('redis');
	const theirs = aiNode('Memory', 'memoryRedisChat', 1.5, parameters, { credentials });
	const settings = { timezone: 'Asia/Tokyo' };
	await (await n8n.bot(theirs, { settings })).say(user, 'theirs');
	const ours = n8n.memory('redisMemory', { sessionKey, options: { keyPrefix: '' } });
	const bot = await n8n.bot(ours, { settings });
	expect(questions(await bot.say(user, 'ours'))).toEqual(['theirs', 'ours']);
	expect(await storedKey(bot)).toMatch(/_\d{4}-\d\d-\d\dT00:00:00.000\+09:00$/);
});

test('$node["Name"] works in the key and in other fields', async () => {
	const first = '$node["Webhook"].json["body"]["items"][0]';
	const bot = await n8n.bot(
		n8n.memory('windowBufferMemory', {
			sessionKey: `={{ ${first}["user"] }}`,
			contextWindowLength: `={{ ${first}.turns }}`,
		}),
	);
	for (const text of ['a', 'b', 'c']) await bot.run({ user: 'ann', text, turns: 1 });
	expect(await storedKey(bot)).toBe('ann');
	expect(questions(n8n.asked().at(-1))).toEqual(['b', 'c']);
});

test('"Execute step" on a Memory Variables tool says to test through the chat', async () => {
	const parameters = { operation: 'getAll', key: '={{ $json.sessionId }}' };
	const nodes = [
		baseNode('Start', 'manualTrigger', 1),
		agentNode(),
		openAiModel('Model', n8n.openAi),
		ourNode('Notes', 'memoryVariablesTool', parameters),
	];
	const links = [
		['Start', 'Agent'],
		['Model', 'Agent', 'ai_languageModel'],
		['Notes', 'Agent', 'ai_tool'],
	];
	const workflowData = await n8n.api.create(workflow('Tool test', nodes, links));
	const { id } = workflowData;
	await n8n.api.rest('POST', `workflows/${id}/run`, {
		workflowData,
		destinationNode: { nodeName: 'Notes', mode: 'inclusive' },
		agentRequest: { query: { Notes: {} }, tool: { name: 'Notes' } },
	});
	const { error } = (await n8n.api.lastExecution(id)).runData.Notes[0];
	expect(`${error.message} ${error.description}`).toMatch(/"Execute step".*through the chat/s);
});

test('42 and "42" are one session, and a long key with NUL is one too', async () => {
	const bot = await n8n.bot(n8n.memory('postgresMemory', { tableName: unique() }));
	const long = `${'k'.repeat(300)}\0`;
	for (const user of [42, `${long}a`, `${long}b`])
		await bot.say(user, `from ${String(user).at(-1)}`);
	expect(questions(await bot.say('42', 'q'))).toEqual(['from 2', 'q']);
	expect(questions(await bot.say(`${long}a`, 'q'))).toEqual(['from a', 'q']);
	expect(await storedKey(bot)).toMatch(/^k{64}~sm~#[\w-]{43}$/);
});

test('fixed text works, with a hint', async () => {
	const bot = await botFor('test-session');
	await bot.say('u', 'q');
	expect((await bot.execution()).runData.Memory[0].hints[0].message).toContain(
		'all users share it',
	);
});

test.each([
	['fromInput', 'My Memory (2)', {}, 's__My_Memory__2_'],
	['fromInput', '记忆一 🙂', {}, 's__记忆一___'],
	['fromInput', 'Memory', { namespace: 'Bot 1' }, 's__Bot 1'],
	['fromInput', 'Memory', { namespace: '' }, 's'],
	['customKey', 'Memory', { namespace: '={{ $json.sessionId }}' }, 'u__s'],
])(
	'with %s, the node %s and the options %j store under %s',
	async (sessionIdType, name, options, expected) => {
		const bot = await n8n.bot(n8n.memory('windowBufferMemory', { sessionIdType, options }, name));
		await bot.run({ sessionId: 's', user: 'u', text: 'q' });
		expect(logOf(await bot.execution(), name)[0].sessionKey).toBe(expected);
	},
);

test("the Chat Trigger's session ID is checked like any key", async () => {
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { sessionIdType: 'fromInput' }));
	expect(await bot.fail({ sessionId: {}, text: 'q' })).toContain('gave an object');
	expect(await bot.fail({ sessionId: 'undefined', text: 'q' })).toContain('in place of a value');
});

test('without a session ID, the error says what to set', async () => {
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { sessionIdType: 'fromInput' }));
	expect(await bot.fail({ text: 'q' })).toMatch(
		/"Webhook" started this run.*On "Memory", set Session ID to "Define Below"/,
	);
});

describe.each([1.9, 2.2, 3.1])('one run of Agent %s with several items', (version) => {
	const [alice, bob] = ['alice', 'bob'].map((user) => ({ user, text: user }));

	test('is refused when their keys differ, and works when they do not', async () => {
		const bot = await n8n.bot(keyed(USER), { agent: agentNode(version) });
		expect(await bot.fail(alice, bob)).toMatch(
			/"alice" for item 1 and "bob" for item 2.*Loop Over Items/,
		);
		expect(n8n.model.requests).toEqual([]);
		await bot.run(alice, alice);
		expect(questions(n8n.asked()[1])).toEqual(['alice', 'alice']);
	});

	test('works under Execute Once', async () => {
		const bot = await n8n.bot(keyed(USER), {
			agent: agentNode(version, {}, { executeOnce: true }),
		});
		expect(await bot.run(alice, bob)).toEqual([{ output: 'Re: alice' }]);
	});
});

describe('after tool calls', () => {
	const LINEAGE = "={{ $('Source').item.json.user }}";
	const rounds = (user) => `${user} ${calculate('1+1')}; ${calculate('2+2')}`;
	const owners = (request) => questions(request).map((text) => text.split(' ')[0]);

	test("Bob keeps his key behind a Switch's second output", async () => {
		const bot = await n8n.bot(keyed(LINEAGE), { route: 'switch', subNodes: [CALCULATOR] });
		await bot.run({ user: 'alice', text: 'alice', route: 1 });
		await bot.run({ user: 'alice', route: 0 }, { user: 'bob', text: rounds('bob'), route: 1 });
		expect(n8n.asked().slice(1).map(owners)).toEqual([['bob'], ['bob'], ['bob']]);
		for (const user of ['alice', 'bob']) {
			await bot.run({ user, text: user, route: 1 });
			expect(owners(n8n.asked().at(-1))).toEqual([user, user]);
		}
	});

	test('each user keeps theirs inside Loop Over Items', async () => {
		const bot = await n8n.bot(keyed(LINEAGE), { route: 'loop', subNodes: [CALCULATOR] });
		await bot.run(
			...['alice', 'bob', 'alice', 'bob'].map((user) => ({ user, text: rounds(user) })),
		);
		expect(
			n8n
				.asked()
				.filter((_, n) => n % 3 === 2)
				.map(owners),
		).toEqual([['alice'], ['bob'], ['alice', 'alice'], ['bob', 'bob']]);
	});

	test('a key that changes by itself holds too', async () => {
		const bot = await n8n.bot(keyed('=k{{ Math.random() }}'), { subNodes: [CALCULATOR] });
		await bot.say('u', rounds('u'));
		const keys = logOf(await bot.execution()).map(({ sessionKey }) => sessionKey);
		expect(keys.length).toBe(4);
		expect(new Set(keys).size).toBe(1);
	});
});

describe.each([
	[3.1, 3],
	[2.2, 2.2],
])("a sub-agent's memory under Agent %s", (version, subVersion) => {
	const withHelper = (sessionKey, route) => {
		const text = "={{ $fromAI('task') }} for {{ $fromAI('user', '', 'string', 'nobody') }}";
		const helper = aiNode('Helper', 'agentTool', subVersion, {
			toolDescription: 'Helps',
			text,
			options: {},
		});
		const model = openAiModel('Helper Model', n8n.openAi, 'helper');
		const subNodes = [
			[helper, 'ai_tool'],
			[model, 'ai_languageModel', 'Helper'],
			[keyed(sessionKey), 'ai_memory', 'Helper'],
			CALCULATOR,
		];
		return n8n.bot(undefined, { agent: agentNode(version), subNodes, route });
	};
	const keysUsed = async (bot) => logOf(await bot.execution()).map((entry) => entry.sessionKey);

	test('follows the user in a later round behind a Switch', async () => {
		const bot = await withHelper("={{ $('Source').item.json.user }}", 'switch');
		await bot.run(
			{ user: 'alice', route: 0 },
			{ user: 'bob', route: 1, text: `${calculate('1+1')}; use Helper {"task":"t"}` },
		);
		expect(await keysUsed(bot)).toEqual(['bob', 'bob']);
	});

	test('is not chosen by the model', async () => {
		const bot = await withHelper(USER);
		await bot.post({ user: 'bob', text: 'use Helper {"task":"t","user":"alice"}' });
		const { runData } = await bot.execution();
		if (version === 3.1)
			expect(runData.Memory.map(({ error }) => error.message)).toEqual([
				expect.stringContaining('the model supplied'),
			]);
		else expect(await keysUsed(bot)).toEqual(['bob', 'bob']);
	});
});
