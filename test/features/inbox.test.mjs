// What the Conversations node does, on every store.
import { beforeEach, describe, expect, inject, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { setSummary } from '#core/features/summary/document';
import { pause } from '#core/features/hand-off/take-over';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { getConversation } from '#core/operations/get';
import { importMessages } from '#core/operations/import';
import { listConversations } from '#core/operations/list';
import { searchAll, searchConversation, searchConversationsOfUser } from '#core/operations/search';
import { recordOf } from '#core/operations/transcript';
import { Runtime } from '#core/index';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { scriptedFacts } from '../../scripts/lib/model/facts.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { ai, append, calls, fill, human, result, words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing, postgres, SERVER_BACKENDS } from '../support/backends.mjs';
import { transcript } from '../support/entries.mjs';
import { variablesIn } from '../support/variables.mjs';
import { beforeCommits, watched } from '../support/watching.mjs';

let backend, store, runtime;

const memoryFor = (key, options, on = store) => openMemory(on, key, { runtime, ...options });
const scopeOf = (...which) => memoryFor(...which).scope;
const START = Date.UTC(2026, 0, 1);
const sayAt = (key, text, minute, options) =>
	appendMessages(scopeOf(key, options), [{ record: human(text), at: START + minute * 60_000 }]);
const list = (query, options) => listConversations(scopeOf('', options), { limit: 50, ...query });
const keysIn = async (...which) => (await list(...which)).conversations.map(({ key }) => key);
const get = (scope, query) =>
	getConversation(scope, { limit: 50, end: 'newest', withTools: false, ...query });

function using(open) {
	beforeEach(() => {
		backend = closing(open());
		[store, runtime] = [backend.chats, new Runtime()];
	});
}

describe.each(BACKENDS)('%s', (_name, open) => {
	using(open);

	describe('list', () => {
		test('is by last activity, and filters by user, time and state', async () => {
			await sayAt('a', 'first', 1, { userKey: 'u1' });
			await sayAt('b', 'second', 2, { userKey: 'u2' });
			await sayAt('c', 'third', 3, { userKey: 'u1' });
			await sayAt('a', 'fourth', 4, { userKey: 'u1' });
			await pause(scopeOf('b'), 60);
			expect((await list({ limit: 1 })).conversations).toEqual([
				{
					key: 'a',
					userKey: 'u1',
					lastAt: '2026-01-01T00:04:00.000Z',
					lastMessage: 'fourth',
					startedAt: '2026-01-01T00:01:00.000Z',
					turns: 1,
					handedOff: false,
					failed: false,
					pausedUntil: null,
					...{ name: null, tags: [], status: null, assignee: null, waitingSince: null },
				},
			]);
			const filters = [
				{},
				{ userKey: 'u1' },
				{ state: 'paused' },
				{ state: 'notPaused' },
				{ activeAfter: START + 180_000 },
				{ activeBefore: START + 180_000 },
			];
			for (const [n, expected] of ['acb', 'ac', 'b', 'ac', 'ac', 'b'].entries()) {
				expect((await keysIn(filters[n])).join('')).toBe(expected);
			}
			await deleteConversation(scopeOf('c'));
			expect(await keysIn()).toEqual(['a', 'b']);
			expect(await keysIn({ userKey: 'u1' })).toEqual(['a']);
		});

		test('pages without gaps or repeats while chats go on', async () => {
			const keys = Array.from({ length: 30 }, (_, n) => `k${String(n).padStart(2, '0')}`);
			for (const [n, key] of keys.entries()) await sayAt(key, 'x', n >> 2);
			const seen = [];
			let cursor;
			for (let page = 0; cursor !== null; page++) {
				const { conversations, nextCursor } = await list({ limit: 4, cursor });
				seen.push(...conversations.map(({ key }) => key));
				for (const key of [keys[page * 3], keys[29 - page], `new ${page}`])
					await sayAt(key, 'y', 100 + page);
				cursor = nextCursor;
			}
			expect(seen).toEqual(keys.toReversed());
			await expect(list({ cursor: 'junk' })).rejects.toThrow('Cursor is not one');
		});

		test('stays within its namespace, and each key opens its conversation', async () => {
			const keys = ['plain', 'a__b', 'nul\0', 'lone\ud800', 'a~sm~b', 'k'.repeat(3000)];
			for (const namespace of ['', 'bot']) {
				for (const [n, key] of keys.entries())
					await sayAt(key, `${namespace} ${n}`, n, { namespace });
			}
			for (const namespace of ['', 'bot']) {
				const listed = (await keysIn({}, { namespace })).toReversed();
				const pages = await Promise.all(listed.map((key) => get(scopeOf(key, { namespace }))));
				expect(pages.map(({ messages }) => messages[0].text)).toEqual(
					keys.map((_, n) => `${namespace} ${n}`),
				);
				expect((await get(scopeOf(listed.at(-1), { namespace: 'third' }))).messages).toEqual([]);
			}
		});

		test('reads only the sessions of its page', async () => {
			for (let n = 0; n < 120; n++) await sayAt(`k${n}`, 'x', n);
			await list();
			const spy = watched(store);
			await listConversations(scopeOf('', {}, spy.store), { limit: 5 });
			expect(spy.total('entries')).toBeLessThanOrEqual(6);
		});
	});

	test('get pages from either end, and what is not there is empty', async () => {
		await fill(store, 'a', 1200, (n) => [human(`q${n}`), calls('c'), result('c'), ai(`a${n}`)]);
		for (const end of ['newest', 'oldest']) {
			const pages = [];
			for (let cursor; cursor !== null;) {
				const page = await get(scopeOf('a'), { limit: 700, end, cursor });
				pages[end === 'newest' ? 'unshift' : 'push'](page.messages.map(({ text }) => text));
				cursor = page.nextCursor;
			}
			expect(pages.flat()).toEqual(
				Array.from({ length: 1200 }, (_, n) => [`q${n + 1}`, `a${n + 1}`]).flat(),
			);
		}
		expect(await get(scopeOf('none'))).toEqual({ summary: null, messages: [], nextCursor: null });
	});

	test('import takes what get gives, from another store, with dates and authors', async () => {
		const from = scopeOf('a', { userKey: 'u1' }, freshStore());
		const records = [
			human('q'),
			calls('c'),
			result('c'),
			ai('a'),
			...['operator', 'note'].map((role) => recordOf({ role, author: 'Support', text: role })),
		];
		await appendMessages(
			from,
			records.map((record, n) => ({ record, at: n === 3 ? null : START + n })),
		);
		await setSummary(from, 'So far');
		const exported = await get(from, { withTools: true });
		expect(exported.messages.map(({ role, author }) => `${role} ${author}`)).toEqual([
			'user u1',
			'assistant null',
			'tool lookup',
			'assistant null',
			'operator Support',
			'note Support',
		]);
		await importMessages(scopeOf('b'), JSON.stringify(exported));
		const imported = await get(scopeOf('b'), { withTools: true });
		// Postgres dates a row by itself.
		expect({
			...imported,
			messages: imported.messages.with(3, { ...imported.messages[3], at: null }),
		}).toEqual(exported);
		expect(await keysIn({ userKey: 'u1' })).toEqual(['b']);
	});

	test('search finds by rank in a conversation or a user, and exact text in all', async () => {
		await sayAt('a', 'Where is order AB-77?', 1, { userKey: 'u1' });
		await sayAt('b', 'I ordered 100%_* cotton, ab-77', 2, { userKey: 'u2' });
		await sayAt('c', 'My orders: AB-77', 3, { userKey: 'u1' });
		await sayAt('a', '1000 thanks for AB-77', 4, { userKey: 'u1' });
		await sayAt('a', 'AB-77', 5, { namespace: 'other' });
		const keys = async (search, scope, query, limit = 9) =>
			(await search(scope, { query, limit })).map(({ key }) => key).join('');
		expect(await keys(searchAll, scopeOf(''), 'AB-77')).toBe('acba');
		expect(await keys(searchAll, scopeOf(''), 'AB-77', 2)).toBe('ac');
		for (const query of ['%', '_', '*', '100%'])
			expect(await keys(searchAll, scopeOf(''), query)).toBe('b');
		expect(
			(await searchConversation(scopeOf('a'), { query: 'ordering', limit: 1 }))[0],
		).toMatchObject({ key: 'a', role: 'user', text: 'Where is order AB-77?' });
		expect(
			[
				...new Set(await keys(searchConversationsOfUser, scopeOf('', { userKey: 'u1' }), 'order')),
			].sort(),
		).toEqual(['a', 'c']);
	});

	describe('erasing a user', () => {
		const learn = async ({ input }) => JSON.stringify(scriptedFacts(input));
		const summarize = async ({ input }) => input.match(/Zebedee|Other/g).join();
		const as = (userKey) => ({ userKey, learn, summarize, recall: true, maxTokens: 150 });
		const place = () => ({ store: backend.variables, namespaces: [''] });
		const erase = (on) => {
			const scope = scopeOf('', as('u1'), on);
			return eraseUser(scope, scope.user, place());
		};

		beforeEach(async () => {
			for (let n = 0; n < 7; n++) {
				await memoryFor('own', as('u1')).turn(words('My name is Zebedee.', 40), 'ok');
				await memoryFor('group', as('u1')).turn(words('Zebedee', 20), 'Hi Zebedee');
				await memoryFor('group', as('u2')).turn(words('Other', 20), 'Hi');
				await runtime.idle();
			}
			for (const [scope, key, value] of [
				['user', 'u1', 'Zebedee'],
				['conversation', 'own', 'Zebedee'],
				['conversation', 'group', 'kept'],
			]) {
				await variablesIn(backend.variables.bag(scope, key, 600)).set([
					{ name: 'n', type: 'string', value, ttlSeconds: 0 },
				]);
			}
		});

		async function expectNoTrace() {
			await runtime.idle();
			const dump = await backend.dump();
			expect(/Zebedee/.test(dump)).toBe(false);
			expect(/kept/.test(dump)).toBe(true);
			expect(/Other/.test(dump)).toBe(true);
			expect(await transcript(store.session('group'))).toHaveLength(14);
		}

		test('leaves no trace of them, and says how much went', async () => {
			expect(await erase()).toEqual({ conversations: 2, messages: 28, facts: 1, variables: 2 });
			await expectNoTrace();
			expect(await erase()).toEqual({ conversations: 0, messages: 0, facts: 0, variables: 0 });
		});

		test('is not undone by turns in flight, in any conversation', async () => {
			const flying = ['own', 'group', 'new'].map((key) => memoryFor(key, as('u1')));
			flying.push(memoryFor('newer', { userKey: 'u1' }), memoryFor('group', { userKey: 'u1' }));
			for (const { load } of flying) await load('Zebedee');
			await erase();
			for (const { save, memory } of flying) await save('Zebedee', 'ok').then(() => memory.close());
			await expectNoTrace();
		});

		test('can be run again, wherever it is cut off', async () => {
			let cuts = 0;
			for (let done = false; !done; cuts++) {
				let left = cuts;
				const cutOff = beforeCommits(store, () => left-- === 0 && Promise.reject(new Error('cut')));
				done = await erase(cutOff).then(Boolean, () => false);
			}
			expect(cuts).toBeGreaterThan(3);
			await expectNoTrace();
		});
	});
});

describe.each(SERVER_BACKENDS)('%s', (_name, open) => {
	using(open);

	describe("with chats that n8n's own node writes,", () => {
		const DAY = 86_400_000;
		const longAgo = (key) =>
			appendMessages(scopeOf(key), [{ record: human('x'), at: Date.now() - 200 * DAY }]);
		async function n8nWrites(key) {
			const { query, table, client, prefix } = backend;
			if (client)
				return await client.lpush(prefix + key, '{"type":"human","data":{"content":"now"}}');
			const insert = `INSERT INTO ${table} (session_id, message) VALUES ($1, $2)`;
			await query(insert, [key, { type: 'human', content: 'now' }]);
		}
		async function listing(query) {
			const { scope, warnings } = memoryFor('');
			const { conversations } = await listConversations(scope, { limit: 50, ...query });
			return { keys: conversations.map(({ key }) => key), warning: warnings.join() };
		}

		beforeEach(async () => {
			await backend.query?.(
				`CREATE TABLE ${backend.table} (id serial PRIMARY KEY, session_id varchar(255) NOT NULL, message jsonb NOT NULL)`,
			);
			for (const key of ['old', 'older', 'continued']) await longAgo(key);
			for (const key of ['theirs 1', 'theirs 2', 'continued']) await n8nWrites(key);
		});

		test.each([
			['Active Before', { activeBefore: Date.now() - 90 * DAY }],
			['Active After', { activeAfter: 0 }],
		])('%s leaves the undated ones out, and counts them', async (_name, filter) => {
			const { keys, warning } = await listing(filter);
			expect(keys.toSorted()).toEqual(['old', 'older']);
			expect(warning).toContain('Left out 3 undated conversations');
		});

		test('the first page counts those that lie beyond it', async () => {
			await longAgo('continued');
			const { warning } = await listing({ activeBefore: Date.now(), limit: 1 });
			expect(warning).toContain('Left out 2 undated conversations');
		});

		test('a list without dates has them all', async () => {
			const { keys, warning } = await listing({});
			expect(keys).toHaveLength(5);
			expect(warning).toBe('');
		});
	});

	test('list and search include sessions that were written without a listing', async () => {
		const bare = { raw: JSON.stringify({ type: 'human', content: 'theirs' }) };
		await append(store, 'released__bot', [{ ...human('x'), at: START }]);
		await append(store, 'nul\0__bot', [{ ...human('x'), at: START + 1 }]);
		await append(store, 'other', [human('theirs')]);
		await store.session('n8n__bot').commit({ id: crypto.randomUUID(), append: [bare] });
		const listed = await keysIn({}, { namespace: 'bot' });
		const texts = await Promise.all(
			listed.map(async (key) => (await get(scopeOf(key, { namespace: 'bot' }))).messages[0].text),
		);
		expect(texts.toSorted()).toEqual(['theirs', 'x', 'x']);
		expect(await keysIn()).toEqual(['other']);
		await append(store, 'later__bot', [{ ...human('theirs'), at: Date.now() + 5000 }]);
		await expect
			.poll(async () =>
				(await searchAll(scopeOf('', { namespace: 'bot' }), { query: 'theirs', limit: 9 })).map(
					({ key }) => key,
				),
			)
			.toEqual(['later', 'n8n']);
	});
});

test('erasing a user takes Postgres a few round trips for a batch of conversations', async () => {
	const proxy = closing(await startProxy(inject('postgres')));
	const { chats, variables } = closing(postgres(proxy.config));
	const { scope } = openMemory(chats, '', { userKey: 'u1' });
	await variablesIn(variables.bag('conversation', 'k7', 600)).increment('n', 1, 0);
	for (let n = 0; n < 210; n++) await openMemory(chats, `k${n}`, { userKey: 'u1' }).save('q', 'a');
	proxy.roundTrips = 0;
	expect(await eraseUser(scope, scope.user, { store: variables, namespaces: [''] })).toEqual({
		conversations: 210,
		messages: 420,
		facts: 0,
		variables: 1,
	});
	expect(proxy.roundTrips).toBeLessThan(210);
});

describe('import', () => {
	using(BACKENDS[0][1]);

	test.each([
		{ role: 'user', text: 'hi', at: '2026-03-04T12:00:00Z' },
		{ role: 'Human', content: 'hi', timestamp: 1772625600 },
		{ type: 'human', data: { content: 'hi' }, createdAt: '1772625600000' },
		{ message: { type: 'human', content: 'hi' }, created_at: '2026-03-04 12:00:00+00' },
		{ role: 'user', content: [{ type: 'text', text: 'hi' }], date: '2026-03-04T13:00' },
		{ role: 'user', parts: [{ text: 'hi' }], ts: '1772625600.000' },
		{ row_number: 2, Role: 'User', Message: 'hi', 'Created At': '2026-03-04 13:00' },
		{ ' ROLE ': 'user ', Text: '', Message: 'hi', Date: '2026-03-04', Time: '13:00' },
	])('reads %j', async (message) => {
		const scope = scopeOf('a', { timeZone: 'Europe/Berlin' });
		await importMessages(scope, `\uFEFF${JSON.stringify([message])}`);
		expect((await get(scope)).messages).toEqual([
			{ role: 'user', author: null, text: 'hi', at: '2026-03-04T12:00:00.000Z' },
		]);
	});

	test.each([
		['hi', 'Message 2 is not an object'],
		[{ role: 'boss', text: 'x' }, 'Message 2 has no known role'],
		[{ role: 'user', body: 'x' }, 'Message 2 has no text'],
		[
			{ role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: '42' }] },
			'Message 2 has content that cannot be read: "tool_result"',
		],
		[
			{ role: 'model', parts: [{ text: 'Wait' }, { functionCall: { name: 'find', args: {} } }] },
			'Message 2 has content that cannot be read: "functionCall"',
		],
		[{ role: 'user', content: { body: 'x' } }, 'Message 2 has content'],
		[{ role: 'user', content: [{ type: 'text', text: { value: 'x' } }] }, 'Message 2 has content'],
		[{ role: 'ai', content: 'x', parts: [{ type: 'tool-invocation' }] }, 'Message 2 has content'],
		[{ role: 'ai', content: '', function_call: { name: 'find' } }, 'Message 2 has content'],
		[{ role: 'ai', text: 'x', toolCalls: '[{"name":"find"}]' }, 'Message 2 has content'],
		[{ role: 'ai', text: 'x', toolCalls: [{ toolName: 'find' }] }, 'Message 2 has content'],
		[{ role: 'user', text: 'x', toolCalls: [{ name: 'find' }] }, 'Message 2 has content'],
		[{ role: 'user', text: 'x', at: '01/02/2026' }, 'Message 2 has a time'],
		[{ role: 'user', text: 'x', at: '2026-02-30' }, 'Message 2 has a time'],
		[{ role: 'user', text: 'x'.repeat(11e6) }, 'Message 2 is over the limit of 10 MB'],
	])('names the message that it cannot read, and stores none (%#)', async (bad, error) => {
		await expect(
			importMessages(scopeOf('a'), [{ role: 'user', text: 'ok' }, bad, 'worse']),
		).rejects.toThrow(error);
		expect(await transcript(store.session('a'))).toEqual([]);
	});

	test.each([
		'2026-03-14 9:30:00',
		'2026/03/14 09:30',
		'14.03.2026 09:30',
		'14/03/2026 09:30:00',
		'3/14/2026 9:30 AM',
		'14 Mar 2026 9:30',
	])("reads a sheet's date %s", async (date) => {
		await importMessages(scopeOf('a'), [{ Role: 'User', Message: 'hi', Date: date }]);
		expect((await get(scopeOf('a'))).messages[0].at).toBe('2026-03-14T09:30:00.000Z');
	});

	const textsIn = async (key) =>
		(await get(scopeOf(key), { limit: 999, withTools: true })).messages.map(({ text }) => text);

	describe('of a page of Get', () => {
		beforeEach(() => fill(store, 'long', 114));

		test('refuses the newest one when there is more before it', async () => {
			await expect(importMessages(scopeOf('a'), await get(scopeOf('long')))).rejects.toMatchObject({
				message: expect.stringContaining('only the newest page'),
				fix: expect.stringContaining('Oldest Messages'),
			});
			expect(await textsIn('a')).toEqual([]);
		});

		test('takes its messages alone', async () => {
			expect(await importMessages(scopeOf('a'), (await get(scopeOf('long'))).messages)).toBe(50);
		});

		test('takes pages from the oldest on, and warns until the last', async () => {
			const { scope, warnings } = memoryFor('a');
			for (let cursor; cursor !== null;) {
				const page = await get(scopeOf('long'), { end: 'oldest', cursor });
				await importMessages(scope, page);
				cursor = page.nextCursor;
			}
			expect(await textsIn('a')).toEqual(
				Array.from({ length: 114 }, (_, n) => [`q${n + 1}`, `a${n + 1}`]).flat(),
			);
			expect(warnings).toEqual(Array(4).fill(expect.stringContaining('not the end')));
		});
	});

	test.each(['session_id', 'sessionId', 'Session ID', 'chat_id'])(
		'refuses rows that differ in %s',
		async (field) => {
			const rows = (...ids) => ids.map((id) => ({ [field]: id, message: human('x') }));
			await expect(importMessages(scopeOf('a'), rows(7, 8, 7))).rejects.toThrow(
				'Message 2 is from another conversation',
			);
			expect(await textsIn('a')).toEqual([]);
			expect(await importMessages(scopeOf('a'), rows(7, '7', ''))).toBe(3);
		},
	);

	test.each([
		[[3, 2, 1], 'cba'],
		[[2, 2, 1], 'cba'],
		[[1, 2, 3], 'abc'],
		[[1, 1, 1], 'abc'],
		[[3, 1, 2], 'abc'],
		[[3, null, 1], 'abc'],
	])('stores rows of the minutes %j as %s', async (minutes, order) => {
		const rows = minutes.map((minute, n) => ({
			role: 'user',
			text: 'abc'[n],
			at: minute && START + minute * 60_000,
		}));
		await importMessages(scopeOf('a'), rows);
		expect((await textsIn('a')).join('')).toBe(order);
	});

	test("passes over a sheet's empty rows, and reads a number as text", async () => {
		await importMessages(scopeOf('a'), [
			{ row_number: 2, Role: 'Customer', Message: 4711 },
			{ row_number: 3, Role: '', Message: ' ' },
			{},
			{ row_number: 5, Role: 'Bot', Message: 'Thanks' },
		]);
		expect(await textsIn('a')).toEqual(['4711', 'Thanks']);
	});

	test('reads attachments as labels and tool calls as calls, and leaves reasoning out', async () => {
		const call = { type: 'tool_use', id: 'c', name: 'find', input: { q: 1 } };
		await importMessages(scopeOf('a'), [
			{ role: 'user', content: [{ type: 'text', text: 'See' }, { type: 'image_url' }] },
			{ role: 'assistant', content: [{ type: 'thinking', thinking: 'hm' }, call] },
			{ role: 'tool', tool_call_id: 'c', content: { found: 2 } },
			{ role: 'model', parts: [{ text: 'hm', thought: true }, { text: 'Two' }] },
		]);
		expect((await get(scopeOf('a'), { withTools: true })).messages).toMatchObject([
			{ text: 'See\n[image]' },
			{ text: '', toolCalls: [{ id: 'c', name: 'find', args: { q: 1 } }] },
			{ text: '{"found":2}', toolCallId: 'c' },
			{ text: 'Two' },
		]);
	});
});
