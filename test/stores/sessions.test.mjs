// The session contract. A store joins with one line in support/backends.mjs.
import { beforeEach, describe, expect, test } from 'vitest';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, calls, fill, human, result, turnOf } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing, contents, transcript } from '../support/backends.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	let store, session;
	beforeEach(() => {
		store = closing(open());
		session = store.chats.session('key');
	});

	const summaryNow = async () => (await session.tail(1, true)).summary;
	const foldUpTo = async (text, fields) => {
		const entries = await session.after(0, 1000);
		const folded = contents(entries).indexOf(text);
		return { id: `to ${text}`, text: 'SUMMARY', folded, anchor: entries[folded], ...fields };
	};

	test('reads pages, oldest first', async () => {
		expect(await session.tail(5, true)).toEqual({ entries: [] });
		await fill(store.chats.session('key0'), 2);
		await fill(session, 4);
		await fill(store.chats.session('ke'), 2);
		const { entries } = await session.tail(3);
		const [a3, , a4] = entries.map(({ position }) => position);
		expect(contents(entries)).toEqual(['a3', 'q4', 'a4']);
		expect(contents(await session.before(a3, 2))).toEqual(['a2', 'q3']);
		expect(contents(await session.before(a3, 50))).toEqual(['q1', 'a1', 'q2', 'a2', 'q3']);
		expect(contents(await session.after(a3, 50))).toEqual(['q4', 'a4']);
		expect(contents(await session.after(0, 1))).toEqual(['q1']);
		expect(contents(await session.at([a4, a4 + 1, a3]))).toEqual(['a3', 'a4']);
	});

	test('awkward keys are ordinary, and no two are one session', async () => {
		const long = 'k'.repeat(300);
		const keys = [
			'*',
			'?',
			'[a]',
			'%',
			'__proto__',
			"'; --",
			'a',
			'A',
			'a ',
			' a',
			'é',
			'e\u0301',
			'记忆',
			'{x}',
			'a{}b}',
			'a}',
			'{',
			'a\0',
			'a\0b',
			'a\ud800',
			'a\ud801',
			'a\ufffd',
			long,
			`${long}2`,
			'🙂'.repeat(255),
			'k'.repeat(100_000),
			'a~sm~state{a}',
		];
		await session.tail(1);
		const standIn = store.chats
			.session('a\ud800')
			.storedKey()
			.replace(store.prefix ?? '', '');
		if (!keys.includes(standIn)) keys.push(standIn);
		for (const [n, key] of keys.entries())
			await store.chats.session(key).append(turnOf(human(`m${n}`)), 0);
		await store.chats.session('*').clear();
		const found = await Promise.all(keys.map((key) => transcript(store.chats.session(key))));
		expect(found).toEqual(keys.map((_, n) => (n === 0 ? [] : [`m${n}`])));
	});

	test('any text comes back as it went in', async () => {
		const { memory, save } = openMemory(session);
		const text = 'NUL \0, lone \ud83d, emoji 🙂, {braces}, <|endoftext|>, \\u0000, $1, "quotes"';
		await save(text, '\\\0');
		expect((await memory.chatHistory.getMessages()).map(({ content }) => content)).toEqual([
			text,
			'\\\0',
		]);
	});

	test('getMessages gives the whole of a long session', async () => {
		await fill(session, 3000);
		const messages = await openMemory(session).memory.chatHistory.getMessages();
		expect([messages.length, messages[0].content, messages[2001].content]).toEqual([
			6000,
			'q1',
			'a1001',
		]);
	});

	test('a turn sent twice is stored once', async () => {
		const turn = turnOf(human('q'), ai('a'));
		await Promise.all([session.append(turn, 0), session.append(turn, 0)]);
		await fill(session, 1);
		await session.append(turn, 0);
		expect(await transcript(session)).toEqual(['q', 'a', 'q1', 'a1']);
	});

	test('parallel turns do not interleave', async () => {
		const ids = Array.from({ length: 40 }, (_, n) => `t${n}`);
		await Promise.all(
			ids.map((id) => session.append(turnOf(human(id), result(id, id), ai(id)), 0)),
		);
		const stored = await transcript(session);
		const order = [...new Set(stored)];
		expect([order.length, stored]).toEqual([40, order.flatMap((id) => [id, id, id])]);
	});

	test('a window reads its tail in one call, and a save reads nothing', async () => {
		await fill(session, 2000);
		const used = [];
		const counted =
			(name) =>
			async (...args) => {
				const reply = await session[name](...args);
				used.push([name, (reply?.entries ?? reply)?.length]);
				return reply;
			};
		const spy = {
			...session,
			...Object.fromEntries(
				['tail', 'before', 'after', 'append'].map((name) => [name, counted(name)]),
			),
		};
		const view = await openMemory(spy).turn('q', 'a');
		expect([view.length, view[0].content, used]).toEqual([
			10,
			'q1996',
			[
				['tail', 28],
				['append', undefined],
			],
		]);
	});

	test('a window holds whole turns, however long, and 0 holds none', async () => {
		const ids = Array.from({ length: 40 }, (_, n) => `c${n}`);
		await fill(session, 3, (n) => [
			human(`q${n}`),
			...ids.flatMap((id) => [calls(id), result(id)]),
			ai('a'),
		]);
		const view = await openMemory(session, { turns: 2 }).load();
		expect([view.length, view[0].content]).toEqual([164, 'q2']);
		expect(await openMemory(session, { turns: 0 }).turn('q', 'a')).toEqual([]);
		expect(contents((await session.tail(2)).entries)).toEqual(['q', 'a']);
	});

	test('a long run of broadcasts keeps the view bounded', async () => {
		await fill(session, 5000, (n) => [ai(`news ${n}`)]);
		const lines = (await openMemory(session, { turns: 2 }).load())[1].content.split('\n\n');
		expect([lines.at(-1), lines.length <= 40]).toEqual(['news 5000', true]);
	});

	describe('expiry', () => {
		test('is renewed by a turn, holds on read, covers the summary and deletes', async () => {
			await fill(store.chats.session('lasting'), 1);
			await session.append(turnOf(human('secret'), ai('a'), human('q')), 100);
			await session.saveSummary(await foldUpTo('q'));
			await store.age(80);
			await session.append(turnOf(ai('renewed')), 100);
			await store.age(80);
			expect([(await transcript(session)).length, (await summaryNow()).text]).toEqual([
				4,
				'SUMMARY',
			]);
			await store.age(30);
			expect(await session.tail(9, true)).toEqual({ entries: [] });
			expect([...(await session.after(0, 9)), ...(await session.at([1, 2, 3, 4]))]).toEqual([]);
			await store.sweep();
			expect(await store.dump()).not.toMatch(/secret|SUMMARY/);
			expect(await transcript(store.chats.session('lasting'))).toEqual(['q1', 'a1']);
		});

		test('a turn after it starts afresh', async () => {
			await fill(session, 3000);
			await session.append(turnOf(human('last')), 10);
			await store.age(11);
			await Promise.all(['x', 'x'].map((text) => session.append(turnOf(human(text)), 10)));
			expect(await transcript(session)).toEqual(['x', 'x']);
		});

		test('ends when a turn is written without one', async () => {
			await session.append(turnOf(human('1')), 10);
			await session.append(turnOf(human('2')), 0);
			await store.age(1000);
			expect(await transcript(session)).toEqual(['1', '2']);
		});
	});

	describe('the summary', () => {
		beforeEach(() => fill(session, 5));

		test('advances by compare-and-set', async () => {
			const first = await foldUpTo('q3');
			const saved = await Promise.all(
				[first, { ...first, id: 'rival' }].map((u) => session.saveSummary(u)),
			);
			expect(saved.toSorted()).toEqual([false, true]);
			const { id, next } = await summaryNow();
			expect(next).toBe(first.anchor.position);
			expect(
				await session.saveSummary(await foldUpTo('q5', { replaces: 'stale', folded: 4 })),
			).toBe(false);
			expect(await session.saveSummary(await foldUpTo('q5', { replaces: id, folded: 2 }))).toBe(
				false,
			);
			expect(await session.saveSummary(await foldUpTo('q5', { replaces: id, folded: 4 }))).toBe(
				true,
			);
			expect(await transcript(session)).toHaveLength(10);
		});

		test.each(['clear', 'deleteByHand'])('goes with its messages (%s)', async (how) => {
			const update = await foldUpTo('q3');
			await session.saveSummary(update);
			await (how === 'clear' ? session.clear() : store.deleteByHand('key'));
			await store.sweep();
			expect(await store.dump()).not.toContain('SUMMARY');
			await fill(session, 5);
			expect([await session.saveSummary(update), await summaryNow()]).toEqual([false, undefined]);
		});

		test('outlives trimming, which spares unfolded turns', async () => {
			await session.trim(1, true);
			expect(await transcript(session)).toHaveLength(10);
			await session.saveSummary(await foldUpTo('q3'));
			await session.trim(4, true);
			expect((await transcript(session))[0]).toBe('q2');
			await session.trim(1, true);
			expect([(await transcript(session))[0], (await summaryNow()).text]).toEqual([
				'q3',
				'SUMMARY',
			]);
			expect(await session.saveSummary(await foldUpTo('q5', { replaces: 'to q3' }))).toBe(true);
		});
	});

	test('trimming keeps whole turns, and positions stay put', async () => {
		await fill(session, 4, (n) => [human(`q${n}`), calls('c'), result('c'), ai(`a${n}`)]);
		const [last] = (await session.tail(1)).entries;
		await session.trim(2, false);
		await session.trim(2, false);
		expect(await transcript(session)).toEqual([
			'q3',
			'',
			'result c',
			'a3',
			'q4',
			'',
			'result c',
			'a4',
		]);
		expect(contents(await session.at([last.position]))).toEqual(['a4']);
	});
});
