import { expect, test } from 'vitest';

import { joinRun } from '../../dist/nodes/shared/host/run.js';
import { memoryContext } from '../support/host.mjs';

const SETTINGS = { recording: { readOnly: false, isSubAgent: false, userMessages: [] } };
const QUESTION = { type: 'human', content: 'q' };
const ANSWER = { type: 'ai', content: 'done' };

/** Agent 3's run, in which each `round` is the engine's return from running one tool. */
function agentRun({ questions = ['q'], batchSize = 1 } = {}) {
	const parameters = { promptType: 'auto', options: { batching: { batchSize } } };
	const items = questions.map((chatInput) => ({ chatInput }));
	const ctx = memoryContext({ parameters: {}, caller: { parameters }, items });
	let run;
	const join = () => (run = joinRun(ctx, () => SETTINGS).run);
	join();
	return {
		/** Logs the model's answers, each `[text, prompt, the node that asked]`, and closes the memory. */
		modelSays(...answers) {
			const runs = (ctx.runExecutionData.resultData.runData.Model ??= []);
			const logged = (json) => ({ ai_languageModel: [[{ json }]] });
			for (const [text, prompt = 'Human: q', previousNode = 'Agent'] of answers) {
				runs.push({
					executionIndex: runs.length,
					source: [{ previousNode }],
					inputOverride: logged({ messages: [prompt] }),
					data: logged({ response: { generations: [[{ text }]] } }),
				});
			}
			run.unfinished();
		},
		retry: join,
		round(nodeName, { id, input, ...metadata }, result) {
			const runs = (ctx.runExecutionData.resultData.runData[nodeName] ??= []);
			const runIndex = runs.push({ data: { ai_tool: [[{ json: result }]] } }) - 1;
			const action = { id, input, metadata: { itemIndex: 0, ...metadata } };
			const subNodeExecutionData = { actions: [{ nodeName, runIndex, action }] };
			// As after a wait, nothing is left but what the execution has stored.
			const { executionData } = ctx.runExecutionData;
			executionData.contextData = JSON.parse(JSON.stringify(executionData.contextData));
			ctx.executeData = { ...ctx.executeData, metadata: { subNodeExecutionData } };
			return join();
		},
		report: (tracing) => (ctx.executeData.metadata.tracing = tracing),
	};
}

const traffic = (turn) =>
	turn.slice(1, -1).map(({ tool_calls, content }) => tool_calls?.[0].args ?? content);

test('an approved call is stored once, as the tool that ran', () => {
	const { round } = agentRun();
	const asked = { id: 'c1', toolName: 'Refund', hitl: {}, input: { toolParameters: { order: 5 } } };
	round('Approval', asked, { approved: true });
	const run = round('Refund', { id: 'c1', input: { tool: 'Refund', order: 5 } }, { ok: 1 });
	expect(traffic(run.record([QUESTION, ANSWER]))).toEqual([{ order: 5 }, '[{"ok":1}]']);
});

test("an earlier round keeps Gemini's thought signature, and a thinking call its arguments", () => {
	const { round } = agentRun();
	round('Find', { id: 'c1', input: {}, google: { thoughtSignature: 'signed' } }, {});
	const run = round('Refund', { id: 'c2', input: { order: 5 } }, {});
	const thinking = { type: 'ai', content: [{ type: 'tool_use', id: 'c2', input: {} }] };
	const result = { type: 'tool', tool_call_id: 'c2', content: '[{}]' };
	const turn = run.record([QUESTION, thinking, result, ANSWER]);
	expect(Object.values(turn[1].additional_kwargs)).toEqual([{ c1: 'signed' }]);
	expect(turn[3].content[0].input).toEqual({ order: 5 });
});

test('an interrupted turn keeps both ends of a huge result, and a later answer joins it', () => {
	const { round, report } = agentRun();
	const run = round('Fetch', { id: 'c1', input: {} }, { page: `start${'x'.repeat(1e6)}end` });
	report({ 'ai.agent.execution.succeeded': false });
	const [[, , { content }]] = run.unfinished();
	expect(content.length < 21_000).toBe(true);
	expect(content).toEqual(expect.stringMatching(/start.*end/s));
	expect(run.unfinished()).toEqual([]);
	expect(run.record([QUESTION, ANSWER])).toEqual([ANSWER]);
});

test('where n8n does not report how a round ended, none is taken for interrupted', () => {
	const run = agentRun().round('Find', { id: 'c1', input: {} }, {});
	expect(run.continues()).toBe(true);
	expect(run.unfinished()).toEqual([]);
});

test.each([
	['its own', {}, [['mine'], ['a summary', 'Human: q', 'Memory']], 'mine'],
	["not the memory's", {}, [['a summary', 'Human: q', 'Memory']], ''],
	['without streamed arguments', {}, [['mine {sic}{"order": {"n": 5}}']], 'mine {sic}'],
	['without reasoning', {}, [['<think>which tool?</think>\nmine']], 'mine'],
	['with JSON of its own', {}, [['mine {"ref":7}']], 'mine {"ref":7}'],
	[
		'by the question, whatever the history holds and whatever time it is',
		{ questions: ['q at 10:01', 'other at 10:01'], batchSize: 2 },
		[
			['theirs', 'Human: q at 10:01\nAI: earlier\nHuman: other at 10:02'],
			['mine', 'Human: q at 10:02\nHuman: [image]\nAI: [{"name":"Find"}]\nTool: found'],
		],
		'mine',
	],
	[
		'none where two items could be meant',
		{ questions: ['q', 'q'], batchSize: 2 },
		[['a'], ['b']],
		'',
	],
])('the words beside a call: %s', (_name, agent, answers, said) => {
	const { modelSays, round } = agentRun(agent);
	modelSays(...answers);
	const run = round('Refund', { id: 'c1', input: { order: { n: 5 } } }, {});
	expect(run.record([QUESTION, ANSWER])[1].content).toBe(said);
});

test('what a failed try said is not put beside the calls before it', () => {
	const { modelSays, round, retry } = agentRun();
	round('Find', { id: 'c1', input: {} }, {});
	modelSays(['an answer that could not be saved']);
	expect(retry().record([QUESTION, ANSWER])[1].content).toBe('');
});

test('a denied call stays when a later call has the same ID', () => {
	const { round } = agentRun();
	round('Approval', { id: 'c', hitl: {}, input: {} }, { approved: false, chatInput: 'Too much' });
	const turn = round('Find', { id: 'c', input: {} }, {}).record([QUESTION, ANSWER]);
	expect(traffic(turn)).toEqual([{}, expect.stringMatching(/not approved.*Too much/s), {}, '[{}]']);
});
