import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { tokensOf } from '../../scripts/lib/validity.mjs';
import { openAiModel } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const WINDOWS = [['windowBufferMemory'], ['postgresMemory'], ['redisMemory']];
const SUMMARIES = [
	['summaryBufferMemory', {}],
	['postgresMemory', { strategy: 'summary' }],
	['redisMemory', { strategy: 'summary' }],
];

async function fillUp(bot, user, turns = 10) {
	for (let n = 1; n <= turns; n++)
		await bot.say(user, words(n === 1 ? 'My name is Alice.' : `T${n}`, 166));
}

test.each(WINDOWS)('%s asks the seventh question with turns 2 to 6, and logs it', async (type) => {
	const bot = await n8n.bot(n8n.memory(type));
	const user = unique();
	for (let n = 1; n <= 6; n++) await bot.say(user, `q${n}`);
	expect(questions(await bot.say(unique(), 'other'))).toEqual(['other']);
	expect(lines(await bot.say(user, 'q7'))).toEqual(
		[2, 3, 4, 5, 6].flatMap((n) => [`user: q${n}`, `assistant: Re: q${n}`]).concat('user: q7'),
	);
	const [load, save] = logOf(await bot.execution());
	expect(load).toMatchObject({
		sessionKey: (type === 'redisMemory' ? 'chat:' : '') + user,
		whatHappened: 'Gave the model 5 turns: 70 tokens.',
		turns: 5,
		tokens: 70,
		messages: { length: 10 },
	});
	expect(save.messages).toEqual([
		{ role: 'user', content: 'q7' },
		{ role: 'assistant', content: 'Re: q7' },
	]);
});

test.each(WINDOWS)('%s takes any text, and keeps parallel turns whole', async (type) => {
	const bot = await n8n.bot(n8n.memory(type, { contextWindowLength: 20 }));
	const user = unique();
	await Promise.all(Array.from({ length: 8 }, (_, n) => bot.run({ user, text: `q${n}` })));
	await bot.say(user, '\0 \ud83d 🙂 {braces} <|endoftext|>');
	const request = await bot.say(user, 'last');
	expect(lines(request).slice(0, 16)).toEqual(
		questions(request)
			.slice(0, 8)
			.flatMap((q) => [`user: ${q}`, `assistant: Re: ${q}`]),
	);
	expect(questions(request)[8]).toBe('\ufffd \ufffd 🙂 {braces} <|endoftext|>');
});

test('in-process sessions are private to their workflow', async () => {
	const one = await n8n.bot(n8n.memory('windowBufferMemory'));
	const two = await n8n.bot(n8n.memory('windowBufferMemory'));
	await one.say('u', 'secret');
	expect(questions(await two.say('u', 'q'))).toEqual(['q']);
});

test('the options reach the memory, also as text from an expression', async () => {
	const options = { toolMessages: 'drop', maxStoredTurns: 2, maxTokens: 100 };
	const bot = await n8n.bot(
		n8n.memory('postgresMemory', { contextWindowLength: '={{ "9" }}', options }),
		{ subNodes: [CALCULATOR] },
	);
	const user = unique();
	for (const text of ['first', calculate('1+1'), 'third']) await bot.say(user, text);
	expect(lines(await bot.say(user, words('long', 500))).map((line) => line.slice(0, 9))).toEqual([
		'user: use',
		'assistant',
		'user: thi',
		'assistant',
		'user: lon',
	]);
	expect(questions(await bot.say(user, 'q'))[0]).toMatch(
		/^long.{100,300}\[cut short\].{100,300}word$/,
	);
	const broken = await n8n.bot(
		n8n.memory('windowBufferMemory', { contextWindowLength: '={{ -1 }}' }),
	);
	expect(await broken.fail({ user, text: 'q' })).toMatch(
		/^Memory: Context Window Length is -1\. Set it to a number/,
	);
});

test.each(SUMMARIES)(
	'%s folds the older turns, and still knows the name',
	async (type, parameters) => {
		const bot = await n8n.bot(n8n.memory(type, parameters));
		const user = unique();
		await fillUp(bot, user);
		expect(n8n.summaryCalls()).toEqual([]);
		expect(questions(await bot.say(user, words('T11', 166)))).toHaveLength(11);
		expect(logOf(await bot.execution()).at(-1)).toMatchObject({
			action: 'summarize',
			whatHappened: expect.stringMatching(/^Added 6 turns to the summary\. .* read [\d,]+ tokens/),
			modelTokens: { summary: { calls: 1 } },
			foldedTurns: 6,
			summary: expect.stringContaining('Alice'),
		});
		expect(await bot.run({ user, text: 'What is my name?' })).toEqual([
			{ output: 'You said your name is Alice.' },
		]);
		expect(questions(n8n.asked().at(-1)).map((text) => text.split(' ')[0])).toEqual([
			'[Summary',
			'T7',
			'T8',
			'T9',
			'T10',
			'T11',
			'What',
		]);
		for (const { messages } of n8n.asked())
			expect(
				tokensOf(messages.slice(0, -1).map(({ text }) => ({ content: text }))),
			).toBeLessThanOrEqual(2000);
	},
);

describe('the summary call', () => {
	test.each([2.2, 3.1])(
		'runs beside Agent %s, with its own prompt, and stays out of the stream',
		async (version) => {
			const memory = n8n.memory('summaryBufferMemory', {
				options: { summaryPrompt: 'Be {brief}.' },
			});
			const bot = await n8n.bot(memory, { agent: agentNode(version), responseMode: 'streaming' });
			await fillUp(bot, 'u');
			// Neither model answers until the other has been asked.
			n8n.model.reply = async (request) => {
				await expect.poll(() => n8n.model.requests.length, { timeout: 8000 }).toBe(12);
				return scriptedReply(request);
			};
			expect(await bot.run({ user: 'u', text: 'q' })).toSatisfy(
				(stream) => stream.includes('Re: q') && !stream.includes('SUMMARY'),
			);
			expect(n8n.summaryCalls().map(({ messages }) => messages[0].text)).toEqual(['Be {brief}.']);
		},
	);

	test('is tried once however many tool rounds there are, and its failure is only a warning', async () => {
		const bot = await n8n.bot(n8n.memory('summaryBufferMemory'), { subNodes: [CALCULATOR] });
		await fillUp(bot, 'u');
		n8n.model.reply = (request) =>
			request.model === 'summarizer'
				? Promise.reject(new Error('no quota'))
				: scriptedReply(request);
		await bot.say('u', `${calculate('1+1')}; ${calculate('2+2')}`);
		const { status, runData } = await bot.execution();
		expect(status).toBe('success');
		expect(n8n.summaryCalls().length).toBe(1);
		expect(runData.Memory[1].hints[0].message).toContain('The summary was not updated');
	});

	test('may outlive its reply, leaves that execution as it was, and is billed to the next', async () => {
		// The scripted Responses API reports one token each way.
		const summarizer = { ...openAiModel('Summarizer', n8n.openAi, 'summarizer'), typeVersion: 1.3 };
		const bot = await n8n.bot(undefined, {
			subNodes: [
				[n8n.memory('summaryBufferMemory'), 'ai_memory'],
				[summarizer, 'ai_languageModel', 'Memory'],
			],
			settings: { saveExecutionProgress: true },
		});
		await fillUp(bot, 'u');
		let release;
		const held = new Promise((resolve) => (release = resolve));
		n8n.model.reply = async (request) => (
			request.model === 'summarizer' && (await held),
			scriptedReply(request)
		);
		await bot.say('u', 'q');
		const slow = await bot.execution();
		expect(logOf(slow).at(-1).warnings[0]).toContain('has not answered yet');
		release();
		const billed = [];
		await expect
			.poll(async () => {
				const [first] = questions(await bot.say('u', 'q'));
				billed.push(...logOf(await bot.execution()).flatMap((run) => run.modelTokens ?? []));
				return [first.includes('SUMMARY'), billed];
			})
			.toEqual([true, [{ summary: { calls: 1, input: 1, output: 1 } }]]);
		expect(await n8n.api.rest('GET', `executions/${slow.id}`)).toMatchObject({
			status: 'success',
			data: slow.text,
		});
	});
});

describe('recall', () => {
	const FACT = 'My locker code is 7391';

	test.each([['windowBufferMemory', {}], ...SUMMARIES.slice(0, 2), ['redisMemory', {}]])(
		"%s searches for the agent's own prompt",
		async (type, parameters) => {
			const memory = n8n.memory(type, {
				...parameters,
				contextWindowLength: 1,
				maxTokenLimit: 200,
				options: { recall: true },
			});
			const bot = await n8n.bot(memory);
			const user = unique();
			for (const text of [FACT, ...Array(5).fill(words('filler', 40))]) await bot.say(user, text);
			expect(
				questions(await bot.say(user, 'Which locker is mine?')).find((text) =>
					text.startsWith('[Excerpts'),
				),
			).toContain(FACT);
			const [load] = logOf(await bot.execution());
			expect(load.recalledTurns > 0).toBe(true);
			expect(JSON.stringify(load.messages).includes(FACT)).toBe(true);
		},
	);

	test('takes a query of its own, and says so when there is none', async () => {
		const memory = n8n.memory('windowBufferMemory', {
			contextWindowLength: 0,
			options: { recall: true, recallQuery: '={{ $json.topic }}' },
		});
		const bot = await n8n.bot(memory);
		await bot.say('u', FACT);
		await bot.run({ user: 'u', text: 'hello', topic: 'locker' });
		expect(questions(n8n.asked().at(-1))[0]).toContain(FACT);
		await bot.post({ user: 'u', text: ' ' });
		expect(logOf(await bot.execution())[0].warnings[0]).toContain('set Recall Query');
	});
});
