// What a model says in the same message as a tool call.
import { describe, expect, inject, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { aiNode, openAiModel } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const tableName = unique();
const memory = (options = {}, rest) =>
	n8n.memory('postgresMemory', { tableName, options, ...rest });

const ANN = `ann: ${calculate('6*7')} + ${calculate('1+1')}; ${calculate('2+3')}`;
const BOB = `bob: ${calculate('9*9')}`;
const ANNS_WORDS = ['For ann: 6*7,1+1', 'For ann: 2+3'];

/** Says beside its calls whom they are for. */
function talkative(request) {
	if (request.model === 'failing') throw new Error('Unavailable');
	const { calls, text } = scriptedReply(request);
	const asker = request.messages.findLast(({ role }) => role === 'user').text.split(':')[0];
	return { calls, text: text ?? `For ${asker}: ${calls.map(({ args }) => args.input)}` };
}

/** By question: the texts of the stored messages that hold calls. */
async function saidBesideCalls(user) {
	const query = `SELECT message FROM ${tableName} WHERE session_id = '${user}' ORDER BY id`;
	const said = {};
	let turn;
	for (const { message } of await sql(inject('postgres'), query)) {
		if (message.type === 'human') turn = said[message.content] = [];
		if (message.tool_calls?.length && message.content.length) turn.push(message.content);
	}
	return said;
}

async function saidIn(agent, texts, { mayFail, subNodes = [], ...wiring } = {}) {
	const user = unique();
	const bot = await n8n.bot(memory(), {
		agent,
		subNodes: [CALCULATOR, ...subNodes],
		...wiring,
	});
	await bot[mayFail ? 'post' : 'run'](...texts.map((text) => ({ user, text })));
	return await saidBesideCalls(user);
}

test.each([
	[1.9, 1, 'lastNode'],
	[2.2, 1, 'streaming'],
	[2.2, 3, 'lastNode'],
	[3.1, 1, 'streaming'],
	[3.1, 3, 'lastNode'],
])('Agent %s, with %i items at a time (%s), stores each round with its item', async (...row) => {
	const [version, batchSize, responseMode] = row;
	n8n.model.reply = talkative;
	const agent = agentNode(version, { options: { batching: { batchSize } } });
	expect(await saidIn(agent, ['plain', ANN, BOB], { responseMode })).toEqual({
		plain: [],
		[ANN]: ANNS_WORDS,
		[BOB]: expect.toSatisfy((said) => new Set(said).size === 1 && said[0] === 'For bob: 9*9'),
	});
});

describe.each([2.2, 3.1])('Agent %s', (version) => {
	test('stores the words of a fallback model behind a Model Selector', async () => {
		n8n.model.reply = talkative;
		const rule = { modelIndex: 1, conditions: { conditions: [], combinator: 'and', options: {} } };
		const selector = aiNode('Selector', 'modelSelector', 1, { rules: { rule: [rule] } });
		const said = await saidIn(agentNode(version, { needsFallback: true }), [ANN], {
			model: openAiModel('Model', n8n.openAi, 'failing'),
			subNodes: [
				[selector, 'ai_languageModel', 'Agent', 1],
				[openAiModel('Fallback', n8n.openAi), 'ai_languageModel', 'Selector'],
				[openAiModel('Other', n8n.openAi), 'ai_languageModel', 'Selector', 1],
			],
		});
		expect(said).toEqual({ [ANN]: ANNS_WORDS });
	});

	test("keeps a sub-agent's words apart, on the same model node", async () => {
		n8n.model.reply = (request) => {
			if (request.tools.includes('Calculator')) return talkative(request);
			const hasAsked = request.messages.at(-1).role === 'tool';
			const calls = [{ id: 'call_1', name: 'Helper', args: { task: ANN } }];
			return hasAsked ? { text: 'done' } : { text: 'I will ask.', calls };
		};
		const parameters = { toolDescription: 'Helps', text: "={{ $fromAI('task') }}", options: {} };
		const user = unique();
		const shared = memory();
		const model = openAiModel('Model', n8n.openAi);
		const bot = await n8n.bot(shared, {
			agent: agentNode(version),
			model,
			subNodes: [
				[aiNode('Helper', 'agentTool', version === 3.1 ? 3 : version, parameters), 'ai_tool'],
				[model, 'ai_languageModel', 'Helper'],
				[shared, 'ai_memory', 'Helper'],
				[...CALCULATOR, 'Helper'],
			],
		});
		await bot.say(user, 'delegate');
		expect(await saidBesideCalls(user)).toEqual({ [ANN]: ANNS_WORDS, delegate: ['I will ask.'] });
	});

	test('keeps the words of a turn that reaches Max Iterations', async () => {
		n8n.model.reply = talkative;
		const agent = agentNode(version, { options: { maxIterations: 2 } });
		expect(await saidIn(agent, [ANN], { mayFail: true })).toEqual({ [ANN]: ANNS_WORDS });
	});

	test("keeps a failed item's words out of the next item's turn", async () => {
		n8n.model.reply = (request) => {
			const answer = talkative(request);
			if (/^Result.*81/.test(answer.text)) throw new Error('overloaded');
			return answer;
		};
		const agent = agentNode(version, {}, { onError: 'continueRegularOutput' });
		const other = `ann: ${calculate('6*7')}`;
		expect(await saidIn(agent, [BOB, other])).toEqual({
			[BOB]: ['For bob: 9*9'],
			[other]: ['For ann: 6*7'],
		});
	});
});

test('under Drop, the words still reach the window, recall and the summary', async () => {
	n8n.model.reply = (request) => ({ text: 'Your reference is K7.', ...scriptedReply(request) });
	const options = { toolMessages: 'drop', recall: true };
	const botWith = (rest) => n8n.bot(memory(options, rest), { subNodes: [CALCULATOR] });
	const windowed = await botWith({ contextWindowLength: 1 });
	const user = unique();
	await windowed.say(user, calculate('6*7'));
	const shown = async (text) => lines(await windowed.say(user, text)).join('\n');
	expect(await shown(words('filler', 300))).toMatch(/^assistant: Your reference is K7/m);
	expect(await shown('Which reference?')).toMatch(/Excerpts.*Your reference is K7/s);

	await (await botWith({ strategy: 'summary', maxTokenLimit: 300 })).say(user, 'q');
	expect(lines(n8n.summaryCalls()[0]).join()).toContain('Assistant: Your reference is K7');
});
