// A user with many conversations is merged, exported and erased in batches.
import { randomUUID } from 'node:crypto';

import { describe, expect, inject, test } from 'vitest';

import { setSummary } from '#core/features/summary/document';
import { eraseUser } from '#core/operations/erase';
import { Executions } from '#core/operations/executions';
import { exportUser } from '#core/operations/export-user';
import { importMessages } from '#core/operations/import';
import { mergeUser } from '#core/operations/merge';
import { nearMatchOf, nearUserOf } from '#core/operations/near-match';
import { userExists } from '#core/operations/presence';
import { LAST_POSITION } from '#core/storage/contract';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startRedis } from '../../scripts/lib/servers.mjs';
import { BACKENDS, closing, contents, postgres, redis } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';

const keysUpTo = (count) => Array.from({ length: count }, (_, n) => `chat ${n}`);
const userOf = (bot, userKey) => bot.scope('any', { userKey }).user;
const merge = (bot) =>
	mergeUser(bot.scope('any'), { from: userOf(bot, 'old'), into: userOf(bot, 'ann') });

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);

	test('short, long and shared conversations all move, with their summaries', async () => {
		const old = { userKey: 'old' };
		for (const key of keysUpTo(3)) await bot.say(key, `my zebra in ${key}`, old);
		await setSummary(bot.scope('chat 1'), 'A summary');
		await importMessages(bot.scope('long', old), Array(600).fill({ role: 'user', text: 'hi' }));
		await bot.say('group', 'hi', old);
		await bot.say('group', 'my llama', { userKey: 'bob' });
		expect((await merge(bot)).conversations).toBe(5);
		const { conversations } = await exportUser(bot.scope('any'), userOf(bot, 'ann'));
		const messages = conversations.flatMap((each) => each.messages);
		expect(messages.filter(({ userKey }) => userKey === 'ann')).toHaveLength(608);
		expect((await bot.get('chat 1')).summary).toBe('A summary');
		expect(await bot.shown('new', 'zebra?')).toContain('my zebra in chat');
	});

	test("the executions are those of the user's own turns", async () => {
		await bot.say('own', 'hi', { execution: '10' });
		await bot.say('group', 'hi', { execution: '9' });
		await bot.say('group', 'hi', { execution: '11', userKey: 'bob' });
		const user = userOf(bot, 'ann');
		expect((await exportUser(bot.scope('any'), user)).executionIds).toEqual(['9', '10']);
		const executions = new Executions();
		await eraseUser(bot.scope('any'), user, undefined, executions);
		expect(executions.list()).toEqual(['9', '10']);
		expect(await userExists(bot.scope('any'), user)).toBe(false);
	});

	test('each of many commits is done or refused by itself, and only once', async () => {
		const { chats } = bot.backend;
		const range = { entries: { end: 'oldest', limit: 9, maxBytes: 9999 } };
		const commits = [];
		for (const storedKey of ['fresh', 'edited', 'longer']) {
			await bot.say(storedKey, 'before');
			const {
				entries: [anchor, newest],
			} = await chats.session(storedKey).read(range);
			const commit = {
				id: randomUUID(),
				dropFrom: LAST_POSITION,
				replace: [{ ...anchor, raw: anchor.raw.replace('before', 'after') }],
				expect: { newest: newest.position, span: { from: anchor.position, count: 0, anchor } },
			};
			commits.push({ storedKey, commit });
		}
		const [{ position, raw }] = commits[1].commit.replace;
		const replace = [{ position, raw: raw.replace('after', 'other') }];
		await chats.session('edited').commit({ id: randomUUID(), dropFrom: LAST_POSITION, replace });
		await bot.say('longer', 'more');
		expect(await chats.commitMany(commits)).toEqual([true, false, false]);
		expect(await chats.commitMany(commits)).toEqual([true, false, false]);
		for (const [key, text] of Object.entries({ fresh: 'after', edited: 'other', longer: 'before' }))
			expect(contents((await chats.session(key).read(range)).entries)[0], key).toBe(text);
	});

	test.each(['visitor-4711x', 'visitor-471', 'visitor-4712', 'visitor-7411'])(
		'the typo in %s is found',
		async (typo) => {
			await bot.say('visitor-4711', 'hi', { userKey: 'visitor-4711' });
			const meant = { key: 'visitor-4711', namespace: '' };
			expect(await nearMatchOf(bot.scope(typo), [], { typos: true })).toEqual(meant);
			expect(await nearUserOf(bot.scope('any'), typo, [], { typos: true })).toEqual(meant);
			expect(await nearMatchOf(bot.scope('visitor-4822'), [], { typos: true })).toBeUndefined();
		},
	);
});

describe('round trips', () => {
	const bot = usePeople(postgres);

	test('to Postgres do not grow with the conversations of a batch', async () => {
		for (const key of keysUpTo(60)) await bot.say(key, 'my zebra', { userKey: 'old' });
		const proxy = await startProxy(inject('postgres'));
		bot.backend = closing(postgres(proxy.config, bot.backend.table));
		await bot.stored('chat 0');
		proxy.roundTrips = 0;
		await merge(bot);
		expect(proxy.roundTrips).toBeLessThan(120);
		proxy.roundTrips = 0;
		const variables = { store: bot.backend.variables, namespaces: [''] };
		expect(
			(await exportUser(bot.scope('any'), userOf(bot, 'ann'), variables)).conversations,
		).toHaveLength(60);
		expect(proxy.roundTrips).toBeLessThan(30);
		await bot.backend.close();
		proxy.stop();
	});

	test('Redis is searched for lost lists once in each of its runs', async () => {
		const server = closing(await startRedis());
		bot.backend = closing(redis(server.config));
		const { client, prefix, chats } = bot.backend;
		await bot.say('chat', 'my zebra');
		await client.del(await client.keys(`${prefix}~sm~directory:user*`));
		let scans = 0;
		const store = { ...chats, scan: (...given) => (scans++, chats.scan(...given)) };
		await bot.erase('nobody', { store });
		expect(scans).toBe(1);
		expect((await bot.erase('ann', { store })).messages).toBe(2);
		await bot.erase('nobody else', { store });
		expect(scans).toBe(1);
		await bot.erase('nobody', { store: { ...store, serverRun: async () => 'restarted' } });
		expect(scans).toBe(2);
	});
});
