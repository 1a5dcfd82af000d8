// What staff work with, on every store: details, who waits, who has gone silent, and their replies.
import { randomUUID } from 'node:crypto';

import { beforeEach, describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { setDetails } from '#core/features/hand-off/details';
import { FOR_EVER } from '#core/storage/documents';
import { arrive } from '#core/features/gate/arrive';
import { arriveFromBusiness, recordNow, recordSent } from '#core/features/gate/colleague';
import { pause, resume } from '#core/features/hand-off/take-over';
import { awaitDeparture } from '#core/features/gate/wait';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { exportUser } from '#core/operations/export-user';
import { takeIdle } from '#core/operations/idle';
import { listConversations } from '#core/operations/list';
import { changeMark, noteInboxChange } from '#core/operations/changes';
import { addNote, beginReply, deliveryOf, endReply } from '#core/operations/reply';
import { listRows, rereadRows } from '#core/operations/rows';
import { searchAll } from '#core/operations/search';
import { recordOf } from '#core/operations/transcript';
import { transcriptOf, viewConversation } from '#core/operations/view';
import { Runtime } from '#core/index';
import { handOff } from '#core/agent/tool/hand-off';
import { exportChat } from '../../nodes/MemoryInbox/export';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { watched } from '../support/watching.mjs';
import { commit, document } from '../support/entries.mjs';

let backend, store, runtime;

const memoryFor = (key, options, on = store) => openMemory(on, key, { runtime, ...options });
const scopeOf = (...which) => memoryFor(...which).scope;
const list = (query, ...where) => listConversations(scopeOf('', ...where), { limit: 50, ...query });
const keysIn = async (...which) => (await list(...which)).conversations.map(({ key }) => key);
const overviewOf = async (key) => (await list()).conversations.find((each) => each.key === key);
const message = (role, text) =>
	recordOf({ role, text, author: role === 'operator' ? 'Desk' : null });
const send = (key, role, text, options) =>
	recordSent(scopeOf(key, options), {
		record: message(role, text),
		text,
		isColleague: role === 'operator',
	});

async function throughGate(key, text, options) {
	const scope = scopeOf(key, options);
	const entry = await arrive(scope, { text, fields: {} });
	return await awaitDeparture(scope, entry, { quietMs: 0, maxWaitMs: 0 });
}

/** So that two steps do not share a millisecond. */
const aMoment = () => new Promise((resolve) => setTimeout(resolve, 3));

describe.each(BACKENDS)('%s', (_name, open) => {
	beforeEach(() => {
		backend = closing(open());
		[store, runtime] = [backend.chats, new Runtime()];
	});

	describe('details', () => {
		test('are set one at a time, listed, and filtered by in any case', async () => {
			await memoryFor('a', { userName: 'Acme Ltd' }).turn('hi', 'hello');
			await memoryFor('b', { userName: 'Müller GmbH' }).turn('hi', 'hello');
			await setDetails(scopeOf('a'), { tags: ' VIP, refund，vip,', status: 'Open' });
			await setDetails(scopeOf('a'), { assignee: 'Billing' });
			await setDetails(scopeOf('b'), { tags: ['vip', 'a, b', 7] });
			expect(await overviewOf('a')).toMatchObject({
				name: 'Acme Ltd',
				tags: ['VIP', 'refund'],
				status: 'Open',
				assignee: 'Billing',
			});
			expect((await overviewOf('b')).tags).toEqual(['vip', 'a, b', '7']);
			for (const [filter, expected] of [
				[{ name: 'MÜLL' }, 'b'],
				[{ tags: 'vip' }, 'ab'],
				[{ tags: 'vip, Refund' }, 'a'],
				[{ status: ' open' }, 'a'],
				[{ assignee: 'billing' }, 'a'],
				[{ assignee: 'bill' }, ''],
				[{ assignee: null }, 'b'],
				[{ name: '', tags: '', status: '', assignee: '' }, 'ab'],
			])
				expect((await keysIn(filter)).sort().join(''), JSON.stringify(filter)).toBe(expected);
		});

		test("keep the staff's name over the User Name, until it is cleared", async () => {
			await memoryFor('a', { userName: 'acme' }).turn('hi', 'hello');
			await setDetails(scopeOf('a'), { name: 'Acme Ltd' });
			await throughGate('a', 'again', { userName: 'acme 2' });
			await memoryFor('a', { userName: 'acme 2' }).turn('again', 'hello');
			expect((await overviewOf('a')).name).toBe('Acme Ltd');
			expect((await setDetails(scopeOf('a'), { name: '' })).name).toBe('acme 2');
			await expect(
				setDetails(scopeOf('a'), { name: 'x'.repeat(201), status: 's' }),
			).rejects.toThrow('Name has 201 characters');
			expect((await overviewOf('a')).status).toBe(null);
		});

		test('are exported and erased with their person, in a group and before any message too', async () => {
			const as = (userKey) => ({ userKey, userName: `name of ${userKey}` });
			await memoryFor('own', as('u1')).turn('hi', 'hello');
			await memoryFor('group', as('u2')).turn('hi', 'hello');
			await memoryFor('group', as('u1')).turn('hi', 'hello');
			await setDetails(scopeOf('unwritten', as('u1')), { name: 'name of u1' });
			const scope = scopeOf('', as('u1'));
			const { conversations } = await exportUser(scope, scope.user);
			expect(conversations.filter((it) => JSON.stringify(it).includes('name of u1'))).toHaveLength(
				3,
			);
			await eraseUser(scope, scope.user);
			for (const key of ['own', 'group', 'unwritten'])
				expect((await setDetails(scopeOf(key), {})).name, key).toBe(null);
		});
	});

	describe('waiting', () => {
		const waiting = () => keysIn({ state: 'waiting' });

		test("lasts from the hand-off or the customer's message until a colleague answers", async () => {
			for (const key of 'abc') await memoryFor(key).turn('hi', 'hello');
			await handOff(scopeOf('b'), 'a refund', {});
			await aMoment();
			await pause(scopeOf('a'), 0);
			expect(await waiting()).toEqual(['b', 'a']);
			const { waitingSince } = await overviewOf('b');

			await throughGate('b', 'anyone there?');
			await send('b', 'assistant', 'A colleague is on the way');
			await recordNow(scopeOf('b'), message('note', 'a note'));
			await pause(scopeOf('b'), 3600);
			expect((await list({ state: 'waiting' })).conversations[0]).toMatchObject({
				key: 'b',
				waitingSince,
			});

			await send('b', 'operator', 'Here I am');
			expect(await waiting()).toEqual(['a']);
			expect((await overviewOf('b')).waitingSince).toBeNull();
			await aMoment();
			await throughGate('b', 'thanks, and one more thing');
			expect(await waiting()).toEqual(['a', 'b']);
			await arriveFromBusiness(scopeOf('a'), { text: 'From the phone', messageId: '1' }, 3600);
			await resume(scopeOf('b'));
			expect(await waiting()).toEqual([]);
			expect(await keysIn({ state: 'paused' })).toEqual(['a']);
			await aMoment();
			await recordNow(scopeOf('a'), human('by Append'));
			expect(await waiting()).toEqual(['a']);
			await deleteConversation(scopeOf('a'));
			expect(await waiting()).toEqual([]);
			expect(await keysIn({ state: 'paused' })).toEqual([]);
		});

		test('begins with the first of many unanswered messages', async () => {
			await pause(scopeOf('a'), 0);
			expect(await waiting()).toEqual([]);
			await aMoment();
			const first = await recordNow(scopeOf('a'), human('first'));
			for (let n = 0; n < 12; n++) await recordNow(scopeOf('a'), human('more'));
			expect((await overviewOf('a')).waitingSince).toBe(new Date(first).toISOString());
		});

		test('takes in the pauses of format 2', async () => {
			const { session } = scopeOf('old');
			const at = Date.UTC(2026, 0, 1);
			const records = [human('q'), ai('a'), human('unanswered'), human('again')];
			await appendMessages(
				scopeOf('old'),
				records.map((record, n) => ({ record, at: at + n * 1000 })),
			);
			await commit(session, { put: { pause: document('{}', { expiresAt: FOR_EVER }) } });
			await store.directory('paused ""').raise([{ storedKey: session.storedKey(), at }]);
			expect((await list({ state: 'waiting' })).conversations).toMatchObject([
				{ key: 'old', waitingSince: '2026-01-01T00:00:02.000Z' },
			]);
			expect(await keysIn({ state: 'paused' })).toEqual(['old']);
		});

		test('pages, reads no more than its page, and drops pauses that have run out', async () => {
			const keys = Array.from({ length: 30 }, (_, n) => `k${n}`);
			for (const [n, key] of keys.entries()) {
				await recordNow(scopeOf(key), human('hi'));
				await pause(scopeOf(key), n < 10 ? 60 : 0);
				await aMoment();
			}
			await backend.age(61);
			const costs = [];
			for (const [state, expected] of [
				['waiting', keys.slice(10)],
				['paused', keys.slice(10).toReversed()],
			]) {
				const seen = [];
				for (let cursor; cursor !== null;) {
					const page = await list({ state, limit: 7, cursor });
					seen.push(...page.conversations.map(({ key }) => key));
					cursor = page.nextCursor;
				}
				expect(seen).toEqual(expected);
				const spy = watched(store);
				await list({ state, limit: 3 }, {}, spy.store);
				costs.push([spy.calls.length, spy.total('entries')]);
			}
			expect(costs).toEqual([
				[1, 4],
				[1, 4],
			]);
		});
	});

	describe('take idle', () => {
		const take = async (idleFor = 60, options) =>
			(await takeIdle(scopeOf('', options), { idleFor, limit: 50 })).map(({ key }) => key).sort();
		const ago = (key, seconds, role = 'user', options) =>
			appendMessages(scopeOf(key, options), [
				{ record: message(role, 'words'), at: Date.now() - seconds * 1000 },
			]);

		test('gives each silence once for each Idle For, and none from before the first call', async () => {
			await ago('old', 61);
			expect(await take()).toEqual([]);
			expect(await take(30)).toEqual([]);
			await ago('a', 60);
			await ago('b', 30);
			await ago('new', 0);
			await ago('other', 60, 'user', { namespace: 'other' });
			expect(await take()).toEqual(['a']);
			expect(await take(30)).toEqual(['b']);
			expect(await take()).toEqual([]);
			expect(await take(30)).toEqual([]);
			await aMoment();
			await ago('a', 60);
			expect(await take()).toEqual(['a']);
			expect(await take()).toEqual([]);
		});

		test("counts the customer's and a colleague's words, and no note, detail or follow-up", async () => {
			await take();
			for (const key of ['noted', 'answered', 'followed']) await ago(key, 60);
			await recordNow(scopeOf('noted'), message('note', 'a note'));
			await setDetails(scopeOf('noted'), { status: 'open' });
			await send('answered', 'operator', 'Here I am');
			expect(await take(60, { execution: '7' })).toEqual(['followed', 'noted']);
			await aMoment();
			await ago('noted', 60, 'assistant');
			await ago('followed', 60, 'operator', { execution: '7' });
			expect(await take()).toEqual([]);
		});

		test('leaves a conversation alone while it is paused or a message is at the gate', async () => {
			await take();
			for (const key of ['paused', 'writing']) await ago(key, 60);
			await pause(scopeOf('paused'), 0);
			await arrive(scopeOf('writing'), { text: 'still here', fields: {} });
			expect(await take()).toEqual([]);
			await resume(scopeOf('paused'));
			expect(await take()).toEqual(['paused']);
		});

		test('never gives one conversation to two workers, and keeps what is over the limit', async () => {
			await take();
			const keys = Array.from({ length: 20 }, (_, n) => `k${n}`).sort();
			for (const key of keys) await ago(key, 60);
			const worker = () =>
				takeIdle(scopeOf('', { runtime: new Runtime() }), { idleFor: 60, limit: 4 });
			const taken = (await Promise.all([worker(), worker(), worker()])).flat();
			expect(taken).toHaveLength(12);
			expect([...taken.map(({ key }) => key), ...(await take())].sort()).toEqual(keys);
		});
	});

	test('a search reads many conversations at once, and the page can stop it and go on', async () => {
		const long = Array.from({ length: 1200 }, (_, n) => ({
			record: human(n ? 'hay' : 'the NEEDLE'),
		}));
		await appendMessages(scopeOf('long'), long);
		await list();
		const at = Date.now() + 60_000;
		await Promise.all(
			Array.from({ length: 230 }, (_, n) =>
				appendMessages(scopeOf(`k${n}`), [{ record: human('hay'), at: at + n }]),
			),
		);
		await setDetails(scopeOf('k229'), { name: 'Needle & Thread' });
		const spy = watched(store);
		const found = await searchAll(scopeOf('', {}, spy.store), { query: 'needle', limit: 5 });
		expect(found.map(({ key }) => key)).toEqual(['long']);
		expect(spy.calls.length).toBeLessThan(8);

		const query = { text: 'needle', limit: 50, maxRead: 50 };
		const first = await listRows(scopeOf(''), query);
		expect(first.conversations).toMatchObject([{ key: 'k229' }]);
		expect(
			await listRows(scopeOf(''), { ...query, maxRead: 500, cursor: first.nextCursor }),
		).toMatchObject({
			conversations: [{ key: 'long', mention: { excerpt: 'the NEEDLE' } }],
			nextCursor: null,
		});
	});

	describe('the inbox', () => {
		const texts = async (key, range = {}) =>
			(await transcriptOf(scopeOf(key), range)).messages.map(({ text }) => text);

		test('finds no conversation of another namespace', async () => {
			await memoryFor('a', { namespace: 'bot' }).turn('hi', 'hello');
			await pause(scopeOf('b', { namespace: 'bot' }), 0);
			await memoryFor('c__d').turn('hi', 'hello');
			for (const key of ['a__bot', 'b__bot', 'nobody'])
				expect(await viewConversation(scopeOf(key)), key).toBeUndefined();
			expect((await viewConversation(scopeOf('c__d'))).key).toBe('c__d');
		});

		test('shows the newest messages, keeps them as more arrive, and gives older ones', async () => {
			await fill(store, 'a', 60, (n) => [human(`q${n}`), ai(`a${n}`)]);
			const from = BigInt((await transcriptOf(scopeOf('a'), {})).from);
			await memoryFor('a').turn('q61', 'a61');
			const starts = [{}, { from }, { from, older: true }].map((range) => texts('a', range));
			expect((await Promise.all(starts)).map(([first]) => first)).toEqual(['q37', 'q36', 'q11']);
		});

		test('finds every word, in any order, message and spelling', async () => {
			await memoryFor('a', { userName: 'José Núñez' }).turn('My trampoline is torn', 'Sorry');
			await memoryFor('a', { userName: 'José Núñez' }).turn(
				'A refund to Hauptstraße, please',
				'Yes',
			);
			await memoryFor('b').turn('A refund, please', 'Yes');
			const found = async (text) =>
				(await listRows(scopeOf(''), { text, limit: 9 })).conversations.map(({ key }) => key);
			for (const text of ['jose', 'NUNEZ josé', 'trampoline refund', 'refund jose', 'hauptstrasse'])
				expect(await found(text), text).toEqual(['a']);
			expect(await found('refund bicycle')).toEqual([]);
		});

		test.each([
			['احمد', 'اسمي أَحْمَد'],
			['مشكله', 'عندي مشكـــلة'],
			['4711', 'الطلب ٤٧١١'],
			['ЕЛКА', 'Где моя ёлка?'],
			['退款，蹦床', '我的蹦床坏了我要退款'],
			['"refund", trampoline?', 'A refund for my trampoline'],
			['???', 'Hello???'],
		])('finds %s in %s', async (text, said) => {
			await memoryFor('a').turn(said, 'Yes');
			await memoryFor('b').turn('Something else', 'Yes');
			expect((await listRows(scopeOf(''), { text, limit: 9 })).conversations).toMatchObject([
				{ key: 'a' },
			]);
		});

		test.each([
			['Arabic with vowel signs', 'مَرْحَبًا '.repeat(200), 'طلب', 40],
			['Korean', '안녕하세요 '.repeat(200), '환불', 16],
			['Chinese', '你好'.repeat(200), '退款', 16],
		])('shows the word that it found within a row of %s', async (_name, before, text, fitting) => {
			await memoryFor('a').turn(before + text, 'Yes');
			const [row] = (await listRows(scopeOf(''), { text, limit: 9 })).conversations;
			expect(row.mention.excerpt.slice(0, fitting)).toContain(text);
		});

		test("takes an erased person's words out of a search that found them in a group", async () => {
			await memoryFor('group', { userKey: 'u2' }).turn('My parcel is here', 'Good');
			await memoryFor('group', { userKey: 'u1' }).turn('My parcel has insulin', 'Oh');
			const scope = scopeOf('', { userKey: 'u1' });
			const search = async (text) => (await listRows(scope, { text, limit: 9 })).conversations;
			const ofParcel = await search('parcel');
			const ofInsulin = await search('insulin');
			expect(await rereadRows(scope, ofInsulin, { text: 'insulin' })).toHaveLength(1);
			await eraseUser(scope, scope.user);
			expect(await rereadRows(scope, ofInsulin, { text: 'insulin' })).toEqual([]);
			expect(await rereadRows(scope, ofParcel, { text: 'parcel' })).toMatchObject([
				{ mention: { excerpt: 'My parcel is here' } },
			]);
		});

		test.each([
			['before a pause', (assign, scope) => assign().then(() => pause(scope, 60))],
			['during a pause', (assign, scope) => pause(scope, 60).then(assign)],
			[
				'before a reply that pauses',
				async (assign, scope) => {
					await assign();
					const record = message('operator', 'Here');
					await recordSent(scope, { record, text: 'Here', isColleague: true, pauseSeconds: 60 });
				},
			],
		])('drops an assignee who was set %s, once that has run out', async (_name, begin) => {
			const scope = scopeOf('a');
			const assign = () => setDetails(scope, { assignee: 'Billing' });
			await memoryFor('a').turn('hi', 'hello');
			await begin(assign, scope);
			expect((await overviewOf('a')).assignee).toBe('Billing');
			await backend.age(61);
			await aMoment();
			await handOff(scope, 'a refund', {});
			expect((await overviewOf('a')).assignee).toBeNull();
			await assign();
			await pause(scope, 3600);
			expect((await overviewOf('a')).assignee).toBe('Billing');
		});

		test('exports only what the customer was given, unless notes are asked for', async () => {
			const scope = scopeOf('a');
			const said = [
				{ role: 'user', text: 'A refund, please' },
				{ role: 'user', text: 'INTERNAL: probably a fraudster', hidden: true },
				{ role: 'assistant', text: '{"reply":"No","why":"a fraudster"}', shownText: 'No' },
			];
			await appendMessages(
				scope,
				said.map((plain) => ({ record: recordOf(plain) })),
			);
			const chat = { scope, view: await viewConversation(scope) };
			const plain = await exportChat(chat, undefined, false);
			expect(plain.messages.map(({ text }) => text)).toEqual(['A refund, please', 'No']);
			const whole = await exportChat(chat, undefined, true);
			expect(whole.messages.map(({ text }) => text)).toEqual(said.map(({ text }) => text));
		});

		test('rereads only the rows of its namespace that are still there', async () => {
			for (const key of 'ab') await memoryFor(key).turn('hi', 'hello');
			await memoryFor('c', { namespace: 'bot' }).turn('hi', 'hello');
			await pause(scopeOf('d', { namespace: 'bot' }), 0);
			await deleteConversation(scopeOf('b'));
			const shown = ['a', 'b', 'c__bot', 'd__bot'].map((storedKey) => ({ storedKey }));
			expect(await rereadRows(scopeOf(''), shown, {})).toMatchObject([{ key: 'a' }]);
		});

		test('has a mark that stays while nothing changes, and differs after each change', async () => {
			const scope = scopeOf('a');
			const changes = {
				turn: () => memoryFor('a').turn('hi', 'hello'),
				pause: () => pause(scope, 0),
				resume: () => resume(scope),
				arrival: () => arrive(scope, { text: 'more', fields: {} }),
				staff: () => noteInboxChange(scope),
				'staff again': () => noteInboxChange(scope),
				deletion: () => deleteConversation(scope),
			};
			for (const [name, change] of Object.entries(changes)) {
				const before = await changeMark(scope);
				expect(await changeMark(scope), name).toBe(before);
				await aMoment();
				await change();
				expect(await changeMark(scope), name).not.toBe(before);
			}
		});

		test('keeps a customer waiting who wrote while the reply was being sent', async () => {
			const scope = scopeOf('a');
			await pause(scope, 0);
			const asked = await recordNow(scope, human('Send it again'));
			await beginReply(scope, 'one', { author: 'Desk', seenUntil: asked });
			await aMoment();
			const corrected = await recordNow(scope, human('Wait, wrong address!'));
			await endReply(scope, { id: 'one', text: 'It is on its way', author: 'Desk' }, 'sent');
			expect((await listRows(scope, { state: 'waiting', limit: 9 })).conversations).toMatchObject([
				{ question: 'Wait, wrong address!', waitingSince: new Date(corrected).toISOString() },
			]);
			await beginReply(scope, 'two', { author: 'Desk', seenUntil: corrected });
			await endReply(scope, { id: 'two', text: 'Changed', author: 'Desk' }, 'sent');
			expect(await keysIn({ state: 'waiting' })).toEqual([]);
		});

		test('stores a note once, however often it arrives', async () => {
			await memoryFor('a').turn('hi', 'hello');
			const note = { id: randomUUID(), text: 'A regular', author: 'Desk' };
			await Promise.all([addNote(scopeOf('a'), note), addNote(scopeOf('a'), note)]);
			await memoryFor('a').turn('more', 'yes');
			await addNote(scopeOf('a'), note);
			expect(await texts('a')).toEqual(['hi', 'hello', 'A regular', 'more', 'yes']);
		});

		test("keeps both colleagues' changes to the tags", async () => {
			await memoryFor('a').turn('hi', 'hello');
			const { tags } = await setDetails(scopeOf('a'), { tags: 'old, vip' });
			await Promise.all(
				['old, vip, late', 'vip, refund'].map((typed) =>
					setDetails(scopeOf('a'), { tags: typed }, tags),
				),
			);
			expect((await overviewOf('a')).tags.toSorted()).toEqual(['late', 'refund', 'vip']);
		});

		test('sends a reply once, and stores it when its workflow has ended', async () => {
			await memoryFor('a').turn('hi', 'hello');
			const scope = scopeOf('a');
			const begun = await Promise.all([1, 2, 3].map(() => beginReply(scope, 'one')));
			expect(begun.filter(Boolean)).toHaveLength(1);
			for (const id of ['two', 'three']) await beginReply(scope, id);
			await endReply(scope, { id: 'one', text: 'lost', author: 'Desk' }, 'uncertain');
			await endReply(scope, { id: 'two', text: 'sent', author: 'Desk' }, 'sent');
			expect(await texts('a')).toEqual(['hi', 'hello', 'lost', 'sent']);
			expect(await deliveryOf(scope, 'one')).toBe('uncertain');
			expect(await deliveryOf(scope, 'two')).toBe('sent');
			await deleteConversation(scope);
			await endReply(scope, { id: 'three', text: 'too late', author: 'Desk' }, 'sent');
			expect(await texts('a')).toEqual([]);
		});
	});
});
