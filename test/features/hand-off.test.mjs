// Customer, colleague and bot at once.
import { beforeAll, describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { replaceReply } from '#core/conversation/edit';
import { undoTurns } from '#core/operations/undo';
import { arrive } from '#core/features/gate/arrive';
import { recordSent } from '#core/features/gate/colleague';
import { beginAnswer, endLease } from '#core/features/gate/lease';
import { pause, resume } from '#core/features/hand-off/take-over';
import { noteGiven } from '#core/features/gate/reply';
import { awaitDeparture } from '#core/features/gate/wait';
import { beginReply, endReply } from '#core/operations/reply';
import { recordOf } from '#core/operations/transcript';
import { Runtime } from '#core/index';
import { toLangChain } from '#core/messages/langchain';
import { normalize } from '#core/messages/normalize';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, human, result } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing, unique } from '../support/backends.mjs';
import { AT_ONCE, openChat } from '../support/chat.mjs';
import { watched } from '../support/watching.mjs';

describe.each(BACKENDS)('a hand-off on %s', (_name, open) => {
	let backend;
	beforeAll(() => void (backend = closing(open())));

	const chat = () => openChat(backend.chats);

	describe('while the model is thinking', () => {
		test.each([
			['a pausing Append', (c) => c.colleague('Approved', 600)],
			['the phone', (c) => c.phone('Approved')],
			[
				'a take-over that has ended again',
				(c) => c.colleague('Approved', 600).then(() => resume(c.scope)),
			],
		])("after %s the bot's reply is held back, and leaves the history", async (_how, takeOver) => {
			const c = chat();
			const run = await c.thinking('A refund?');
			await takeOver(c);
			await run.save('A refund?', 'No refund');
			expect((await run.reply('No refund')).exit).toBe('paused');
			expect(await c.history()).toEqual(['user: A refund?', 'operator: Approved']);
		});

		test('without a reply gate, all that was said stands in its order', async () => {
			const c = chat();
			const run = await c.thinking('A refund?');
			const next = c.execution();
			const waiting = await next.enter('Please');
			await c.colleague('Approved', 600);
			await run.save('A refund?', 'No refund');
			await endLease(run.scope, run.ticket);
			expect((await next.leave(waiting)).exit).toBe('paused');
			expect(await c.history()).toEqual([
				'user: A refund?',
				'user: Please',
				'operator: Approved',
				'assistant: No refund',
			]);
		});

		test("an execution's own pause lets its reply out, unless a colleague was first", async () => {
			const exits = [];
			for (const isFirst of [false, true]) {
				const c = chat();
				const run = await c.thinking('A human please');
				if (isFirst) await pause(c.scope, 600);
				await pause(run.scope, 0);
				await c.execution().enter('quickly');
				await run.save('A human please', 'One moment');
				exits.push((await run.reply('One moment')).exit);
			}
			expect(exits).toEqual(['ready', 'paused']);
		});

		test('a second message supersedes the reply, whose tool calls stay', async () => {
			const c = chat();
			const run = await c.thinking('Book Monday');
			const next = c.execution();
			const leaving = next.leave(await next.enter('no, Friday'));
			const call = ai('', { tool_calls: [{ id: 'c1', name: 'book', args: {} }] });
			const turn = [human('Book Monday'), call, result('c1', 'booked'), ai('Monday it is')];
			await run.memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
			expect(await run.reply('Monday it is')).toEqual({ exit: 'skipped', reason: 'superseded' });
			await leaving;
			const seen = await next.think();
			expect(seen).toEqual(expect.arrayContaining(['Book Monday', 'booked']));
			expect([...seen, ...(await c.history())].join()).not.toContain('Monday it is');
			expect(await replaceReply(run.scope, 'Sorry')).toBeUndefined();
		});

		test.each([
			[{}, 'skipped skipped ready skipped', 1],
			[{ sendsSuperseded: true }, 'ready ready ready ready', 4],
			[{ wasStreamed: true }, 'skipped skipped ready skipped', 4],
		])('with %j, a customer who keeps typing gets %s', async (how, expected, stored) => {
			const c = chat();
			const exits = [];
			let run = await c.write('m0');
			for (let n = 0; n < 4; n++) {
				await run.think();
				const next = c.execution();
				const entry = await next.enter(`m${n + 1}`);
				await run.save(`m${n}`, `r${n}`);
				exits.push((await run.reply(`r${n}`, how)).exit);
				await (run = next).leave(entry);
			}
			expect(exits.join(' ')).toBe(expected);
			expect((await c.history()).filter((line) => line.startsWith('assistant'))).toHaveLength(
				stored,
			);
		});
	});

	describe('exactly once', () => {
		test.each([
			['failed', ['user: hi']],
			['over', []],
		])('a branch without the agent that is %s leaves %j', async (how, history) => {
			const c = chat();
			const { scope, ticket } = await c.write('hi', { messageId: 'm1' });
			await endLease(scope, ticket, how);
			expect((await c.write('hi', { messageId: 'm1' })).reason).toBe('duplicate');
			expect(await c.history()).toEqual(history);
		});

		test('a branch that stored the message itself, and then failed, does not double it', async () => {
			const c = chat();
			const { scope, ticket } = await c.write('hi');
			await appendMessages(scope, [{ record: human('hi'), at: ticket.leftAt + 1 }]);
			await endLease(scope, ticket, 'failed');
			expect(await c.history()).toEqual(['user: hi']);
		});

		test.each([
			['fails', (run) => endLease(run.scope, run.ticket, 'failed')],
			['is overtaken by a colleague', (_run, c) => c.colleague('Hello')],
			[
				'dies',
				async (_run, c) => {
					await backend.age(13);
					await c.write('hello?');
				},
			],
		])('a word that an earlier message contains is stored when its run %s', async (_how, end) => {
			const c = chat();
			const first = await c.thinking('Can I cancel my order now?');
			const second = c.execution();
			const entry = await second.enter('no');
			await first.save('Can I cancel my order now?', 'Yes');
			await endLease(first.scope, first.ticket);
			await end({ ...second, ...(await second.leave(entry)) }, c);
			expect((await c.history()).slice(0, 3)).toEqual([
				'user: Can I cancel my order now?',
				'assistant: Yes',
				'user: no',
			]);
		});

		test.each([
			[['one\ntwo'], ['one\ntwo']],
			[
				['one', 'two'],
				['one', 'two'],
			],
			[['one'], ['one', 'two']],
			[['someone'], ['someone', 'one', 'two']],
		])('a branch that appends %j of a burst, and fails, leaves %j', async (appended, history) => {
			const c = chat();
			await c.execution().enter('one');
			const { scope, ticket } = await c.write('two');
			for (const text of appended)
				await appendMessages(scope, [{ record: human(text), at: ticket.leftAt + 1 }]);
			await endLease(scope, ticket, 'failed');
			expect(await c.history()).toEqual(history.map((text) => `user: ${text}`));
		});

		test('of two bursts of the same word in one execution, an Append stands for one', async () => {
			const c = chat();
			const run = await c.write('ok');
			const patience = { ...AT_ONCE, own: () => run.bursts };
			const { ticket } = await awaitDeparture(run.scope, await run.enter('ok'), patience);
			await appendMessages(run.scope, [{ record: human('ok'), at: ticket.leftAt + 1 }]);
			for (const each of [run.ticket, ticket]) await endLease(run.scope, each, 'failed');
			expect(await c.history()).toEqual(['user: ok', 'user: ok']);
		});

		test("a repeated word that the branch's own Append pushed into the history is another message", async () => {
			const c = chat();
			const { scope, ticket } = await c.write('ok');
			await c.execution().enter('ok');
			const record = recordOf({ role: 'operator', text: 'Hello' });
			await recordSent(scope, { record, text: 'Hello', isColleague: true, own: [ticket] });
			await endLease(scope, ticket, 'failed');
			expect(await c.history()).toEqual(['user: ok', 'operator: Hello', 'user: ok']);
		});

		test.each([
			['as it is', 'Cancel it now'],
			['in a template', 'The customer says: Cancel it now'],
		])(
			'an agent with two bursts, that gets one %s and fails on the other, loses neither',
			async (_how, prompt) => {
				const c = chat();
				const run = await c.write('Cancel it now');
				const patience = { ...AT_ONCE, own: () => run.bursts };
				run.bursts.push((await awaitDeparture(run.scope, await run.enter('no'), patience)).ticket);
				for (const ticket of run.bursts) await beginAnswer(run.scope, ticket);
				await run.save(prompt, 'Done');
				for (const ticket of run.bursts) await endLease(run.scope, ticket, 'failed');
				expect(await c.history()).toEqual(['user: Cancel it now', 'assistant: Done', 'user: no']);
			},
		);

		test.each([
			['user', ['user: ok', 'operator: ok']],
			['operator', ['operator: ok']],
		])(
			"an inbox reply whose workflow appends its text as the %s's leaves %j",
			async (role, history) => {
				const c = chat();
				await beginReply(c.scope, 'reply 1');
				await appendMessages(c.scope, [{ record: recordOf({ role, text: 'ok' }) }]);
				await endReply(c.scope, { id: 'reply 1', text: 'ok', author: 'desk' }, 'sent');
				expect(await c.history()).toEqual(history);
			},
		);

		test('the redelivery of a message whose worker died stores it', async () => {
			const c = chat();
			await c.write('hi', { messageId: 'm1' });
			await backend.age(13);
			await c.write('hi', { messageId: 'm1' });
			expect(await c.history()).toEqual(['user: hi']);
		});

		test('a worker that outlives its lease stores only its answer, which is superseded', async () => {
			const c = chat();
			const slow = await c.thinking('one');
			await backend.age(13);
			await c.answered('two', 'second');
			await slow.save('one', 'first');
			const before = ['user: one', 'user: two', 'assistant: second'];
			expect(await c.history()).toEqual([...before, 'assistant: first']);
			expect((await slow.reply('first')).reason).toBe('superseded');
			expect(await c.history()).toEqual(before);
		});

		test.each([
			['Undo', (scope) => undoTurns(scope, 1), []],
			['Replace Reply', (scope) => replaceReply(scope, 'new'), ['user: old', 'assistant: new']],
			[
				'a follow-up',
				(_scope, c) => c.followUp('wait'),
				['user: old', 'assistant: ok', 'assistant: wait'],
			],
		])('%s during an answer neither doubles nor loses its message', async (_what, act, earlier) => {
			for (const succeeds of [true, false]) {
				const c = chat();
				await c.answered('old', 'ok');
				const run = await c.thinking('hi');
				await act(c.scope, c);
				if (succeeds) await run.save('hi', 'hello');
				await endLease(run.scope, run.ticket);
				const reply = succeeds ? ['assistant: hello'] : [];
				expect(await c.history()).toEqual([...earlier, 'user: hi', ...reply]);
			}
		});

		test("Undo and Replace Reply leave a colleague's words and a waiting customer's", async () => {
			const c = chat();
			await c.answered('one', 'first');
			await c.answered('two', 'second');
			await c.colleague('I am here', 600);
			await c.write('three');
			await c.colleague('Looking');
			await c.write('four');
			const others = ['operator: I am here', 'user: three', 'operator: Looking', 'user: four'];
			await replaceReply(c.scope, 'better');
			expect((await c.history()).slice(3)).toEqual(['assistant: better', ...others]);
			await resume(c.scope);
			await c.answered('five', 'third');
			expect(await undoTurns(c.scope, 2)).toMatchObject({ turns: 2, messages: 4 });
			expect(await c.history()).toEqual(['user: one', 'assistant: first', ...others]);
		});

		test('500 messages at once, on two workers, all get through in under 10 calls each', async () => {
			const { store, calls } = watched(backend.chats);
			const key = unique();
			const runtimes = [new Runtime(), new Runtime()];
			const texts = Array.from({ length: 500 }, (_, n) => `m${n}`);
			const departures = await Promise.all(
				texts.map(async (text, n) => {
					const { scope } = openMemory(store, key, { runtime: runtimes[n % 2], userKey: key });
					const entry = await arrive(scope, { text, messageId: text, fields: {} });
					const departure = entry.exit ? entry : await awaitDeparture(scope, entry, AT_ONCE);
					if (departure.ticket) await endLease(scope, departure.ticket, 'failed');
					return departure;
				}),
			);
			const left = departures.flatMap(({ burst = [] }) => burst.map(({ text }) => text));
			expect(left.toSorted()).toEqual(texts.toSorted());
			expect(calls.length / texts.length).toBeLessThan(10);
			const { memory } = openMemory(backend.chats, key);
			expect(await memory.chatHistory.getMessages()).toHaveLength(500);
		});
	});

	describe('edits', () => {
		const id = { messageId: 'm1' };

		test('one replaces the text that waits, in its place', async () => {
			const c = chat();
			await c.execution().enter('2 pizzas', id);
			await c.execution().enter('and a cola');
			const { burst } = await c.write('3 pizzas', id);
			expect(burst.map(({ text }) => text)).toEqual(['3 pizzas', 'and a cola']);
			expect((await c.write('2 pizzas', id)).reason).toBe('duplicate');
		});

		test('one during the answer supersedes it', async () => {
			const c = chat();
			const run = await c.thinking('2 pizzas', id);
			const next = c.execution();
			const entry = await next.enter('3 pizzas', id);
			await run.save('2 pizzas', 'Two it is');
			expect((await run.reply('Two it is')).reason).toBe('superseded');
			expect((await next.leave(entry)).burst[0].text).toMatch(/^\[Changed.*3 pizzas$/);
		});

		test('one after the answer is skipped, and the agent sees it once on the next turn', async () => {
			const c = chat();
			await c.answered('2 pizzas', 'Two it is', id);
			const edits = [await c.write('3 pizzas', id), await c.write('3 pizzas', id)];
			expect(edits.map(({ reason }) => reason)).toEqual(['edited', 'duplicate']);
			expect((await c.thinking('thanks')).seen.join().match(/3 pizzas/g)).toHaveLength(1);
		});
	});

	test('a voice note is stored as what the agent was asked, also when a colleague came between', async () => {
		const c = chat();
		const run = await c.write('[voice note]', { attachment: 'voice note' });
		await c.colleague('Hello');
		await run.think();
		await run.save('Where is my parcel?', 'On its way');
		expect(await c.history()).toEqual([
			'user: Where is my parcel?',
			'operator: Hello',
			'assistant: On its way',
		]);
	});

	test('a transcription replaces its own label, and no other of the same text and time', async () => {
		const c = chat();
		const run = await c.write('[voice note]', { attachment: 'voice note' });
		await appendMessages(c.scope, [{ record: human('[voice note]'), at: run.burst[0].at }]);
		await c.colleague('Hello');
		await run.think();
		await run.save('Where is my parcel?', 'On its way');
		expect((await c.history()).slice(0, 2)).toEqual([
			'user: [voice note]',
			'user: Where is my parcel?',
		]);
	});

	describe("messages from the business's number", () => {
		const REPLY =
			'**Hi!** Your order ships on Monday.\n\n1. Track it [here](https://shop.example/t)\n2. Ask us';

		test.each([
			[[REPLY]],
			[['*Hi!* Your order ships on Monday.', '• Track it https://shop.example/t', '• Ask us']],
			[['Hi!', 'Your order ships on Monday', 'Track it here: https://shop.example/t\nAsk us']],
			[['*Shop:*\n<b>Hi!</b> Your order ships on Monday.']],
			[
				[
					'Hi! Your order ships on Mon (1/2)',
					'day. Track it here (https://shop.example/t) Ask us (2/2)',
				],
			],
		])('%j is an echo', async (parts) => {
			const c = chat();
			await c.answered('Hello', REPLY);
			for (const part of parts) expect(await c.phone(part), part).toBe('echo');
			expect((await c.history()).length).toBe(2);
			expect(await c.minutesPaused()).toBe(0);
		});

		test.each(['Hi', 'Monday', 'Your order ships on Tuesday.', '👍'])(
			'%j from the owner takes the chat over, once',
			async (text) => {
				const c = chat();
				await c.answered('Hello', REPLY);
				await c.phone(REPLY);
				expect(await c.phone(text, 'p1')).toBe('operator');
				expect(await c.phone(text, 'p1')).toBe('duplicate');
				expect((await c.history()).slice(2)).toEqual([`operator: ${text}`]);
				expect(await c.minutesPaused()).toBe(60);
				expect(await c.phone(text)).toBe('operator');
			},
		);

		test("a menu through the reply gate, a notice and an Append are the workflow's own", async () => {
			const c = chat();
			const menu = unique('Press 1 for orders ');
			await (await c.write('/menu')).reply(menu);
			await noteGiven(c.scope, '请稍等。');
			await c.followUp('Still there?');
			for (const text of [menu, '请稍等', 'Still there?']) expect(await c.phone(text)).toBe('echo');
			expect(await c.history()).toEqual(['assistant: Still there?']);
			expect(await backend.dump()).not.toContain(menu);
		});

		test('an echo that comes before its Append is the same message, and its pause goes', async () => {
			const c = chat();
			await pause(c.scope, 600);
			await c.phone('Approved.');
			await c.phone('The money is on its way.');
			await c.colleague('Approved. The money is on its way.');
			expect(await c.minutesPaused()).toBe(10);
			await resume(c.scope);
			await c.phone('Still there?');
			await c.followUp('Still there?');
			expect(await c.history()).toEqual([
				'operator: Approved. The money is on its way.',
				'assistant: Still there?',
			]);
			expect(await c.minutesPaused()).toBe(0);
		});

		test('the owner does not cut a longer pause short', async () => {
			const c = chat();
			await pause(c.scope, 7200);
			await c.phone('I have it');
			expect(await c.minutesPaused()).toBe(120);
		});
	});
});
