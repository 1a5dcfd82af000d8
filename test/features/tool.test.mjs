// The Memory Tool's actions, on every store.
import { describe, expect, test } from 'vitest';

import { undoTurns } from '#core/operations/undo';
import { deleteConversation } from '#core/operations/erase';
import { importMessages } from '#core/operations/import';
import { deleteFact, setFact } from '#core/operations/user-facts';
import { toLangChain } from '#core/messages/langchain';
import { normalize } from '#core/messages/normalize';
import { plainRun } from '#core/agent/run';
import { ACTION_NAMES } from '#core/agent/tool/actions';
import { useMemory } from '#core/agent/tool/index';
import { ai, human, result, words } from '../../scripts/lib/turns.mjs';
import { textOf, tokensOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';

const SETTINGS = { actions: ACTION_NAMES, searchTokens: 300 };
const PLAIN = { recall: false, learn: undefined };

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);
	const { say, teach, shown } = bot;

	/** A turn in which the agent calls the tool. Gives the tool's answer. */
	async function call(key, args, { question = 'please', meanwhile, ...options } = {}) {
		const notes = {};
		const { load, memory, scope } = bot.open(key, {
			...options,
			memoryTools: { names: ['Memory'], notes },
		});
		await load(question);
		await bot.runtime.idle();
		const answer = await useMemory(scope, SETTINGS, args, notes);
		await meanwhile?.();
		const request = ai('', { tool_calls: [{ id: 'c1', name: 'Memory', args }] });
		const turn = [human(question), request, result('c1', answer), ai('done')];
		await memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
		await memory.close();
		await bot.runtime.idle();
		return answer;
	}
	const search = (key, text, rest, options) =>
		call(key, { action: 'search', text, ...rest }, options);
	const remember = (key, text, options) => call(key, { action: 'remember', text }, options);
	const forget = (text, options) => call('new', { action: 'forget', text }, options);

	describe('search', () => {
		test("covers the user's conversations with Recall off, and keeps nothing of what it found", async () => {
			await say('old', 'my zebra is Zebedee', PLAIN);
			await say('new', 'my zebra is nine', PLAIN);
			await say('his', 'my zebra is Bob', { ...PLAIN, userKey: 'bob' });
			const found = await search('new', 'zebras', {}, PLAIN);
			expect(found.match(/zebra is \w+/g)).toEqual(['zebra is Zebedee', 'zebra is nine']);
			expect(found).toEqual(
				expect.stringMatching(
					/\[\d{4}-\d\d-\d\d, \w+day, another conversation\].*Today is \w+day, \d{4}/s,
				),
			);
			await deleteConversation(bot.scope('old'));
			expect(await bot.bytes()).not.toContain('Zebedee');
			expect((await bot.get('new')).messages[3].toolCalls).toMatchObject([
				{ args: { text: 'zebras' } },
			]);
		});

		test.each([
			['a visitor', { userKey: undefined }, undefined],
			['a group', {}, 'bob'],
		])('reaches for %s only that conversation, and no fact', async (_who, options, other) => {
			await teach('private', ['my zebra is Zebedee', 'I live in Lyon']);
			await say('here', 'a zebra here', { userKey: other });
			expect((await search('here', 'zebra', {}, options)).match(/User: .*zebra.*/g)).toEqual([
				'User: a zebra here',
			]);
			for (const action of ['remember', 'forget'])
				expect(await call('here', { action, text: 'Lives in Lyon' }, options)).toMatch(
					/^Nothing was changed/,
				);
			expect(await bot.known()).toEqual(['Lives in Lyon']);
		});

		test('keeps to its dates, in the time zone, with or without words, and to its tokens', async () => {
			const days = ['2026-02-28T23:30Z', '2026-03-04T12:00Z', '2026-03-04T23:30Z'];
			for (const [n, at] of days.entries())
				await importMessages(bot.scope(`day ${n}`), [{ role: 'user', text: `coffee no${n}`, at }]);
			const found = async (text, from, to) =>
				(await search('new', text, { from, to }, { timeZone: 'Europe/Berlin' })).match(
					/no\d|^Give/g,
				);
			expect(await found('coffee', '2026-03-01', '2026-03-04')).toEqual(['no0', 'no1']);
			expect(await found('', '2026-03-05', '2026-03')).toEqual(['no2']);
			expect(await found('coffee', 'last week')).toEqual(['Give']);
			await say('long', Array(9).fill(words('coffee', 100)), PLAIN);
			expect(tokensOf([{ content: await search('new', 'coffee') }])).toSatisfy(
				(size) => size > 150 && size <= 300,
			);
		});
	});

	describe('remember', () => {
		test('stores a note at once, which is shown with Learn Facts off and within a limit', async () => {
			await remember('old', 'Likes green tea', PLAIN);
			await say('new', Array(4).fill(words('hello', 100)), PLAIN);
			const view = await bot.open('new', { ...PLAIN, maxTokens: 560 }).load('q');
			expect(textOf(view[0])).toEqual(expect.stringContaining('Likes green tea'));
			expect(tokensOf(view) <= 560).toBe(true);
			expect(bot.readings).toEqual([]);
			expect(await bot.facts()).toMatchObject([{ setBy: 'agent', sources: [{ key: 'old' }] }]);
			expect(await shown('new', 'q', { ...PLAIN, userKey: 'bob' })).not.toContain('tea');
		});

		test.each(['Pays with 4111 1111 1111 1111', 'x'.repeat(301), ''])(
			'refuses a card, too much or nothing (%#)',
			async (text) => {
				expect(await remember('key', text)).toEqual(expect.stringMatching(/^Nothing was stored/));
				expect(await bot.known()).toEqual([]);
			},
		);

		test.each([
			['is undone', () => remember('key', 'Likes tea').then(() => undoTurns(bot.scope('key'), 1))],
			[
				'is deleted under way',
				() =>
					remember('key', 'Likes tea', {
						meanwhile: () => deleteConversation(bot.scope('key', { userKey: undefined })),
					}),
			],
			['is erased under way', () => remember('key', 'Likes tea', { meanwhile: () => bot.erase() })],
		])('leaves nothing when its turn %s', async (_how, act) => {
			await act();
			expect(await bot.bytes()).not.toContain('Likes tea');
		});

		test('has its turn as the source that forgetting reaches', async () => {
			await remember('old', 'Likes tea', { ...PLAIN, question: 'oolong is my favourite' });
			await deleteFact(bot.scope('any'), bot.last.scope.user, 'Likes tea');
			expect(await shown('new', 'oolong tea')).toBe('');
		});
	});

	describe('forget', () => {
		test('takes the fact, its turns, a repeat and the request, until it is said again', async () => {
			await teach('old', ['I live in Lyon', 'I am allergic to nuts']);
			await say('other', 'As I said, I moved to Lyon');
			const question = 'Please forget that I live in Lyon';
			expect(await forget('lives in Lyon', { question })).toMatch(
				/^Forgotten:\n- "Lives in Lyon"\n.* 3 messages in 2 conversations/,
			);
			await teach('other', []);
			for (const key of ['old', 'other', 'new'])
				expect(await shown(key, 'Lyon?', { turns: 20 })).not.toContain('Lyon');
			expect(await bot.known()).toEqual(['Is allergic to nuts']);
			expect(await search('x', 'Lyon')).toEqual(expect.not.stringContaining('Lyon'));
			await teach('new', 'I live in Lyon');
			expect(await bot.known()).toContain('Lives in Lyon');
		});

		test('takes what was said a moment ago and is no fact yet', async () => {
			await say('new', 'I live in Lyon');
			expect(await forget('lives in Lyon')).toContain('1 message in 1 conversation');
			await teach('new', []);
			expect(await bot.known()).toEqual([]);
			expect(await shown('x', 'Lyon')).toEqual(expect.not.stringContaining('Lyon'));
		});

		test("names the candidates when it is unclear, and leaves the owner's facts", async () => {
			for (const text of ['Is allergic to nuts', 'Is allergic to milk', 'Lives in Lyon'])
				await remember('old', text, PLAIN);
			await setFact(bot.scope('any'), bot.last.scope.user, 'Is on the free plan');
			const named = async (text) =>
				(await forget(text, PLAIN)).match(/^\w+|nuts|milk|Lyon|plan/g).sort();
			expect(await named('allergic')).toEqual(['Nothing', 'milk', 'nuts']);
			expect(await named('address')).toEqual(['Lyon', 'Nothing', 'milk', 'nuts', 'plan']);
			expect(await named('free plan')).toEqual(['Kept', 'plan']);
			expect(await named('milk')).toEqual(['Forgotten', 'milk']);
			expect(await bot.known()).toHaveLength(3);
		});

		test("leaves its own run's history as it was", async () => {
			await teach('old', 'I live in Lyon');
			const run = { ...plainRun(), mayWait: true };
			const memoryTools = { names: ['Memory'], notes: {} };
			const first = bot.open('new', { memoryTools, run: { ...run, continues: () => true } });
			const view = (await first.load('q')).map(textOf).join('\n');
			await first.memory.close();
			await useMemory(
				first.scope,
				SETTINGS,
				{ action: 'forget', text: 'Lives in Lyon' },
				memoryTools.notes,
			);
			expect(await shown('new', 'q', { memoryTools, run: { ...run, isResumed: true } })).toEqual(
				view,
			);
			expect(await bot.known()).toEqual([]);
		});
	});

	test('a hand-off pauses until Resume, and its note follows the turn', async () => {
		await call('key', { action: 'handOff', text: 'Wants a refund' });
		await bot.backend.age(86_400);
		expect((await bot.burst('key', [['ann', 'hello?']])).exit).toBe('paused');
		expect((await bot.get('key')).messages.slice(-3)).toMatchObject([
			{ role: 'assistant', text: 'done' },
			{ role: 'note', text: expect.stringContaining('"Wants a refund"') },
			{ role: 'user', text: 'hello?' },
		]);
	});

	test('an action that is not allowed does nothing', async () => {
		const settings = { ...SETTINGS, actions: ['search'] };
		expect(await useMemory(bot.scope('key'), settings, { action: 'handOff' })).toContain(
			'one of: search',
		);
		expect((await bot.burst('key', [['ann', 'hello?']])).exit).toBe('ready');
	});
});
