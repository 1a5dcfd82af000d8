// Windows, caps, edits and the rounds of a run, on every store.
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { beforeEach, describe, expect, test } from 'vitest';

import { replaceReply } from '#core/conversation/edit';
import { undoTurns } from '#core/operations/undo';
import { Runtime } from '#core/index';
import { toLangChain } from '#core/messages/langchain';
import { plainRun } from '#core/agent/run';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, append, calls, fill, human, result, words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { entriesOf, transcript } from '../support/entries.mjs';
import { beforeCommits, watched } from '../support/watching.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	let backend, store, session;
	beforeEach(() => {
		backend = closing(open());
		store = backend.chats;
		session = store.session('key');
	});
	const memoryWith = (options, on = store) => openMemory(on, 'key', options);
	const texts = (messages) => messages.map(({ content }) => content);

	test('any text comes back as it went in', async () => {
		const { memory, save } = memoryWith();
		const text = 'NUL \0, lone \ud83d, emoji 🙂, {braces}, <|endoftext|>, \\u0000, $1, "quotes"';
		await save(text, '\\\0');
		expect(texts(await memory.chatHistory.getMessages())).toEqual([text, '\\\0']);
	});

	test('getMessages gives the whole of a long session', async () => {
		await fill(store, 'key', 3000);
		const messages = await memoryWith().memory.chatHistory.getMessages();
		expect(messages.length).toBe(6000);
		expect(messages[0].content).toBe('q1');
		expect(messages[2001].content).toBe('a1001');
	});

	test('a message of a newer format is refused, and stays', async () => {
		const raw = JSON.stringify({ type: 'human', content: 'q', session_memory: { v: 99 } });
		await session.commit({ id: crypto.randomUUID(), append: [{ raw }] });
		await expect(memoryWith().load()).rejects.toThrow('newer version');
		expect(await transcript(session)).toEqual(['q']);
	});

	describe('a window', () => {
		test('reads its tail in one call, and a save reads nothing', async () => {
			await fill(store, 'key', 2000);
			const spy = watched(store);
			const view = await memoryWith({}, spy.store).turn('q', 'a');
			expect(view.length).toBe(10);
			expect(view[0].content).toBe('q1996');
			expect(spy.calls).toMatchObject([{ call: 'read', entries: 26 }, { call: 'commit' }]);
		});

		test('needs one read after a turn of any length, and few entries beyond its own', async () => {
			await fill(store, 'key', 20);
			const spy = watched(store);
			const readsOfLoad = async () => {
				spy.calls.length = 0;
				await memoryWith({}, spy.store).load();
				return spy.calls.map(({ entries }) => entries);
			};
			await readsOfLoad();
			expect(await readsOfLoad()).toEqual([13]);
			const traffic = ['a', 'b', 'c', 'd', 'e'].flatMap((id) => [calls(id), result(id)]);
			const turn = [human('q'), ...traffic, ai('a')];
			await memoryWith().memory.chatHistory.addMessages(turn.map(toLangChain));
			expect(await readsOfLoad()).toEqual([23]);
		});

		test('holds whole turns, however long, and 0 holds none', async () => {
			const traffic = Array.from({ length: 40 }, (_, n) => [
				calls(`c${n}`),
				result(`c${n}`),
			]).flat();
			await fill(store, 'key', 3, (n) => [human(`q${n}`), ...traffic, ai('a')]);
			const view = await memoryWith({ turns: 2 }).load();
			expect(view.length).toBe(164);
			expect(view[0].content).toBe('q2');
			expect(await memoryWith({ turns: 0 }).turn('q', 'a')).toEqual([]);
			expect((await transcript(session)).slice(-2)).toEqual(['q', 'a']);
		});

		test('stays bounded in a long run of broadcasts', async () => {
			await fill(store, 'key', 5000, (n) => [ai(`news ${n}`)]);
			const lines = (await memoryWith({ turns: 2 }).load())[1].content.split('\n\n');
			expect(lines.at(-1)).toBe('news 5000');
			expect(lines.length <= 40).toBe(true);
		});

		test('does not fetch the whole of huge results to show a little of them', async () => {
			const huge = `start ${'x '.repeat(500_000)} finish`;
			for (let n = 0; n < 7; n++)
				await append(store, 'key', [human('q'), calls('c'), result('c', huge), ai('a')]);
			const spy = watched(store);
			expect((await memoryWith({}, spy.store).load())[2].content).toMatch(
				/^start .*cut short.* finish$/,
			);
			expect(spy.total('bytes')).toBeLessThan(100_000);
			expect((await memoryWith({ turns: 1, toolMessages: 'keep' }).load())[2].content).toBe(huge);
		});

		test.each([0, 9])(
			'with a step drops its turns together, after %i that were not numbered',
			async (before) => {
				await fill(store, 'key', before);
				const sizes = [];
				for (let n = 0; n < 12; n++)
					sizes.push((await memoryWith({ turns: 4, step: 3 }).turn('q', 'a')).length / 2);
				expect(sizes).toEqual(
					before ? [4, 5, 6, 4, 5, 6, 4, 5, 6, 4, 5, 6] : [0, 1, 2, 3, 4, 5, 6, 4, 5, 6, 4, 5],
				);
			},
		);
	});

	describe('Max Stored Turns', () => {
		test('keeps whole turns, by the one definition', async () => {
			await fill(store, 'key', 1500, (n) => [ai(`news ${n}`)]);
			await memoryWith({ maxTurns: 5 }).save('q', 'a');
			expect(await transcript(session)).toHaveLength(82);
			const burst = [...['1', '2', '3'].map((text) => new HumanMessage(text)), new AIMessage('r')];
			await memoryWith({ maxTurns: 2 }).memory.chatHistory.addMessages(burst);
			expect(await transcript(session)).toEqual(['q', 'a', '1', '2', '3', 'r']);
		});

		test('costs a save on any worker a few entries, whatever the cap', async () => {
			await fill(store, 'key', 2000);
			await memoryWith({ maxTurns: 1500 }).save('q', 'a');
			const spy = watched(store);
			await memoryWith({ maxTurns: 1500, runtime: new Runtime() }, spy.store).save('q', 'a');
			const kept = await transcript(session);
			expect(kept.length).toBe(3000);
			expect(kept[0]).toBe('q503');
			expect(spy.total('entries') < 20).toBe(true);
		});

		test('counts again after an undo', async () => {
			const { save, scope } = memoryWith({ maxTurns: 3 });
			for (const n of [1, 2, 3, 4]) await save(`q${n}`, 'a');
			await undoTurns(scope, 2);
			for (const n of [5, 6]) await save(`q${n}`, 'a');
			expect(await transcript(session)).toEqual(['q2', 'a', 'q5', 'a', 'q6', 'a']);
		});
	});

	describe('an edit', () => {
		const datesOf = async () =>
			(await entriesOf(session)).map(({ raw, at }) => [at, JSON.parse(raw).session_memory.at]);

		test('keeps the dates, and a turn that arrives meanwhile, at the end', async () => {
			await fill(store, 'key', 300, (n) =>
				[human(`q${n}`), ai(`a${n}`)].map((record) => ({ ...record, at: 1e12 + n })),
			);
			const dates = await datesOf();
			let arriving;
			const racing = beforeCommits(store, () => (arriving ??= memoryWith().save('late', 'reply')));
			const { chatHistory } = memoryWith({ edit: { kind: 'deleteLast', count: 4 } }, racing).memory;
			expect(await chatHistory.getMessages()).toHaveLength(4);
			await chatHistory.clear();
			expect((await transcript(session)).slice(594)).toEqual(['q298', 'a298', 'late', 'reply']);
			expect((await datesOf()).slice(0, 596)).toEqual(dates.slice(0, 596));
		});

		test.each([
			['insert', ['q1', 'a1', 'x', 'y']],
			['override', ['x', 'y']],
		])('of the kind %s is one commit, and reads no entry', async (kind, expected) => {
			await fill(store, 'key', 1);
			const spy = watched(store);
			const { chatHistory } = memoryWith({ edit: { kind, count: 2 } }, spy.store).memory;
			await chatHistory.getMessages();
			if (kind === 'override') await chatHistory.clear();
			await chatHistory.addUserMessage('x');
			expect(await transcript(session)).toEqual(['q1', 'a1']);
			await chatHistory.addAIMessage('y');
			expect(await transcript(session)).toEqual(expected);
			expect(spy.total('entries')).toBe(0);
		});

		test("replaces its own execution's reply, whatever has landed since", async () => {
			const own = memoryWith({ execution: '7', recall: true, turns: 0 });
			await own.turn('q1', 'a rude zebra');
			await memoryWith({ execution: '8' }).save('q2', 'a2');
			await own.turn('zebra', 'a3', () => memoryWith().memory.close());
			await undoTurns(own.scope, 1);
			const dates = await datesOf();
			await replaceReply(own.scope, 'polite');
			expect(await transcript(session)).toEqual(['q1', 'polite', 'q2', 'a2']);
			expect(await datesOf()).toEqual(dates);
			expect(await own.load('zebra')).toEqual([]);
			expect(/rude/.test(await backend.dump())).toBe(false);
			await replaceReply(memoryWith({ execution: '9' }).scope, 'last');
			expect((await transcript(session)).at(-1)).toBe('last');
		});
	});

	test.each([0, 1])(
		'a turn in flight is not stored after a delete (%i turns before)',
		async (count) => {
			await fill(store, 'key', count);
			const { turn, warnings } = memoryWith();
			await turn('secret', 'a', () => memoryWith().memory.clear());
			expect(await transcript(session)).toEqual([]);
			expect(warnings).toEqual([expect.stringContaining('was not stored')]);
			await memoryWith().turn('q', 'a');
			expect(await transcript(session)).toEqual(['q', 'a']);
		},
	);

	test('a turn in flight is stored after an expiry', async () => {
		await memoryWith({ ttlSeconds: 10 }).turn('old', 'a');
		await memoryWith().turn('q', 'a', () => backend.age(11));
		expect(await transcript(session)).toEqual(['q', 'a']);
	});

	test.each([
		['this worker', false],
		['another worker, after a wait', true],
	])('a later round on %s gets the same history', async (_where, mayWait) => {
		const options = { summarize: async () => 'SUMMARY', maxTokens: 400 };
		await fill(store, 'key', 3, (n) => [human(words(`T${n}`, 50)), ai(words('reply', 50))]);
		const run = { ...plainRun(), mayWait };
		const first = memoryWith({ ...options, run: { ...run, continues: () => true } });
		const view = texts(await first.load());
		await first.memory.close();
		expect(texts(await memoryWith(options).turn('other', 'a'))[0]).toContain('SUMMARY');

		const worker = mayWait && { runtime: new Runtime() };
		const last = memoryWith({ ...options, ...worker, run: { ...run, isResumed: true } });
		expect(texts(await last.turn('q', 'a'))).toEqual(view);
		expect(JSON.stringify([run.notes, last.reports])).not.toContain('T1 word');
	});
});
