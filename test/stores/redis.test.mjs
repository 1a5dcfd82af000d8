import { expect, test, vi } from 'vitest';

import { copyName } from '#core/features/recall/stored/copy';
import { redisConfigFromUrl } from '#core/storage/redis/config';
import { sessionKeys, slotOf } from '#core/storage/redis/keys';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startRedis } from '../../scripts/lib/servers.mjs';
import { openRedis } from '../../scripts/lib/stores.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { closing, redis } from '../support/backends.mjs';
import { append, appending, commit, transcript } from '../support/entries.mjs';
import { exercise } from '../support/exercise.mjs';
import { redisCommand, startRedisCluster, startRedisSentinel } from '../support/hosting.mjs';
import { variablesIn } from '../support/variables.mjs';

test('an entry that is not JSON is skipped with a warning, and stays', async () => {
	const { chats, client, prefix } = closing(redis());
	await fill(chats, 'key', 1);
	await client.lpush(`${prefix}key`, 'not json', Buffer.from([0xff]));
	const { turn, warnings } = openMemory(chats, 'key', { maxTurns: 2 });
	expect((await turn('q', 'a')).map(({ content }) => content)).toEqual(['q1', 'a1']);
	expect(warnings.join().includes('Skipped 2')).toBe(true);
	expect(await client.llen(`${prefix}key`)).toBe(6);
});

test('a key of another type is named, and left alone', async () => {
	const { chats, client, prefix } = closing(redis());
	await client.set(`${prefix}key`, 'value');
	const session = chats.session('key');
	for (const use of [
		() => session.read({}),
		() => append(session, ['q1', 'a1']),
		() => commit(session, { clear: true }),
	]) {
		await expect(use()).rejects.toThrow('another type of value');
	}
	expect(await client.get(`${prefix}key`)).toBe('value');
});

test('a session in a newer format is refused, and left alone', async () => {
	const { chats, client, prefix, sweep, dump } = closing(redis());
	const session = chats.session('key');
	await append(session, ['m']);
	await client.hset(sessionKeys(`${prefix}key`).keys[1], 'format', 5);
	const before = await dump();
	await expect(session.read({})).rejects.toThrow('newer release');
	await expect(commit(session, { erase: true })).rejects.toThrow('newer release');
	await sweep();
	expect(await dump()).toBe(before);
});

test('every script declares a key, as serverless hosts demand', async () => {
	const { config } = closing(await startRedis());
	await redisCommand(
		config,
		'config',
		'set',
		'slowlog-log-slower-than',
		0,
		'slowlog-max-len',
		100_000,
	);
	await exercise(closing(openRedis(config)), 'key');
	const commands = (await redisCommand(config, 'slowlog', 'get', -1)).map((logged) => logged[3]);
	const keyCounts = commands.filter(([name]) => /^eval/.test(name)).map(([, , count]) => count);
	expect(new Set(keyCounts)).toEqual(new Set(['1', '3']));
});

test('a full server refuses a whole turn, and one without our scripts gets them again', async () => {
	const { config } = closing(await startRedis());
	const stores = closing(openRedis(config));
	const session = stores.chats.session('key');
	const variables = variablesIn(stores.variables.bag('user', 'key', 60));
	await append(session, ['q1', 'a1']);
	await variables.increment('n', 1, 0);
	await redisCommand(config, 'config', 'set', 'maxmemory', 1);
	await expect(append(session, ['q1', 'a1'])).rejects.toThrow('out of memory');
	await expect(variables.increment('n', 1, 0)).rejects.toThrow('out of memory');
	expect(await transcript(session)).toEqual(['q1', 'a1']);
	expect(await variables.delete('n')).toBe(true);
	expect(await commit(stores.chats.session('other'), { erase: true })).toBe(true);
	await redisCommand(config, 'config', 'set', 'maxmemory', 0);
	await redisCommand(config, 'script', 'flush');
	await append(session, ['q1', 'a1']);
	expect(await transcript(session)).toHaveLength(4);
});

test('a server that can evict keys gets a warning, and one that has is found out', async () => {
	const { config } = closing(await startRedis({ lines: ['maxmemory-policy allkeys-lru'] }));
	const set = (...setting) => redisCommand(config, 'config', 'set', ...setting);
	const proxy = closing(await startProxy(config));
	const { chats, connection } = closing(openRedis(proxy.config));
	connection.sweepTimer.stop();
	await append(chats.session('key'), ['m']);
	expect(chats.notice()).toMatch(/allkeys-lru.*to noeviction.*Session Time to Live/);
	expect(await chats.mayHaveEvicted()).toBe(true);

	await redisCommand(config, 'acl', 'setuser', 'uninformed', 'on', '>word', '~*', '+@all', '-info');
	const uninformed = closing(openRedis({ ...config, user: 'uninformed', password: 'word' })).chats;
	expect(await uninformed.mayHaveEvicted()).toBe(false);
	expect(uninformed.notice()).toBeUndefined();

	await set('maxmemory-policy', 'noeviction');
	expect(await chats.mayHaveEvicted()).toBe(false);
	const before = proxy.roundTrips;
	const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 61_000);
	await append(chats.session('key'), ['m']).finally(() => clock.mockRestore());
	expect(proxy.roundTrips - before).toBe(1);
	expect(chats.notice()).toBeUndefined();

	await set('maxmemory-policy', 'allkeys-lru');
	await set('maxmemory', 1);
	await expect.poll(() => redisCommand(config, 'dbsize')).toBe(0);
	await set('maxmemory', 0);
	await set('maxmemory-policy', 'noeviction');
	expect(await chats.mayHaveEvicted()).toBe(true);
});

test("in a Cluster, any key's state shares its slot", async () => {
	const { url, servers } = closing(await startRedisCluster());
	const slot = (key) => redisCommand(servers[0].config, 'cluster', 'keyslot', key);
	const keys = ['plain', '记忆', '{tag}x', 'a{}b', 'a{}b}', 'x{}{y}', 'a}b', 'a{b', '}{', '{{}}'];
	for (const key of keys) {
		expect(await Promise.all(sessionKeys(key).keys.map(slot))).toEqual(Array(3).fill(slotOf(key)));
	}
	const stores = closing(openRedis(redisConfigFromUrl({ url, mode: 'cluster' })));
	for (const key of keys) await exercise(stores, key);
	for (const key of keys) await append(stores.chats.session(key), ['m']);
	const scanned = [];
	for (let step = {}; !step.done; scanned.push(...step.sessions))
		step = await stores.chats.scan(step.cursor);
	expect(new Set(scanned.map(({ storedKey }) => storedKey))).toEqual(new Set(keys));
	const reads = keys.map((storedKey) => ({ storedKey, query: {} }));
	expect(await stores.chats.readMany(reads)).toHaveLength(keys.length);
	expect(await stores.chats.eraseMany(reads)).toEqual(keys.map(() => 1));
	await redisCommand(servers.at(-1).config, 'config', 'set', 'maxmemory-policy', 'volatile-lru');
	const later = closing(openRedis(redisConfigFromUrl({ url, mode: 'cluster' }))).chats;
	expect(await later.mayHaveEvicted()).toBe(true);
	expect(later.notice()).toEqual(expect.stringContaining('volatile-lru'));
	const single = closing(openRedis(servers[0].config)).chats;
	await expect(Promise.all(keys.map((key) => single.session(key).read({})))).rejects.toThrow(
		'part of a Cluster',
	);
});

test('a chat goes on through a Sentinel failover', async () => {
	const { url, fields, primary, replica } = closing(await startRedisSentinel());
	const session = closing(openRedis(redisConfigFromUrl({ url, ...fields }))).chats.session('key');
	await append(session, ['q1', 'a1']);
	await expect.poll(() => redisCommand(replica.config, 'llen', 'chat:key')).toBe(2);
	await primary.halt('SIGKILL');
	const turn = appending(['after']);
	await expect
		.poll(() => session.commit(turn).then(() => transcript(session)))
		.toEqual(['q1', 'a1', 'after']);
	expect(await redisCommand(replica.config, 'llen', 'chat:key')).toBe(3);
	const unknown = closing(openRedis(redisConfigFromUrl({ url, ...fields, sentinelName: 'other' })));
	await expect(unknown.chats.session('key').read({})).rejects.toMatchObject({
		fix: expect.stringContaining('Master Name'),
	});
});

test('a shelf is used, and a save trims, at the same cost however much the shelf holds', async () => {
	const { config } = closing(await startRedis());
	const { chats, connection } = closing(openRedis(config));
	connection.sweepTimer.stop();
	const commandsWith = async (count) => {
		const { save, scope } = openMemory(chats, `key ${count}`, {
			userKey: `u${count}`,
			maxTurns: 1,
		});
		const { shelf } = scope.user;
		const copy = { value: Buffer.from('copy'), version: '1' };
		const others = Array.from({ length: count }, (_, n) => [copyName(`other ${n}`), copy]);
		await commit(shelf, { put: Object.fromEntries(others), ttlSeconds: 1000 });
		const use = async () => {
			await commit(shelf, { put: { [copyName(`key ${count}`)]: copy } });
			await save('q', 'a');
			await commit(shelf, { remove: ['absent'] });
			await commit(shelf, { expect: { documents: { absent: '1' } } });
			await shelf.read({});
		};
		for (let round = 0; round < 3; round++) await use();
		await redisCommand(config, 'config', 'resetstat');
		await use();
		return await redisCommand(config, 'info', 'commandstats');
	};
	const few = await commandsWith(2);
	const many = await commandsWith(2000);
	const calls = (stats, command) => new RegExp(`_${command}:calls=(\\d+)`).exec(stats)?.[1];
	expect(calls(many, 'hget')).toBe(calls(few, 'hget'));
	// Only the conversation's own few documents are listed, for the trim.
	expect(calls(many, 'hkeys')).toBe('1');
});

test("a few sweeps take the expired recall copies of 1,500 users, among other programs' keys", async () => {
	const { config } = closing(await startRedis());
	const { chats, connection, client, age } = closing(redis(config));
	connection.sweepTimer.stop();
	await client.mset(Array.from({ length: 20_000 }, (_, n) => [`other:${n}`, 'x']).flat());
	const expiresAt = Date.now() + 600_000;
	const copy = { value: Buffer.from('sertraline'), version: '1', expiresAt };
	for (let n = 0; n < 1500; n++) {
		const { save, scope } = openMemory(chats, `chat ${n}`, { userKey: `u${n}`, ttlSeconds: 600 });
		await save('q', 'a');
		await commit(scope.user.shelf, { put: { [copyName(`chat ${n}`)]: copy } });
	}
	const copiesLeft = async () => {
		const shelves = await client.keys('*shelf:*state*');
		const values = await Promise.all(shelves.map((key) => client.hvals(key)));
		return values.flat().filter((value) => value === 'sertraline').length;
	};
	await connection.sweeper.sweep();
	expect(await copiesLeft()).toBe(1500);
	await age(700);
	// The timer runs five in a minute.
	for (let sweep = 0; sweep < 5; sweep++) await connection.sweeper.sweep();
	expect(await copiesLeft()).toBe(0);
	expect(await client.keys('*directory:*')).toEqual([]);
});
