import { beforeEach, describe, expect, test, vi } from 'vitest';

import { upkeepDone } from '#core/features/recall/index';
import { PROBE } from '#core/models/embeddings-model';
import { undoTurns } from '#core/operations/undo';
import { Runtime } from '#core/runtime/runtime';
import { fill } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { entriesOf } from '../support/entries.mjs';
import { scriptedEmbedder, useRecall } from '../support/recall.mjs';

const FACT = 'I cannot eat peanuts';
const QUESTION = 'Is the satay any good?';

const embedded = ({ batches }) => batches.flat().filter((text) => text !== PROBE);

function useMeaning(open) {
	const options = {};
	beforeEach(() => void (options.embedder = scriptedEmbedder()));
	return { options, bot: useRecall(open, options) };
}

describe.each(BACKENDS)('%s', (_name, open) => {
	const { bot, options } = useMeaning(open);

	test('finds what shares no word with the question, on another worker too', async () => {
		await bot.sayLongAgo(FACT, 'My dog is ill');
		await bot.ask('hello');
		expect(await bot.ask(QUESTION, { embedder: undefined })).not.toContain(FACT);
		const view = await bot.ask(QUESTION, { runtime: new Runtime() });
		expect(view.includes(FACT)).toBe(true);
		expect(view.includes('dog')).toBe(false);
		expect(bot.last.warnings).toEqual([]);
	});

	test('each passage is embedded once, whichever workers ask, and however many at once', async () => {
		const workers = [new Runtime(), new Runtime(), new Runtime()];
		for (let n = 0; n < 9; n++) {
			await bot.say(`q${n}`, { reply: `a${n}`, runtime: workers[n % 3] });
			await Promise.all(workers.map((runtime) => bot.ask('hello', { runtime })));
		}
		const texts = embedded(options.embedder);
		expect(texts.length).toBe(18);
		expect(new Set(texts).size).toBe(18);
	});

	test('vectors go when their messages go, and no others do', async () => {
		for (let n = 0; n < 12; n++) await bot.say(`q${n}`, { reply: `a${n}`, maxTurns: 5 });
		await bot.ask('hello');
		await undoTurns(bot.open().scope, 1);
		const kept = await entriesOf(bot.store.session('key'));
		expect((await bot.stored()).map(({ position, vector }) => [position, !!vector])).toEqual(
			kept.map(({ position }) => [position, true]),
		);
		expect(embedded(options.embedder)).toHaveLength(24);
	});

	test('a clear while the model works leaves nothing', async () => {
		await bot.sayLongAgo(FACT);
		const slow = { ...options.embedder };
		slow.embedPassages = async (texts) => {
			await bot.open({ runtime: new Runtime() }).memory.clear();
			await fill(bot.store, 'key', 1);
			return await options.embedder.embedPassages(texts);
		};
		await bot.ask('hello', { embedder: slow });
		expect((await bot.stored()).filter(({ vector }) => vector)).toEqual([]);
	});
});

describe('the model', () => {
	const { bot, options } = useMeaning(BACKENDS[0][1]);

	test('catches up with an adopted history in bounded batches, the user first, and says how far it is', async () => {
		await bot.sayLongAgo(FACT);
		await fill(bot.store, 'key', 293);
		const progress = [];
		for (let turn = 0; turn < 3; turn++) {
			const view = await bot.ask(QUESTION);
			progress.push([/\d+ of .* \d+/.exec(bot.last.warnings[0])?.[0], view.includes(FACT)]);
		}
		expect(progress).toEqual([
			["0 of this conversation's 600", false],
			["504 of this conversation's 600", true],
			[undefined, true],
		]);
		expect(Math.max(...options.embedder.batches.map(({ length }) => length))).toBe(64);
		expect(embedded(options.embedder)).toHaveLength(600);
	});

	test('holds up no reply while it embeds passages', async () => {
		await bot.sayLongAgo(FACT);
		let answer;
		const embedPassages = () => new Promise((resolve) => (answer = resolve));
		const { turn, scope } = bot.open({ embedder: { ...options.embedder, embedPassages } });
		expect(JSON.stringify(await turn('peanuts?', 'no'))).toContain(FACT);
		expect(options.embedder.questions).toEqual(['peanuts?']);
		await expect.poll(() => answer).toBeDefined();
		answer([]);
		await upkeepDone(scope);
	});

	test.each([
		['fails', () => Promise.reject(new Error('quota used up')), 'quota used up'],
		['gives no numbers', async () => [null, 1], 'other than a vector'],
		[
			'hangs',
			() => new Promise(() => void queueMicrotask(() => vi.advanceTimersByTime(2000))),
			'no answer within 2 s',
		],
	])('that %s leaves recall by words, with a warning', async (_how, embedQuestion, cause) => {
		await bot.sayLongAgo(FACT);
		vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
		const view = await bot.ask('peanuts', { embedder: { ...options.embedder, embedQuestion } });
		expect(view).toContain(FACT);
		expect(bot.last.warnings).toEqual([expect.stringMatching(`words only.*${cause}`)]);
	});

	test.each([
		['fails', () => Promise.reject(new Error('quota used up')), 'quota used up'],
		['leaves one out', async (texts) => texts.slice(1).map(() => [1, 0]), 'for each text'],
	])(
		'that %s for passages stores nothing, and a later turn catches up',
		async (_how, embedPassages, cause) => {
			await bot.sayLongAgo(FACT);
			await bot.ask('hello', { embedder: { ...options.embedder, embedPassages } });
			expect(bot.last.warnings).toEqual([expect.stringContaining(cause)]);
			await bot.ask('hello');
			expect(await bot.ask(QUESTION)).toEqual(expect.stringContaining(FACT));
			expect(bot.last.warnings).toEqual([]);
		},
	);

	test("is noticed when it changes, and never compared with the old one's vectors", async () => {
		await bot.sayLongAgo(FACT, 'My dog is ill');
		await bot.ask('hello');
		// This one has the satay where the old one has the dog.
		const embedder = scriptedEmbedder('another', 1);
		expect(await bot.ask(QUESTION, { embedder })).not.toContain('Excerpts');
		expect(bot.last.warnings).toEqual([expect.stringContaining('model has changed')]);
		expect(await bot.ask(QUESTION, { embedder })).toMatch(/^(?!.*dog).*peanuts/s);
	});

	test('is noticed by the next batch when it changes under the same name', async () => {
		await bot.sayLongAgo(FACT, 'My dog is ill');
		await bot.say('hello');
		const embedder = scriptedEmbedder('scripted', 1);
		await bot.ask('hello', { embedder });
		expect(await bot.ask(QUESTION, { embedder })).toMatch(/^(?!.*dog).*peanuts/s);
	});
});
