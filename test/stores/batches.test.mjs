// The store contract's deadlines, outermost positions and calls on many sessions or owners.
import { existsSync } from 'node:fs';

import { beforeEach, describe, expect, inject, onTestFinished, test, vi } from 'vitest';

import { FIRST_POSITION, LAST_POSITION } from '#core/storage/contract';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startRedis } from '../../scripts/lib/servers.mjs';
import {
	BACKENDS,
	closing,
	file,
	postgres,
	redis,
	SERVER_BACKENDS,
	unique,
} from '../support/backends.mjs';
import {
	append,
	commit,
	contents,
	document,
	entriesOf,
	entry,
	numbered,
	range,
	textOf,
	transcript,
} from '../support/entries.mjs';
import { beforeCommits, watched } from '../support/watching.mjs';

const ALL = { entries: range(), documents: ['summary', 'x'] };
const erasing = (keys) => keys.map((storedKey) => ({ storedKey }));
const users = (keys) => keys.map((key) => ({ scope: 'user', key }));
const secondsLeft = ({ expiresAt, now }) =>
	expiresAt && Math.ceil((expiresAt - now - 500) / 100_000) * 100;
const untimed = (snapshot) => ({ ...snapshot, now: 0, expiresAt: secondsLeft(snapshot) });

function setVariables({ variables }, key, put) {
	const change = { expectedVersion: '', version: unique(), put, remove: [] };
	return variables.bag('user', key, 100).commit(change);
}

describe.each(BACKENDS)('%s', (_name, open) => {
	let store, chats, session;
	beforeEach(() => {
		store = closing(open());
		({ chats } = store);
		session = chats.session('key');
	});
	const inSeconds = async (seconds) => (await session.read({})).now + seconds * 1000;

	test('a snapshot says when a session or a shelf ends, unless only marks are stored', async () => {
		const left = async (of = session) => secondsLeft(await of.read({}));
		expect(await left()).toBeUndefined();
		await append(session, ['m']);
		expect(await left()).toBeUndefined();
		await append(session, ['m'], { ttlSeconds: 1000 });
		await store.age(300);
		expect(await left()).toBe(700);
		await commit(session, { ttlSeconds: 0 });
		expect(await left()).toBeUndefined();
		await commit(session, { erase: true, ttlSeconds: 1000 });
		expect(await left()).toBeUndefined();

		const shelf = chats.shelf('key');
		await commit(shelf, { put: { x: document('x') }, ttlSeconds: 500 });
		await commit(session, {
			put: { x: document('x', { expiresAt: await inSeconds(100) }) },
			ttlSeconds: 500,
		});
		expect(await left()).toBe(500);
		expect(await left(shelf)).toBe(500);
		await store.age(200);
		expect(await left()).toBeUndefined();
		expect(await left(shelf)).toBe(300);
		await store.age(400);
		expect(await left(shelf)).toBeUndefined();
	});

	test.each(['entries', 'an emptied log', 'a log that was never written', 'nothing'])(
		'dropping from past the end changes only the revision, with %s',
		async (kind) => {
			if (kind === 'entries' || kind === 'an emptied log') await append(session, numbered(3));
			const next = ((await entriesOf(session)).at(-1)?.position ?? 0n) + 1n;
			if (kind === 'an emptied log') await commit(session, { dropBefore: next });
			const put = {
				summary: document('s', { covers: { next } }),
				covering: document('c', { covers: { next } }),
				timed: document('t', { expiresAt: await inSeconds(5000) }),
				...(kind === 'entries' && { plain: document('p') }),
			};
			if (kind !== 'nothing') await commit(session, { put, ttlSeconds: 1000 });
			await store.age(300);
			const read = async () =>
				untimed(await session.read({ entries: range(), documents: Object.keys(put) }));
			for (const dropFrom of [LAST_POSITION, next + 5n, next]) {
				const before = await read();
				expect(before.documents.size).toBe(kind === 'nothing' ? 0 : Object.keys(put).length);
				expect(before.expiresAt).toBe(kind === 'nothing' ? undefined : 700);
				expect(await commit(session, { dropFrom })).toBe(true);
				const after = await read();
				expect(after).toEqual({ ...before, revision: after.revision });
				expect(await append(session, ['late'], { expect: { revision: before.revision } })).toBe(
					false,
				);
			}
		},
	);

	test('dropping from the first position and appending replaces only the entries', async () => {
		await append(session, numbered(3));
		const put = {
			plain: document('p'),
			timed: document('t', { expiresAt: await inSeconds(5000) }),
			summary: document('s', { covers: { next: (await entriesOf(session))[2].position } }),
		};
		await commit(session, { put, ttlSeconds: 1000 });
		await store.age(300);
		await append(session, ['new'], { dropFrom: FIRST_POSITION });
		const entries = range({ from: FIRST_POSITION, before: LAST_POSITION });
		const read = await session.read({ entries, documents: Object.keys(put) });
		expect(contents(read.entries)).toEqual(['new']);
		expect([...read.documents.keys()]).toEqual(['plain', 'timed']);
		expect(secondsLeft(read)).toBe(700);
	});

	test('readMany gives what each read gives', async () => {
		const odd = chats.session('"a\\{,}\' $1');
		await append(session, numbered(50), { ttlSeconds: 1000 });
		const positions = (await entriesOf(session)).map(({ position }) => position);
		await commit(session, {
			put: { summary: document('s', { covers: { next: positions[3] } }), x: document('x') },
		});
		await commit(odd, { erase: true, append: [entry('long', { brief: entry('short').raw })] });
		await append(chats.session('expired'), ['m'], { ttlSeconds: 10, put: { x: document('x') } });
		await store.age(11);
		const queries = [
			{},
			{ documents: ['x'] },
			...[
				{},
				{ limit: 0 },
				{ limit: 2 },
				{ maxBytes: 1 },
				{ brief: true },
				{ from: positions[2], before: positions[5] },
				{ end: 'newest', limit: 3 },
				{ end: 'newest', limit: 40, before: positions[45] },
				{ positions: [] },
				{ positions: [positions[9], positions[1]] },
				{ positions, end: 'newest', limit: 2 },
			].map((bounds) => ({ ...ALL, entries: range(bounds) })),
		];
		const reads = queries.flatMap((query) =>
			['key', 'NULL', odd.storedKey(), 'expired'].map((storedKey) => ({ storedKey, query })),
		);
		const singly = [];
		for (const { storedKey, query } of reads)
			singly.push(await chats.sessionAt(storedKey).read(query));
		const spy = watched(chats);
		expect((await spy.store.readMany(reads)).map(untimed)).toEqual(singly.map(untimed));
		expect(spy.total('entries')).toBe(singly.flatMap(({ entries }) => entries).length);
		expect(await chats.readMany([])).toEqual([]);
		expect(await chats.eraseMany([])).toEqual([]);
	});

	test('eraseMany erases and counts those that are as expected', async () => {
		const listing = { directory: 'all', at: 1 };
		const x = document('secret');
		const kept = document('kept');
		await append(session, ['secret', 'secret'], {
			listing,
			put: { x, summary: document('secret') },
		});
		await append(chats.session('long'), Array(300).fill('secret'), { listing });
		await append(chats.session('changed'), ['kept'], { listing, put: { x: kept } });
		await append(chats.session('expired'), ['secret'], { put: { x }, ttlSeconds: 10 });
		await store.age(11);
		const unchanged = untimed(await chats.session('changed').read(ALL));
		const hook = vi.fn();
		const counts = await beforeCommits(chats, hook).eraseMany([
			{ storedKey: 'key', expect: { x: x.version, other: '' } },
			{ storedKey: 'changed', expect: { x: x.version } },
			{ storedKey: 'changed', expect: { x: '' } },
			{ storedKey: 'expired', expect: { x: '' } },
			{ storedKey: 'unknown', expect: { x: x.version } },
			...erasing(['long', 'long', 'never']),
		]);
		expect(counts).toEqual([2, undefined, undefined, 0, undefined, 300, 0, 0]);
		expect(hook).toHaveBeenCalledOnce();
		expect(await store.dump()).not.toContain('secret');
		expect(untimed(await chats.session('changed').read(ALL))).toEqual(unchanged);
		expect(await chats.directory('all').page({ limit: 9 })).toEqual([
			{ storedKey: 'changed', at: 1 },
		]);
		for (const erased of ['key', 'long', 'expired', 'never'].map((key) => chats.session(key))) {
			const { generation, revision } = await erased.read({});
			expect(await append(erased, ['late'], { expect: { generation: '' } })).toBe(false);
			expect(await append(erased, ['late'], { expect: { revision: '' } })).toBe(false);
			await append(erased, ['new'], { expect: { generation, revision } });
			expect(await transcript(erased)).toEqual(['new']);
			expect(await textOf(erased, 'x')).toBeUndefined();
		}
	});

	test('variables are inspected without renewing them, and erased together', async () => {
		const owners = [...users(['a', 'none', 'b\0', 'a']), { scope: 'conversation', key: 'a' }];
		expect(await store.variables.inspect(owners)).toEqual([[], [], [], [], []]);
		expect(await store.variables.erase(owners)).toBe(0);
		if (store.table) expect(await store.dump()).toBe('[]');
		if (store.folder) expect(existsSync(store.database.path)).toBe(false);

		const timed = {
			name: 'timed',
			data: 'secret',
			file: Buffer.from([0, 255]),
			expiresAt: await inSeconds(1000),
		};
		const plain = { name: 'plain', data: 'secret' };
		await setVariables(store, 'a', [timed, plain]);
		await setVariables(store, 'b\0', [
			plain,
			{ ...plain, name: 'brief', expiresAt: await inSeconds(10) },
		]);
		await store.age(60);
		const found = await store.variables.inspect(owners);
		expect(found.map(({ length }) => length)).toEqual([2, 0, 1, 2, 0]);
		expect(found[2]).toEqual([plain]);
		await store.age(60);
		expect(await store.variables.inspect(owners)).toEqual([[timed], [], [], [timed], []]);

		await setVariables(store, 'c', [plain, timed]);
		await setVariables(store, 'kept', [{ name: 'kept', data: '1' }]);
		expect(await store.variables.erase([...owners, ...users(['c'])])).toBe(3);
		expect(await store.dump()).not.toContain('secret');
		expect(await store.variables.inspect(users(['kept']))).toMatchObject([[{ name: 'kept' }]]);
	});
});

describe.each(SERVER_BACKENDS)('%s, on the wire', (name, open) => {
	let proxy, store, chats;
	beforeEach(async () => {
		proxy = closing(await startProxy(inject(name)));
		store = closing(open({ ...proxy.config, maxConnections: 1 }));
		({ chats } = store);
		// A sweep would add round trips of its own.
		for (const sweeping of [chats, store.variables, store.connection?.sweepTimer])
			sweeping?.stop?.();
		// Redis then knows the scripts.
		await append(chats.session('first'), ['m'], { listing: { directory: 'all', at: 1 } });
		await chats.eraseMany(erasing(['first']));
		await chats.session('first').read({});
		await setVariables(store, 'first', [{ name: 'n', data: '1' }]);
		await store.variables.erase(users(['first']));
	});
	async function roundTripsOf(work) {
		const before = proxy.roundTrips;
		return [await work(), proxy.roundTrips - before];
	}

	test('an append that expects a revision is one round trip', async () => {
		const session = chats.session('key');
		await append(session, ['m1']);
		const appendAt = (revision) =>
			append(session, ['m'], { expect: { revision }, listing: { directory: 'all', at: 2 } });
		expect(await roundTripsOf(() => appendAt(''))).toEqual([true, 1]);
		await commit(session, { dropFrom: LAST_POSITION });
		const { revision } = await session.read({});
		expect(await roundTripsOf(() => appendAt(revision))).toEqual([true, 1]);
		await commit(session, { dropFrom: LAST_POSITION });
		expect(await appendAt(revision)).toBe(false);
		expect(await appendAt('')).toBe(false);
	});

	test('an edit takes the same round trips, however many documents there are', async () => {
		const roundTripsOfUndo = async (count) => {
			const session = chats.session(`with ${count}`);
			await append(session, numbered(4));
			const next = (await entriesOf(session))[2].position;
			const named = (kind, terms) =>
				Object.fromEntries(numbered(count).map((name) => [kind + name, document('x', terms)]));
			await commit(session, {
				put: { ...named('plain'), ...named('covering', { covers: { next } }) },
			});
			const undo = { dropFrom: next, put: named('new') };
			const [, roundTrips] = await roundTripsOf(() => commit(session, undo));
			const documents = Object.keys({ ...named('plain'), ...named('covering'), ...named('new') });
			expect((await session.read({ documents })).documents.size).toBe(3 * count);
			return roundTrips;
		};
		const withOne = await roundTripsOfUndo(1);
		expect(withOne).toBeLessThanOrEqual(10);
		expect(await roundTripsOfUndo(40)).toBe(withOne);
	});

	test('a batch takes a few round trips, whatever its size', async () => {
		const keys = numbered(100);
		for (const key of keys) {
			await append(chats.session(key), ['q', 'a'], {
				listing: { directory: 'all', at: 1 },
				ttlSeconds: 1000,
			});
			await setVariables(store, key, [{ name: 'n', data: '1' }]);
		}
		const reads = keys.map((storedKey, limit) => ({
			storedKey,
			query: { ...ALL, entries: range({ limit }) },
		}));
		const owners = users(keys);
		const [read, reading] = await roundTripsOf(() => chats.readMany(reads));
		const [erased, erasure] = await roundTripsOf(() => chats.eraseMany(erasing(keys)));
		const [inspected, inspection] = await roundTripsOf(() => store.variables.inspect(owners));
		const [cleared, clearing] = await roundTripsOf(() => store.variables.erase(owners));
		expect(read.flatMap(({ entries }) => entries).length).toBe(197);
		expect(erased).toEqual(Array(100).fill(2));
		expect(inspected.flat().length).toBe(100);
		expect(cleared).toBe(100);
		expect({ reading, erasure, inspection, clearing }).toEqual(
			name === 'postgres'
				? { reading: 1, erasure: 6, inspection: 2, clearing: 3 }
				: { reading: 1, erasure: 2, inspection: 1, clearing: 2 },
		);
	});

	test('an erasure whose answer is lost counts right, and spares a turn stored since', async () => {
		const direct = closing(open(inject(name), store.table ?? store.prefix)).chats.session('lost');
		await append(direct, ['q', 'a']);
		proxy.loseAnswerTo(name === 'postgres' ? 'COMMIT\0' : 'lost');
		const erasure = chats.eraseMany(erasing(['lost']));
		// The retry gets no answer until the new turn is stored.
		await expect.poll(() => (proxy.silent = !proxy.isArmed()), { interval: 1 }).toBe(true);
		await expect.poll(() => transcript(direct)).toEqual([]);
		await append(direct, ['since']);
		proxy.silent = false;
		proxy.cutAll();
		expect(await erasure).toEqual([2]);
		expect(await transcript(direct)).toEqual(['since']);
	});
});

describe('postgres', () => {
	test.each([
		['uuid', ['a', 'b']],
		['integer', ['1', '-2']],
	])('batches work on a key column of type %s, with plain json', async (type, keys) => {
		const { chats, table, query } = closing(postgres());
		await query(
			`CREATE TABLE ${table} (id serial PRIMARY KEY, session_id ${type} NOT NULL, message json NOT NULL)`,
		);
		const sessions = keys.map((key) => chats.session(key));
		for (const session of sessions) await append(session, ['q', 'a'], { ttlSeconds: 1000 });
		const stored = sessions.map((session) => session.storedKey());
		// A session that another writer continued never expires.
		await query(`INSERT INTO ${table} (session_id, message) VALUES ($1, $2)`, [
			stored[1],
			'{"content":"\\u0000"}',
		]);
		const read = await chats.readMany(stored.map((storedKey) => ({ storedKey, query: ALL })));
		expect(read.map((snapshot) => [snapshot.entries.length, secondsLeft(snapshot)])).toEqual([
			[2, 1000],
			[3, undefined],
		]);
		expect(await chats.eraseMany(erasing(stored))).toEqual([2, 3]);
	});

	test('overlapping batches count each entry once', async () => {
		const { chats } = closing(postgres());
		const keys = numbered(40);
		for (const key of keys)
			await append(chats.session(key), ['m'], { listing: { directory: 'all', at: 1 } });
		const orders = [keys, keys.toReversed(), keys.toSorted(), keys.slice(20)];
		const counts = await Promise.all(orders.map((order) => chats.eraseMany(erasing(order))));
		expect(counts.flat().reduce((sum, count) => sum + count)).toBe(40);
	});
});

test('the file store lets the event loop run during a batch, and truncates its log once', async () => {
	const { chats, database } = closing(file());
	database.sweepTimer.stop();
	await append(chats.session('long'), numbered(2000));
	const truncateWal = vi.spyOn(database, 'truncateWal');
	// Each look at this clock costs a millisecond, so the machine's speed plays no part.
	let time = performance.now();
	const clock = vi.spyOn(performance, 'now').mockImplementation(() => time++);
	const turnsDuring = async (work) => {
		let turns = 0;
		let timer;
		const count = () => (timer = setImmediate(() => (turns++, count())));
		count();
		await work();
		clearImmediate(timer);
		return turns;
	};
	const reads = numbered(100).map((storedKey) => ({ storedKey, query: ALL }));
	const turns = [
		await turnsDuring(() => chats.readMany(reads)),
		await turnsDuring(() => chats.eraseMany(erasing(['long', 'other']))),
	];
	clock.mockRestore();
	expect(Math.min(...turns)).toBeGreaterThan(10);
	expect(truncateWal).toHaveBeenCalledOnce();
});

test('on Redis, a scan can also find sessions that have only documents', async () => {
	// Any sweep would remove the evicted session's summary, and other tests' connections sweep the shared server.
	const server = await startRedis();
	onTestFinished(() => server.stop());
	const store = closing(redis(server.config));
	store.connection.sweepTimer.stop();
	const { chats } = store;
	const timed = (seconds) => ({
		put: { x: document('x', { expiresAt: Date.now() + seconds * 1000 }) },
	});
	for (const key of ['waiting', 'a{b', '{tag}c']) await commit(chats.session(key), timed(1000));
	await commit(chats.session('expired'), timed(10));
	await commit(chats.shelf('shelf'), timed(1000));
	await commit(chats.session('erased'), { erase: true });
	for (const key of ['whole', 'evicted'])
		await append(chats.session(key), ['m'], {
			put: { summary: document('s', { covers: { next: 2n } }) },
		});
	await store.deleteByHand('evicted');
	await store.age(100);
	const scan = async (options) => {
		const found = {};
		for (let step = {}; !step.done;) {
			step = await chats.scan(step.cursor, options);
			for (const { storedKey, position } of step.sessions) found[storedKey] = position;
		}
		return found;
	};
	expect(await scan()).toEqual({ whole: 1n });
	expect(await scan({ withoutEntries: true })).toEqual({
		whole: 1n,
		waiting: 0n,
		'a{b': 0n,
		'{tag}c': 0n,
		evicted: 0n,
	});
});
