import { randomUUID } from 'node:crypto';

import { Redis } from 'ioredis';
import { afterAll, afterEach, inject, vi } from 'vitest';

import { ProcessCache } from '../../dist/core/stores/in-process/cache.js';
import { inProcessChatStore } from '../../dist/core/stores/in-process/sessions.js';
import { inProcessVariableStore } from '../../dist/core/stores/in-process/variables.js';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres, openRedis } from '../../scripts/lib/stores.mjs';

export const unique = (start = 't') => `${start}_${randomUUID().slice(0, 8)}`;

function passTime(seconds) {
	vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + seconds * 1000 });
}

afterEach(() => void vi.useRealTimers());

/**
 * What the conformance suites need of a store: `chats` and `variables`, and for the tests' sake
 * `age` (let seconds pass), `sweep`, `dump` (all it holds, as text) and `deleteByHand`.
 */
function inProcess() {
	const cache = new ProcessCache(2 ** 28);
	const chats = inProcessChatStore(cache, 'workflow');
	const contents = (_key, value) => (value instanceof Map ? [...value] : value);
	return {
		chats,
		variables: inProcessVariableStore(cache, 'workflow'),
		age: passTime,
		sweep: () => cache.sweep(),
		dump: () => JSON.stringify([...cache.residents.entries()], contents),
		deleteByHand: (key) => chats.session(key).clear(),
	};
}

export function postgres(config = inject('postgres'), table = unique()) {
	const stores = openPostgres(config, table);
	const query = (text, values) => sql(config, text, values);
	const tables = ['', '_sm_state', '_vars', '_vars_sm_values'].map((suffix) => table + suffix);
	return {
		...stores,
		table,
		query,
		async age(seconds) {
			passTime(seconds);
			await stores.chats.session('any').tail(1);
			await query(`UPDATE ${table}_sm_state SET expires_at = expires_at - $1 * interval '1 s'`, [
				seconds,
			]);
		},
		sweep: () => Promise.all([stores.chats.tables.sweepNow(), stores.variables.tables.sweepNow()]),
		async dump() {
			const present = await query('SELECT tablename FROM pg_tables WHERE tablename = ANY ($1)', [
				tables,
			]);
			return JSON.stringify(
				await Promise.all(present.map(({ tablename }) => query(`TABLE ${tablename}`))),
			);
		},
		deleteByHand: (key) => query(`DELETE FROM ${table} WHERE session_id = $1`, [key]),
		deleteOneByHand: (text) =>
			query(`DELETE FROM ${table} WHERE message ->> 'content' = $1`, [text]),
	};
}

export function redis(config = inject('redis'), prefix = `${unique()}:`) {
	const stores = openRedis(config, prefix);
	const client = new Redis({ ...config, lazyConnect: true });
	const each = async (work) => Promise.all((await client.keys(`*${prefix}*`)).map(work));
	const isList = async (key) => (await client.type(key)) === 'list';
	return {
		...stores,
		prefix,
		client,
		age(seconds) {
			passTime(seconds);
			return each(async (key) => {
				const left = await client.pttl(key);
				if (left > 0) await client.pexpire(key, left - seconds * 1000);
			});
		},
		async sweep() {
			while ((await stores.connection.sweeper.sweep()) === 0);
		},
		dump: async () =>
			JSON.stringify(
				await each(async (key) => [
					key,
					(await isList(key)) ? await client.lrange(key, 0, -1) : await client.hgetall(key),
				]),
			),
		deleteByHand: (key) => client.del(prefix + key),
		deleteOneByHand: (text) =>
			each(async (key) => {
				const entries = (await isList(key)) ? await client.lrange(key, 0, -1) : [];
				const found = entries.find((raw) => JSON.parse(raw).data.content === text);
				if (found) await client.lrem(key, 0, found);
			}),
		close: () => Promise.all([stores.close(), client.disconnect()]),
	};
}

export const SERVER_BACKENDS = Object.entries({ postgres, redis });
export const BACKENDS = [['in process', inProcess], ...SERVER_BACKENDS];

const open = [];
afterAll(() => Promise.all(open.map((thing) => (thing.close ?? thing.stop)?.())));

/** Closes or stops it when the file's tests are over. */
export function closing(thing) {
	open.push(thing);
	return thing;
}

export function contents(entries) {
	return entries.map(({ raw }) => JSON.parse(raw)).map((stored) => (stored.data ?? stored).content);
}

export async function transcript(session) {
	return contents(await session.after(0, 100_000));
}
