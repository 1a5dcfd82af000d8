import { beforeAll, describe, expect, inject, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { ai, append, calls, human, result, system, words } from '../../scripts/lib/turns.mjs';
import { aiNode, openAiModel } from '../../scripts/lib/workflows.mjs';
import { closing, unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const { chats } = closing(openPostgres(inject('postgres'), 'n8n_chat_histories'));
const models = {};

beforeAll(async () => {
	const { url } = n8n.model;
	const claude = await n8n.api.credential('anthropicApi', { apiKey: 'none', url });
	const google = await n8n.api.credential('googlePalmApi', { apiKey: 'none', host: url });
	models.OpenAI = (name, model) => openAiModel(name, n8n.openAi, model);
	models['OpenAI Responses'] = (name, model) => ({
		...openAiModel(name, n8n.openAi, model),
		typeVersion: 1.3,
	});
	const aws = await n8n.api.credential('aws', {
		region: 'us-east-1',
		accessKeyId: 'none',
		secretAccessKey: 'none',
		customEndpoints: true,
		bedrockRuntimeEndpoint: url,
	});
	const awsFields = await n8n.api.credentialFields('aws');
	models.Bedrock = (name, model = 'claude') => {
		// An older n8n would pass over the field, and call Amazon.
		expect(awsFields).toContain('bedrockRuntimeEndpoint');
		const parameters = { model, options: { maxRetries: 0 } };
		return aiNode(name, 'lmChatAwsBedrock', 1.1, parameters, { credentials: aws });
	};
	models.Anthropic = (name, value = 'claude') =>
		aiNode(
			name,
			'lmChatAnthropic',
			1.3,
			{ model: { __rl: true, mode: 'id', value }, options: {} },
			{ credentials: claude },
		);
	models['Anthropic with Stream Responses'] = (name, model) => {
		const node = models.Anthropic(name, model);
		return { ...node, parameters: { ...node.parameters, options: { streaming: true } } };
	};
	const ollama = await n8n.api.credential('ollamaApi', { baseUrl: url });
	models.Ollama = (name, model) =>
		aiNode(name, 'lmChatOllama', 1, { model, options: {} }, { credentials: ollama });
	models.Gemini = (name, model = 'gemini-2.5-flash') =>
		aiNode(
			name,
			'lmChatGoogleGemini',
			1,
			{ modelName: `models/${model}`, options: {} },
			{ credentials: google },
		);
});

const thinking = { type: 'thinking', thinking: 'hm', signature: 'signed' };
const BROKEN = [
	ai('greeting'),
	...[human('q1'), result('orphan'), ai([])],
	...[human('q2'), human('q3'), calls('unanswered'), ai(null)],
	...[
		{ type: 'user', content: 'q4' },
		calls('x'),
		calls('fn.y:0'),
		result('x'),
		result('x'),
		result('fn.y:0'),
	],
	...[
		system('note'),
		human('q5 \0 \ud83d'),
		ai([thinking, { type: 'tool_use', id: 'x', name: 'lookup', input: {} }]),
		result('x', ''),
	],
	...[{ type: 'assistant', content: 'a5' }, { type: 'unknown' }, ai('broadcast'), human('q6')],
];

const PROVIDERS = ['OpenAI', 'OpenAI Responses', 'Anthropic', 'Gemini', 'Bedrock'];

describe.each(PROVIDERS)('%s', (provider) => {
	const botWith = (parameters, subNodes = []) =>
		n8n.bot(n8n.memory('postgresMemory', parameters), {
			model: models[provider]('Model'),
			subNodes: [CALCULATOR, ...subNodes],
		});

	test('accepts a broken history at every window size', async () => {
		const bot = await botWith({ contextWindowLength: '={{ $json.turns }}' });
		for (let turns = 1; turns <= 7; turns++) {
			const user = unique();
			await append(chats, user, BROKEN);
			expect(await bot.run({ user, turns, text: 'q' })).toEqual([{ output: 'Re: q' }]);
		}
		expect(lines(n8n.asked().at(-1)).join('\n')).toMatch(
			/greeting.*q1.*result orphan.*q2.*q3.*q4.*result x.*result fn.*note.*q5.*a5.*broadcast.*q6/s,
		);
		expect(logOf(await bot.execution())[0].warnings[0]).toContain('Skipped 1');
	});

	test('gets its own parallel calls back, and a signature only if it is Gemini', async () => {
		n8n.model.reply = (request) => ({ ...scriptedReply(request), signature: 'c2lnbmVk' });
		const bot = await botWith();
		const user = unique();
		await bot.say(user, `${calculate('6*7')} + ${calculate('5*5')}`);
		const request = await bot.say(user, 'q');
		expect(
			request.messages
				.filter(({ role }) => role === 'tool')
				.map(({ text }) => /42|25/.exec(text)[0]),
		).toEqual(['42', '25']);
		expect(JSON.stringify(request.body).includes('c2lnbmVk')).toBe(provider === 'Gemini');
	});

	test('writes a summary, and accepts it with recalled turns', async () => {
		const memory = n8n.memory('summaryBufferMemory', {
			maxTokenLimit: 300,
			options: { recall: true },
		});
		const summarizer = [models[provider]('Summarizer', 'summarizer'), 'ai_languageModel', 'Memory'];
		const bot = await n8n.bot(undefined, {
			model: models[provider]('Model'),
			subNodes: [[memory, 'ai_memory'], summarizer],
		});
		for (let n = 0; n < 6; n++) await bot.say('u', words('filler', 50));
		const asked = questions(await bot.say('u', 'filler'));
		expect(asked[0]).toEqual(expect.stringContaining('SUMMARY'));
		expect(asked.at(-3)).toEqual(expect.stringContaining('Excerpts'));
	});
});

describe('a Summary Model that does not finish', () => {
	const WHOLE = 'Alice, customer 4711, is allergic to penicillin.';
	const botWith = (provider, options, responseMode) => {
		const summarizer = models[provider]('Summarizer', 'summarizer');
		Object.assign(summarizer.parameters.options, options);
		const memory = n8n.memory('summaryBufferMemory', { maxTokenLimit: 250 });
		const subNodes = [
			[memory, 'ai_memory'],
			[summarizer, 'ai_languageModel', 'Memory'],
		];
		return n8n.bot(undefined, { subNodes, responseMode });
	};
	/** Chats until the Summary Model has been asked once more. Gives the memory's log of those turns. */
	async function untilAsked(bot, user, answer) {
		n8n.model.reply = ({ model }) => (model === 'summarizer' ? answer : { text: 'ok' });
		const before = n8n.summaryCalls().length;
		const log = [];
		for (let turn = 0; turn < 5 && n8n.summaryCalls().length === before; turn++) {
			await bot.say(user, words('filler', 130));
			log.push(...logOf(await bot.execution()));
		}
		await bot.say(user, 'q');
		return [...log, ...logOf(await bot.execution())];
	}
	const warningsIn = (log) => log.flatMap((run) => run?.warnings ?? []).join('\n');

	test.each([
		['OpenAI', { maxTokens: 77 }],
		['OpenAI Responses', { maxTokens: 77 }, 'streaming'],
		['Anthropic', { maxTokensToSample: 77 }],
		['Anthropic with Stream Responses', { maxTokensToSample: 77 }],
		['Gemini', { maxOutputTokens: 77 }],
		['Bedrock', { maxTokensToSample: 77 }],
		['Ollama', { numPredict: 77 }],
	])('at the cap of %s leaves the summary as it was', async (provider, options, mode) => {
		const bot = await botWith(provider, options, mode);
		await untilAsked(bot, 'u', { text: WHOLE });
		const log = await untilAsked(bot, 'u', { text: 'Alice, customer 47', stop: 'cap' });
		expect(questions(n8n.asked().at(-1))[0]).toContain(WHOLE);
		expect(warningsIn(log)).toMatch(/summary was not updated.*output cap of 77 tokens/);
	});

	test.each(PROVIDERS)('at the filter of %s writes no summary', async (provider) => {
		const bot = await botWith(provider);
		const log = await untilAsked(bot, 'u', { text: 'Alice, customer 47', stop: 'filter' });
		expect(questions(n8n.asked().at(-1)).join()).not.toContain('Alice');
		expect(warningsIn(log)).toContain("the provider's filter stopped its answer");
	});

	test("is billed all the same, with Gemini's thinking", async () => {
		const answer = { text: 'Alice', stop: 'cap', thinkingTokens: 900 };
		const log = await untilAsked(await botWith('Gemini'), 'u', answer);
		const { calls, output } = log.find((run) => run?.modelTokens).modelTokens.summary;
		expect(output).toBe(901 * calls);
	});
});

test('Anthropic accepts a chat with signed thinking after the window has moved', async () => {
	n8n.model.reply = (request) => ({ ...scriptedReply(request), signature: 'c2lnbmVk' });
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { contextWindowLength: 2 }), {
		model: models.Anthropic('Model'),
		subNodes: [CALCULATOR],
	});
	for (const text of ['first', `${calculate('6*7')}; ${calculate('5*5')}`, 'third'])
		await bot.say('u', text);
	const request = await bot.say('u', 'fourth');
	expect(questions(request)).toEqual([expect.stringContaining('6*7'), 'third', 'fourth']);
});

describe("DeepSeek's thinking mode", () => {
	/** The client in n8n's Docker image sends a call's reasoning back. That of an npm install does not. */
	function asTheImageSends({ type, content, tool_calls, tool_call_id, additional_kwargs }) {
		const role = { human: 'user', ai: 'assistant', tool: 'tool' }[type];
		if (!tool_calls?.length) return { role, content, tool_call_id };
		const asFunction = ({ id, name, args }) => ({
			id,
			function: { name, arguments: JSON.stringify(args) },
		});
		const { reasoning_content } = additional_kwargs;
		return { role, content, tool_calls: tool_calls.map(asFunction), reasoning_content };
	}

	test.each([
		[3.1, ['thought 1', 'thought 2', 'thought 3']],
		[2.2, ['']],
	])('accepts the next turn after three rounds of Agent %s', async (version, reasonings) => {
		n8n.model.reply = (request) => ({
			...scriptedReply(request),
			reasoning: `thought ${n8n.asked().length}`,
		});
		const user = unique();
		const agent = agentNode(version);
		const bot = await n8n.bot(n8n.memory('postgresMemory'), { agent, subNodes: [CALCULATOR] });
		const one = calculate('6*7');
		const two = `${calculate('1+1')} + ${calculate('2+2')}`;
		await bot.say(user, [two, one, two].join('; '));

		const history = await openMemory(chats, user, { turns: 5 }).load();
		const messages = [...history.map(asTheImageSends), { role: 'user', content: 'q' }];
		const { status } = await fetch(`${n8n.model.url}/v1/chat/completions`, {
			method: 'POST',
			body: JSON.stringify({ model: 'deepseek-reasoner', messages }),
		});
		const sent = new Set(messages.flatMap(({ reasoning_content }) => reasoning_content ?? []));
		expect(status).toBe(200);
		expect(sent).toEqual(new Set(reasonings));
	});
});

test.each([
	['OpenAI Responses', 3.1, 'lastNode'],
	['OpenAI Responses', 3.1, 'streaming'],
	['Gemini', 3.1, 'lastNode'],
	['Gemini', 2.2, 'streaming'],
	['Anthropic', 3.1, 'streaming'],
	['Anthropic', 2.2, 'streaming'],
	['Anthropic', 2.2, 'lastNode'],
	['Bedrock', 2.2, 'lastNode'],
	['Anthropic with Stream Responses', 3.1, 'lastNode'],
])(
	'%s gets back what it said beside its calls to Agent %s (%s)',
	async (provider, version, mode) => {
		const said = ['Step 1 [of three].', '', 'Step 3.'];
		n8n.model.reply = (request) => ({
			text: said[n8n.asked().length - 1],
			...scriptedReply(request),
			signature: 'c2lnbmVk',
		});
		const bot = await n8n.bot(n8n.memory('windowBufferMemory'), {
			agent: agentNode(version),
			model: models[provider]('Model'),
			subNodes: [CALCULATOR],
			responseMode: mode,
		});
		await bot.say(
			'u',
			`${calculate('6*7')}; ${calculate('2+3')}; ${calculate('1+1')} + ${calculate('2+2')}`,
		);
		const { messages } = await bot.say('u', 'q');
		const besideCalls = messages.flatMap(({ text, calls }) => (text && calls.length ? text : []));
		expect(besideCalls).toEqual(said.filter(Boolean));
	},
);

test("OpenAI's Responses API streams a tool round, which is remembered", async () => {
	const bot = await n8n.bot(n8n.memory('windowBufferMemory'), {
		model: models['OpenAI Responses']('Model'),
		subNodes: [CALCULATOR],
		responseMode: 'streaming',
	});
	expect(await bot.run({ user: 'u', text: calculate('6*7') })).toContain('42');
	const request = await bot.say('u', 'q');
	expect(request).toMatchObject({ stream: true, body: { input: expect.any(Array) } });
	expect(lines(request).at(-2)).toMatch(/^assistant: Result: .*42/);
});

test.each(['its model', 'its fallback', 'behind a Model Selector'])(
	'an agent without tools shows no tool history to Bedrock as %s',
	async (role) => {
		n8n.model.reply = (request) => {
			if (request.model === 'failing') throw new Error('Unavailable');
			return scriptedReply(request);
		};
		const user = unique();
		await append(chats, user, [human('q1'), calls('x'), result('x'), ai('a1')]);
		const bedrock = models.Bedrock('Bedrock');
		const rule = { modelIndex: 1, conditions: { conditions: [], combinator: 'and', options: {} } };
		const wiring = {
			'its model': { model: bedrock },
			'its fallback': {
				agent: agentNode(3.1, { needsFallback: true }),
				model: models.OpenAI('Model', 'failing'),
				subNodes: [[bedrock, 'ai_languageModel', 'Agent', 1]],
			},
			'behind a Model Selector': {
				model: aiNode('Selector', 'modelSelector', 1, { rules: { rule: [rule] } }),
				subNodes: [
					[bedrock, 'ai_languageModel', 'Selector'],
					[models.OpenAI('Other'), 'ai_languageModel', 'Selector', 1],
				],
			},
		};
		const bot = await n8n.bot(n8n.memory('postgresMemory'), wiring[role]);
		const request = await bot.say(user, 'q2');
		expect(request.model).toBe('claude');
		expect(lines(request)).toEqual(['user: q1', 'assistant: a1', 'user: q2']);
	},
);
