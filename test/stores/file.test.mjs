import {
	chmodSync,
	existsSync,
	readFileSync,
	statSync,
	truncateSync,
	writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';

import { undoTurns } from '#core/operations/undo';
import { importMessages } from '#core/operations/import';
import { listConversations } from '#core/operations/list';
import { searchAll } from '#core/operations/search';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { isRoot, ROOT, run, start } from '../../scripts/lib/processes.mjs';
import { openFile } from '../../scripts/lib/stores.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { bytesIn, closing, file } from '../support/backends.mjs';
import { append, commit, transcript } from '../support/entries.mjs';

let backend, folder, path;

beforeEach(() => {
	backend = closing(file());
	({ folder } = backend);
	path = join(folder, 'memory.sqlite');
});
afterEach(() => vi.restoreAllMocks());

const reopened = (workflow) => closing(openFile(folder, workflow)).chats;
const worker = (settings) => [
	process.execPath,
	[
		join(ROOT, 'test/support/worker.mjs'),
		JSON.stringify({ kind: 'file', config: folder, place: 'workflow', job: 'append', ...settings }),
	],
];

/** Each of a worker's messages names its turn. */
async function wholeTurns() {
	const stored = await transcript(reopened().session('shared'));
	const turns = [...new Set(stored)];
	expect(stored).toEqual(turns.flatMap((id) => Array(stored.length / turns.length).fill(id)));
	return turns;
}

test('a conversation outlasts its process, and is private to its workflow and to the user of n8n', async () => {
	await fill(backend.chats, 'key', 1);
	await backend.database.close();
	expect(await transcript(reopened().session('key'))).toEqual(['q1', 'a1']);
	expect(await transcript(reopened('other').session('key'))).toEqual([]);
	expect(statSync(path).mode & 0o077).toBe(0);
});

test('processes that start together and write at once lose no turn', async () => {
	await Promise.all([1, 2, 3].map((name) => run(...worker({ name, writers: 4, rounds: 50 }))));
	expect(await wholeTurns()).toHaveLength(600);
});

test('kill -9 loses no acknowledged turn, and leaves no half one', async () => {
	const doomed = start(...worker({ name: 'w', writers: 5, rounds: 100_000 }));
	const acknowledged = () => doomed.output().match(/^w-\d+-\d+(?=\n)/gm) ?? [];
	await expect.poll(() => acknowledged().length).toBeGreaterThan(200);
	await doomed.stop('SIGKILL');
	expect(await wholeTurns()).toEqual(expect.arrayContaining(acknowledged()));
});

test('deleted text does not linger', async () => {
	const { save, scope, memory } = openMemory(backend.chats, 'key', { maxTurns: 2 });
	for (const text of ['trimmed', 'cleared', 'undone']) await save(`${text} `.repeat(2000), 'a');
	await expect.poll(() => bytesIn(folder).includes('trimmed')).toBe(false);
	await undoTurns(scope, 1);
	expect(/undone/.test(bytesIn(folder))).toBe(false);
	expect(/cleared/.test(bytesIn(folder))).toBe(true);
	await memory.clear();
	expect(/cleared/.test(bytesIn(folder))).toBe(false);
});

test('a full disk refuses the whole turn, and what was stored stays', async () => {
	await fill(backend.chats, 'key', 1);
	// SQLite reports this ceiling as it does a full disk.
	await backend.database.step('write', (sql) => sql.get('PRAGMA max_page_count = 1'));
	await expect(openMemory(backend.chats).save('q', 'x'.repeat(100_000))).rejects.toThrow(
		/disk .* is full/,
	);
	expect(await transcript(backend.chats.session('key'))).toEqual(['q1', 'a1']);
});

test.each([0, 1])('a read-only folder is named (with %i turns in it)', async (turns) => {
	await fill(backend.chats, 'key', turns);
	await backend.database.close();
	if (existsSync(path)) chmodSync(path, 0o444);
	chmodSync(folder, 0o555);
	// Root may write anywhere.
	if (isRoot) process.seteuid(65534);
	try {
		await expect(openMemory(backend.chats).turn('q', 'a')).rejects.toThrow(
			`may not write to ${path}`,
		);
	} finally {
		if (isRoot) process.seteuid(0);
		chmodSync(folder, 0o755);
	}
});

test.each([
	['overwritten', () => writeFileSync(path, 'not a database '.repeat(500))],
	['emptied', () => truncateSync(path)],
	['cut off', () => truncateSync(path, 9000)],
])(
	'a file that was %s is an error and not an empty history, and is left alone',
	async (_how, damage) => {
		await fill(backend.chats, 'key', 500);
		await backend.database.close();
		damage();
		const before = readFileSync(path);
		const { load, save } = openMemory(reopened());
		for (const use of [load, () => save('q', 'a')])
			await expect(use()).rejects.toThrow('is damaged');
		expect(readFileSync(path).equals(before)).toBe(true);
	},
);

test('a newer format is refused, also by a process that has the file open', async () => {
	await fill(backend.chats, 'key', 1);
	const newer = new DatabaseSync(path);
	newer.exec('PRAGMA user_version = 99');
	for (const store of [backend.chats, reopened()])
		await expect(fill(store, 'key', 1)).rejects.toThrow('newer version');
	expect(newer.prepare('SELECT count(*) AS count FROM entries').get().count).toBe(2);
	newer.close();
});

test('a Node.js without SQLite is named', async () => {
	vi.spyOn(process, 'getBuiltinModule').mockReturnValue(undefined);
	await expect(openMemory(backend.chats).load()).rejects.toThrow('has no SQLite');
});

/** Counts the event loop's turns. Each look at the clock costs a millisecond, whatever the machine. */
async function turnsDuring(work) {
	let [time, turns, timer] = [performance.now(), 0];
	const clock = vi.spyOn(performance, 'now').mockImplementation(() => time++);
	const count = () => (timer = setImmediate(() => (turns++, count())));
	count();
	await work();
	clearImmediate(timer);
	clock.mockRestore();
	return turns;
}

test('long work lets the event loop turn', async () => {
	const { chats, database } = backend;
	database.sweepTimer.stop();
	const { scope } = openMemory(chats, 'long');
	const texts = Array.from({ length: 2000 }, (_, n) => `m${n}`);
	for (let n = 0; n < 100; n++) await openMemory(chats, `key ${n}`).save('q', 'a');
	const messages = texts.map((text) => ({ role: 'user', text }));
	const document = { value: Buffer.from('x'), version: '1' };
	await commit(chats.shelf('shelf'), {
		put: Object.fromEntries(texts.map((name) => [name, document])),
	});
	const works = {
		erase: () => commit(chats.shelf('shelf'), { erase: true }),
		search: () => searchAll(scope, { query: 'absent', limit: 1 }),
		list: () => listConversations(scope, { limit: 100 }),
		import: () => importMessages(scope, messages),
		edit: () => commit(scope.session, { dropFrom: 2n }),
		append: () => append(scope.session, texts),
		async sweep() {
			await commit(scope.session, { ttlSeconds: 0.001 });
			while ((await scope.session.read({})).expiresAt);
			await database.sweep();
		},
	};
	for (const [name, work] of Object.entries(works))
		expect.soft(await turnsDuring(work), name).toBeGreaterThan(20);
});

test('nobody sees a long write half done', async () => {
	const session = backend.chats.session('key');
	const texts = Array.from({ length: 2000 }, (_, n) => `m${n}`);
	const lengths = new Set();
	await turnsDuring(async () => {
		const writing = append(session, texts);
		for (let n = 0; n < 5; n++) lengths.add((await transcript(session)).length);
		await writing;
	});
	expect([...lengths]).toEqual([2000]);
});

describe('a long write-ahead log', () => {
	const logBytes = () => statSync(`${path}-wal`).size;
	const writeMuch = () =>
		append(backend.chats.session('key'), Array(60).fill('much '.repeat(20_000)));

	beforeEach(() => backend.database.sweepTimer.stop());

	test('is copied into the file after the write, and not within it', async () => {
		await writeMuch();
		expect(statSync(path).size).toBeLessThan(1_000_000);
		await expect.poll(logBytes).toBe(0);
		expect(await transcript(reopened().session('key'))).toHaveLength(60);
	});

	test("is emptied before an erasure ends, and not on n8n's thread", async () => {
		const prepare = vi.spyOn(DatabaseSync.prototype, 'prepare');
		await writeMuch();
		await openMemory(backend.chats, 'key').memory.clear();
		expect(bytesIn(folder).includes('much')).toBe(false);
		expect(prepare.mock.calls.flat().filter((text) => /checkpoint/.test(text))).toEqual([]);
	});

	test('is emptied once another program has finished reading', async () => {
		await writeMuch();
		const reader = new DatabaseSync(path);
		reader.exec('BEGIN; SELECT count(*) FROM entries');
		await openMemory(backend.chats, 'key').memory.clear();
		expect(logBytes()).toBeGreaterThan(0);
		reader.close();
		await expect.poll(logBytes).toBe(0);
		expect(bytesIn(folder).includes('much')).toBe(false);
	});
});
