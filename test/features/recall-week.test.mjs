// A person with many short chats, in which things are added, changed and taken back.
import { describe, expect, test, vi } from 'vitest';

import { PROBE } from '#core/models/embeddings-model';
import { importMessages } from '#core/operations/import';
import { Runtime } from '#core/runtime/runtime';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { counting, scriptedEmbedder, useRecall } from '../support/recall.mjs';

const FACT = 'I cannot eat peanuts';
const QUESTION = 'Is the satay any good?';
const HOUR = 3_600_000;
const START = Date.parse('2025-03-03T00:30Z');

const embedded = ({ batches }) => batches.flat().filter((text) => text !== PROBE);

function useWeek(open) {
	const bot = useRecall(open, { userKey: 'ann', turns: 0 });
	const importing = (options, texts, hour = 0, watching) => {
		const at = START + hour * HOUR;
		const messages = texts.map((text, n) => ({ role: n % 2 ? 'assistant' : 'user', text, at }));
		return importMessages(bot.open(options).scope, messages, watching);
	};
	/** Each is a list of texts, the user's and the assistant's in turn. An hour lies between two. */
	async function chats(...all) {
		for (const [hour, texts] of all.entries())
			await importing({ key: `chat ${hour}` }, texts, hour);
		await expect.poll(() => bot.ask('hello').then(() => bot.last.warnings)).toEqual([]);
	}
	return { bot, importing, chats };
}

const many = (length, make) => Array.from({ length }, (_, n) => make(n));
const smallTalk = (length) => many(length, (n) => [`Tell me of planet${n}`, `It has ${n} moons`]);

describe.each(BACKENDS)('%s', (_name, open) => {
	const { bot, importing, chats } = useWeek(open);

	test('a line from each of thirty chats is read in one go, under a heading for each day', async () => {
		await chats(...many(30, (n) => [`Coffee cost me ${n + 100} cents`, 'Noted']));
		const { store } = counting(bot.store);
		const readMany = vi.spyOn(store, 'readMany');
		const view = await bot.ask('What did I pay for coffee?', { store });
		expect(view.match(/\d+(?= cents)/g)).toEqual(many(30, (n) => `${n + 100}`));
		expect(view.match(/^\[2.*/gm)).toEqual([
			'[2025-03-03, Monday, other conversations]',
			'[2025-03-04, Tuesday, other conversations]',
		]);
		expect(view).toMatch(/\S\n\nUser: Coffee cost me 101/);
		expect(readMany.mock.calls.map(([reads]) => reads.length)).toEqual([30]);
	});

	test('an import is found by meaning at once, and is not embedded again', async () => {
		const embedder = scriptedEmbedder();
		await importing({ key: 'old', embedder }, [FACT, 'Noted', 'My dog is ill', 'Sorry']);
		expect(await bot.ask(QUESTION, { embedder, runtime: new Runtime() })).toContain(FACT);
		await importing({ key: 'old', embedder }, ['One more']);
		expect(embedded(embedder)).toHaveLength(5);
	});
});

describe('in one process', () => {
	const { bot, importing, chats } = useWeek(BACKENDS[0][1]);

	describe('when little bears on the question', () => {
		const given = (view) => view.match(/^(User|Assistant):/gm)?.length ?? 0;

		test('a lone match brings few others, however many share its other words', async () => {
			const turns = many(60, (n) => [n % 3 ? `Plant${n} grows` : 'The green gate squeaks', 'Fine']);
			turns[31] = ['The green gate has a padlock', 'Fine'];
			await importing({}, turns.flat());
			const view = await bot.ask('Which padlock?');
			expect(view).toContain('padlock');
			expect(given(view)).toBeLessThan(8);
		});

		test('the nearest by meaning are few when none is near, and all when many are', async () => {
			// The first axis is the question's. Each text leans towards it, and a dog's far more.
			const lean = (text) => (/dog/.test(text) ? 2 : Number(/\d+/.exec(text)?.[0] ?? 0) / 1000);
			const embedder = {
				...scriptedEmbedder(),
				embedQuestion: async () => [1, 0],
				embedPassages: async (texts) => texts.map((text) => [lean(text), 1]),
			};
			await importing(
				{ embedder },
				many(200, (n) => `line${n}`),
			);
			expect(given(await bot.ask('Any pets?', { embedder }))).toBe(3);
			await importing(
				{ embedder },
				many(20, (n) => `dog${n}`),
			);
			expect((await bot.ask('Any pets?', { embedder })).match(/dog/g)).toHaveLength(20);
		});

		test.each(['Hello!', 'OK, thank you very much', '¡Buenos días!', 'Danke', '谢谢'])(
			'%s recalls nothing, and adds nothing to a question',
			async (courtesy) => {
				const embedder = scriptedEmbedder();
				await chats(...many(8, () => [courtesy, 'Welcome']), ['My locker is 7391', 'Noted']);
				await bot.ask(courtesy, { embedder });
				expect(await bot.ask(courtesy, { embedder })).toBe('');
				expect(await bot.ask(`${courtesy} Which locker?`)).toBe(await bot.ask('Which locker?'));
			},
		);

		test.each(['hello@example.com', 'OK-4471', 'thanksgiving'])(
			'%s is no courtesy',
			async (word) => {
				await chats([`Note down ${word}`, 'Noted']);
				expect(await bot.ask(word)).toContain(word);
			},
		);
	});

	describe('what was taken back', () => {
		const SAID = 'My favourite composer is Clara Schumann';
		const RETRACTED = 'These days Clara Schumann bores me';
		const others = many(12, (n) => [`My favourite composer is number${n}`, 'Noted']);
		const asked = (options) => bot.ask('Who is my favourite composer?', options);

		test.each([10, 400])('comes with its retraction, among %i other chats', async (count) => {
			await chats([SAID, 'Noted'], [RETRACTED, 'Noted'], ...smallTalk(count), ...others);
			expect(await asked()).toMatch(new RegExp(`${SAID}.*${RETRACTED}`, 's'));
		});

		test('is followed by one rare word, and through a second change', async () => {
			const changes = [
				'I have gone off Sibelius, for Hildegard Bingen',
				'Hildegard Bingen bores me',
			];
			const said = ['My composer: Sibelius', ...changes].map((text) => [text, 'Noted']);
			await chats(...said, ...smallTalk(10), ...others);
			expect(await bot.ask('Which composer?')).toMatch(/Sibelius.*gone off.*bores me/s);
		});

		test('never comes alone, however small the room', async () => {
			await chats([SAID, 'Noted'], ...smallTalk(10), [RETRACTED, 'Noted']);
			const views = [];
			for (let tokens = 45; tokens < 100; tokens += 3)
				views.push(await asked({ recallTokens: tokens }));
			expect(views.filter((view) => view.includes(SAID) && !view.includes(RETRACTED))).toEqual([]);
			expect(views.at(-1)).toContain(SAID);
		});

		test("is not followed to another user's words", async () => {
			await chats([SAID, 'Noted'], ...smallTalk(10));
			await importing({ key: 'chat 0', userKey: 'bob' }, [RETRACTED], 20);
			expect(await asked()).toMatch(new RegExp(`^(?!.*bores).*${SAID}`, 's'));
		});
	});

	describe('a history that is half embedded', () => {
		test('gives a match without a vector the room before lesser ones that have one', async () => {
			const embedder = scriptedEmbedder();
			await importing(
				{ key: 'walks', embedder },
				many(16, (n) => `The dog had walk${n}`),
			);
			for (const [n, texts] of smallTalk(30).entries())
				await importing({ key: `talk ${n}`, embedder }, texts);
			for (let n = 0; n < 8; n++)
				await importing({ key: `visit ${n}` }, [`The vet took ${n}0 euros`]);
			const view = await bot.ask('How much was the vet?', { embedder, recallTokens: 170 });
			expect(view.match(/euros/g)).toHaveLength(8);
		});

		test("is caught up with the user's own words in every chat before any long reply", async () => {
			const embedder = scriptedEmbedder();
			const long = (n) => [`question ${n}`, words(`reply${n}`, 5000), 'go on', words('more', 5000)];
			await chats([FACT, 'Noted'], ...many(3, long));
			await bot.ask('hello', { embedder });
			const batchOf = (text) => embedder.batches.findIndex((batch) => batch.includes(text));
			expect(['question 2', 'question 1', 'question 0', FACT].map(batchOf)).toEqual([0, 1, 2, 3]);
			expect(embedder.batches.length).toBeGreaterThan(4);
		});

		test('of 150 chats is whole after three turns, with a bounded number of requests in each', async () => {
			const embedder = scriptedEmbedder();
			await chats([FACT, 'Noted'], ...smallTalk(149));
			const requests = [];
			for (let turn = 0; turn < 3; turn++) {
				await bot.ask('hello', { embedder });
				requests.push(embedder.batches.length);
			}
			expect(requests).toEqual([64, 128, 150]);
			expect(await bot.ask(QUESTION, { embedder })).toContain(FACT);
		});
	});

	describe('an import', () => {
		const history = [FACT, ...many(599, (n) => `line${n}`)];

		test('says how far it is, and stops when it is cancelled', async () => {
			const embedder = scriptedEmbedder();
			const progress = [];
			const onProgress = (...counts) => progress.push(counts.join(' of '));
			await importing({ embedder }, history, 0, { onProgress });
			expect(progress.splice(0)).toEqual(['0 of 600', '504 of 600', '600 of 600']);
			const signal = AbortSignal.abort();
			await importing({ key: 'other', embedder }, history, 0, { onProgress, signal });
			expect(progress).toEqual(['0 of 600']);
		});

		test('stands when the model fails, which is then left alone', async () => {
			const embedPassages = vi.fn().mockRejectedValue(new Error('quota used up'));
			const options = {
				embedder: { ...scriptedEmbedder(), embedPassages },
				models: { embeddings: 'model' },
			};
			for (let n = 0; n < 5; n++) {
				expect(await importing({ ...options, key: `chat ${n}` }, [FACT])).toBe(1);
				expect(bot.last.warnings).toEqual([expect.stringMatching(/were imported.*quota used up/)]);
			}
			expect(embedPassages).toHaveBeenCalledTimes(2);
			expect(await bot.ask('peanuts?')).toContain(FACT);
		});
	});
});
