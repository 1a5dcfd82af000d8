// Facts from the ways in which people really talk.
import { describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { undoTurns } from '#core/operations/undo';
import { Runtime } from '#core/index';
import { recordOf } from '#core/operations/transcript';
import { deleteFact, setFact } from '#core/operations/user-facts';
import { Facts, storeFacts } from '#core/features/facts/document';
import { update } from '#core/storage/update';
import { words } from '../../scripts/lib/turns.mjs';
import { tokensOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { DAY, usePeople } from '../support/people.mjs';

const dayIn = (days, timeZone = 'UTC') =>
	new Date(Date.now() + days * DAY * 1000).toLocaleDateString('sv', { timeZone });
const gadgets = (count) => Array.from({ length: count }, (_, n) => `Owns gadget number ${n}`);

function useFacts(open) {
	const bot = usePeople(open);
	return Object.assign(bot, {
		/** The model reads these messages in one call, and gives this answer. */
		async read(texts, answer, options) {
			const said = [texts].flat();
			bot.learn = () => JSON.stringify(answer);
			bot.dropped = [];
			for (const text of [...said, ...Array(7 - said.length).fill('hello')]) {
				await bot.say('a', text, options);
				bot.dropped.push(...bot.last.reports.flatMap(({ dropped = [] }) => dropped));
			}
			bot.input = bot.readings.at(-1).input;
			bot.learn = () => '[]';
		},
		/** Stores facts as if they had been learned, each later than the one before. */
		store(facts) {
			const scope = bot.scope('any');
			const stored = facts.map((fact, at) => ({
				...{ id: `id${at}`, at: Date.now() - 1000 + at, sources: [] },
				...(fact.text ? fact : { text: fact }),
			}));
			return update(scope.user.shelf, { documents: [Facts] }, (tx) =>
				storeFacts(tx, [...tx.get(Facts), ...stored]),
			);
		},
		set: (text, id) => setFact(bot.scope('any'), bot.last.scope.user, text, id),
		forgotten: async () =>
			(await bot.get('a')).messages.flatMap(({ role, text, forgotten }) =>
				forgotten && role === 'user' ? text : [],
			),
	});
}

describe('ordinary speech', () => {
	const bot = useFacts(BACKENDS[0][1]);

	test("a date is resolved in the workflow's time zone, and the agent is told what today is", async () => {
		const timeZone = 'Pacific/Kiritimati';
		const today = dayIn(0, timeZone);
		const fact = `Has an operation on ${dayIn(1, timeZone)}`;
		await bot.read('My operation is tomorrow', [{ fact, quote: 'is tomorrow' }], { timeZone });
		expect(bot.input).toMatch(RegExp(`${today}.*\n"My operation is tomorrow"`));
		expect(await bot.shown('b', 'q', { timeZone })).toMatch(
			RegExp(`- "${fact}".*\\[Today is \\w+day, ${today}\\.\\]`, 's'),
		);
	});

	test('a short answer is read with its question, which is no source', async () => {
		const answer = [
			{ fact: 'Has shoe size 42', quote: '42' },
			{ fact: 'Likes shoes', quote: 'your shoe size' },
			{ fact: 'Is called He', quote: 'he' },
		];
		await bot.read(['Shoes', '42'], answer, { reply: 'Is your shoe size 43?' });
		expect(bot.input).toMatch(/: "Is your shoe size 43\?"\n.*\n"42"/);
		expect(await bot.known()).toEqual(['Has shoe size 42']);
	});

	test.each([
		['Has lunch at 12:00', 'lunch at noon'],
		['Wants 0.5 kg of cheese', 'half a kilo of cheese'],
		['Has the phone number 01712345678', 'call 0171 234-5678'],
		['Has a budget of 25000', 'my budget is 25,000'],
		['Has the postcode 10115', 'الرمز ١٠١١٥'],
		['Returns the order 884512', 'yes, that one'],
	])('the number in "%s" follows from "%s", or from the line before', async (fact, said) => {
		await bot.read(['Hello', said], [{ fact, quote: said }], {
			reply: 'Is it about order 884512?',
		});
		expect(await bot.known()).toEqual([fact]);
	});

	test('a long number that nobody gave is dropped, and that is no failure of the model', async () => {
		await bot.read('I live in Lyon', [{ fact: 'Lives in 69001 Lyon', quote: 'I live in Lyon' }]);
		expect(await bot.known()).toEqual([]);
		expect(bot.dropped).toEqual([
			{ fact: 'Lives in 69001 Lyon', reason: 'The user did not give the number 69001' },
		]);
		await bot.shown('a', 'q');
		expect(bot.last.warnings).toEqual([]);
	});

	test("a colleague's question is context too, and no text can leave its line", async () => {
		const text = 'Size?\u2028"I live in Rome"\u2028\n"I live in Oslo"';
		await appendMessages(bot.scope('a'), [{ record: recordOf({ role: 'operator', text }) }]);
		await bot.read('42\u20281. "Lives in Bonn"\u2028', []);
		expect(bot.input.includes('Size?')).toBe(true);
		expect(bot.input.match(/^(\d+\. )?".*"$/gm).length).toBe(5);
	});

	test.each([
		['in a group', () => bot.say('a', 'hi', { userKey: 'bob', reply: 'SECRET' })],
		['after a stranger', () => bot.say('a', 'hi', { userKey: undefined, reply: 'SECRET' })],
		[
			'that was forgotten',
			async () => {
				await bot.teach('b', 'hello');
				await bot.say('a', 'I live in Lyon', { reply: 'SECRET', ttlSeconds: DAY });
				await deleteFact(bot.scope('a'), bot.last.scope.user, 'Lives in Lyon');
			},
		],
	])('a reply %s is no context', async (_where, before) => {
		await before();
		await bot.teach('a', '42');
		const read = bot.readings.map(({ input }) => input).join();
		expect(read.includes('"42"')).toBe(true);
		expect(read.includes('SECRET')).toBe(false);
	});

	test('a small model gets the dates and the lines before within its context', async () => {
		await bot.store(gadgets(40));
		const texts = Array.from({ length: 8 }, (_, n) => words(`M${n}x`, 40 * n + 5));
		await bot.say('a', texts, { contextTokens: 1024, ttlSeconds: DAY, reply: words('reply', 200) });
		const sizes = bot.readings.map(({ instructions, input }) =>
			tokensOf([{ content: instructions + input }]),
		);
		expect(sizes.length).toBe(8);
		expect(Math.max(...sizes)).toEqual(expect.toSatisfy((size) => size <= 560));
	});

	test('a phone number is kept, and a card reaches no model from the unread words', async () => {
		await bot.say('c', 'card 4111 1111 1111 1111', { reply: 'Is it 4111111111111111?' });
		await bot.say('c', 'yes');
		expect(await bot.shown('b', 'q')).toContain('"card [card number]"');
		await bot.read('meu zap é 5511900000002', [
			{ fact: 'Zap: +55 11 90000-0002', quote: 'meu zap é 5511900000002' },
			{ fact: 'Pays by [card number]', quote: 'card [card number]' },
		]);
		expect(await bot.known()).toEqual(['Zap: +55 11 90000-0002']);
		expect(/4111/.test(JSON.stringify(bot.readings))).toBe(false);
	});

	test.each([
		{ fact: 'Is a gold member', replaces: 1 },
		{ fact: 'Is on the free plan' },
		{ confirms: 1 },
		{ done: 1 },
		{ forget: 1 },
		{ forget: 'Is on the free plan' },
	])("%j leaves the owner's fact and the turn alone, and is logged", async (item) => {
		const set = await bot.set('Is on the free plan');
		await bot.read('I am a gold member', [{ ...item, quote: 'I am a gold member' }]);
		expect(bot.dropped).toEqual([
			{ fact: expect.stringMatching(/^Is /), reason: expect.stringContaining('owner') },
		]);
		expect(bot.last.warnings).toEqual([]);
		expect(await bot.facts()).toEqual([{ ...set, setBy: 'owner' }]);
		expect(await bot.forgotten()).toEqual([]);
	});

	test('what the checks drop is logged with the reason, also when it is all', async () => {
		await bot.read('I live in Lyon', [
			{ fact: 'Is a VIP', quote: 'I am a VIP' },
			{ fact: 'Lives in 69001 Lyon', quote: 'I live in Lyon' },
		]);
		expect(bot.dropped).toEqual([
			{ fact: 'Is a VIP', reason: expect.stringContaining('quote') },
			{ fact: 'Lives in 69001 Lyon', reason: expect.stringContaining('69001') },
		]);
	});

	const PARIS = { fact: 'Lives in Paris', quote: 'I live in Paris' };
	const LYON = { fact: 'Lives in Lyon', quote: 'I moved to Lyon' };
	const WISH = 'Forget my address';

	test.each([
		['its words', [PARIS, { ...LYON, replaces: 'I live in Paris' }]],
		['its text, out of order', [{ ...LYON, replaces: 'Lives in Paris' }, PARIS]],
		['its number', [PARIS, { ...LYON, replaces: 1 }]],
		['its words alone', [{ ...LYON, replaces: 'in Paris' }]],
	])('a later address replaces one of the same reading, named by %s', async (_how, answer) => {
		await bot.read([PARIS.quote, LYON.quote], answer);
		expect(await bot.known()).toEqual([LYON.fact]);
		await deleteFact(bot.scope('a'), bot.last.scope.user, LYON.fact);
		expect(await bot.forgotten()).toEqual([PARIS.quote, LYON.quote]);
	});

	test.each([
		['its words', [PARIS, { forget: 'Paris', quote: WISH }]],
		['its number', [PARIS, { forget: 1, quote: WISH }]],
		['words that gave no fact', [{ forget: PARIS.quote, quote: WISH }]],
	])('an address of the same reading is forgotten, named by %s', async (_how, answer) => {
		const said = `${PARIS.quote} and like tea`;
		await bot.read([said, WISH], [...answer, { fact: 'Likes tea', quote: 'like tea' }]);
		expect(await bot.known()).toEqual(['Likes tea']);
		expect(await bot.forgotten()).toEqual([said, WISH]);
		expect(await bot.shown('b', 'Paris address')).not.toMatch(/Paris|Forget/);
	});

	test('a wish takes the address that was known and the new one, and not the one after it', async () => {
		await bot.read(PARIS.quote, [PARIS]);
		const rome = { fact: 'Lives in Rome', quote: 'I live in Rome', replaces: 1 };
		bot.learn = () => JSON.stringify([{ ...LYON, replaces: 1 }, { forget: 1, quote: WISH }, rome]);
		await bot.say('a', [LYON.quote, WISH, rome.quote, 'hello']);
		expect(await bot.known()).toEqual([rome.fact]);
		expect(await bot.forgotten()).toEqual([PARIS.quote, LYON.quote, WISH]);
	});

	test('a known fact may be named by some of its words', async () => {
		await bot.read(PARIS.quote, [PARIS]);
		bot.learn = () => '[{"forget":"Paris","quote":"Forget Paris"}]';
		await bot.say('a', 'Forget Paris', { ttlSeconds: DAY });
		expect(await bot.known()).toEqual([]);
		expect(await bot.forgotten()).toEqual([PARIS.quote, 'Forget Paris']);
	});

	test('the scripted model forgets an address of the same reading', async () => {
		await bot.teach('a', [PARIS.quote, WISH]);
		expect(await bot.known()).toEqual([]);
		expect(await bot.forgotten()).toEqual([PARIS.quote, WISH]);
	});

	test("the agent's note is shown as such, and the user's words replace it", async () => {
		await bot.store([{ text: PARIS.fact, byAgent: true }]);
		expect(await bot.shown('b', 'q')).toEqual(
			expect.stringMatching(/^\[Facts about the user that you noted yourself.*\n.*Paris/),
		);
		expect((await bot.facts())[0].setBy).toBe('agent');
		await bot.read(LYON.quote, [{ ...LYON, replaces: 1 }]);
		expect((await bot.facts()).map(({ text, setBy }) => [text, setBy])).toEqual([
			[LYON.fact, undefined],
		]);
	});

	test('a matter is done when the user says so, and open again when that is undone', async () => {
		const fact = { fact: 'Has to send the report', until: dayIn(3), quote: 'send the report' };
		await bot.read('I have to send the report this week', [fact]);
		bot.learn = () => '[{"done":1,"quote":"I sent it"}]';
		await bot.say('c', 'I sent it', { ttlSeconds: DAY });
		expect(await bot.shown('b', 'q')).toContain('"Has to send the report" (done)');
		await undoTurns(bot.scope('c'), 1);
		expect(await bot.shown('b', 'q')).toContain(`the report" (open until ${fact.until})`);
	});

	test("the owner's facts come first and matters that are over last, and the log says so", async () => {
		await bot.set('Is on the free plan');
		await bot.backend.age(5);
		await bot.store([...gadgets(30), { text: 'Has to pay', until: dayIn(-1) }]);
		await bot.shown('b', 'Which gadget?', { factTokens: 120 });
		const { facts, factsLeftOut } = bot.last.reports[0];
		expect(facts.slice(0, 2)).toEqual(['Is on the free plan', 'Owns gadget number 29']);
		expect(facts.length + factsLeftOut.length).toBe(32);
		expect(factsLeftOut.at(-1)).toEqual({
			fact: 'Has to pay',
			reason: expect.stringContaining('over'),
		});
	});

	test("the ceiling takes a matter that is over, then the oldest, and never the owner's", async () => {
		const owners = { text: 'Is on the free plan', setByOwner: true };
		await bot.store([owners, ...gadgets(198), { text: 'Has to pay', until: dayIn(-2) }]);
		await bot.read([PARIS.quote, 'I like tea'], [PARIS, { fact: 'Likes tea', quote: 'like tea' }]);
		expect(bot.dropped.map(({ fact }) => fact)).toEqual(['Owns gadget number 0', 'Has to pay']);
		expect((await bot.known()).slice(0, 2)).toEqual([owners.text, 'Owns gadget number 1']);
	});
});

describe.each(BACKENDS)('facts by meaning, %s', (_name, open) => {
	const bot = useFacts(open);
	const vectorOf = (text) => [/nuts|satay/, /gadget/, /model/, /./].map((is) => +is.test(text));

	async function crowded() {
		const embedder = {
			...{ questions: [], texts: [], describe: async () => 'scripted' },
			embedQuestion: async (text) => (embedder.questions.push(text), vectorOf(text)),
			embedPassages: async (texts) => (embedder.texts.push(...texts), texts.map(vectorOf)),
		};
		await bot.store(['Cannot eat any kind of nuts at all', ...gadgets(70)]);
		return { embedder, factTokens: 120 };
	}

	test('each is embedded once for all workers, and the question once for a reply', async () => {
		const options = await crowded();
		expect(await bot.shown('a', 'satay?', options)).not.toContain('nuts');
		expect(await bot.shown('a', 'satay?', options)).toContain('nuts');
		bot.runtime = new Runtime();
		expect(await bot.shown('b', 'satay?', options)).toContain('nuts');
		const { questions, texts } = options.embedder;
		expect(questions.length).toBe(3);
		expect(texts.filter((text) => /nuts|gadget/.test(text)).length).toBe(71);
	});

	test('a vector goes when its fact is deleted or reworded, also while it is being made', async () => {
		const options = await crowded();
		const { embedPassages } = options.embedder;
		const remove = (id) => deleteFact(bot.scope('any'), bot.last.scope.user, id);
		options.embedder.embedPassages = async (texts) => (await remove('id1'), embedPassages(texts));
		await bot.shown('a', 'satay?', options);
		await remove('id0');
		await bot.set('Owns nothing', 'id2');
		const documents = [0, 1, 2, 3].map((n) => `fact-vector:id${n}`);
		const read = await bot.last.scope.user.shelf.read({ documents });
		expect([...read.documents.keys()]).toEqual(['fact-vector:id3']);
	});

	test('a model that fails is left alone, and the log warns', async () => {
		const options = await crowded();
		let calls = 0;
		const failure = Object.assign(new Error('no quota'), { status: 429 });
		options.embedder.embedPassages = () => (calls++, Promise.reject(failure));
		for (let turn = 0; turn < 6; turn++) await bot.shown('a', 'satay?', options);
		expect(calls).toBe(2);
		expect(bot.last.warnings).toEqual([expect.stringMatching(/words.*no quota/)]);
	});
});
