import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';

const n8n = useN8n();

const memoryWith = (more) =>
	n8n.memory('windowBufferMemory', {
		sessionTTL: 3600,
		options: { userKey: '={{ $json.user }}', facts: true, ...more },
	});

test('"tomorrow" becomes a date, and the agent is told what today is', async () => {
	const bot = await n8n.bot(memoryWith());
	await bot.say('ann', 'My knee operation is tomorrow');
	let shown;
	await expect
		.poll(async () => (shown = questions(await bot.say('ann', 'q'))[0]))
		.toContain('Has a knee operation');
	const [, day, today] = /operation on ([\d-]+)".*\[Today is \w+, ([\d-]+)\.\]/s.exec(shown);
	expect(Date.parse(day) - Date.parse(today)).toBe(86_400_000);
});

test.each([
	['=Answer in rhymes: {{ $json.text }}', {}, /fixed text.*set User Message/],
	['=Answer in rhymes: {{ $json.text }}', { userMessage: '={{ $json.text }}' }, /^$/],
	['=Answer in rhymes: {{ $json.text }}', { facts: false }, /^$/],
	['= {{ $json.text }}\n', {}, /^$/],
])('the prompt %j with %j warns of %s', async (text, options, warning) => {
	const bot = await n8n.bot(memoryWith(options), { agent: agentNode(3.1, { text }) });
	await bot.say('bob', 'hello');
	const warnings = logOf(await bot.execution()).flatMap((run) => run.warnings ?? []);
	expect(warnings.join()).toMatch(warning);
});

test('an import teaches core facts, and forgetting reaches what the bot repeated', async () => {
	const options = { userKey: 'nora', facts: true, recall: true };
	const memory = n8n.memory('postgresMemory', { tableName: unique(), options });
	const operation = (name, parameters) =>
		n8n.flow(
			ourNode('Op', 'memoryConversations', { operation: name, ...parameters }),
			n8n.wire(memory),
		);
	const importing = await operation('import', {
		messages: '={{ $json.messages }}',
		options: { learnFacts: true },
	});
	const messages = [
		{ role: 'user', text: 'I am allergic to hazelnuts' },
		{ role: 'assistant', text: 'Noted' },
		{ role: 'user', text: 'I live in Leeds' },
		{ role: 'assistant', text: 'Noted' },
		{ role: 'user', text: 'Where will you send my parcel?' },
		{ role: 'assistant', text: 'Your parcel goes to Leeds' },
	];
	expect(await importing.run({ user: 'old', messages })).toEqual([
		{
			key: 'old',
			imported: 6,
			learnedFrom: 3,
			factsLearned: 2,
			factsCalls: 1,
			existed: false,
			nearMatch: null,
		},
	]);

	const tool = ourNode('Notes', 'toolMemory', {});
	const bot = await n8n.bot(memory, {
		subNodes: [
			[tool, 'ai_tool'],
			[memory, 'ai_memory', 'Notes'],
		],
	});
	const before = questions(await bot.say('a', 'Where does my parcel go?')).join('\n');
	expect(before).toMatch(
		/^\[Facts about the user, from their own words\]\n- "Is allergic to hazelnuts"/,
	);
	expect(before).toContain('Your parcel goes to Leeds');

	const forgetting = await bot.say('b', 'use Notes {"action":"forget","text":"Lives in Leeds"}');
	expect(forgetting.messages.at(-1).text).toContain('Forgotten');
	const after = JSON.stringify((await bot.say('c', 'Where does my parcel go?')).messages);
	expect(after).not.toContain('Leeds');
	expect(after).toContain('Where will you send my parcel?');

	const [user] = await (await operation('getUser')).run({ user: 'any' });
	expect(user.facts).toMatchObject([{ text: 'Is allergic to hazelnuts', core: true }]);
	expect(user.unreadMessages).toBe(2);

	const deleting = await operation('deleteFact', { factId: 'Where will you send my parcel?' });
	expect(await deleting.run({ user: 'any' })).toMatchObject([{ found: true, deletedFacts: [] }]);
});
