// A Redis that drops keys to free memory may drop any of ours, each by itself.
import { beforeAll, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { deleteConversation } from '#core/operations/erase';
import { startRedis } from '../../scripts/lib/servers.mjs';
import { closing, redis } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';

let server;
beforeAll(async () => {
	server = closing(await startRedis({ lines: ['maxmemory-policy allkeys-lru'] }));
});
const bot = usePeople(() => redis(server.config));

async function evict(pattern) {
	const { client, prefix } = bot.backend;
	expect(await client.del(await client.keys(prefix + pattern))).toBeGreaterThan(0);
}

test('the policy gets a warning with the fix, in the first load', async () => {
	await bot.shown('key', 'hi');
	expect(bot.last.warnings).toEqual([expect.stringContaining('noeviction')]);
});

test("a group whose record of authors was evicted is still shown nobody's private words", async () => {
	await bot.teach('private', 'I am allergic to nuts');
	await bot.say('group', 'hi', { userKey: 'bob' });
	await bot.say('group', Array(15).fill('hi'));
	await evict('group~sm~state*');
	expect(await bot.shown('group', 'nuts?', { turns: 1 })).not.toContain('nuts');
});

test('deleting such a conversation still takes its facts', async () => {
	await bot.teach('private', 'I am allergic to nuts');
	await evict('private~sm~state*');
	await deleteConversation(bot.scope('private', { userKey: undefined }));
	expect(await bot.bytes()).not.toContain('nuts');
});

test("erasing finds a user's words without their list, and spares another namespace's", async () => {
	await bot.say('private', 'my zebra');
	await bot.say('group', 'my zebra');
	await bot.say('group', 'my llama', { userKey: 'bob' });
	await bot.say('private', 'my yak', { namespace: 'other' });
	await arrive(bot.scope('waiting'), { text: 'my zebra', fields: {} });
	await evict('~sm~directory:user*');
	await evict('group~sm~state*');
	await bot.say('later', 'my zebra');
	await bot.erase();
	expect([...new Set((await bot.bytes()).match(/zebra|llama|yak/g))].sort()).toEqual([
		'llama',
		'yak',
	]);
});

test('after real evictions, erasing every user leaves no text', async () => {
	const { client } = bot.backend;
	const users = Array.from({ length: 60 }, (_, n) => `user${n}`);
	for (const userKey of users)
		await bot.open(`chat of ${userKey}`, { userKey, recall: false }).save('my zebra', 'ok');
	const used = Number(/used_memory:(\d+)/.exec(await client.info('memory'))[1]);
	await client.config('SET', 'maxmemory-policy', 'allkeys-random', 'maxmemory', used - 40_000);
	await client.set('pressure', 'x').catch(() => {});
	await client.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', 0);
	expect(await client.info('stats')).toEqual(expect.stringMatching(/evicted_keys:[1-9]/));
	expect(await bot.backend.dump()).toEqual(expect.stringContaining('zebra'));
	for (const userKey of users) await bot.erase(userKey);
	expect(await bot.bytes()).not.toContain('zebra');
});
