// What a model and the other readers of a memory get in a real n8n.
import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { aiNode, baseNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calendarEvents } from '../support/calendar.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

test('the model gets a calendar whole for two turns, and then its IDs and names', async () => {
	const events = calendarEvents(8);
	const calendar = aiNode('Calendar', 'toolCode', 1.3, {
		description: 'Lists events',
		jsCode: `return JSON.stringify(${JSON.stringify(events)});`,
	});
	const bot = await n8n.bot(n8n.memory('postgresMemory'), { subNodes: [[calendar, 'ai_tool']] });
	const user = unique();
	const resultIn = ({ messages }) => messages.find(({ role }) => role === 'tool').text;
	const fresh = resultIn(await bot.say(user, 'use Calendar {"input":"today"}'));
	expect(resultIn(await bot.say(user, 'Move the dentist to 17:00'))).toBe(fresh);
	expect(resultIn(await bot.say(user, 'Thanks'))).toBe(fresh);

	const older = resultIn(await bot.say(user, 'And the gym?'));
	expect(JSON.parse(older).note).toContain('call it again');
	for (const { id, summary } of events)
		expect(older).toContain(`"id":"${id}","summary":"${summary}"`);
	const [load] = logOf(await bot.execution());
	expect(load.whatHappened).toContain('Shortened 1 result of Calendar.');
});

test('a limit on the whole holds beside a summary and Recall', async () => {
	const memory = n8n.memory('summaryBufferMemory', { options: { recall: true, maxTokens: 400 } });
	const bot = await n8n.bot(memory);
	const user = unique();
	for (let n = 0; n < 5; n++) await bot.say(user, words('zebra', 80));
	expect(questions(await bot.say(user, 'zebra'))[0]).toContain('SUMMARY');
	expect(logOf(await bot.execution())[0].tokens).toBeLessThanOrEqual(400);
});

test('a message that the bot started has its date', async () => {
	const brief = conversations('brief', { operation: 'import', messages: '={{ $json.messages }}' });
	const memory = n8n.memory('redisMemory', { options: { timestamps: 'gaps' } });
	const { run } = await publishDesk(n8n, memory, [brief]);
	const user = unique();
	const messages = [
		{ role: 'assistant', text: 'Dentist today', at: '2026-03-03T12:00:00Z' },
		{ role: 'assistant', text: 'Gym today', at: '2026-03-04T12:00:00Z' },
	];
	await run('brief', { user, messages });
	await run('Agent', { user, text: 'When was the gym?' });
	expect(lines(n8n.asked().at(-1))).toEqual([
		expect.stringMatching(/^user: \[2026-03-03 .*Tuesday.*The time now is/),
		'assistant: Dentist today',
		expect.stringMatching(/^user: \[2026-03-04 .*Wednesday/),
		'assistant: Gym today',
		'user: When was the gym?',
	]);
});

test('under Drop, Get Many Messages gives pairs, and a LangChain Code node can ask for text', async () => {
	const memory = n8n.memory('postgresMemory', { options: { toolMessages: 'drop' } });
	const code = aiNode('text', 'code', 1, {
		code: {
			execute: {
				code: `const memory = await this.getInputConnectionData('ai_memory', 0);
					memory.returnMessages = false;
					return [{ json: await memory.loadMemoryVariables({}) }];`,
			},
		},
		inputs: { input: [{ type: 'main' }, { type: 'ai_memory', maxConnections: 1 }] },
		outputs: { output: [{ type: 'main' }] },
	});
	const { run } = await publishDesk(
		n8n,
		memory,
		[aiNode('get', 'memoryManager', 1.1, { simplifyOutput: true }), code],
		{
			more: [CALCULATOR[0]],
			links: [
				['Calculator', 'Agent', 'ai_tool'],
				['Memory', 'text', 'ai_memory'],
			],
		},
	);
	const user = unique();
	const [{ output }] = await run('Agent', { user, text: calculate('6*7') });
	expect((await run('get', { user }))[0].messages).toEqual([
		{ human: calculate('6*7'), ai: output },
	]);
	expect(await run('text', { user })).toEqual([
		{ chat_history: `Human: ${calculate('6*7')}\nAI: ${output}` },
	]);
});

test('a router and a worker store the question once, unless the workflow has deleted it in between', async () => {
	const again = (name) =>
		baseNode(name, 'set', 3.4, { mode: 'raw', jsonOutput: "={{ $('Source').first().json }}" });
	const agent = (name) => ({ ...agentNode(), name });
	const remove = aiNode('Remove', 'memoryManager', 1.1, {
		mode: 'delete',
		deleteMode: 'lastN',
		lastMessagesCount: '={{ $json.remove }}',
	});
	const chain = [agent('Router'), again('Item'), remove, again('Item again'), agent('Worker')];
	const { run, execution } = await publishDesk(
		n8n,
		n8n.memory('redisMemory'),
		[chain[0], conversations('get', { operation: 'get' })],
		{
			more: chain.slice(1),
			links: [
				...chain.slice(1).map(({ name }, at) => [chain[at].name, name]),
				['Model', 'Router', 'ai_languageModel'],
				['Model', 'Worker', 'ai_languageModel'],
			],
		},
	);
	const user = unique();
	await run('Router', { user, text: 'yes', remove: 0 });
	expect(logOf(await execution()).at(-1).warnings).toEqual([
		expect.stringMatching(/"Router".*No, Only Read/),
	]);
	await run('Router', { user, text: 'yes', remove: 2 });
	const [{ messages }] = await run('get', { user });
	expect(messages.map(({ role }) => role)).toEqual([
		'user',
		'assistant',
		'assistant',
		'user',
		'assistant',
	]);
});
