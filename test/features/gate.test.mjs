import { beforeAll, describe, expect, test } from 'vitest';

import { eraseConversation } from '#core/conversation/erase';
import { arrive } from '#core/features/gate/arrive';
import { awaitDeparture } from '#core/features/gate/wait';
import { beginAnswer, endLease, renewLease } from '#core/features/gate/lease';
import { Pause } from '#core/features/hand-off/pause';
import { pause, resume } from '#core/features/hand-off/take-over';
import { wake } from '#core/features/gate/wake';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { BACKENDS, closing, unique } from '../support/backends.mjs';
import { commit, document } from '../support/entries.mjs';

const AT_ONCE = { quietMs: 0, maxWaitMs: 0 };
/** Long enough that only `age` ends them. */
const PATIENT = { quietMs: 100_000, maxWaitMs: 250_000 };

const brief = ({ exit, reason, burst }) =>
	`${exit}: ${reason ?? burst.map(({ text }) => text).join(', ')}`;

describe.each(BACKENDS)('the gate on %s', (_name, open) => {
	let backend;
	beforeAll(() => void (backend = closing(open())));

	/** One worker's hold on a conversation. */
	function worker(key = unique(), options = {}) {
		const opened = openMemory(backend.chats, key, { runtime: new Runtime(), ...options });
		const { scope } = opened;
		const { read } = scope.session;
		// Each attempt to leave the gate begins by reading the pause, and the next begins only if it has to wait.
		let attempts = 0;
		scope.session.read = (query) => {
			if (query.documents?.includes(Pause.name)) attempts++;
			return read(query);
		};
		const enter = (text, rest) => arrive(scope, { text, fields: {}, ...rest });
		const wait = async (entry, patience) =>
			entry.exit ? entry : await awaitDeparture(scope, entry, patience);
		return {
			...opened,
			key,
			enter,
			answer: (ticket, reply) =>
				openMemory(backend.chats, key, { ...options, bursts: [ticket] }).save(
					ticket.messages.map(({ text }) => text).join('\n'),
					reply,
				),
			pass: async (text, rest, patience = AT_ONCE) => wait(await enter(text, rest), patience),
			/** Gives once the message is in. */
			async send(text, patience = AT_ONCE) {
				let left;
				const passage = wait(await enter(text), patience).then((given) => (left = given));
				async function state() {
					for (const until = attempts + 3; !left && attempts < until; wake(scope)) {
						await new Promise(setImmediate);
					}
					return left ? brief(left) : 'waiting';
				}
				return { state, left: () => passage.then(brief) };
			},
			history: async () =>
				(await opened.memory.chatHistory.getMessages()).map(({ content }) => content),
		};
	}

	test('an oversized message is refused alone', async () => {
		const a = worker();
		const waiting = await a.enter('before');
		await expect(a.enter('好'.repeat(3_600_000))).rejects.toThrow(
			'Text is over the limit of 10 MB',
		);
		const fields = { pages: Array(40).fill('word '.repeat(200_000)) };
		await expect(a.enter('hi', { fields })).rejects.toThrow('item is over the limit of 32 MB');
		expect(brief(await awaitDeparture(a.scope, waiting, AT_ONCE))).toBe('ready: before');
	});

	test('a conversation that an oversized message has jammed is freed, and loses no other', async () => {
		const a = worker();
		await a.pass('before');
		// Format 2 let such a message in.
		const { documents, now } = await a.scope.session.read({ documents: ['gate'] });
		const state = JSON.parse(documents.get('gate').value);
		state.leases[0].messages.push({ at: now, text: `start ${'x'.repeat(11e6)} end` });
		const gate = document(JSON.stringify(state), { expiresAt: now + 86_400_000 });
		await commit(a.scope.session, { put: { gate } });
		await a.enter('waiting');
		await backend.age(60);
		expect(brief(await a.pass('after'))).toBe('ready: waiting, after');
		expect(await a.history()).toEqual(['before', expect.stringMatching(/^start .{9,20000} end$/s)]);
	});

	test('a burst leaves once, after its quiet period, with its last execution', async () => {
		const a = worker();
		const first = await a.send('hi', PATIENT);
		await backend.age(60);
		const second = await worker(a.key).send('my order', PATIENT);
		expect(await first.state()).toBe('skipped: merged');
		await backend.age(60);
		expect(await second.state()).toBe('waiting');
		await backend.age(41);
		expect(await second.left()).toBe('ready: hi, my order');
	});

	test('a user who keeps writing is answered after Max Wait', async () => {
		const a = worker();
		for (const text of ['1', '2']) {
			await a.enter(text);
			await backend.age(90);
		}
		const last = await a.send('3', PATIENT);
		await backend.age(60);
		expect(await last.state()).toBe('waiting');
		await backend.age(11);
		expect(await last.left()).toBe('ready: 1, 2, 3');
	});

	test("the senders' times put messages in order", async () => {
		const a = worker();
		await a.enter('second', { sentAt: 2000 });
		await a.enter('third', { sentAt: 2000 });
		expect(brief(await a.pass('first', { sentAt: 1000 }))).toBe('ready: first, second, third');
	});

	test('a full burst leaves at once, and the rest follows', async () => {
		const a = worker();
		const entries = [];
		for (let n = 0; n < 51; n++) entries.push(await a.enter(`m${n}`));
		expect(entries.map(({ exit }) => exit).indexOf('ready')).toBe(49);
		expect(entries[49].burst).toHaveLength(50);
		await endLease(a.scope, entries[49].ticket);
		const large = await a.enter('large', { fields: { text: 'x '.repeat(2 ** 19) } });
		expect(brief(large)).toBe('ready: m50, large');
	});

	test('of copies that arrive at once on several workers, one passes, for a day', async () => {
		const key = unique();
		const copy = { messageId: 'm1' };
		const passages = await Promise.all([1, 2, 3, 4].map(() => worker(key).pass('hi', copy)));
		expect(passages.map(brief).sort()).toEqual([
			'ready: hi',
			...Array(3).fill('skipped: duplicate'),
		]);
		await endLease(worker(key).scope, passages.find(({ ticket }) => ticket).ticket);
		expect((await worker().pass('hi', copy)).exit).toBe('ready');
		await backend.age(86_000);
		expect((await worker(key).pass('hi', copy)).reason).toBe('duplicate');
		await backend.age(500);
		expect((await worker(key).pass('hi', copy)).exit).toBe('ready');
	});

	test('older IDs are still known, though a message writes only the latest again', async () => {
		const a = worker();
		const ids = Array.from({ length: 48 }, (_, n) => ({ messageId: `m${n}` }));
		for (const id of ids) await a.enter('hi', id);
		for (const id of ids) expect((await a.enter('hi', id)).reason).toBe('duplicate');
		const { documents } = await a.scope.session.read({ documents: ['gateSeen'] });
		expect(JSON.parse(documents.get('gateSeen').value).length).toBeLessThanOrEqual(24);
	});

	test('a second try of one execution takes up its own waiting message', async () => {
		const a = worker();
		const same = { messageId: 'm1', token: 'item 1' };
		await a.enter('hi', same);
		expect(brief(await a.pass('hi', same))).toBe('ready: hi');
	});

	test('a message waits for the turn under way, however long that is renewed', async () => {
		const a = worker();
		const { ticket } = await a.pass('cancel order 5');
		await beginAnswer(a.scope, ticket);
		const next = await worker(a.key).send('no wait');
		for (let n = 0; n < 4; n++) {
			await backend.age(6);
			await renewLease(a.scope, ticket);
			expect(await next.state()).toBe('waiting');
		}
		await a.answer(ticket, 'done');
		await endLease(a.scope, ticket);
		expect(await next.left()).toBe('ready: no wait');
		expect(await a.history()).toEqual(['cancel order 5', 'done']);
	});

	test.each([
		['before its agent', () => {}, ['one']],
		['while its agent answers', (a, ticket) => beginAnswer(a.scope, ticket), ['one']],
		[
			'after its turn was stored',
			(a, ticket) => beginAnswer(a.scope, ticket).then(() => a.answer(ticket, 'ok')),
			['one', 'ok'],
		],
	])('a worker that dies %s holds the next message under 15 s', async (_when, work, history) => {
		const a = worker();
		await a.save('before', 'earlier reply');
		await work(a, (await a.pass('one')).ticket);
		const next = await worker(a.key).send('two');
		expect(await next.state()).toBe('waiting');
		await backend.age(13);
		expect(await next.state()).toBe('ready: two');
		expect((await a.history()).slice(2)).toEqual(history);
	});

	test.each([
		['over', ['hi', 'there']],
		['suspended', []],
	])('a run that is %s without a stored turn leaves %j', async (run, history) => {
		const a = worker();
		await a.enter('hi');
		const { ticket } = await a.pass('there');
		await beginAnswer(a.scope, ticket);
		await endLease(a.scope, ticket, run);
		await endLease(a.scope, ticket);
		expect(await a.history()).toEqual(history);
		expect(brief(await a.pass('next'))).toBe('ready: next');
	});

	test('the messages of a dead execution go out with the next one, after a full quiet period', async () => {
		const a = worker();
		await a.enter('orphan');
		await backend.age(3600);
		const next = await worker(a.key).send('hello?', PATIENT);
		expect(await next.state()).toBe('waiting');
		await backend.age(101);
		expect(await next.left()).toBe('ready: orphan, hello?');
	});

	test('under a pause messages are stored, a waiting burst too, until it ends', async () => {
		const a = worker();
		await a.enter('hi');
		const waiting = await a.send('a human please', PATIENT);
		await pause(worker(a.key).scope, 600);
		expect(await waiting.left()).toBe('paused: hi, a human please');
		expect(brief(await a.pass('thanks', {}, PATIENT))).toBe('paused: thanks');
		expect(await a.history()).toEqual(['hi', 'a human please', 'thanks']);
		await backend.age(601);
		expect(brief(await a.pass('bot?'))).toBe('ready: bot?');

		await pause(a.scope, 0);
		await backend.age(10 * 86_400);
		expect((await a.pass('still there')).exit).toBe('paused');
		await resume(a.scope);
		expect((await a.pass('and now')).exit).toBe('ready');
	});

	test('a paused message is stored after the answer that was under way', async () => {
		const a = worker();
		const { ticket } = await a.pass('get me a human');
		await beginAnswer(a.scope, ticket);
		await pause(a.scope, 600);
		const next = await worker(a.key).send('quickly');
		expect(await next.state()).toBe('waiting');
		await a.answer(ticket, 'one moment');
		await endLease(a.scope, ticket);
		await next.left();
		expect(await a.history()).toEqual(['get me a human', 'one moment', 'quickly']);
	});

	test('a burst outlasts the expiry of its conversation', async () => {
		const a = worker(unique(), { ttlSeconds: 30 });
		await a.enter('one');
		const waiting = await a.send('two', PATIENT);
		await backend.age(101);
		expect(await waiting.left()).toBe('ready: one, two');
	});

	test('deleting a conversation takes its waiting messages, and none comes back', async () => {
		const a = worker();
		const asked = unique('asked');
		const waits = unique('waits');
		const { ticket } = await a.pass(asked);
		await beginAnswer(a.scope, ticket);
		const waiting = await a.send(waits, PATIENT);
		await eraseConversation(a.scope);
		expect(await waiting.left()).toBe('skipped: deleted');
		for (const step of [beginAnswer, renewLease, endLease]) await step(a.scope, ticket);
		expect(await backend.dump()).not.toMatch(new RegExp(`${asked}|${waits}`));
	});

	test('with two workers, redeliveries and pauses, each message leaves and is stored once', async () => {
		const key = unique();
		const workers = [worker(key), worker(key)];
		const out = [];
		const waits = [];
		const texts = Array.from({ length: 40 }, (_, n) => `m${n}`);
		for (const [n, text] of texts.entries()) {
			if (n % 14 === 7) await pause(workers[0].scope, 0);
			if (n % 14 === 10) await resume(workers[0].scope);
			const entries = await Promise.all(workers.map((w) => w.enter(text, { messageId: text })));
			const serve = async (entry, at) => {
				const { scope, answer } = workers[at];
				const { burst = [], ticket } = entry.exit
					? entry
					: await awaitDeparture(scope, entry, AT_ONCE);
				out.push(...burst.map((message) => message.text));
				if (!ticket) return;
				await beginAnswer(scope, ticket);
				await answer(ticket, 'ok');
				await endLease(scope, ticket);
			};
			waits.push(...entries.map(serve));
		}
		await Promise.all(waits);
		expect(out.toSorted()).toEqual(texts.toSorted());
		expect((await workers[0].history()).join('\n').match(/m\d+/g).toSorted()).toEqual(
			texts.toSorted(),
		);
	});
});
