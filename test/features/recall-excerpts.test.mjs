// Whether a model could answer from the excerpts: what is left out, what comes along, and which days.
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';

import { search as searchWithTool } from '#core/agent/tool/search';
import { appendMessages } from '#core/conversation/append';
import { searchConversationsOfUser } from '#core/operations/search';
import { recordOf } from '#core/operations/transcript';
import { periodsIn } from '#core/text/dates';
import { ai, append, calls, fill, human, result } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { scriptedEmbedder, useRecall } from '../support/recall.mjs';

const linesOf = (view) => view.match(/^(?:User|Assistant|Colleague.*): .*|^\[…\]$/gm) ?? [];

describe('in one conversation', () => {
	const bot = useRecall(BACKENDS[0][1], { turns: 0 });
	/** The user's and the assistant's lines in turn, and then some turns on other things. */
	async function talk(...texts) {
		const messages = texts.map((text, n) => (n % 2 ? ai(text) : human(text)));
		await append(bot.store, 'key', messages);
		await fill(bot.store, 'key', 6);
	}

	test('filler beside a match is left out', async () => {
		await talk('Hello!', 'Hi there!', 'My locker is 7391', 'Got it!', 'Thanks, bye', 'Bye!');
		const view = await bot.ask('Which locker?');
		expect(view).toContain('User: My locker is 7391');
		expect(view).not.toMatch(/Hello|Hi there|Got it|bye/i);
	});

	test('lines that did not follow each other have a mark between them', async () => {
		await talk('The zebra is called Zed', 'A zebra needs a stable');
		await talk('The zebra eats hay', 'A zebra drinks a lot');
		const view = await bot.ask('zebra');
		expect(view).toContain('User: The zebra is called Zed\nAssistant: A zebra needs a stable\n');
		expect(view).toMatch(/needs a stable\n.*^\[…\]$.*User: The zebra eats hay/ms);
	});

	/** Other matches, which outrank the lines that only stand beside one. */
	const crowd = (word) =>
		fill(bot.store, 'key', 40, (n) => [human(`${word} tip${n} ${n}`), ai(`${word} fact${n} ${n}`)]);

	test.each([
		['I have a violin', 'Where is that from?', 'I bought it in Paris'],
		['Tengo un violín', '¿De dónde es eso?', 'Lo compré en Paris'],
	])('a pronoun comes with what it stands for: %s', async (...said) => {
		await crowd(said[2]);
		await talk(...said);
		const view = await bot.ask('bought compré Paris', { recallTokens: 100 });
		expect(view).toContain(`User: ${said[0]}\nAssistant: ${said[1]}\nUser: ${said[2]}\n`);
	});

	test.each(['Yes', 'No', 'Paris', 'Sounds good', 'Nice', '是的'])(
		'a question comes with its short answer: %s',
		async (answer) => {
			await crowd('hotel near the station');
			await talk('I am planning a trip for spring', 'Is the hotel near the station?', answer);
			const view = await bot.ask('hotel station', { recallTokens: 100 });
			expect(view).toContain(`Assistant: Is the hotel near the station?\nUser: ${answer}\n`);
		},
	);

	test('a "No" to small talk is left out', async () => {
		await talk('My locker is 7391', 'Anything else?', 'No, thanks', 'Bye');
		expect(await bot.ask('Which locker?')).not.toContain('No, thanks');
	});

	test('of replies that say the same, only the newest is given', async () => {
		await talk('first', 'Refunds take five days.');
		await talk('second', 'Refunds take ten days.');
		await talk('third', 'Thanks for asking! Refunds take five days');
		expect((await bot.ask('refunds')).match(/Refunds take \w+/g)).toEqual([
			'Refunds take ten',
			'Refunds take five',
		]);
	});

	test('the same expense twice is two expenses', async () => {
		await talk('Coffee cost me 3 euros');
		await talk('Coffee cost me 3 euros');
		expect((await bot.ask('coffee')).match(/3 euros/g)).toHaveLength(2);
	});
});

describe('a question about a day', () => {
	const bot = useRecall(BACKENDS[0][1], { turns: 0 });
	const MONDAY = Date.parse('2026-03-09T10:00Z');
	const DAY = 86_400_000;
	const DECISION = 'We take the blue tiles for the kitchen';
	beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: MONDAY }));
	afterEach(() => void vi.useRealTimers());

	/** On Tuesday 3 March nobody says "decide" or "Tuesday", and on all other days they do. */
	async function history(optionsFor = () => ({})) {
		for (let ago = 90; ago > 0; ago--) {
			const texts =
				ago === 6
					? [DECISION, 'I will order forty boxes']
					: [`We decide that invoice ${ago} is last`, `Invoice ${ago} is moved to Tuesday`];
			const at = MONDAY - ago * DAY;
			const { scope } = bot.open(optionsFor(ago));
			await appendMessages(scope, [
				{ record: human(texts[0]), at },
				{ record: ai(texts[1]), at },
			]);
		}
	}

	test.each([
		'What did we decide last Tuesday?',
		'What did we decide on Tuesday last week?',
		'¿Qué decidimos el martes pasado?',
	])('%s gets that day first, and little else', async (question) => {
		await history();
		expect(await bot.ask(question, { recallTokens: 70 })).toContain(
			`[2026-03-03, Tuesday]\nUser: ${DECISION}`,
		);
		expect((await bot.ask(question)).match(/invoice/gi)?.length ?? 0).toBeLessThan(14);
	});

	test('gets that day by meaning too', async () => {
		const embedder = scriptedEmbedder();
		await history();
		await bot.ask('hello', { embedder });
		const question = 'What did we decide about the invoice last Tuesday?';
		expect(await bot.ask(question, { embedder, recallTokens: 70 })).toContain(DECISION);
	});

	test("gets that day from among the user's other conversations", async () => {
		await history((ago) => ({ key: `chat ${ago}`, userKey: 'ann' }));
		const options = { userKey: 'ann', recallTokens: 80 };
		expect(await bot.ask('What did we decide last Tuesday?', options)).toContain(DECISION);
	});

	test('still gets what was said about that day at another time', async () => {
		await history();
		expect(await bot.ask('Is invoice 40 due on Tuesday?')).toContain('Invoice 40 is moved');
	});

	test('the Memory Tool gives the range when its words are not in it', async () => {
		await history();
		const asked = { text: 'decision', from: '2026-03-03', to: '2026-03-03' };
		expect(linesOf(await searchWithTool(bot.open().scope, undefined, asked, 1500))).toEqual([
			`User: ${DECISION}`,
			'Assistant: I will order forty boxes',
		]);
	});

	test.each([
		['on Tuesday last week', ['2026-03-03']],
		['am Dienstag letzte Woche', ['2026-03-03']],
		['上周二', ['2026-03-03']],
		['on Tuesday', ['2026-03-10']],
		['last Tuesday', ['2026-03-10', '2026-03-03']],
		['next Tuesday', []],
		['this morning', ['2026-03-12']],
		['na terça passada', ['2026-03-10', '2026-03-03']],
		['vergangenen Dienstag', ['2026-03-10', '2026-03-03']],
		['w zeszły wtorek', ['2026-03-10', '2026-03-03']],
		['上个星期二', ['2026-03-03']],
	])('on Thursday 12 March, "%s" names %s', (question, days) => {
		const periods = periodsIn(question, MONDAY + 3 * DAY, 'UTC');
		expect(periods.map(([from]) => new Date(from * 60_000).toISOString().slice(0, 10))).toEqual(
			days,
		);
	});
});

describe.each(BACKENDS)("%s: a user's other conversations", (_name, open) => {
	const bot = useRecall(open, { userKey: 'ann' });
	const PROMISE = 'We will refund the kettle by Friday';
	const add = (message, options) =>
		appendMessages(bot.open({ key: 'old', ...options }).scope, [{ record: recordOf(message) }]);
	const colleagueWrites = () =>
		add({ role: 'operator', author: 'Maya', text: PROMISE }, { userKey: undefined });
	const found = async (query) =>
		(await searchConversationsOfUser(bot.open().scope, { query, limit: 5 })).map(
			({ text }) => text,
		);

	test('give what was said, and no tool result or note, which Search still finds', async () => {
		const turn = [human('Can I send it back?'), calls('c'), result('c', 'returns: 30 days')];
		await appendMessages(
			bot.open({ key: 'old' }).scope,
			[...turn, ai('Returns are free')].map((record) => ({ record })),
		);
		await add({ role: 'note', text: 'Returns are paused' });
		const view = await bot.ask('returns?');
		expect(view).toContain('Assistant: Returns are free');
		expect(view).not.toMatch(/30 days|lookup|paused/);
		expect(await found('returns')).toContain('returns: 30 days');
	});

	test('give what a colleague told them, also on a worker that had read the conversation', async () => {
		await bot.say('My kettle leaks', { key: 'old' });
		await bot.ask('kettle?');
		await colleagueWrites();
		expect(await bot.ask('When is my refund?')).toContain(`Colleague "Maya": ${PROMISE}`);
		expect(await found('refund')).toEqual([PROMISE]);
	});

	test.each([
		['another user', { userKey: 'bob' }],
		['a guest', { userKey: undefined }],
	])("do not give a colleague's words to %s", async (_who, other) => {
		await bot.say('My kettle leaks', { key: 'old' });
		await bot.say('So does mine', { key: 'old', ...other });
		await colleagueWrites();
		expect(await bot.ask('refund?')).not.toContain(PROMISE);
		expect(await found('refund')).toEqual([]);
	});

	test("do not give a colleague's words in a group, even right after the user's", async () => {
		await bot.say('My kettle leaks', { key: 'old', userKey: 'bob' });
		await bot.say('So does mine', { key: 'old' });
		await colleagueWrites();
		expect(await bot.ask('refund?')).not.toContain(PROMISE);
	});

	test("keep a colleague's words from another workflow's agent", async () => {
		await bot.say('My kettle leaks', { key: 'old', workflow: 'shop' });
		await colleagueWrites();
		expect(await bot.ask('refund?', { workflow: 'shop' })).toContain(PROMISE);
		expect(await bot.ask('refund?', { workflow: 'bank' })).not.toContain(PROMISE);
	});
});
