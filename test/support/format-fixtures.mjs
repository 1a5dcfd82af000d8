// Restores what a stored format wrote, from test/fixtures/.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, beforeEach, inject, vi } from 'vitest';

import { ROOT, scratchFolder } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { file, postgres, redis } from './backends.mjs';

const pathOf = (format, name) => join(ROOT, 'test', 'fixtures', `format-${format}`, name);
const fixture = (format, name) => readFileSync(pathOf(format, name), 'utf8');

function restoreFile(format) {
	const folder = scratchFolder('format');
	copyFileSync(pathOf(format, 'memory.sqlite'), join(folder, 'memory.sqlite'));
	return file(folder);
}

async function restorePostgres(format) {
	const config = { ...inject('postgres'), database: `format_${format}` };
	await sql(inject('postgres'), `CREATE DATABASE ${config.database}`);
	await sql(config, fixture(format, 'postgres.sql'));
	return postgres(config, 'n8n_chat_histories', { variables: 'n8n_memory_variables' });
}

async function restoreRedis(format) {
	// Each format has a database that no other test uses.
	const store = redis({ ...inject('redis'), database: 8 + format }, 'chat:', {
		variables: 'vars:',
	});
	const { client } = store;
	const bytes = ([field, data]) => [field, data.base64 ? Buffer.from(data.base64, 'base64') : data];
	const keys = Object.entries(JSON.parse(fixture(format, 'redis.json')));
	for (const [key, { list, zset, hash, ms }] of keys) {
		if (list) await client.rpush(key, list);
		if (zset) await client.zadd(key, zset.toReversed());
		if (hash) await client.hset(key, Object.entries(hash).flatMap(bytes));
		if (ms) await client.pexpire(key, ms);
	}
	return store;
}

/** For `describe.each`: a store's name, and a function that gives that store to the block's tests. */
export function dumpsOf(format) {
	const writtenAt = Date.parse(fixture(format, 'written-at.txt').trim());
	const restorers = { 'a file': restoreFile, Postgres: restorePostgres, Redis: restoreRedis };
	return Object.entries(restorers).map(([name, restore]) => [
		name,
		() => {
			const store = {};
			beforeAll(async () => {
				Object.assign(store, await restore(format));
				await store.age((writtenAt - Date.now()) / 1000);
				return store.close;
			});
			// The fixtures hold deadlines, so they are read at the time when they were written.
			beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: writtenAt }));
			return store;
		},
	]);
}
