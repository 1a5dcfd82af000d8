// One person under several keys: linking a visitor's conversation, and merging users.
import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { exportUser } from '#core/operations/export-user';
import { linkConversation } from '#core/operations/link';
import { mergeUser } from '#core/operations/merge';
import { deleteFact } from '#core/operations/user-facts';
import { plainRun } from '#core/agent/run';
import { bagFollowingMerges } from '#core/features/variables/forwarding';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { DAY, usePeople } from '../support/people.mjs';
import { beforeCommits } from '../support/watching.mjs';
import { variablesIn } from '../support/variables.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);
	const { say, teach, shown } = bot;
	const visitor = { userKey: undefined };
	const phone = { userKey: 'phone' };
	const place = () => ({ store: bot.backend.variables, namespaces: [''] });
	const variablesOf = (key) =>
		variablesIn(bagFollowingMerges(bot.backend.variables, 'user', key, 600));
	const set = (key, name, value) =>
		variablesOf(key).set([{ name, type: 'string', value, ttlSeconds: 0 }]);
	const valuesOf = async (key) => (await variablesOf(key).getAll()).map(({ value }) => value);
	const link = (key, options) =>
		linkConversation(bot.scope(key, options), bot.last.scope.user, place());
	const merge = (from, into, options) => {
		const [old, scope] = [from, into].map((userKey) => bot.scope('any', { ...options, userKey }));
		return mergeUser(scope, { from: old.user, into: scope.user }, place());
	};

	/** Cuts an operation off at each of its commits in turn, until it gets through. */
	async function despiteEveryCut(operation) {
		let cuts = 0;
		for (let isDone = false; !isDone; cuts++) {
			let left = cuts;
			const store = beforeCommits(
				bot.backend.chats,
				() => left-- === 0 && Promise.reject(new Error('cut')),
			);
			isDone = await operation({ store }).then(
				Boolean,
				({ message }) => !expect(message).toBe('cut'),
			);
		}
		expect(cuts).toBeGreaterThan(2);
	}

	describe('a visitor who signs in halfway', () => {
		test('is told of Link Conversation, and until then shares only what follows', async () => {
			await say('chat', 'my zebra', visitor);
			await say('chat', 'my llama');
			expect(bot.last.warnings).toEqual([expect.stringContaining('run Link Conversation')]);
			expect((await shown('new', 'zebra llama')).match(/User: .*/g)).toEqual(['User: my llama']);
		});

		test('gets facts, recall and variables from the link, however often it is cut off', async () => {
			await say('chat', ['I am allergic to nuts', 'my zebra'], visitor);
			await set('chat', 'size', '42');
			await despiteEveryCut((options) => link('chat', options));
			await teach('other', []);
			expect(await shown('new', 'zebra?')).toEqual(
				expect.stringMatching(/Is allergic to nuts.*User: my zebra/s),
			);
			expect(await valuesOf('ann')).toEqual(['42']);
			expect(await valuesOf('chat')).toEqual([]);
			await bot.erase();
			expect(await bot.bytes()).not.toMatch(/nuts|zebra/);
		});

		test('keeps a summary that is the only record of their first turns', async () => {
			const summarize = async ({ input }) => `Said: ${input.match(/zebra/)}`;
			const options = { ...visitor, summarize, maxTokens: 225, maxTurns: 2 };
			await say('chat', ['my zebra', ...Array(12).fill(words('hello', 60))], options);
			await link('chat');
			expect(await shown('chat', 'q', { ...options, userKey: 'ann' })).toContain('Said: zebra');
		});

		test.each([
			['has written', () => say('chat', 'hi', { userKey: 'bob' })],
			[
				'waits at the gate',
				() => arrive(bot.scope('chat', { userKey: 'bob' }), { text: 'hi', fields: {} }),
			],
		])('is refused a conversation in which someone else %s', async (_how, write) => {
			await say('chat', 'my zebra', visitor);
			await write();
			await expect(link('chat')).rejects.toThrow('Another user has written');
			expect(await shown('new', 'zebra?')).toBe('');
		});
	});

	describe('a merge', () => {
		async function twoKeys() {
			await teach('whatsapp', ['I am allergic to nuts', 'I live in Lyon', 'my zebra'], phone);
			await teach('web', ['I live in Lyon', 'my llama']);
			await Promise.all([
				set('phone', 'size', '41'),
				set('phone', 'cart', 'teapot'),
				set('ann', 'size', '42'),
			]);
		}

		test('makes both keys one person, however often it is cut off', async () => {
			await twoKeys();
			await despiteEveryCut((options) => merge('phone', 'ann', options));
			await say('whatsapp', 'my gazelle', phone);
			await set('phone', 'town', 'Lyon');
			for (const userKey of ['ann', 'phone']) {
				const view = await shown('new', 'zebra llama gazelle', { userKey });
				expect(view.match(/Lives in|Is allergic|User: my \w+/g).sort()).toEqual([
					'Is allergic',
					'Lives in',
					'User: my gazelle',
					'User: my llama',
					'User: my zebra',
				]);
				expect(bot.last.warnings).toEqual([]);
				expect(await valuesOf(userKey)).toEqual(['teapot', '42', 'Lyon']);
			}
			expect(await exportUser(bot.scope('any'), bot.last.scope.user)).toMatchObject({
				mergedKeys: ['phone'],
			});
		});

		test('says how much moved, and a fact that both had is forgotten in both chats', async () => {
			await twoKeys();
			expect(await merge('phone', 'ann')).toEqual({ conversations: 1, facts: 2, variables: 1 });
			expect(await merge('ann', 'phone')).toEqual({ conversations: 0, facts: 0, variables: 0 });
			await deleteFact(bot.scope('any'), bot.last.scope.user, 'Lives in Lyon');
			expect(await shown('new', 'Lyon?')).not.toContain('Lyon');
		});

		test.each(['phone', 'ann', 'third'])(
			'of three keys is erased whole through "%s"',
			async (key) => {
				await twoKeys();
				await merge('phone', 'ann');
				await merge('ann', 'third');
				await say('later', 'my gazelle', { ...phone, userTTL: 100 });
				expect(await shown('new', 'gazelle', { userKey: 'third' })).toContain('my gazelle');
				await bot.backend.age(101);
				await despiteEveryCut((options) => bot.erase(key, options, place()));
				expect(await bot.bytes()).not.toMatch(
					/nuts|zebra|llama|gazelle|teapot|merged ?(into|keys)/i,
				);
				await say('again', 'my okapi', phone);
				expect(await shown('new', 'okapi', { userKey: 'third' })).toBe('');
			},
		);

		test('makes a chat private again that had two keys of one person, and no real group', async () => {
			await teach('private', 'I am allergic to nuts');
			for (const key of ['two keys', 'group'])
				for (const who of [{}, phone]) await say(key, 'hi', who);
			await say('group', 'hi', { userKey: 'bob' });
			await bot.erase('bob');
			await merge('phone', 'ann');
			expect(await shown('two keys', 'q', phone)).toEqual(expect.stringContaining('Is allergic'));
			expect(await shown('group', 'q')).toEqual(expect.not.stringContaining('Is allergic'));
		});

		test('takes along the turns that are under way', async () => {
			await say('running', 'hi', phone);
			const running = bot.open('running', phone);
			await running.load('my zebra');
			const run = { ...plainRun(), mayWait: true };
			await bot
				.open('waiting', { ...phone, run: { ...run, continues: () => true } })
				.load('my llama');
			await bot.last.memory.close();
			await merge('phone', 'ann');
			await running.save('my zebra', 'ok');
			await bot.backend.age(3 * DAY);
			await bot
				.open('waiting', { ...phone, run: { ...run, isResumed: true } })
				.save('my llama', 'ok');
			expect((await shown('new', 'zebra llama')).match(/User: my \w+/g)).toHaveLength(2);
		});

		test('in both directions at once leaves one person', async () => {
			await twoKeys();
			await Promise.all([merge('phone', 'ann'), merge('ann', 'phone')]);
			for (const userKey of ['ann', 'phone'])
				expect(
					(await shown('new', 'zebra llama', { userKey })).match(/User: my \w+/g),
				).toHaveLength(2);
		});
	});
});
