// The memory's own models fail, hang, reason aloud and have little room. What that costs stays bounded.
import { describe, expect, test, vi } from 'vitest';

import { askChatModel } from '#core/models/chat-model';
import { PROBE } from '#core/models/embeddings-model';
import { FORGETTING_PROMPT } from '#core/features/summary/prompt';
import { deleteFact } from '#core/operations/user-facts';
import { scriptedFacts } from '../../scripts/lib/model/facts.mjs';
import { ai, fill, human, words } from '../../scripts/lib/turns.mjs';
import { tokensOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';
import { scriptedEmbedder } from '../support/recall.mjs';

const bot = usePeople(BACKENDS[0][1]);
const { say, shown } = bot;

const failure = (status, message = 'refused') => Object.assign(new Error(message), { status });
const sized = (n) => [human(words(`T${n}`, 90)), ai(words('reply', 90))];
const models = { chat: 'chat', embeddings: 'embeddings' };
const ALONE = { recall: false, learn: undefined, userKey: undefined };

describe.each([
	['one chat', 1],
	['thirty chats', 30],
])('an outage of an hour, with a turn every 10 s in %s,', (_name, chats) => {
	const whoever = (turn) => ({ key: `chat ${turn % chats}`, userKey: `user ${turn % chats}` });

	/** `answer` stands for the model. Gives its calls during the outage, and runs ten minutes more. */
	async function outage(optionsWith, error = () => Promise.reject(failure(503))) {
		let calls = 0;
		let isOut = true;
		const options = optionsWith(
			(answer) => (given) => (isOut ? (calls++, error(given)) : answer(given)),
		);
		for (let turn = 0; turn < 360 + 62; turn++) {
			isOut = turn < 360;
			const { key, userKey } = whoever(turn);
			await say(key, 'I am allergic to peanuts', { models, userKey, ...options });
			await bot.backend.age(10);
		}
		expect(bot.last.warnings.join()).not.toContain('tries again');
		return calls;
	}

	test('costs the summary 15 calls at most, and ends', async () => {
		for (let n = 0; n < chats; n++) await fill(bot.backend.chats, `chat ${n}`, 4, sized);
		const calls = await outage((flaky) => ({
			...ALONE,
			maxTokens: 400,
			summarize: flaky(async () => 'SUMMARY'),
		}));
		expect(calls).toSatisfy((count) => count > 5 && count <= 15);
		expect((await bot.get('chat 1')).summary ?? (await bot.get('chat 0')).summary).toBe('SUMMARY');
	});

	test('costs the facts as many, though each turn is read', async () => {
		const { learn } = bot;
		const calls = await outage(
			(flaky) => ((bot.learn = flaky(learn)), { recall: false, ttlSeconds: 86_400 }),
		);
		expect(calls).toSatisfy((count) => count > 5 && count <= 15);
		expect(await bot.known(whoever(421).userKey)).toEqual(['Is allergic to peanuts']);
	});

	test.each([
		['all embeddings', ['embedQuestion', 'embedPassages'], undefined],
		['those of passages', ['embedPassages'], () => Promise.reject(failure(429))],
		[
			'those of passages that come back empty',
			['embedPassages'],
			async (texts) => texts.map(() => []),
		],
	])('costs %s as many', async (_what, methods, error) => {
		const embedder = scriptedEmbedder();
		const calls = await outage((flaky) => {
			for (const method of methods) embedder[method] = flaky(embedder[method]);
			return { learn: undefined, embedder, maxTurns: 20 };
		}, error);
		expect(calls).toSatisfy((count) => count > 5 && count <= 15);
		const { key, userKey } = whoever(421);
		expect(
			await shown(key, 'satay?', { turns: 0, userKey, embedder, models, learn: undefined }),
		).toContain('peanuts');
	});
});

describe('a model that hangs', () => {
	/** Timers stand still, so a reply that waited for one would never come. */
	async function replyWithoutTimers(options) {
		await bot.backend.age(30);
		vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
		await bot.open('key', options).turn('q', 'a');
		await vi.advanceTimersByTimeAsync(61_000);
		return bot.last.warnings.join();
	}
	const hanging = () => vi.fn(() => new Promise(() => {}));

	test('for the summary holds up no reply after its first failures', async () => {
		await fill(bot.backend.chats, 'key', 14, sized);
		await say('key', ['q', 'q'], { ...ALONE, summarize: hanging(), timeoutMs: 5 });
		const summarize = hanging();
		expect(await replyWithoutTimers({ ...ALONE, summarize })).toContain('no answer');
		expect(summarize).toHaveBeenCalledOnce();
	});

	test('for the question holds up none either', async () => {
		const embedder = { ...scriptedEmbedder(), embedQuestion: () => Promise.reject(failure(503)) };
		await say('key', ['q', 'q'], { embedder });
		embedder.embedQuestion = hanging();
		expect(await replyWithoutTimers({ embedder })).toContain('words only');
		expect(embedder.embedQuestion).toHaveBeenCalledOnce();
	});
});

test('one chat whose text the model refuses keeps no other from its summary', async () => {
	const summarize = async ({ input }) =>
		/refused/.test(input) ? Promise.reject(failure(400)) : 'SUMMARY';
	const options = { ...ALONE, summarize, models };
	await fill(bot.backend.chats, 'bad', 12, (n) => [human('refused'), ...sized(n)]);
	await fill(bot.backend.chats, 'good', 12, sized);
	await say('bad', ['q', 'q', 'q'], options);
	await say('good', 'q', options);
	expect((await bot.get('good')).summary).toBe('SUMMARY');
	expect((await bot.get('bad')).summary).toBeNull();
});

test('a test in the editor asks a failing model every time', async () => {
	await fill(bot.backend.chats, 'key', 12, sized);
	const summarize = vi.fn(() => Promise.reject(failure(401)));
	await say('key', Array(5).fill('q'), {
		...ALONE,
		summarize,
		models: { ...models, isTest: true },
	});
	expect(summarize).toHaveBeenCalledTimes(5);
});

test('while the summary fails, the log says how far past Max Stored Turns a chat is', async () => {
	await fill(bot.backend.chats, 'key', 12, sized);
	const options = { ...ALONE, maxTurns: 3, summarize: () => Promise.reject(failure(503)) };
	await bot.open('key', options).save('q', 'a');
	await say('key', ['q', 'q'], options);
	expect(bot.last.warnings).toContainEqual(
		expect.stringContaining('14 stored turns, though Max Stored Turns is 3'),
	);
});

describe('a failure that the next try mends is no longer warned of', () => {
	const failsOnce = (answer) => vi.fn(answer).mockRejectedValueOnce(failure(503, 'overloaded'));
	/** The agent answers slowly enough for the memory's own model to finish. */
	async function warningsOfTurn(options) {
		const memory = bot.open('key', options);
		await memory.turn('I live in Lyon', 'a', () => memory.scope.runtime.idle());
		return memory.warnings.join();
	}

	test('for the summary', async () => {
		await fill(bot.backend.chats, 'key', 11, sized);
		const options = { ...ALONE, summarize: failsOnce(async () => 'SUMMARY') };
		expect(await warningsOfTurn(options)).toContain('overloaded');
		expect(await warningsOfTurn(options)).not.toContain('overloaded');
	});

	test('for the facts', async () => {
		const learn = (bot.learn = failsOnce(bot.learn));
		const warnings = [];
		while (learn.mock.calls.length < 2) warnings.push(await warningsOfTurn({ recall: false }));
		expect(warnings.slice(-2)).toEqual([expect.stringContaining('overloaded'), '']);
	});
});

describe('an answer that is not whole', () => {
	/** A client that gives this text, with the metadata that the real one would. */
	const answering = (textFor, response_metadata) => async (request) => {
		const invoke = async () => ({ content: textFor(request), response_metadata });
		return (await askChatModel({ invoke, maxTokens: 64 }, request)).text;
	};
	const CUT_OFF = { finish_reason: 'length' };

	// The end-to-end tests have the clients for which there is a scripted server.
	test.each([
		['Vertex', { finish_reason: 'MAX_TOKENS' }, 'output cap of 64 tokens'],
		['Mistral', { finishReason: 'model_length' }, 'context was full'],
		['Cohere', { finishReason: 'ERROR_TOXIC' }, 'filter'],
		['Gemini', { finishReason: 'RECITATION' }, 'filter'],
		['OpenRouter', { finish_reason: 'error' }, 'did not finish'],
		["Bedrock's stream", { messageStop: { stopReason: 'max_tokens' } }, 'output cap'],
	])('fails for %s', async (_client, metadata, cause) => {
		await expect(answering(() => 'Alice', metadata)({})).rejects.toThrow(cause);
	});

	test.each(['stop', 'STOP', 'COMPLETE', 'end_turn', 'stop_sequence', 'eos', null])(
		'is not assumed for the reason %s',
		async (finish_reason) => {
			expect(await answering(() => 'Alice', { finish_reason })({})).toBe('Alice');
		},
	);

	test('gives no facts, and the messages are read again', async () => {
		const { learn } = bot;
		bot.learn = answering(() => '[]', CUT_OFF);
		await say('key', ['I live in Lyon', ...Array(6).fill('hello')], { recall: false });
		expect(bot.last.warnings.join()).toMatch(/No facts were learned.*output cap of 64 tokens/);
		bot.learn = learn;
		await bot.backend.age(700);
		await say('key', Array(6).fill('hello'), { recall: false });
		expect(await bot.known()).toEqual(['Lives in Lyon']);
	});

	test('does not replace a summary that a fact is to be taken out of', async () => {
		const WHOLE = 'Ann, customer 4711, lives in Lyon.';
		const options = { recall: false, maxTokens: 400, maxTurns: 3, summarize: async () => WHOLE };
		await bot.teach('key', 'I live in Lyon', options);
		await say('key', Array(8).fill(words('filler', 90)), options);
		const { scope } = bot.open('key', options);
		await deleteFact(scope, scope.user, 'Lives in Lyon');
		const summarize = vi.fn(answering(() => 'Ann, customer 47', CUT_OFF));
		await say('key', 'q', { ...options, summarize });
		expect(summarize.mock.calls[0][0].instructions).toBe(FORGETTING_PROMPT);
		expect((await bot.get('key')).summary).toBe(WHOLE);
	});
});

test('reasoning reaches neither the summary nor the facts', async () => {
	await fill(bot.backend.chats, 'key', 12, sized);
	bot.learn = ({ input }) =>
		`[THINK]Is it [] or {"quote": 1}?[/THINK]${JSON.stringify(scriptedFacts(input))}`;
	await bot.teach('key', 'I live in Lyon', {
		summarize: async () => 'weighing it up </think>Jim teaches.',
	});
	expect((await bot.get('key')).summary).toBe('Jim teaches.');
	expect(await bot.known()).toEqual(['Lives in Lyon']);
});

describe('a model with a context of 2,048 tokens', () => {
	const sizeOf = ({ instructions, input }) =>
		tokensOf([{ content: instructions }, { content: input }]);

	test('reads every turn of a backlog, in pieces that leave room for its answer', async () => {
		await fill(bot.backend.chats, 'key', 40, sized);
		const requests = [];
		const summarize = async (request) => (requests.push(request), words('SUMMARY', 900));
		await say('key', Array(12).fill('q'), { ...ALONE, summarize, contextTokens: 2048 });
		const read = requests.flatMap(({ input }) => input.match(/T\d+/g) ?? []);
		expect(read.slice(0, 30)).toEqual(Array.from({ length: 30 }, (_, n) => `T${n + 1}`));
		expect(Math.max(...requests.map(sizeOf))).toBeLessThan(1250);
	});

	test("reads all of a user's long messages, a few at a time", async () => {
		const long = Array.from({ length: 12 }, (_, n) => words(`M${n}x`, 300));
		await say('key', [...long, ...Array(30).fill('hello')], { recall: false, contextTokens: 2048 });
		expect(bot.readings.flatMap(({ input }) => input.match(/M\d+x/g) ?? [])).toHaveLength(12);
		expect(Math.max(...bot.readings.map(sizeOf))).toBeLessThan(1300);
	});
});

describe('embeddings', () => {
	const LONG = `${'word '.repeat(140)}I cannot eat peanuts`;

	/** Stores these texts, and gives the ones that the model took, once it has caught up. */
	async function embedding(texts, change) {
		const real = scriptedEmbedder();
		const embedPassages = vi.fn(
			async (batch) => (await change(batch)) ?? real.embedPassages(batch),
		);
		const options = { ...ALONE, recall: true, turns: 0, embedder: { ...real, embedPassages } };
		await fill(bot.backend.chats, 'key', texts.length, (n) => [human(texts[n - 1]), ai(`a${n}`)]);
		for (let turn = 0; turn < 3; turn++) await shown('key', 'hello', options);
		embedPassages.mockClear();
		const view = await shown('key', 'satay?', options);
		expect(embedPassages).not.toHaveBeenCalled();
		return { view, taken: real.batches.flat().filter((text) => text !== PROBE) };
	}
	const once = (fail) => vi.fn().mockImplementationOnce(fail);

	test.each([
		['a 429', () => Promise.reject(failure(429, 'Request too large: 1000 tokens per min'))],
		['empty vectors', async (batch) => batch.map(() => [])],
		['a lost connection', () => Promise.reject(new Error('socket hang up'))],
	])('are of whole texts after %s', async (_what, fail) => {
		const { view, taken } = await embedding([LONG, 'my dog'], once(fail));
		expect(taken.includes(LONG)).toBe(true);
		expect(view.includes('peanuts')).toBe(true);
	});

	test('are of a shortened text only where that one is too long', async () => {
		const huge = '長'.repeat(250);
		const { taken } = await embedding([LONG, huge], (batch) => {
			if (batch.some((text) => /長{100}/.test(text)))
				throw failure(500, 'input is too large to process');
		});
		expect(taken.toSorted()).toEqual(['a1', 'a2', LONG, '長'.repeat(62)]);
	});

	test.each([
		['an error', () => Promise.reject(failure(400, 'flagged by the content filter'))],
		['empty vectors', async (batch) => batch.map(() => [])],
	])(
		'go on past texts that are refused with %s, which are not sent again',
		async (_how, refuse) => {
			const texts = Array.from({ length: 20 }, (_, n) =>
				n % 9 === 4 ? `forbidden ${n}` : `text ${n}`,
			);
			const { view, taken } = await embedding([LONG, ...texts], (batch) =>
				batch.some((text) => /forbidden/.test(text)) ? refuse(batch) : undefined,
			);
			expect(taken.length).toBe(40);
			expect(view.includes('peanuts')).toBe(true);
		},
	);

	test.each([
		['zeros', [0, 0, 0]],
		['one and the same', [1, 2, 3]],
	])(
		'that are all %s are refused, with the fix, and recall goes by words',
		async (_what, vector) => {
			const embedder = {
				...scriptedEmbedder(),
				embedQuestion: async () => vector,
				embedPassages: async (texts) => texts.map(() => vector),
			};
			const options = { turns: 0, embedder };
			await say('key', ['I cannot eat peanuts', 'my dog is ill', 'and peanuts?'], options);
			expect(bot.last.warnings).toContainEqual(
				expect.stringMatching(/tell texts apart.*Encoding Format/),
			);
			expect(await shown('key', 'peanuts', options)).toContain('I cannot eat peanuts');
		},
	);
});
