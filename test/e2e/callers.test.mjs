import { randomUUID } from 'node:crypto';

import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import {
	aiNode,
	baseNode,
	openAiModel,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

describe.each([1.9, 2.2, 3.1])('Agent %s', (version) => {
	test.each(version === 1.9 ? ['lastNode'] : ['lastNode', 'streaming'])(
		'remembers a tool turn (%s)',
		async (responseMode) => {
			const bot = await n8n.bot(n8n.memory('redisMemory'), {
				agent: agentNode(version),
				subNodes: [CALCULATOR],
				responseMode,
			});
			const user = unique();
			await bot.say(user, calculate('6*7'));
			expect(lines(await bot.say(user, 'q'))).toEqual([
				`user: ${calculate('6*7')}`,
				'assistant: ',
				expect.stringMatching(/^tool: .*42/),
				expect.stringMatching(/^assistant: Result: .*42/),
				'user: q',
			]);
		},
	);

	test('remembers a structured answer without its wrapper', async () => {
		const parser = aiNode('Parser', 'outputParserStructured', 1.2, {
			jsonSchemaExample: '{"answer":"x"}',
		});
		const bot = await n8n.bot(n8n.memory('postgresMemory'), {
			agent: agentNode(version, { hasOutputParser: true }),
			subNodes: [[parser, 'ai_outputParser']],
		});
		const user = unique();
		expect(await bot.run({ user, text: 'one' })).toEqual([{ output: { answer: 'one' } }]);
		expect(lines(await bot.say(user, 'two'))).toEqual([
			'user: one',
			'assistant: {"answer":"one"}',
			'user: two',
		]);
	});
});

describe.each(['summaryBufferMemory', 'postgresMemory', 'redisMemory'])(
	'Chat Memory Manager on %s',
	(type) => {
		test('gets, inserts, overrides and deletes, each item under its own key', async () => {
			const insert = (insertMode, ...types) => ({
				mode: 'insert',
				insertMode,
				messages: {
					messageValues: types.map((role) => ({
						type: role,
						message: `=${role} of {{ $json.user }}`,
					})),
				},
			});
			const steps = {
				get: { simplifyOutput: true },
				insert: insert('insert', 'system', 'user', 'ai'),
				override: insert('override', 'user'),
				last: { mode: 'delete', deleteMode: 'lastN', lastMessagesCount: 1 },
				all: { mode: 'delete', deleteMode: 'all' },
			};
			const names = [...Object.keys(steps), 'Agent'];
			const memory = n8n.memory(type, { strategy: 'summary', maxTokenLimit: 300 });
			const route = baseNode('Route', 'switch', 3.2, {
				mode: 'expression',
				numberOutputs: names.length,
				output: '={{ $json.step }}',
			});
			const path = randomUUID();
			const source = [
				webhookNode(path),
				baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body' }),
			];
			const managers = Object.entries(steps).map(([name, parameters]) =>
				aiNode(name, 'memoryManager', 1.1, parameters),
			);
			const models = [
				openAiModel('Model', n8n.openAi),
				openAiModel('Summarizer', n8n.openAi, 'summarizer'),
			];
			const links = [
				['Webhook', 'Source'],
				['Source', 'Route'],
				['Model', 'Agent', 'ai_languageModel'],
				['Summarizer', 'Memory', 'ai_languageModel'],
				...names.flatMap((name, n) => [
					['Route', name, 'main', n],
					['Memory', name, 'ai_memory'],
				]),
			];
			await n8n.api.publish(
				workflow(type, [...source, route, ...managers, agentNode(), memory, ...models], links),
			);

			const a = unique('a');
			const b = unique('b');
			const run = async (step, users, text) =>
				JSON.parse(
					(
						await n8n.api.webhook(
							path,
							users.map((user) => ({ step: names.indexOf(step), user, text })),
						)
					).text,
				);
			const stored = async () =>
				(await run('get', [a, b])).map(({ messages }) => messages.flatMap(Object.values));
			await run('insert', [a, b]);
			await run('last', [b]);
			expect(await stored()).toEqual([
				[`system of ${a}`, `user of ${a}`, `ai of ${a}`],
				[`system of ${b}`, `user of ${b}`],
			]);

			for (let n = 0; n < 6; n++) await run('Agent', [a], words('filler', 50));
			expect(questions(n8n.asked()[0])[0]).toEqual(expect.stringContaining(`system of ${a}`));
			expect(questions(n8n.asked().at(-1))[0]).toEqual(expect.stringContaining('SUMMARY'));
			expect((await stored())[0]).toHaveLength(15);
			await run('override', [a]);
			await run('all', [b]);
			expect(await stored()).toEqual([[`user of ${a}`], []]);
			await run('Agent', [a], 'q');
			expect(questions(n8n.asked().at(-1))).toEqual([`user of ${a}`, 'q']);
		});
	},
);

describe('the Chat Trigger', () => {
	async function chatWith(nodes, links, options = { loadPreviousSession: 'memory' }) {
		const webhookId = randomUUID();
		const trigger = aiNode(
			"Chat }} 'in'",
			'chatTrigger',
			1.3,
			{ public: true, options },
			{ webhookId },
		);
		const memory = n8n.memory('postgresMemory', {
			sessionIdType: 'fromInput',
			strategy: 'summary',
		});
		const subNodes = [memory, openAiModel('Summarizer', n8n.openAi, 'summarizer')];
		await n8n.api.publish(
			workflow(
				'Chat',
				[trigger, ...nodes, ...subNodes],
				[
					[trigger.name, nodes[0].name],
					['Memory', trigger.name, 'ai_memory'],
					['Summarizer', 'Memory', 'ai_languageModel'],
					...links,
				],
			),
		);
		const sessionId = unique();
		const post = async (body) =>
			(await n8n.api.webhook(`${webhookId}/chat`, { sessionId, ...body })).text;
		const bubbles = async () =>
			JSON.parse(await post({ action: 'loadPreviousSession' })).data.map(({ id, kwargs }) => [
				id.at(-1),
				kwargs.content,
			]);
		return { post, bubbles };
	}

	test('loads a previous session without tool traffic, and lends its ID to later nodes', async () => {
		const forget = baseNode('Only text', 'set', 3.4, {
			mode: 'raw',
			jsonOutput: '={{ { text: $json.chatInput } }}',
		});
		const links = [
			['Only text', 'Agent'],
			['Model', 'Agent', 'ai_languageModel'],
			['Memory', 'Agent', 'ai_memory'],
			['Calculator', 'Agent', 'ai_tool'],
		];
		const { post, bubbles } = await chatWith(
			[forget, agentNode(), openAiModel('Model', n8n.openAi), CALCULATOR[0]],
			links,
		);
		await post({ chatInput: calculate('6*7') });
		expect(await bubbles()).toEqual([
			['HumanMessage', calculate('6*7')],
			['AIMessage', expect.stringMatching(/^Result/)],
		]);
	});

	test("keeps what the Chat node's messages say", async () => {
		const chat = aiNode('Send', 'chat', 1, {
			message: 'Welcome',
			options: { memoryConnection: true },
		});
		const { post, bubbles } = await chatWith([chat], [['Memory', 'Send', 'ai_memory']], {
			loadPreviousSession: 'memory',
			responseMode: 'responseNodes',
		});
		await post({ chatInput: 'hi' });
		await expect.poll(bubbles).toEqual([['AIMessage', 'Welcome']]);
	});
});
