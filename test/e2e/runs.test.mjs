import { describe, expect, inject, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { aiNode, openAiModel } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const tableName = unique();
const TWO_ROUNDS = `${calculate('6*7')}; ${calculate('2+3')}`;
const RETRY = { retryOnFail: true, maxTries: 2, waitBetweenTries: 1 };

const memory = (options = {}, typeVersion = 1, name = 'Memory') => ({
	...n8n.memory('postgresMemory', { tableName, options }, name),
	typeVersion,
});
const botWith = (agent, options) => n8n.bot(memory(options), { agent, subNodes: [CALCULATOR] });

async function rowsOf(user) {
	const query = `SELECT message FROM ${tableName} WHERE session_id = '${user}' ORDER BY id`;
	return (await sql(inject('postgres'), query)).map(({ message }) => message);
}

/** The stored session, a few words for each message. */
async function stored(user) {
	return (await rowsOf(user)).map(({ type, content, tool_calls = [], additional_kwargs }) => {
		if (additional_kwargs.session_memory_mark === 'interrupted') return 'interrupted';
		if (tool_calls.length > 0) return `call ${tool_calls.map(({ args }) => args.input)}`;
		if (type === 'tool') return `result ${/\d+/.exec(content)}`;
		return type === 'ai' ? 'answer' : content;
	});
}

const ROUND_1 = ['call 6*7', 'result 42'];
const ROUND_2 = ['call 2+3', 'result 5'];

/** The model does `instead` for the first few requests that follow at least so many tool results. */
function after(results, instead, times = Infinity) {
	n8n.model.reply = (request) => {
		const turn = request.messages.slice(request.messages.findLastIndex((m) => m.role === 'user'));
		const isDue = turn.filter(({ role }) => role === 'tool').length >= results && times-- > 0;
		return isDue ? instead() : scriptedReply(request);
	};
}
const fail = () => Promise.reject(new Error('overloaded'));

describe.each([1.9, 2.2, 3.1])('Agent %s', (version) => {
	test('stores every round, and a turn that fails or ends empty as interrupted', async () => {
		const bot = await botWith(agentNode(version));
		const whole = unique();
		const failed = unique();
		const empty = unique();
		const untouched = unique();
		await bot.say(whole, TWO_ROUNDS);
		expect(await stored(whole)).toEqual([TWO_ROUNDS, ...ROUND_1, ...ROUND_2, 'answer']);

		after(2, fail);
		expect(await bot.fail({ user: failed, text: TWO_ROUNDS })).toContain('overloaded');
		after(2, () => ({ text: '' }));
		await bot.say(empty, TWO_ROUNDS);
		for (const user of [failed, empty]) {
			expect(await stored(user)).toEqual([TWO_ROUNDS, ...ROUND_1, ...ROUND_2, 'interrupted']);
		}
		expect((await rowsOf(failed)).at(-1).additional_kwargs.hideFromUI).toBe(true);
		expect(lines(await bot.say(failed, 'q')).join('\n')).toMatch(/42.*5.*interrupted.*user: q/s);

		after(0, fail);
		await bot.fail({ user: untouched, text: 'lost' });
		after(0, () => ({ text: '' }));
		await bot.say(untouched, 'met with silence');
		expect(await stored(untouched)).toEqual(['met with silence', 'interrupted']);
	});

	test('stores the tools that ran before Max Iterations', async () => {
		const bot = await botWith(agentNode(version, { options: { maxIterations: 2 } }));
		const user = unique();
		const text = `${TWO_ROUNDS}; ${calculate('1+1')}`;
		await bot.post({ user, text });
		expect(await stored(user)).toEqual([text, ...ROUND_1, ...ROUND_2, 'interrupted']);
	});

	test.each(['stopWorkflow', 'continueRegularOutput'])(
		'stores the question once and every tool run under Retry On Fail (%s)',
		async (onError) => {
			const bot = await botWith(agentNode(version, {}, { ...RETRY, onError }));
			const text = calculate('6*7');
			// There n8n starts the run afresh with new tries, for as long as the model fails.
			const neverGivesUp = version === 3.1 && onError !== 'stopWorkflow';
			const endings = [[1, 'answer'], ...(neverGivesUp ? [] : [[Infinity, 'interrupted']])];
			for (const [failures, ending] of endings) {
				const user = unique();
				after(1, fail, failures);
				await bot.post({ user, text });
				const toolRuns = (await bot.execution()).runData.Calculator;
				expect(await stored(user)).toEqual([text, ...toolRuns.flatMap(() => ROUND_1), ending]);
			}
		},
	);

	test("stores the user's own words in place of each item's prompt", async () => {
		const agent = agentNode(version, { text: '=Context: {{ $now }}. Question: {{ $json.text }}' });
		const bot = await botWith(agent, { userMessage: '={{ $json.text }}' });
		const user = unique();
		await bot.run({ user, text: TWO_ROUNDS }, { user, text: 'plain' });
		const withTools = [TWO_ROUNDS, ...ROUND_1, ...ROUND_2, 'answer'];
		const plain = ['plain', 'answer'];
		expect(await stored(user)).toEqual(
			version === 3.1 ? [...plain, ...withTools] : [...withTools, ...plain],
		);
	});
});

test('two items that both call tools each keep their own', async () => {
	const bot = await botWith(agentNode());
	const user = unique();
	const other = `${calculate('1+1')} + ${calculate('2+2')}`;
	await bot.run({ user, text: TWO_ROUNDS }, { user, text: other });
	const turns = (await stored(user)).join('|');
	expect(turns).toContain([TWO_ROUNDS, ...ROUND_1, ...ROUND_2, 'answer'].join('|'));
	expect(turns).toContain(`${other}|call 1+1|result 2|call 2+2|result 4|answer`);
	expect(turns.split(other)).toHaveLength(2);
});

test('a save that the store refused is made by the retry', async () => {
	const bot = await botWith(agentNode(3.1, {}, RETRY));
	const user = unique();
	const change = (how) => sql(inject('postgres'), `ALTER TABLE ${tableName} ${how}`);
	await bot.say(unique(), 'creates the table');
	await change(`ADD CONSTRAINT closed CHECK (session_id <> '${user}')`);
	let answers = 0;
	after(1, async () => {
		if (++answers === 2) await change('DROP CONSTRAINT closed');
		return { text: 'done' };
	});
	await bot.say(user, calculate('6*7'));
	expect(answers).toBe(2);
	expect(await stored(user)).toEqual([calculate('6*7'), ...ROUND_1, 'answer']);
});

test("Recall searches for the user's own words", async () => {
	const options = { userMessage: '={{ $json.text }}', recall: true };
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { contextWindowLength: 1, options }), {
		agent: agentNode(3.1, { text: '=We sell lamps. {{ $json.text }}' }),
	});
	n8n.model.reply = () => ({ text: 'ok' });
	for (const text of ['my parrot is green', 'one', 'two', 'three', 'lamps are bright', 'hello'])
		await bot.say('u', text);
	const shown = questions(await bot.say('u', 'which colour is the parrot?')).slice(0, -1);
	expect(shown.join()).toContain('parrot is green');
	expect(shown.join()).not.toContain('lamps');
});

test('a read-only agent sees the conversation and adds nothing', async () => {
	const user = unique();
	await (await botWith(agentNode())).say(user, 'hello');
	const router = await botWith(agentNode(), { access: 'readOnly' });
	expect(questions(await router.say(user, 'route this'))).toEqual(['hello', 'route this']);
	after(1, fail);
	await router.fail({ user, text: calculate('6*7') });
	expect(await stored(user)).toEqual(['hello', 'answer']);
});

describe.each([
	[3.1, 3],
	[2.2, 2.2],
])('under Agent %s, a sub-agent of version %s', (version, subVersion) => {
	const text = 'use Helper {"task":"the task"}';

	async function delegate(parentMemory, helperMemory) {
		const parameters = { toolDescription: 'Helps', text: "={{ $fromAI('task') }}", options: {} };
		const subNodes = [
			[aiNode('Helper', 'agentTool', subVersion, parameters), 'ai_tool'],
			[openAiModel('Helper Model', n8n.openAi, 'helper'), 'ai_languageModel', 'Helper'],
			[helperMemory ?? parentMemory, 'ai_memory', 'Helper'],
			[...CALCULATOR, 'Helper'],
		];
		n8n.model.reply = (request) => {
			const messages = request.messages.map((message) =>
				message.text === 'the task' ? { ...message, text: TWO_ROUNDS } : message,
			);
			return scriptedReply({ ...request, messages });
		};
		const bot = await n8n.bot(parentMemory, { agent: agentNode(version), subNodes });
		const user = unique();
		expect(lines(await bot.say(user, text)).at(-1)).toMatch(/^tool: .*Result: .*42/);
		return { bot, user };
	}
	const marked = async (user) =>
		(await rowsOf(user)).map(
			({ additional_kwargs: { hideFromUI, session_memory_mark } }) =>
				hideFromUI === true && session_memory_mark === 'subAgent',
		);
	const EXCHANGE = ['the task', ...ROUND_1, ...ROUND_2, 'answer'];

	test("is hidden in its parent's session", async () => {
		const { user } = await delegate(memory({ userMessage: '={{ $json.text }}' }));
		expect((await stored(user)).slice(0, 7)).toEqual([...EXCHANGE, text]);
		expect(await marked(user)).toEqual([...Array(6).fill(true), ...Array(4).fill(false)]);
	});

	test('only reads it from version 1.1 on, through another node too', async () => {
		const { bot, user } = await delegate(memory(), memory({}, 1.1, 'Other'));
		expect(await marked(user)).toEqual(Array(4).fill(false));
		expect(logOf(await bot.execution(), 'Other')[0].action).toBe('loadMemoryVariables');
	});

	test('writes to a session of its own', async () => {
		const { user } = await delegate(memory(), memory({ namespace: 'own' }, 1.1, 'Other'));
		expect(await stored(`${user}__own`)).toEqual(EXCHANGE);
		expect(await marked(`${user}__own`)).not.toContain(true);
	});
});
