import { setTimeout as sleep } from 'node:timers/promises';

import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { aiNode, baseNode, openAiModel, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { gatedBot, waitingTool } from '../support/gate.mjs';
import { lines, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const AT_ONCE = { quietPeriod: 0 };
const NO_AGENT = baseNode('Ready', 'noOp', 1);

const FAILURE = baseNode('Fail', 'stopAndError', 1, { errorMessage: 'broken' });

const botWith = (options, memory = n8n.memory('redisMemory')) => gatedBot(n8n, memory, options);

test('a burst with a redelivery and a status event gets one answer', async () => {
	const bot = await botWith({ gate: { quietPeriod: 3 } });
	const user = unique();
	const burst = ['hi', 'my order'].map((text, id) => bot.send({ user, id, text }));
	const { text: earlier, ...skipped } = await Promise.race(burst);
	expect(skipped).toMatchObject({ exit: 'Skipped', reason: 'merged' });
	const others = [{ user, id: 0, text: 'hi' }, { status: 'read' }].map(bot.send);
	expect((await Promise.all(others)).map(({ reason }) => reason)).toEqual(['duplicate', 'noText']);
	const joined = earlier === 'hi' ? 'hi\nmy order' : 'my order\nhi';
	expect(await Promise.all(burst)).toContainEqual({ output: `Re: ${joined}` });
	expect(n8n.asked().map(questions)).toEqual([[joined]]);
});

test("each item has its own key, and Ready has every message's fields, in order", async () => {
	const gate = {
		...AT_ONCE,
		text: '={{ $json.messages[0].text }}',
		options: { timestamp: '={{ $json.at }}' },
	};
	const memory = n8n.memory('windowBufferMemory', { sessionKey: '={{ $json.messages[0].from }}' });
	const bot = await botWith({ gate, agent: NO_AGENT }, memory);
	const item = (from, text, at) => ({ messages: [{ from, text }], at });
	await bot.post(
		item('ann', 'later', '2026-03-04T13:00:01Z'),
		item('bob', 'alone'),
		item('ann', 'earlier', 1772629200),
	);
	const [ready, paused, skipped] = (await bot.execution()).runData.Gate[0].data.main;
	expect(
		ready.map(({ json, pairedItem }) => [pairedItem.item, json.chatInput, json.messages[0].from]),
	).toEqual([
		[1, 'alone', 'bob'],
		[2, 'earlier\nlater', 'ann'],
	]);
	expect(ready[1].json.messages.map(({ at }) => at)).toEqual([1772629200, '2026-03-04T13:00:01Z']);
	expect(paused).toEqual([]);
	expect(skipped.map(({ json }) => json.reason)).toEqual(['merged']);
});

test('a message waits for a turn whose tool outlasts the lease, and then sees it', async () => {
	const tools = [await waitingTool(n8n, { amount: 14, unit: 'seconds' })];
	const bot = await botWith({ gate: AT_ONCE, tools });
	const user = unique();
	const text = 'use Slow {"input":"cancel order 5"}';
	const first = bot.send({ user, text });
	await expect.poll(() => n8n.asked()).toHaveLength(1);
	await Promise.all([first, bot.send({ user, text: 'no wait, keep it' })]);
	expect(lines(n8n.asked().at(-1))).toEqual([
		`user: ${text}`,
		'assistant: ',
		expect.stringMatching(/^tool: /),
		expect.stringMatching(/^assistant: Result/),
		'user: no wait, keep it',
	]);
});

test('a run that waits for approval lets the next message through', async () => {
	const tools = [await waitingTool(n8n, { resume: 'webhook', options: {} })];
	const bot = await botWith({ gate: AT_ONCE, tools });
	const user = unique();
	bot.post({ user, text: 'use Slow {"input":"refund"}' }).catch(() => {});
	await expect.poll(() => n8n.asked()).toHaveLength(1);
	expect(await bot.send({ user, text: 'hello?' })).toEqual({ output: 'Re: hello?' });
	expect(questions(n8n.asked().at(-1))).toEqual(['hello?']);
	expect((await n8n.api.executions(bot.id)).map(({ status }) => status)).toContain('waiting');
});

test.each([2.2, 3.1])('messages that Agent %s failed on stay as unanswered', async (version) => {
	const agent = agentNode(version, { promptType: 'auto' });
	const bot = await botWith({ gate: AT_ONCE, agent });
	const user = unique();
	n8n.model.reply = () => Promise.reject(new Error('overloaded'));
	expect((await bot.post({ user, text: 'my code is Z-77' })).status).toBe(500);
	n8n.model.reply = scriptedReply;
	await bot.send({ user, text: 'hello?' });
	expect(questions(n8n.asked().at(-1))).toEqual(['my code is Z-77', 'hello?']);
});

test('a word that the earlier message contains is kept when a node before the agent fails', async () => {
	const memory = n8n.memory('redisMemory');
	const user = unique();
	const bot = await botWith({ gate: AT_ONCE }, memory);
	const broken = await botWith({ gate: { quietPeriod: 1 }, agent: FAILURE }, memory);
	let second;
	n8n.model.reply = async (...request) => {
		second ??= broken.post({ user, text: 'no' });
		await sleep(1000);
		return scriptedReply(...request);
	};
	await bot.send({ user, text: 'Can I cancel my order now?' });
	expect((await second).status).toBe(500);
	n8n.model.reply = scriptedReply;
	await bot.send({ user, text: 'hello?' });
	expect(questions(n8n.asked().at(-1))).toEqual(['Can I cancel my order now?', 'no', 'hello?']);
});

test("a message that a sub-workflow's agent stored is not doubled when a later node fails", async () => {
	const user = unique();
	const memory = n8n.memory('redisMemory', { sessionIdType: 'customKey', sessionKey: user });
	const start = baseNode('Start', 'executeWorkflowTrigger', 1.1, { inputSource: 'passthrough' });
	const agent = agentNode(3.1, { promptType: 'auto' });
	const nodes = [start, agent, memory, openAiModel('Model', n8n.openAi)];
	const links = [
		['Start', agent.name],
		['Memory', agent.name, 'ai_memory'],
		['Model', agent.name, 'ai_languageModel'],
	];
	const value = await n8n.api.publish(workflow('Answer', nodes, links));
	const workflowId = { __rl: true, mode: 'id', value };
	const call = baseNode('Answer', 'executeWorkflow', 1.2, { workflowId, options: {} });
	const failing = await botWith({ gate: AT_ONCE, agent: call, next: FAILURE }, memory);
	expect((await failing.post({ user, text: 'ok' })).status).toBe(500);
	await (await botWith({ gate: AT_ONCE }, memory)).send({ user, text: 'hello?' });
	expect(n8n.asked().map(questions)).toEqual([['ok'], ['ok', 'hello?']]);
});

test('a branch that never reaches the agent stores nothing, and the next message follows', async () => {
	const memory = n8n.memory('redisMemory');
	const user = unique();
	await (await botWith({ gate: AT_ONCE, agent: NO_AGENT }, memory)).send({ user, text: '/help' });
	await (await botWith({ gate: AT_ONCE }, memory)).send({ user, text: 'hi' });
	expect(n8n.asked().map(questions)).toEqual([['hi']]);
});

test.each([
	[{ messageId: 'm1' }, /every message would count as a duplicate/],
	[{ messageId: '=wa_{{ $json.missing }}' }, /^Message ID .* gave nothing/],
	[{ text: '{{ $json.text }}' }, /^Text .* is plain text/],
	[{ quietPeriod: '={{ -1 }}' }, /^Quiet Period is -1/],
	[{ options: { timestamp: 'noon' } }, /^Timestamp "noon" is not a time/],
])('%j is refused, as an item under Continue On Fail', async (gate, error) => {
	const bot = await botWith({ gate, agent: NO_AGENT, onError: 'continueRegularOutput' });
	expect((await bot.send({ user: 'u', text: 'hi' })).error).toMatch(error);
});

test("another package's memory is refused", async () => {
	const theirs = aiNode('Memory', 'memoryBufferWindow', 1.3, {
		sessionIdType: 'customKey',
		sessionKey: 'k',
	});
	const bot = await botWith({ agent: NO_AGENT }, theirs);
	await bot.post({ text: 'hi' });
	expect((await bot.execution()).error.description).toContain('Postgres Memory');
});

test('an oversized message fails alone, and those that came with it go on', async () => {
	const gate = { ...AT_ONCE, text: "={{ $json.text ?? 'x'.repeat(11e6) }}" };
	const bot = await botWith({ gate });
	const user = unique();
	await expect(bot.send({ user })).rejects.toThrow('Text is over the limit of 10 MB');
	await bot.post({ user }, { user, text: 'hi' });
	expect(n8n.asked().map(questions)).toEqual([['hi']]);
});

test.each([
	['contains an earlier one', '={{ $json.text }}', ['ok', 'ok thanks'], 'ok thanks'],
	['is in capitals', '={{ $json.text.toUpperCase() }}', ['my order', 'is late'], 'IS LATE'],
	[
		'is inside JSON',
		'={{ $json.body.toJsonString() }}',
		['my order', 'is late'],
		'{"text":"is late"}',
	],
])(
	'a prompt with only the last message, which %s, loses none',
	async (_how, text, texts, prompt) => {
		const bot = await botWith({ gate: AT_ONCE, agent: agentNode(3.1, { text }) });
		const user = unique();
		await bot.post(...texts.map((words) => ({ user, text: words, body: { text: words } })));
		await bot.send({ user, text: 'next', body: {} });
		expect(questions(n8n.asked().at(-1))[0]).toBe(`${texts[0]}\n\n${prompt}`);
	},
);

test('a prompt that redacts the burst is what is stored', async () => {
	const text = "={{ $json.chatInput.replace(/\\d/g, '#') }}";
	const bot = await botWith({ gate: AT_ONCE, agent: agentNode(3.1, { text }) });
	const user = unique();
	await bot.post({ user, text: 'card 4111' }, { user, text: 'thanks' });
	await bot.send({ user, text: 'next' });
	expect(questions(n8n.asked().at(-1))[0]).toBe('card ####\nthanks');
});
