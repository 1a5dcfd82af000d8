// Export All and Import, from each store to the next.
import { randomBytes, randomUUID } from 'node:crypto';

import { beforeEach, describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { Failure, markFailed } from '#core/features/gate/failure';
import { awaitDeparture } from '#core/features/gate/wait';
import { setDetails } from '#core/features/hand-off/details';
import { pause } from '#core/features/hand-off/take-over';
import { setSummary } from '#core/features/summary/document';
import { Runtime } from '#core/index';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { exportUser } from '#core/operations/export-user';
import { getConversation } from '#core/operations/get';
import { importMessages } from '#core/operations/import';
import { listConversations } from '#core/operations/list';
import { mergeUser } from '#core/operations/merge';
import { exportAll } from '#core/operations/transfer/export-all';
import { importItem } from '#core/operations/transfer/import-item';
import { importUserExport } from '#core/operations/transfer/import-user';
import { undoTurns } from '#core/operations/undo';
import { factsOf, setFact } from '#core/operations/user-facts';
import { userWithKey } from '#core/scope/user';
import { update } from '#core/storage/update';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { scriptedFacts } from '../../scripts/lib/model/facts.mjs';
import { textOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { variablesIn } from '../support/variables.mjs';
import { beforeCommits } from '../support/watching.mjs';

const learn = async ({ input }) => JSON.stringify(scriptedFacts(input));
const HOUR = 3600;

/** A bot on a store of its own. */
function botOn(openBackend, namespace, workflow = 'bot') {
	const backend = closing(openBackend());
	const runtime = new Runtime();
	const variables = { store: backend.variables, namespaces: ['', namespace] };
	const bot = {
		backend,
		open: (key, options) =>
			openMemory(backend.chats, key, { namespace, runtime, learn, workflow, ...options }),
		scope: (key = '', options) => ({ ...bot.open(key, options).scope, variables }),
		async say(key, texts, options) {
			for (const text of [texts].flat()) {
				await bot.open(key, options).turn(text, 'ok');
				await runtime.idle();
			}
		},
		async shown(key, options) {
			const view = await bot.open(key, options).load('What about the zebra?');
			await runtime.idle();
			return view.map(textOf);
		},
		get: (key) => getConversation(bot.scope(key), { limit: 9999, end: 'oldest', withTools: true }),
		texts: async (key) => (await bot.get(key)).messages.map(({ text }) => text),
		list: async (state) =>
			(await listConversations(bot.scope(), { limit: 999, state })).conversations,
		user: (key) => userWithKey(bot.scope().store, namespace, key),
		facts: (key) => factsOf(bot.scope(), bot.user(key)),
		variables: (scope, key) => variablesIn(backend.variables.bag(scope, key, HOUR)),
		async exportAll(limit = 10_000) {
			const items = [];
			do {
				const query = {
					limit,
					cursor: items.at(-1)?.nextCursor,
					site: { instance: 'a', workflow },
				};
				items.push(...JSON.parse(JSON.stringify(await exportAll(bot.scope(), query))));
			} while (items.at(-1)?.nextCursor);
			return items;
		},
		async import(items, target = { instance: 'a' }) {
			const outcomes = [];
			for (const item of items) outcomes.push(await importItem(bot.scope(), item, target));
			return outcomes;
		},
	};
	return bot;
}

const PAIRS = BACKENDS.map(([name, open], index) => {
	const [nextName, openNext] = BACKENDS[(index + 1) % BACKENDS.length];
	return [name, nextName, open, openNext];
});
const ANN = { userKey: 'ann', recall: true };
const changes = (outcomes) => outcomes.filter(({ changed }) => changed);

describe.each(PAIRS)('from %s to %s', (_from, _to, openSource, openTarget) => {
	let source;
	let target;
	beforeEach(() => {
		source = botOn(openSource, '');
		target = botOn(openTarget, 'Postgres_Memory');
	});
	const move = async (limit) => await target.import(await source.exportAll(limit));

	async function fill() {
		await source.say(
			'old',
			['I am allergic to nuts', 'my zebra is ill', ...Array(6).fill('hi')],
			ANN,
		);
		await source.say('group', 'my llama', { userKey: 'bob' });
		await source.say('group', 'hello all', ANN);
		await source.say('a__b', 'a key with two underscores');
		await setDetails(source.scope('old'), { name: 'Ann', tags: 'vip' });
		await pause(source.scope('old'), 0);
		await setDetails(source.scope('not begun'), { name: 'Lead' });
		await pause(source.scope('not begun'), HOUR);
		await arrive(source.scope('waiting', ANN), { text: 'anyone there?', fields: {} });
		await update(source.scope('group').session, { documents: [Failure] }, (tx) =>
			markFailed(tx, source.scope('group')),
		);
		await setFact(source.scope(), source.user('{carl}'), 'Pays late');
		await mergeUser(
			source.scope(),
			{ from: source.user('+1555'), into: source.user('ann') },
			source.scope().variables,
		);
		await source
			.variables('conversation', 'a__b')
			.set([{ name: 'step', type: 'number', value: 2 }]);
		const file = { bytes: Buffer.from([0, 255, 7]), mimeType: 'image/png' };
		await source.variables('user', 'ann').set([{ name: 'photo', type: 'file', value: file }]);
	}

	test('everything arrives, an item at a time, and the model gets the same view', async () => {
		await fill();
		await move(1);
		expect(await target.list()).toEqual(await source.list());
		expect((await target.list('paused')).map(({ key }) => key).sort()).toEqual([
			'not begun',
			'old',
		]);
		expect(await target.list('failed')).toMatchObject([{ key: 'group' }]);
		for (const key of ['old', 'group', 'a__b'])
			expect(await target.get(key)).toEqual(await source.get(key));
		expect(await target.facts('{carl}')).toMatchObject([{ text: 'Pays late', setBy: 'owner' }]);
		expect((await target.variables('conversation', 'a__b').get('step')).value).toBe(2);
		const held = (bot) => exportUser(bot.scope(), bot.user('ann'), bot.scope().variables);
		const arrived = await held(target);
		const byKey = (a, b) => a.key.localeCompare(b.key);
		const original = await held(source);
		expect(arrived.conversations.sort(byKey)).toEqual(original.conversations.sort(byKey));
		expect(arrived.facts).toEqual(original.facts);
		expect(arrived.mergedKeys).toEqual(['+1555']);
		expect(arrived.variables).toMatchObject([{ name: 'photo', base64: 'AP8H' }]);

		const view = await target.shown('new', { ...ANN, userKey: '+1555' });
		expect(view.join()).toMatch(/Is allergic to nuts[^]*my zebra is ill/);
		expect(view).toEqual(await source.shown('new', ANN));
		expect((await target.shown('group', ANN)).join()).not.toContain('nuts');
	});

	test('a second import changes nothing, and neither does one into the store that it came from', async () => {
		await fill();
		const items = await source.exportAll();
		expect(changes(await target.import(items))).not.toEqual([]);
		await target.say('old', 'a later message', ANN);
		await setDetails(target.scope('old'), { name: 'Ann Lee' });
		const before = await target.list();
		expect(changes(await target.import(items))).toEqual([]);
		expect(await target.list()).toEqual(before);
		expect(changes(await source.import(items))).toEqual([]);
	});

	test('a learned fact still leaves with its conversation, and an erasure finds all that arrived', async () => {
		await fill();
		await move();
		await deleteConversation(target.scope('old'));
		expect(await target.facts('ann')).toEqual([]);
		await move();
		expect(await target.facts('ann')).toMatchObject([{ text: 'Is allergic to nuts' }]);
		await eraseUser(target.scope(), target.user('+1555'), target.scope().variables);
		await target.backend.sweep();
		expect(await target.backend.dump()).not.toMatch(/zebra|nuts|anyone there|hello all|photo/);
		expect(await target.texts('group')).toEqual(['my llama', 'ok']);
	});

	test('an import that is cut off at any commit can be run again', async () => {
		await fill();
		let cuts = 0;
		for (const item of await source.exportAll()) {
			for (let allowed = 0, isDone = false; !isDone; allowed++) {
				let left = allowed;
				const scope = target.scope();
				const store = beforeCommits(
					scope.store,
					() => left-- === 0 && Promise.reject(new Error('cut')),
				);
				try {
					await importItem({ ...scope, store }, item);
					isDone = true;
				} catch ({ message }) {
					expect(message).toBe('cut');
					cuts++;
				}
			}
		}
		expect(cuts).toBeGreaterThan(10);
		expect(await target.list()).toEqual(await source.list());
		expect(await target.get('old')).toEqual(await source.get('old'));
		expect(await target.facts('ann')).toEqual(await source.facts('ann'));
	});

	test('a long conversation spans items, and its summary covers the same turns', async () => {
		const texts = Array.from({ length: 2300 }, (_, n) => `message ${n}`);
		const rows = texts.map((text, n) => ({ role: n % 2 ? 'assistant' : 'user', text }));
		await importMessages(source.scope('long'), rows);
		const { session } = source.scope('long');
		const { entries } = await session.read({
			entries: { end: 'newest', limit: 4, maxBytes: 9999 },
		});
		const covers = { next: entries[0].position, irreplaceable: true };
		const summary = { value: Buffer.from('The story so far'), version: 'v', covers };
		await session.commit({ id: randomUUID(), put: { summary } });

		const items = await source.exportAll(2);
		expect(items.map((item) => item.entries.length)).toEqual([1000, 1000, 300]);
		await expect(target.import([items[1]])).rejects.toThrow('has not been imported');
		await target.import([items[0]]);
		await target.import(items);
		expect(await target.texts('long')).toEqual(texts);
		const view = await target.shown('long', { summarize: () => 'another summary' });
		expect(view.join()).toContain('The story so far');
		expect(view.join().match(/message \d+/g)).toEqual(texts.slice(-4));
	});

	test('what a customer wrote in the new store meanwhile comes after what arrives', async () => {
		await source.say('group', 'first', { userKey: 'bob' });
		await target.say('group', 'third', ANN);
		await move();
		await source.say('group', 'second', { userKey: 'bob' });
		await move();
		expect(await target.texts('group')).toEqual(['first', 'ok', 'second', 'ok', 'third', 'ok']);
		expect(await target.list()).toMatchObject([{ userKey: null }]);
	});

	test('a visitor whose key a store cannot spell goes on where they were', async () => {
		const keys = ['k'.repeat(300), 'k'.repeat(1100), 'nul\0key', 'lone\ud800key', 'a~sm~b'];
		for (const [index, key] of keys.entries()) await source.say(key, `visitor ${index}`);
		await move();
		for (const [index, key] of keys.entries())
			expect(await target.texts(key)).toEqual([`visitor ${index}`, 'ok']);
		const exportedAgain = (await target.exportAll()).map(({ key }) => key);
		expect(new Set(exportedAgain)).toEqual(new Set(keys));
	});

	test('an edit between two pages loses no message', async () => {
		const rows = Array.from({ length: 1002 }, (_, n) => ({
			role: n % 2 ? 'ai' : 'user',
			text: `m${n}`,
		}));
		await importMessages(source.scope('long'), rows);
		const first = await exportAll(source.scope(), { limit: 1, site: {} });
		await undoTurns(source.scope('long'), 2);
		await source.say('long', 'new');
		const rest = await exportAll(source.scope(), {
			limit: 9,
			site: {},
			cursor: first[0].nextCursor,
		});
		await target.import([...first, ...rest]);
		expect(await target.texts('long')).toContain('new');
	});

	test("rows of n8n's own nodes arrive once, also when their texts repeat", async () => {
		const record = { type: 'human', content: 'yes' };
		const raw = JSON.stringify(
			source.backend.chats.layout === 'flat' ? record : { type: 'human', data: record },
		);
		await source.scope('theirs').session.commit({ id: randomUUID(), append: [{ raw }, { raw }] });
		const items = await source.exportAll();
		await target.import([...items, ...items]);
		await source.import(items);
		expect(await target.texts('theirs')).toEqual(['yes', 'yes']);
		expect(await source.texts('theirs')).toEqual(['yes', 'yes']);
	});

	test('files travel, and they and their conversation keep their expiry', async () => {
		await source.say('chat', 'hello', { ttlSeconds: 2 * HOUR });
		const until = Date.now() + HOUR * 1000;
		const stored = (value) => ({ value, version: 'v', expiresAt: until });
		const content = randomBytes(100_000);
		const list = Buffer.from(JSON.stringify([{ id: 'x', bytes: content.length, until }]));
		const put = { 'file:x': stored(content), files: stored(list) };
		await source.scope('chat').session.commit({ id: randomUUID(), put });
		const items = await source.exportAll(1);
		await target.import(items);
		const read = await target.scope('chat').session.read({ documents: ['file:x', 'files'] });
		expect(read.documents.get('file:x').value.equals(content)).toBe(true);
		expect(read.documents.get('files').expiresAt).toBe(until);
		await target.backend.age(3 * HOUR);
		expect(await target.texts('chat')).toEqual([]);
		expect(changes(await target.import(items))).toEqual([]);
	});

	test('more conversations, users and variables than a step has all arrive, and none of another namespace', async () => {
		const keys = Array.from({ length: 210 }, (_, n) => `k${n}`);
		for (const key of keys) {
			await source.open(key, { learn: undefined }).save('hi', 'ok');
			await setFact(source.scope(), source.user(key), 'Pays late');
			await source.variables('user', key).set([{ name: 'n', type: 'number', value: 1 }]);
		}
		await source.say('k0', 'my zebra', { namespace: 'other', userKey: 'zebra' });
		await source.variables('user', 'zebra__other').set([{ name: 'n', type: 'number', value: 1 }]);
		const items = await source.exportAll(150);
		for (const type of ['conversation', 'user', 'variables']) {
			const found = items.filter((item) => item.type === type).map(({ key }) => key);
			expect(new Set(found), type).toEqual(new Set(keys));
		}
		expect(JSON.stringify(items)).not.toContain('zebra');
	});

	test("a workflow with a new ID gets the old one's users, and no execution ID of another n8n", async () => {
		await source.say('old', ['I am allergic to nuts', ...Array(6).fill('hi')], {
			...ANN,
			execution: '7',
		});
		const enter = (execution) =>
			arrive(source.scope('gate', { ...ANN, execution }), { text: 'hi', fields: {} });
		await pause(source.scope('gate'), HOUR);
		const waiter = await enter('8');
		await awaitDeparture(source.scope('gate', ANN), waiter, { quietMs: 0, maxWaitMs: 0 });
		await enter('9');
		const items = await source.exportAll();
		await target.import(items, { instance: 'b', workflow: 'copy' });
		expect((await target.shown('new', { ...ANN, workflow: 'copy' })).join()).toContain('nuts');
		expect((await exportUser(source.scope(), source.user('ann'))).executionIds).toEqual([
			'7',
			'8',
			'9',
		]);
		expect((await exportUser(target.scope(), target.user('ann'))).executionIds).toEqual([]);
	});

	test("Export User's output brings its files, and what became of its replies", async () => {
		const keptUntil = new Date(Date.now() + HOUR * 1000).toISOString();
		const file = { name: 'a.png', type: 'image/png', bytes: 3, id: 'x', keptUntil, data: 'AP8H' };
		const messages = [
			{ role: 'user', text: 'look', files: [file] },
			{ role: 'assistant', text: '{}', shownText: 'Nice', delivery: 'uncertain' },
		];
		const conversations = [{ key: 'chat', messages }];
		await importUserExport(target.scope(), { userKey: 'ann', mergedKeys: [], conversations });
		expect(await exportUser(target.scope(), target.user('ann'))).toMatchObject({ conversations });
	});

	test("Export User's output is imported once", async () => {
		await fill();
		await setSummary(source.scope('old'), 'She has a zebra');
		const exported = await exportUser(source.scope(), source.user('ann'), source.scope().variables);
		const given = JSON.parse(JSON.stringify({ userKey: 'ann', ...exported }));
		expect(await importUserExport(target.scope(), given)).toMatchObject({
			conversations: 3,
			facts: 1,
		});
		expect(await importUserExport(target.scope(), given)).toMatchObject({
			imported: 0,
			facts: 0,
			variables: 0,
		});
		expect(await target.get('old')).toEqual(await source.get('old'));
		expect(await target.facts('ann')).toEqual(await source.facts('ann'));
		expect(await target.list('paused')).toMatchObject([{ key: 'old', name: 'Ann', tags: ['vip'] }]);
		expect([...(await target.variables('user', 'ann').get('photo')).file]).toEqual([0, 255, 7]);
	});
});

describe('an item that cannot be read changes nothing', () => {
	const documents = (name, text) => ({ documents: [{ name, text }] });
	test.each([
		[{ sessionMemoryExport: 2 }, 'newer version'],
		[{ type: 'dreams' }, 'newer version'],
		[documents('dreams', '{}'), 'newer version'],
		[{ key: 7 }, '"key" is not as Export All gave it'],
		[{ entries: [{}] }, '"entries" is not as'],
		[documents('details', '{'), '"details" is not as'],
		[documents('gate', '7'), '"gate" is not as'],
	])('%j', async (change, message) => {
		const source = botOn(BACKENDS[0][1], '');
		const target = botOn(BACKENDS[0][1], '');
		await source.say('chat', 'hello');
		const [item] = await source.exportAll();
		await expect(target.import([{ ...item, ...change }])).rejects.toThrow(message);
		expect(await target.texts('chat')).toEqual([]);
	});

	test('text with millions of values is refused before it is parsed', async () => {
		const scope = botOn(BACKENDS[0][1], '').scope('chat');
		await expect(importMessages(scope, `[${'{},'.repeat(1_100_000)}`)).rejects.toThrow(
			'2 million JSON values',
		);
		const text = '{,\\"'.repeat(1_100_000);
		expect(await importMessages(scope, JSON.stringify([{ role: 'user', text }]))).toBe(1);
	});
});
