// After a failure the history is still true, and staff can see who is left without an answer.
import { setTimeout as sleep } from 'node:timers/promises';

import { beforeAll, describe, expect, test } from 'vitest';

import { withKind } from '#core/agent/run';
import { arriveFromBusiness, recordNow } from '#core/features/gate/colleague';
import { endLease, recordFailedSend } from '#core/features/gate/lease';
import { markLastReplyUncertain } from '#core/features/gate/uncertain';
import { pause, resume } from '#core/features/hand-off/take-over';
import { markShown, unseenReplies } from '#core/features/hand-off/unseen';
import { toLangChain } from '#core/messages/langchain';
import { normalize } from '#core/messages/normalize';
import { eraseUser } from '#core/operations/erase';
import { beginReply, endReply } from '#core/operations/reply';
import { recordOf } from '#core/operations/transcript';
import { undoTurns } from '#core/operations/undo';
import { transcriptOf } from '#core/operations/view';
import { ai, human, result } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing, unique } from '../support/backends.mjs';
import { openChat } from '../support/chat.mjs';

const ID = { messageId: 'm1' };
const fail = (run) => endLease(run.scope, run.bursts[0], 'failed');

async function answer(run, question, reply) {
	await run.think();
	await run.save(question, reply);
	return await run.reply(reply);
}

async function fromInbox(c, text, outcome) {
	const { scope } = c.execution();
	const id = unique();
	await beginReply(scope, id);
	await endReply(scope, { id, text, author: 'desk' }, outcome);
}

describe.each(BACKENDS)('failures on %s', (_name, open) => {
	let backend;
	beforeAll(() => void (backend = closing(open())));
	const chat = (options) => openChat(backend.chats, options);

	describe('the model fails', () => {
		test('a Retry stores only its answer, which ends the failure', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await fail(run);
			expect(await c.listed('failed')).toMatchObject({ key: c.key, failed: true });
			await answer(c.retry(run), 'Help', 'Here');
			expect(await c.listed('failed')).toBeUndefined();
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
		});

		test('a Retry does not have its question in the history too', async () => {
			const c = chat();
			await c.answered('Hi', 'Hello');
			const run = await c.thinking('Help');
			await fail(run);
			expect(await c.retry(run).think()).toEqual(['Hi', 'Hello']);
		});

		test.each([
			['nobody', () => {}, 'ready'],
			['a colleague', (c) => c.colleague('Hello'), 'paused'],
		])(
			"after the agent's hand-off, when %s has answered, a Retry's reply is as it should be",
			async (_who, act, exit) => {
				const c = chat();
				const run = await c.thinking('A person, please');
				await pause(run.scope, 0);
				await fail(run);
				await act(c);
				expect((await answer(c.retry(run), 'A person, please', 'One moment')).exit).toBe(exit);
			},
		);

		test.each([
			['is answered', () => {}, ['user: Help', 'assistant: Here']],
			['brings no erased user back', (c) => eraseUser(c.scope, c.scope.user), []],
		])('a Retry two days later %s', async (_what, meanwhile, history) => {
			const c = chat();
			const run = await c.thinking('Help');
			await fail(run);
			await meanwhile(c);
			await backend.age(2 * 86_400);
			const { exit } = await answer(c.retry(run), 'Help', 'Here');
			expect(exit).toBe(history.length > 0 ? 'ready' : 'skipped');
			expect(await c.history()).toEqual(history);
		});

		test('a redelivery is answered once', async () => {
			const c = chat();
			await fail(await c.thinking('Help', ID));
			const again = await c.write('Help', ID);
			expect((await c.write('Help', ID)).reason).toBe('duplicate');
			await answer(again, 'Help', 'Here');
			expect((await c.write('Help', ID)).reason).toBe('duplicate');
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
		});

		test('after a tool has run, the chat has failed too', async () => {
			const c = chat();
			const run = await c.thinking('Book it');
			const call = ai('', { tool_calls: [{ id: 'c1', name: 'book', args: {} }] });
			const turn = [human('Book it'), call, result('c1', 'ok'), withKind(ai('…'), 'interrupted')];
			await run.memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
			await fail(run);
			expect((await c.listed()).failed).toBe(true);
		});

		test.each([
			['a colleague', (c) => c.colleague('Hello'), false],
			['the phone', (c) => c.phone('Hello'), false],
			['the next turn', (c) => c.answered('Hello?', 'Sorry'), false],
			['a nudge', (c) => c.followUp('Still there?'), true],
			['a take-over', (c) => pause(c.scope, 0), true],
			['a reply that fails', (c) => fromInbox(c, 'Hello', 'uncertain'), true],
		])('after %s, "failed" is as it should be', async (_what, act, isFailed) => {
			const c = chat();
			await fail(await c.thinking('Help'));
			await act(c);
			expect((await c.listed()).failed).toBe(isFailed);
		});
	});

	describe('Retry of an old failure', () => {
		const DUPLICATE = { exit: 'skipped', reason: 'duplicate' };
		const timesShown = async (run) => (await run.think()).join().split('Help').length - 1;

		async function failed(c, text = 'Help', id = ID) {
			const run = await c.thinking(text, id);
			await fail(run);
			return run;
		}

		test.each([
			['a redelivery', (c) => c.answered('Help', 'Here', ID)],
			['a later turn', (c) => c.answered('Hello?', 'Here')],
			['another Retry', (c, run) => answer(c.retry(run), 'Help', 'Here')],
		])('is held back after %s, and is shown its question once', async (_what, meanwhile) => {
			const c = chat();
			const run = await failed(c);
			await meanwhile(c, run);
			const history = await c.history();
			const retry = c.retry(run);
			expect(await timesShown(retry)).toBe(0);
			expect(await answer(retry, 'Help', 'Again')).toEqual(DUPLICATE);
			expect(await c.history()).toEqual(history);
			expect(await c.listed('failed')).toBeUndefined();
		});

		test('is held back however many turns ago it was', async () => {
			const c = chat();
			const run = await failed(c);
			for (let n = 0; n < 31; n++) await c.execution().turn(`q${n}`, `a${n}`);
			expect(await answer(c.retry(run), 'Help', 'Again')).toEqual(DUPLICATE);
		});

		test('stores the question once, also if the failure could not be stored', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await answer(c.retry(run), 'Help', 'Here');
			const retry = c.retry(run);
			expect(await timesShown(retry)).toBe(0);
			await answer(retry, 'Help', 'Again');
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
		});

		test('sends a stored reply once', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await run.save('Help', 'Here');
			expect((await c.retry(run).reply('Here')).exit).toBe('ready');
			expect(await c.retry(run).reply('Here')).toEqual(DUPLICATE);
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
		});

		test('that starts afresh after a tool has run is shown the call, and its question once', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			const call = ai('', { tool_calls: [{ id: 'c1', name: 'book', args: {} }] });
			const turn = [human('Help'), call, result('c1', 'booked'), withKind(ai('…'), 'interrupted')];
			await run.memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
			await fail(run);
			expect(await timesShown(c.retry(run))).toBe(0);
			expect(await c.retry(run).think()).toContain('booked');
		});

		describe.each([
			['a redelivery', (c) => c.thinking('Help', ID)],
			['another Retry', (c, run) => c.retry(run)],
		])('goes out if the answer to %s', (_what, takeUp) => {
			test.each([
				[
					'was refused',
					(run) => run.reply('Lost').then(() => recordFailedSend(run.scope, run.bursts)),
				],
				['never reached the reply gate', () => {}],
			])('%s', async (_how, lose) => {
				const c = chat();
				const run = await failed(c);
				const other = await takeUp(c, run);
				await other.think();
				await other.save('Help', 'Lost');
				await lose(other);
				await backend.age(13);
				expect((await answer(c.retry(run), 'Help', 'Here')).exit).toBe('ready');
				expect(await c.listed('failed')).toBeUndefined();
				expect(await c.history()).toEqual([
					'user: Help',
					'assistant: Lost (uncertain)',
					'assistant: Here',
				]);
			});
		});

		test.each(['suspended', 'over'])(
			'goes out if the execution that answered was %s before the reply gate',
			async (how) => {
				const c = chat();
				const run = await failed(c);
				const again = await c.thinking('Help', ID);
				await again.save('Help', 'Not approved');
				await endLease(again.scope, again.bursts[0], how);
				expect((await answer(c.retry(run), 'Help', 'Here')).exit).toBe('ready');
			},
		);

		test('sends a reply once that had waited for an approval', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await run.save('Help', 'Here');
			await endLease(run.scope, run.bursts[0], 'suspended');
			expect((await c.retry(run).reply('Here')).exit).toBe('ready');
			expect(await c.retry(run).reply('Here')).toEqual(DUPLICATE);
		});

		test('goes out after a nudge, and after the Retry of an earlier message', async () => {
			const c = chat();
			const first = await failed(c);
			const second = await failed(c, 'And the bill?', {});
			await answer(c.retry(first), 'Help', 'Here');
			await c.followUp('Still there?');
			expect((await answer(c.retry(second), 'And the bill?', 'Paid')).exit).toBe('ready');
		});

		test('that is held back leaves a newer failure in sight', async () => {
			const c = chat();
			const run = await failed(c);
			await c.answered('Help', 'Here', ID);
			await failed(c, 'And the bill?', {});
			await answer(c.retry(run), 'Help', 'Again');
			expect((await c.listed()).failed).toBe(true);
		});

		test('and a redelivery at the same time give one answer', async () => {
			const c = chat();
			const retry = c.retry(await failed(c));
			const again = await c.thinking('Help', ID);
			await again.save('Help', 'Again');
			expect((await answer(retry, 'Help', 'Here')).exit).toBe('ready');
			expect(await again.reply('Again')).toEqual(DUPLICATE);
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
		});
	});

	describe('the execution dies while its message waits', () => {
		test('a list shows the chat, and a redelivery answers it', async () => {
			const c = chat();
			await c.execution().enter('Help', ID);
			expect(await c.listed('failed')).toBeUndefined();
			await backend.age(13);
			expect(await c.listed()).toMatchObject({ lastMessage: 'Help', failed: true });
			await answer(await c.write('Help', ID), 'Help', 'Here');
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
			expect(await c.listed('failed')).toBeUndefined();
		});

		test('a redelivery takes it up after a few seconds', async () => {
			const c = chat();
			await c.execution().enter('Help', ID);
			await backend.age(5);
			expect((await c.write('Help', ID)).exit).toBe('ready');
		});

		test('a Retry without a message ID does not repeat what the next message took along', async () => {
			const c = chat();
			await c.execution().enter('Help', { token: 'item 1' });
			await c.answered('Hello?', 'Here');
			expect((await c.write('Help', { token: 'item 1' })).reason).toBe('duplicate');
		});

		test('it holds no reply back', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await c.execution().enter('please');
			await backend.age(5);
			await run.save('Help', 'Here');
			expect((await run.reply('Here')).exit).toBe('ready');
		});

		test('once a colleague has answered it, the bot is not asked it', async () => {
			const c = chat();
			await c.execution().enter('Help');
			await backend.age(13);
			await c.colleague('Here');
			expect((await c.write('Thanks')).burst).toMatchObject([{ text: 'Thanks' }]);
		});
	});

	describe('the workflow fails after a reply', () => {
		test('the reply is uncertain, and the chat has failed until the next turn', async () => {
			const c = chat();
			await c.answered('Hi', 'Hello');
			const run = await c.write('Help');
			await answer(run, 'Help', 'Here');
			await recordFailedSend(run.scope, run.bursts);
			expect((await c.history()).slice(1)).toEqual([
				'assistant: Hello',
				'user: Help',
				'assistant: Here (uncertain)',
			]);
			expect((await c.listed('failed')).key).toBe(c.key);
			const next = await c.write('Hello?');
			expect((await next.think()).join('|')).toMatch(/Here\|[^|]*may not have reached the user/);
			await answer(next, 'Hello?', 'Sorry');
			expect((await c.listed()).failed).toBe(false);
		});

		test('so is one whose worker died before the reply gate, until a Retry passes that', async () => {
			const c = chat();
			const run = await c.thinking('Help');
			await run.save('Help', 'Here');
			await backend.age(13);
			expect((await c.listed('failed')).key).toBe(c.key);
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here (uncertain)']);
			await c.retry(run).reply('Here');
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here']);
			expect(await c.listed('failed')).toBeUndefined();
		});

		test('a message that got a menu goes into the history', async () => {
			const c = chat();
			const run = await c.write('/menu');
			await run.reply('Press 1');
			await recordFailedSend(run.scope, run.bursts);
			expect(await c.listed('failed')).toMatchObject({ lastMessage: '/menu' });
		});

		test('the last reply can be marked later, also without a gate', async () => {
			const c = chat();
			expect(await markLastReplyUncertain(c.scope)).toBe(false);
			await c.execution().turn('Help', 'Here');
			expect(await markLastReplyUncertain(c.scope)).toBe(true);
			expect(await c.history()).toEqual(['user: Help', 'assistant: Here (uncertain)']);
			expect((await c.listed()).failed).toBe(true);
			await backend.age(5);
			await c.execution().turn('Hello?', 'Sorry');
			expect(await c.listed('failed')).toBeUndefined();
		});

		test("a colleague's does not end the wait, and sending it again replaces it", async () => {
			const c = chat();
			await pause(c.scope, 0);
			await c.write('Help');
			await fromInbox(c, 'Here', 'uncertain');
			await fromInbox(c, 'Here', 'uncertain');
			expect(await c.history()).toEqual(['user: Help', 'operator: Here (uncertain)']);
			expect((await c.listed('waiting')).key).toBe(c.key);
			await c.write('Hello?');
			await fromInbox(c, 'Here', 'sent');
			expect(await c.history()).toEqual(['user: Help', 'user: Hello?', 'operator: Here']);
			expect(await c.listed()).toMatchObject({ waitingSince: null, failed: false });
		});
	});

	test("a chat window is owed a colleague's reply and a nudge until they went out", async () => {
		const c = chat();
		const unseen = () => unseenReplies(c.execution().scope);
		await c.answered('Help', 'One moment');
		await c.colleague('I am here', 600);
		await resume(c.scope);
		await c.followUp('Still there?');
		await fail(await c.thinking('Yes'));
		await c.write('Hello?');
		const owed = await unseen();
		expect(owed.map(({ text }) => text)).toEqual(['I am here', 'Still there?']);
		await markShown(c.scope, owed[1].at);
		expect(await unseen()).toEqual([]);
	});

	test.each([
		['in their first turn', () => {}],
		['later', (c) => c.answered('Hi', 'Hello')],
	])('a user who is erased %s gets no reply, and leaves no record', async (_when, before) => {
		const c = chat();
		await before(c);
		const run = await c.thinking('Help', ID);
		await eraseUser(c.scope, c.scope.user);
		await run.save('Help', 'Here');
		expect(await run.reply('Here')).toEqual({ exit: 'skipped', reason: 'deleted' });
		const documents = ['gate', 'gateSeen', 'gateOutgoing', 'failure'];
		expect([...(await c.scope.session.read({ documents })).documents.keys()]).toEqual([]);
	});

	test('a backlog of 120 messages is answered one burst at a time, in order', async () => {
		const c = chat();
		const texts = Array.from({ length: 120 }, (_, n) => `m${n}`);
		const arrivals = [];
		for (const text of texts) {
			const run = c.execution();
			arrivals.push({ run, entry: await run.enter(text) });
		}
		let answering = 0;
		let mostAtOnce = 0;
		async function serve({ run, entry }) {
			const { burst } = await run.leave(entry);
			if (!burst) return;
			mostAtOnce = Math.max(mostAtOnce, ++answering);
			await run.think();
			await sleep(50);
			await run.save(burst.map(({ text }) => text).join('\n'), 'ok');
			answering--;
			await run.reply('ok');
		}
		await Promise.all(arrivals.map(serve));
		expect(mostAtOnce).toBe(1);
		expect((await c.history()).join().match(/m\d+/g)).toEqual(texts);
	});

	describe("the owner's phone", () => {
		const REPLY = 'Your order ships on Monday morning. We will send you the tracking link then.';

		test.each([
			'?',
			':)',
			'Your order ships on Monday morning.',
			'send you the tracking link then',
		])('%j after the real echo is the owner', async (text) => {
			const c = chat();
			await c.answered('Hello', REPLY);
			expect(await c.phone(REPLY)).toBe('echo');
			expect(await c.phone(text)).toBe('operator');
		});

		test('each part that went out comes back once', async () => {
			const c = chat();
			const parts = ['Your order ships on Monday morning.', ':)'];
			const run = await c.thinking('Hello');
			await run.save('Hello', parts.join('\n'));
			await run.reply('', { texts: parts });
			for (const part of parts) expect(await c.phone(part), part).toBe('echo');
			for (const part of parts) expect(await c.phone(part), part).toBe('operator');
		});

		test('without a message ID, a repeated echo is not the owner', async () => {
			const c = chat();
			await c.answered('Hello', REPLY);
			const deliver = () => arriveFromBusiness(c.execution().scope, { text: REPLY }, 60);
			await deliver();
			expect(await deliver()).toBe('echo');
		});

		test('an edit changes the message', async () => {
			const c = chat();
			await c.phone('It costs 5', 'p1');
			await c.write('Really?');
			expect(await c.phone('It costs 50', 'p1')).toBe('edited');
			expect(await c.history()).toEqual(['operator: It costs 50', 'user: Really?']);
		});
	});

	describe('edits', () => {
		const at = (sentAt) => ({ ...ID, sentAt });

		test('one back to the first text counts, and a late copy does not', async () => {
			const c = chat();
			await c.execution().enter('Table for 2', at(1000));
			await c.execution().enter('Table for 4', at(2000));
			expect((await c.execution().enter('Table for 2', at(1000))).reason).toBe('duplicate');
			expect((await c.write('Table for 2', at(3000))).burst).toMatchObject([
				{ text: 'Table for 2' },
			]);
			expect((await c.write('Table for 4', at(2000))).reason).toBe('duplicate');
		});

		test('one during a pause leaves Paused', async () => {
			const c = chat();
			await pause(c.scope, 0);
			await c.write('Elm Street 1', ID);
			const edit = await c.write('Elm Street 11', ID);
			expect(edit.exit).toBe('paused');
			expect(edit.burst[0].text).toMatch(/^\[Changed.*Elm Street 11$/);
		});
	});

	test("people see the reply gate's text, and the model its own JSON", async () => {
		const c = chat();
		const json = '{"reply":"Sorry. It ships today.","sentiment":"rude customer"}';
		const run = await c.thinking('Where is it?');
		await run.save('Where is it?', json);
		await run.reply('Sorry.');
		await run.reply('It ships today.', { tickets: [], since: run.scope.now() + 1000 });
		const shown = 'Sorry.\n\nIt ships today.';
		expect((await c.listed()).lastMessage).toBe(shown);
		expect((await transcriptOf(c.scope, {})).messages.at(-1).text).toBe(shown);
		expect((await run.memory.chatHistory.getMessages()).at(-1).content).toBe(shown);
		expect((await c.thinking('Thanks')).seen).toContain(json);
	});

	test.each([
		['a user', {}],
		['an anonymous visitor', { userKey: undefined }],
	])(
		'a list tells the start and the turns of %s, also after a trim and an Undo',
		async (_who, options) => {
			const c = chat({ ...options, maxTurns: 3 });
			await c.execution().turn('q1', 'a1');
			const [{ at: startedAt }] = await c.messages();
			await Promise.all([c.execution().turn('q2', 'a2'), c.execution().turn('q3', 'a3')]);
			await c.execution().turn('q4', 'a4');
			await c.answered('q5', 'a5');
			await c.answered('undone', 'undone');
			await undoTurns(c.scope, 1);
			await pause(c.scope, 0);
			for (const text of ['q6', 'and more']) await c.write(text);
			await c.colleague('a6');
			await recordNow(c.scope, recordOf({ role: 'note', text: 'A regular' }));
			await c.write('q7');
			expect(await c.listed()).toMatchObject({ startedAt, turns: 7 });
		},
	);

	test('a list says that a chat was handed off, also after Resume', async () => {
		const c = chat();
		await c.answered('Hi', 'Hello');
		expect((await c.listed()).handedOff).toBe(false);
		await pause(c.scope, 0);
		await resume(c.scope);
		expect((await c.listed()).handedOff).toBe(true);
	});
});
