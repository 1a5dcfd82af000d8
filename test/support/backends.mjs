import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { Redis } from 'ioredis';
import { inject, vi } from 'vitest';

import { ProcessCache } from '#core/storage/in-process/cache';
import { inProcessChatStore } from '#core/storage/in-process/store';
import { inProcessVariableStore } from '#core/storage/in-process/variables';
import { RedisConnection } from '#core/storage/redis/connection';
import { scratchFolder } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openFile, openPostgres, openRedis } from '../../scripts/lib/stores.mjs';
import { contents } from './entries.mjs';

export { closing } from './closing.mjs';
export { contents, transcript } from './entries.mjs';

export const unique = (start = 't') => `${start}_${randomUUID().slice(0, 8)}`;

function passTime(seconds) {
	vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + seconds * 1000 });
}

/** For JSON.stringify, so that a dump can be searched for any text that is stored. */
function readable(_key, value) {
	if (value instanceof Map) return [...value];
	if (value?.type === 'Buffer') return Buffer.from(value.data).toString();
	return typeof value === 'bigint' ? String(value) : value;
}

/**
 * What the conformance suites need of a store: `chats` and `variables`, and for the tests' sake
 * `age` (let seconds pass), `sweep`, `dump` (all it holds, as text) and `deleteByHand`.
 */
function inProcess() {
	const cache = new ProcessCache(2 ** 28);
	// The runtime's caches outlast a test, and tell sessions apart by their workflow.
	const workflow = unique('workflow');
	const chats = inProcessChatStore(cache, workflow);
	return {
		chats,
		variables: inProcessVariableStore(cache, workflow),
		age: passTime,
		sweep: () => cache.sweep(),
		dump: () => JSON.stringify([...cache.items.entries()], readable),
		deleteByHand: (key) => chats.session(key).commit({ id: randomUUID(), clear: true }),
	};
}

/** Two passes, because the first may only be the rest of one that began earlier. */
export async function sweepWhole(sweep) {
	for (let pass = 0; pass < 2; pass++) while ((await sweep()) === 0);
}

export const bytesIn = (folder) =>
	readdirSync(folder)
		.map((name) => readFileSync(join(folder, name), 'utf8'))
		.join();

/**
 * A known limit. When SQLite moves rows between pages, it can leave an old copy in the unused middle of a
 * page, which `secure_delete` does not reach and only VACUUM clears. Every other byte is checked.
 */
function withoutPageGaps(bytes) {
	if (!bytes.toString('latin1', 0, 16).startsWith('SQLite format 3')) return bytes;
	const size = bytes.readUInt16BE(16);
	for (let page = 0; page < bytes.length; page += size) {
		const header = page || 100;
		const headerSize = { 2: 12, 5: 12, 10: 8, 13: 8 }[bytes[header]];
		if (!headerSize) continue;
		const afterPointers = header + headerSize + 2 * bytes.readUInt16BE(header + 3);
		bytes.fill(0, afterPointers, page + bytes.readUInt16BE(header + 5));
	}
	return bytes;
}

const dumpOf = (folder) =>
	readdirSync(folder)
		.map((name) => withoutPageGaps(readFileSync(join(folder, name))).toString())
		.join();

export function file(folder = scratchFolder('file')) {
	const stores = openFile(folder);
	return {
		...stores,
		folder,
		age: passTime,
		sweep: () => sweepWhole(() => stores.database.sweep()),
		dump: () => stores.database.truncateWal().then(() => dumpOf(folder)),
		deleteByHand: (key) => stores.chats.session(key).commit({ id: randomUUID(), clear: true }),
		close: () => stores.close().then(() => rmSync(folder, { recursive: true, force: true })),
	};
}

/** Its clock is moved by a `now()` that stands before the server's own in the search path. */
export function postgres(config = inject('postgres'), table = unique(), names = {}) {
	const clock = `${table}_clock`;
	const options = `-c search_path=public,${clock},pg_catalog`;
	const stores = openPostgres({ ...config, options }, table, names);
	const query = (text, values) => sql(config, text, values);
	let aged = 0;
	return {
		...stores,
		table,
		query,
		age(seconds) {
			passTime(seconds);
			aged += seconds;
			return query(`CREATE SCHEMA IF NOT EXISTS ${clock};
CREATE OR REPLACE FUNCTION ${clock}.now() RETURNS timestamptz STABLE LANGUAGE sql
  AS $$ SELECT pg_catalog.now() + interval '${aged} s' $$`);
		},
		sweep: () => Promise.all([sweepWhole(() => stores.chats.sweep()), stores.variables.sweep()]),
		async dump() {
			const present = await query(
				'SELECT tablename FROM pg_tables WHERE starts_with(tablename, $1)',
				[table],
			);
			const rows = await Promise.all(present.map(({ tablename }) => query(`TABLE ${tablename}`)));
			return JSON.stringify(rows, readable);
		},
		deleteByHand: (key) => query(`DELETE FROM ${table} WHERE session_id = $1`, [key]),
		deleteOneByHand: (text) =>
			query(`DELETE FROM ${table} WHERE message ->> 'content' = $1`, [text]),
	};
}

export function redis(config = inject('redis'), prefix = `${unique()}:`, names = {}) {
	let aged = 0;
	class Connection extends RedisConnection {
		now() {
			return super.now() + aged * 1000;
		}
	}
	const stores = openRedis(config, prefix, { ...names, Connection });
	const client = new Redis({ ...config, db: config.database, lazyConnect: true });
	const each = async (work) => Promise.all((await client.keys(`*${prefix}*`)).map(work));
	const isList = async (key) => (await client.type(key)) === 'list';
	const readers = {
		list: (key) => client.lrange(key, 0, -1),
		hash: (key) => client.hgetall(key),
		zset: (key) => client.zrange(key, 0, -1),
	};
	return {
		...stores,
		prefix,
		client,
		age(seconds) {
			passTime(seconds);
			aged += seconds;
			// With this clock, a sweep in the background would take what later tests store.
			stores.connection.sweepTimer.stop();
			return each(async (key) => {
				const left = await client.pttl(key);
				if (left > 0) await client.pexpire(key, left - seconds * 1000);
			});
		},
		sweep: () => sweepWhole(() => stores.connection.sweeper.sweep()),
		dump: async () =>
			JSON.stringify(
				await each(async (key) => [key, await readers[await client.type(key)]?.(key)]),
			),
		deleteByHand: (key) => client.del(prefix + key),
		deleteOneByHand: (text) =>
			each(async (key) => {
				const entries = (await isList(key)) ? await client.lrange(key, 0, -1) : [];
				const found = entries.find((raw) => contents([{ raw }])[0] === text);
				if (found) await client.lrem(key, 0, found);
			}),
		close: () => Promise.all([stores.close(), client.disconnect()]),
	};
}

export const SERVER_BACKENDS = Object.entries({ postgres, redis });
export const BACKENDS = [['in process', inProcess], ['file', file], ...SERVER_BACKENDS];
