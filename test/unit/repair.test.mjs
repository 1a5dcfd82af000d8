import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { ai, append, calls, human, result, system } from '../../scripts/lib/turns.mjs';
import { flawIn, textOf, tokensOf } from '../../scripts/lib/validity.mjs';

const SIGNATURES = '__gemini_function_call_thought_signatures__';
const NO_RESULT = 'tool: [No result was recorded for this call.]';

async function viewOf(records, options) {
	const store = freshStore();
	await append(store, 'key', records);
	const view = await openMemory(store, 'key', { turns: 100, ...options }).load();
	expect(flawIn(view)).toBeUndefined();
	return view;
}

const outline = (view) =>
	view.map(
		(message) =>
			`${message.type}: ${textOf(message)}${'<call>'.repeat(message.tool_calls?.length ?? 0)}`,
	);

describe('a broken history keeps its content', () => {
	const q = human('q');
	const a = ai('a');
	test.each([
		[
			'a result with no call',
			[q, result('x'), a],
			['human: q', 'ai: <call>', 'tool: result x', 'ai: a'],
		],
		['a call with no result', [q, calls('x'), a], ['human: q', 'ai: <call>', NO_RESULT, 'ai: a']],
		[
			'a result given twice',
			[q, calls('x'), result('x'), result('x'), a],
			['human: q', 'ai: <call>', 'tool: result x', 'ai: a'],
		],
		[
			'two different results',
			[q, calls('x'), result('x', '1'), result('x', '2'), a],
			['human: q', 'ai: <call>', 'tool: 1\n\n2', 'ai: a'],
		],
		[
			'an ID reused within a turn',
			[q, calls('x'), result('x', '1'), calls('x'), result('x', '2'), a],
			['human: q', 'ai: <call>', 'tool: 1', 'ai: <call>', 'tool: 2', 'ai: a'],
		],
		[
			'an ID reused in a later turn',
			[q, calls('x'), result('x', '1'), a, q, calls('x'), result('x', '2'), a],
			['human: q', 'ai: <call>', 'tool: 1', 'ai: a', 'human: q', 'ai: <call>', 'tool: 2', 'ai: a'],
		],
		[
			'parallel calls split up',
			[q, calls('x'), calls('y'), result('y'), result('x'), a],
			['human: q', 'ai: <call><call>', 'tool: result x', 'tool: result y', 'ai: a'],
		],
		[
			'a turn that ends on a result',
			[q, calls('x'), result('x'), q, a],
			[
				'human: q',
				'ai: <call>',
				'tool: result x',
				'ai: [No reply was recorded.]',
				'human: q',
				'ai: a',
			],
		],
		['empty contents', [q, ai([]), ai(null), { type: 'ai' }, ai(' '), a], ['human: q', 'ai: a']],
		[
			'other names for roles',
			[
				{ type: 'user', content: 'q' },
				{ type: 'assistant', content: 'a' },
			],
			['human: q', 'ai: a'],
		],
		['a greeting', [a], ['human: [The assistant spoke first.]', 'ai: a']],
		['two questions in a row', [human('1'), human('2'), a], ['human: 1\n\n2', 'ai: a']],
		['a question with no reply', [q], ['human: q', 'ai: [No reply was recorded.]']],
		["an operator's extra reply", [q, a, ai('b')], ['human: q', 'ai: a\n\nb']],
		[
			'a system message',
			[q, a, system('VIP'), q, a],
			['human: q', 'ai: a', 'human: [System note]\n\nVIP', 'ai: Understood.', 'human: q', 'ai: a'],
		],
		['content that is no text', [human(42), ai({ a: 1 })], ['human: 42', 'ai: {"a":1}']],
	])('%s', async (_name, records, expected) => {
		expect(outline(await viewOf(records))).toEqual(expected);
	});

	test('a greeting and a system message age out', async () => {
		const records = [system('VIP'), ai('hello'), human('1'), a, human('2'), a];
		expect(outline(await viewOf(records, { turns: 3 })).join()).toMatch(/VIP.*hello/s);
		expect(outline(await viewOf(records, { turns: 2 }))).toEqual([
			'human: 1',
			'ai: a',
			'human: 2',
			'ai: a',
		]);
	});
});

describe('a turn', () => {
	test('holds the unanswered messages before its reply, up to 20', async () => {
		const unanswered = (count) => Array.from({ length: count }, (_, n) => human(`u${n}`));
		const view = await viewOf([human('q'), ai('a'), ...unanswered(5)], { turns: 5 });
		expect(outline(view).slice(0, 3)).toEqual([
			'human: q',
			'ai: a',
			'human: u0\n\nu1\n\nu2\n\nu3\n\nu4',
		]);
		const [flood] = await viewOf([...unanswered(5000), ai('a')], { turns: 1 });
		expect(flood.content.split('\n\n').length).toBeLessThanOrEqual(20);
	});

	test('keeps 300 parallel calls with their results', async () => {
		const ids = Array.from({ length: 300 }, (_, n) => `c${n}`);
		const view = await viewOf(
			[human('q'), calls(...ids), ...ids.map((id) => result(id)), ai('a')],
			{ turns: 1 },
		);
		expect(view.slice(2, -1).map(textOf)).toEqual(ids.map((id) => `result ${id}`));
	});

	test('that is cut keeps both ends of its question and its answer', async () => {
		const question = `Context: ${'boilerplate '.repeat(450)} Question: my code is Z-77`;
		const answer = `Noted. ${'filler '.repeat(900)} Your booking is K-1`;
		const view = await viewOf([human(question), calls('x'), result('x'), ai(answer)], {
			maxTokens: 500,
		});
		expect(outline(view).join()).toMatch(/^human: Context.*my code is Z-77,ai: Noted.*K-1$/);
	});

	test.each([
		['as an object', (json) => `{"id":"x","name":"f","args":${json}}`],
		[
			'as JSON text',
			(json) => `{"id":"x","function":{"name":"f","arguments":${JSON.stringify(json)}}}`,
		],
	])('with arguments nested 20,000 deep %s can be loaded', async (_how, callOf) => {
		const store = freshStore();
		const raw = `{"type":"ai","content":"","tool_calls":[${callOf(`${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`)}]}`;
		await store.session('key').commit({ id: 'theirs', append: [{ raw }] });
		const { load, memory } = openMemory(store, 'key', { recall: true, maxTokens: 5000 });
		await memory.chatHistory.addMessages([
			{ content: '', toDict: () => ({ type: 'ai', data: JSON.parse(raw) }) },
		]);
		expect(JSON.stringify(await load('a'))).toContain('nested too deeply');
		expect(await memory.chatHistory.getMessages()).toHaveLength(2);
	});
});

describe('tool use that an older n8n wrote into a reply', () => {
	const reply = ai(
		'[Used tools: Tool: calc, Input: {"input":"2+2"}, Result: [{"response":"4"}]] It is 4',
	);

	test('is tool traffic like any other', async () => {
		const view = await viewOf([human('q'), reply]);
		expect(outline(view)).toEqual([
			'human: q',
			'ai: <call>',
			'tool: [{"response":"4"}]',
			'ai: It is 4',
		]);
		expect(view[1].tool_calls).toMatchObject([{ name: 'calc', args: { input: '2+2' } }]);
		expect(outline(await viewOf([human('q'), reply], { toolMessages: 'drop' }))).toEqual([
			'human: q',
			'ai: It is 4',
		]);
	});

	test('may have several tools, and brackets anywhere', async () => {
		const text =
			'[Used tools: Tool: a, Input: {}, Result: ["] x"]; Tool: b, Input: {}, Result: 5" long] See [1] here';
		expect(
			outline(await viewOf([human('q'), ai(text)])).filter((line) => !line.includes('<call>')),
		).toEqual(['human: q', 'tool: ["] x"]', 'tool: 5" long', 'ai: See [1] here']);
	});
});

describe('provider fields', () => {
	const thinking = { type: 'thinking', thinking: 'hm', signature: 'signed' };
	const anthropic = [
		human('q'),
		ai([thinking, { type: 'tool_use', id: 'x', name: 'lookup', input: { n: 1 } }], {
			tool_calls: [],
		}),
		result('x'),
		ai('a'),
	];

	test("Anthropic's signed thinking is left out, and its call stays", async () => {
		const [, caller, answer] = await viewOf(anthropic);
		expect(caller).toMatchObject({ content: '', tool_calls: [{ id: 'x', args: { n: 1 } }] });
		expect(answer.content).toBe('result x');
	});

	test('a thought signature follows its call to a new ID', async () => {
		const turn = (signature) => [
			human('q'),
			{
				...calls('x'),
				additional_kwargs: { [SIGNATURES]: { x: signature }, reasoning_content: 'why' },
			},
			result('x'),
			ai('a'),
		];
		const { tool_calls, additional_kwargs } = (await viewOf([...turn('one'), ...turn('two')]))[5];
		expect(additional_kwargs).toEqual({
			[SIGNATURES]: { [tool_calls[0].id]: 'two' },
			reasoning_content: 'why',
		});
	});
});

describe('the text beside a call', () => {
	const call = (name, args) => ({ id: name, name, args });
	const look = call('Look_up', { q: 'a', n: 1 });
	const turn = (content, tool_calls, fields) => [
		human('q'),
		ai(content, { tool_calls, ...fields }),
		...tool_calls.map(({ id }) => result(id)),
		ai('a'),
	];

	test.each([
		['Calling Look_up with input: {"n":1,"q":"a"}', [look]],
		['Calling Look up with input: {"q":"a","n":1,"id":"call_1"}', [look]],
		['Calling MCP Client with input: {"tool":"find"}', [call('find', { tool: 'find' })]],
		['Calling tools: Look up, Send', [look, call('Send', {})]],
	])("is not shown where it is n8n's filler: %s", async (content, asked) => {
		expect((await viewOf(turn(content, asked)))[1].content).toBe('');
		const spoken = await viewOf(turn(content, asked), { toolMessages: 'drop' });
		expect(outline(spoken)).toEqual(['human: q', 'ai: a']);
	});

	test.each([
		['Calling Look_up with input: {"q":"other"}', [look]],
		['Calling Look_up with input: {"q":"a","n":1} and your reference is K7', [look]],
		['Calling your bank with input: {"q":"a","n":1}', [look]],
		['Calling tools: hammer, saw', [look, call('Send', {})]],
		['Calling Look_up with input: {"q":"a","n":1}', []],
	])('stays where it only looks like that: %s', async (content, asked) => {
		expect((await viewOf(turn(content, asked)))[1].content).toContain(content);
	});

	test('stays when tool messages are dropped', async () => {
		const view = await viewOf(turn('Your reference is K7.', [look]), { toolMessages: 'drop' });
		expect(outline(view)).toEqual(['human: q', 'ai: Your reference is K7.\n\na']);
	});

	test.each([
		['Calling tools: Look up, Send', ['', 'signed', ''], ['signed', '']],
		['Let me check.', ['signed', ''], ['', 'signed', '']],
	])("leaves Vertex's signatures one for each part: %s", async (content, signatures, shown) => {
		const records = turn(content, [look, call('Send', {})], { additional_kwargs: { signatures } });
		expect((await viewOf(records))[1].additional_kwargs.signatures).toEqual(shown);
	});
});

describe('the tool policy', () => {
	const long = 'fact '.repeat(2000);
	const records = [human('q'), calls('x'), result('x', long), ai('a')];

	test('keep', async () => {
		expect((await viewOf(records, { toolMessages: 'keep' }))[2].content).toBe(long);
	});

	const later = [human('q2'), ai('a2'), human('q3'), ai('a3')];
	test.each([500, 40])('shorten to %i tokens', async (toolResultTokens) => {
		const shortened = (await viewOf([...records, ...later], { toolResultTokens }))[2];
		expect(shortened.content).toMatch(/^fact fact .*\[cut short.*\].* fact $/);
		expect(tokensOf([shortened]) - 4).toSatisfy(
			(n) => n <= toolResultTokens && n > toolResultTokens - 10,
		);
	});

	test('drop', async () => {
		expect(outline(await viewOf(records, { toolMessages: 'drop' }))).toEqual(['human: q', 'ai: a']);
	});
});

describe('whatever is stored', () => {
	const id = fc.constantFrom('a', 'b', 'c', '', 'fn.get:0', 'x'.repeat(70), undefined, 7);
	const text = fc.constantFrom(
		'',
		' ',
		'hi',
		'\0',
		'\ud83d',
		'🙂'.repeat(30),
		'{a}',
		'<|endoftext|>',
		'你好'.repeat(90),
	);
	const block = fc.oneof(
		fc.record({ type: fc.constant('text'), text }),
		fc.record({
			type: fc.constant('tool_use'),
			id,
			name: text,
			input: fc.jsonValue({ maxDepth: 1 }),
		}),
		fc.constantFrom(
			{ type: 'thinking', thinking: 't', signature: 's' },
			{ type: 'image_url', image_url: 'data:,' },
			null,
			'bare',
		),
	);
	const record = fc.record(
		{
			type: fc.constantFrom(
				'human',
				'human',
				'ai',
				'ai',
				'ai',
				'tool',
				'tool',
				'system',
				'user',
				'function',
				'other',
			),
			content: fc.oneof(text, fc.array(block, { maxLength: 3 }), fc.constantFrom(null, 5, {})),
			tool_calls: fc.oneof(
				fc.array(fc.record({ id, name: text, args: fc.jsonValue({ maxDepth: 1 }) }), {
					maxLength: 3,
				}),
				fc.constantFrom(null, 'junk'),
			),
			tool_call_id: id,
			additional_kwargs: fc.constantFrom(
				null,
				{},
				{ tool_calls: [{ id: 'a', function: { name: 'f', arguments: '{' } }] },
			),
		},
		{ requiredKeys: ['type'] },
	);
	const records = fc.array(record, { minLength: 1, maxLength: 25, size: 'max' });
	const options = fc.record({
		turns: fc.integer({ min: 0, max: 8 }),
		toolMessages: fc.constantFrom('keep', 'shorten', 'drop'),
		maxTokens: fc.option(fc.integer({ min: 1, max: 400 }), { nil: undefined, freq: 2 }),
		recall: fc.boolean(),
	});

	test('the view is valid and within its limit', () =>
		fc.assert(
			fc.asyncProperty(records, options, async (stored, chosen) => {
				const store = freshStore();
				await append(store, 'key', stored);
				const view = await openMemory(store, 'key', chosen).load('hi 你好');
				expect(flawIn(view)).toBeUndefined();
				expect(tokensOf(view)).toBeLessThanOrEqual(chosen.maxTokens ?? Infinity);
			}),
			{ seed: 1, numRuns: 1500 },
		));

	test('no text is lost, and no result becomes assistant text', () =>
		fc.assert(
			fc.asyncProperty(records, async (stored) => {
				const labelled = stored
					.filter(({ type }) => type !== 'other')
					.map((r, n) => ({ ...r, content: `<${r.type} ${n}>` }));
				const view = await viewOf([human('q'), ...labelled], { toolMessages: 'keep' });
				for (const { content } of labelled) expect(view.map(textOf).join()).toContain(content);
				expect(
					view
						.filter(({ type }) => type === 'ai')
						.map(textOf)
						.join(),
				).not.toMatch(/<(tool|function)/);
			}),
			{ seed: 2, numRuns: 500 },
		));
});
