import { describe, expect, test } from 'vitest';

import { MANIFEST, manifestIn } from '#core/features/recall/stored/segments';
import { replaceReply } from '#core/conversation/edit';
import { undoTurns } from '#core/operations/undo';
import { Runtime } from '#core/runtime/runtime';
import { ai, append, fill, human, words } from '../../scripts/lib/turns.mjs';
import { textOf, tokensOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS, SERVER_BACKENDS, transcript } from '../support/backends.mjs';
import { commit, document, entriesOf } from '../support/entries.mjs';
import { counting, useRecall, withSessions } from '../support/recall.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = useRecall(open);
	const { ask, sayLongAgo } = bot;
	const session = () => bot.store.session('key');
	const positions = (entries) => entries.map(({ position }) => position);

	test('excerpts are dated and in order, before the newest turn, and repeat nothing in view', async () => {
		await sayLongAgo('zebra one', 'zebra zebra two');
		await append(bot.store, 'key', [human('zebra three'), ai('ok')]);
		const before = await transcript(session());
		const view = await ask('zebra');
		expect(view).toMatch(
			/^q6\na6\n\[Excerpts from earlier.*\n\n\[\d{4}-\d\d-\d\d, \w+day\]\nUser: zebra one\n.*zebra two.*Understood\.\nzebra three\nok$/s,
		);
		expect(view.match(/zebra three/g)).toHaveLength(1);
		expect(await transcript(session())).toEqual(before);
	});

	test('works with a window of 0, and when every turn has the word', async () => {
		await fill(bot.store, 'key', 3500, (n) => [human(`parcel ${n}`), ai('noted')]);
		expect(await ask('parcel', { turns: 0 })).toContain('parcel 34');
		expect(await ask('parcel 1234', { turns: 0, recallTokens: 50 })).toContain('parcel 1234');
	});

	test('no match adds nothing, and other sessions are no match', async () => {
		await sayLongAgo('what is the zebra');
		await ask('zebra');
		await fill(bot.store, 'other', 6);
		expect(await ask('what is the zebra?', { key: 'other' })).toBe('q5\na5\nq6\na6');
	});

	test('stays within a token limit, and out of the summary', async () => {
		const inputs = [];
		const summarize = async ({ input }) => (inputs.push(input), 'SUMMARY');
		let view;
		for (let n = 0; n < 25; n++) {
			view = await bot
				.open({ summarize, maxTokens: 1000, maxTokensInAll: 2000 })
				.turn(words(`zebra ${n}`, 90), words('reply', 90));
			expect(tokensOf(view)).toBeLessThanOrEqual(2000);
		}
		expect(view.map(textOf).join()).toMatch(/SUMMARY.*Excerpts/s);
		expect(inputs.join()).not.toContain('Excerpts');
		expect(tokensOf(await bot.open({ maxTokens: 600 }).load('zebra'))).toBeLessThanOrEqual(600);
	});

	test('a worker that has never seen the session reads only new messages and hits', async () => {
		await sayLongAgo('zebra');
		await fill(bot.store, 'key', 2000);
		await ask('zebra');
		await sayLongAgo('giraffe');
		const { store, tally } = counting(bot.store);
		expect(await ask('zebra or giraffe', { store, runtime: new Runtime() })).toMatch(
			/zebra.*giraffe/s,
		);
		expect(tally.entries).toBeLessThan(80);
	});

	test('an index of several megabytes is stored in steps, and whole', async () => {
		const text = '7 '.repeat(7000);
		await fill(bot.store, 'key', 50, (n) => [human(`zebra${n} ${text}`), ai(text)]);
		const sizes = [];
		const store = withSessions(bot.store, (plain) => ({
			commit(given) {
				sizes.push(Object.values(given.put).reduce((sum, { value }) => sum + value.length, 0));
				return plain.commit(given);
			},
		}));
		await ask('zebra1', { store });
		expect(sizes).toHaveLength(2);
		expect(new Set(positions(await bot.stored())).size).toBe(100);
	});

	test.each([
		['deleted by hand', () => bot.backend.deleteByHand('key')],
		['trimmed', () => bot.say('hello', { maxTurns: 2, recall: false })],
		['undone', () => undoTurns(bot.open().scope, 7)],
		['cleared', () => bot.open().memory.clear()],
		['expired', async () => (await bot.say('x', { ttlSeconds: 5 }), bot.backend.age(6))],
	])('what was %s is not recalled, on any worker', async (_how, remove) => {
		const workers = [bot.runtime, new Runtime()];
		await sayLongAgo('zebra secret');
		for (const runtime of workers) expect(await ask('zebra', { runtime })).toContain('secret');
		await remove();
		await sayLongAgo('zebra public');
		for (const runtime of workers) {
			expect((await ask('zebra', { runtime })).match(/zebra \w+/g)).toEqual(['zebra public']);
		}
	});

	test('a trim and an edit take their terms out of the store, with Recall off too', async () => {
		await fill(bot.store, 'key', 300);
		await ask('q1');
		const { listings } = manifestIn(await session().read({ documents: [MANIFEST] }));
		await bot.say('hello', { maxTurns: 200, recall: false });
		await undoTurns(bot.open({ recall: false }).scope, 11);
		expect(positions(await bot.stored())).toEqual(positions(await entriesOf(session())));
		const left = await session().read({ documents: listings.map(({ name }) => name) });
		expect(listings.length).toBe(5);
		expect(left.documents.size).toBe(2);

		await replaceReply(bot.open().scope, 'walrus');
		expect(await ask('walrus', { turns: 0 })).toContain('Assistant: walrus');
		expect(await ask('a290', { turns: 0 })).not.toContain('a290');
	});

	test.each([
		['first', 0],
		['next', 1],
	])(
		'a trim that comes before the %s write of the index leaves no term',
		async (_which, earlier) => {
			await fill(bot.store, 'key', 10);
			if (earlier) await ask('q1');
			await fill(bot.store, 'key', 10);
			const store = withSessions(bot.store, (plain) => ({
				commit: (given) =>
					bot
						.say('x', { maxTurns: 3, recall: false, runtime: new Runtime() })
						.then(() => plain.commit(given)),
			}));
			await ask('q1', { store });
			expect(positions(await entriesOf(session()))).toEqual(
				expect.arrayContaining(positions(await bot.stored())),
			);
		},
	);

	test.each([
		['manifest', () => MANIFEST],
		['block', ({ listings }) => listings[1].name],
	])('a damaged %s is made again', async (_part, choose) => {
		await fill(bot.store, 'key', 200);
		await ask('q1');
		const name = choose(manifestIn(await session().read({ documents: [MANIFEST] })));
		await commit(session(), { put: { [name]: document('not what was stored here') } });
		expect(await ask('q100', { runtime: new Runtime() })).toContain('User: q100');
		expect(await bot.stored()).toHaveLength(400);
	});
});

describe.each(SERVER_BACKENDS)('%s', (_name, open) => {
	const bot = useRecall(open);

	test('one deleted message is not recalled, and the others are', async () => {
		await bot.sayLongAgo('zebra first', 'zebra secret', 'zebra last');
		await bot.ask('zebra');
		await bot.backend.deleteOneByHand('zebra secret');
		expect((await bot.ask('zebra')).match(/zebra \w+/g)).toEqual(['zebra first', 'zebra last']);
		expect(await bot.stored()).toHaveLength(41);
	});
});
