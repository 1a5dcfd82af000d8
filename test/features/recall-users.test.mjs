import { describe, expect, test } from 'vitest';

import { copyName } from '#core/features/recall/stored/copy';
import { searchUser } from '#core/features/recall/index';
import { undoTurns } from '#core/operations/undo';
import { eraseConversation } from '#core/conversation/erase';
import { Runtime } from '#core/runtime/runtime';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, SERVER_BACKENDS } from '../support/backends.mjs';
import { counting, scriptedEmbedder, useRecall, withSessions } from '../support/recall.mjs';

describe.each(BACKENDS)('%s', (name, open) => {
	const bot = useRecall(open, { userKey: 'ann' });
	const { ask, say } = bot;
	const old = { key: 'old' };

	const caughtUp = () => expect.poll(() => ask('hello').then(() => bot.last.warnings)).toEqual([]);

	async function hasCopy(key = 'old') {
		const { user, session } = bot.open({ key }).scope;
		const copy = copyName(session.storedKey());
		return (await user.shelf.read({ documents: [copy] })).documents.has(copy);
	}

	test("a user's other conversation is recalled, dated and marked, for nobody else", async () => {
		await say('My zebra is called Zed', old);
		expect(await ask('zebra?')).toMatch(
			/\[\d{4}-\d\d-\d\d, another conversation\]\nUser: My zebra is called Zed/,
		);
		await say('My zebra is nine', old);
		expect(await ask('zebra?')).toMatch(/Zed.*nine/s);
		expect(await ask('zebra?', { userKey: 'bob' })).toBe('');
		expect(await ask('zebra?', { userKey: undefined })).toBe('');
		expect(await ask('zebra?', { namespace: 'other' })).toBe('');
	});

	test('a shared session gives each user their own turns, and is given nothing', async () => {
		await say('zebra in private', old);
		await say('zebra of Ann', { key: 'group' });
		await say('zebra of Bob', { key: 'group', userKey: 'bob', reply: 'zebra for Bob' });
		await say('zebra of nobody', { key: 'group', userKey: undefined });
		expect((await ask('zebra')).match(/zebra .*/g)).toEqual(['zebra in private', 'zebra of Ann']);
		expect(await ask('zebra', { key: 'group', turns: 0 })).toMatch(/^(?!.*private).*of Bob/s);
	});

	test.each([
		['deleted', () => eraseConversation(bot.open(old).scope)],
		['cleared', () => bot.open({ ...old, userKey: undefined }).memory.clear()],
		['undone', () => undoTurns(bot.open({ ...old, userKey: undefined }).scope, 1)],
		['trimmed', () => say('hello', { ...old, maxTurns: 1, recall: false, ttlSeconds: 60 })],
		['expired', () => bot.backend.age(61)],
	])("what was %s leaves the user's shelf, and every worker's recall", async (_how, remove) => {
		const runtime = new Runtime();
		await say('zebra secret', { ...old, ttlSeconds: 60 });
		expect(await ask('zebra', { runtime })).toContain('secret');
		expect(await hasCopy()).toBe(true);
		await remove();
		expect(await hasCopy()).toBe(false);
		expect([await ask('zebra', { runtime }), await ask('zebra')]).toEqual(['', '']);
	});

	const hasServer = SERVER_BACKENDS.some(([server]) => server === name);
	if (hasServer)
		test('what was deleted by hand leaves the shelf when it is next a hit', async () => {
			await say('zebra secret', old);
			await ask('zebra');
			await bot.backend.deleteByHand('old');
			expect([await ask('zebra'), await hasCopy()]).toEqual(['', false]);
		});

	test('a conversation that is deleted while it is being copied leaves no copy', async () => {
		await say('zebra secret', old);
		const store = withSessions(bot.store, (plain) => ({
			async read(query) {
				const snapshot = await plain.read(query);
				const isIndexing = plain.storedKey() === 'old' && query.entries?.end === 'newest';
				if (isIndexing) await eraseConversation(bot.open(old).scope);
				return snapshot;
			},
		}));
		expect([await ask('hello', { store }), await hasCopy()]).toEqual(['', false]);
	});

	test('a worker that has never seen the user reads only the conversations with hits', async () => {
		for (let n = 0; n < 45; n++) await bot.open({ key: `chat ${n}` }).save(`order${n}`, 'ok');
		await caughtUp();
		const { store, tally } = counting(bot.store);
		expect(await ask('order7', { store, runtime: new Runtime() })).toContain('User: order7');
		expect(tally.reads).toBeLessThan(6);
	});

	test('the start of a conversation that has outgrown its copy is found', async () => {
		await say('zebra at the start', old);
		await say('zebra of Bob', { ...old, userKey: 'bob' });
		for (let n = 0; n < 10; n++) await bot.open(old).save('go on', words('reply', 7500));
		await caughtUp();
		expect((await ask('zebra')).match(/zebra .*/g)).toEqual(['zebra at the start']);
	});

	test("a conversation's last turn is found by meaning in the next one's first", async () => {
		const embedder = scriptedEmbedder();
		await say('I cannot eat peanuts', { ...old, embedder, reply: 'No peanuts, then' });
		expect(await ask('Is the satay good?', { embedder })).toContain('peanuts');
	});

	test('conversations from before there was a model are embedded too', async () => {
		const embedder = scriptedEmbedder();
		await say('I cannot eat peanuts', old);
		await ask('hello', { embedder });
		expect(await ask('Is the satay good?', { embedder })).toContain('peanuts');
	});

	test("a search gives the user's own messages, each with its conversation", async () => {
		await say('a zebra', old);
		await say('a red zebra');
		await say('the red zebra of Bob', { userKey: 'bob' });
		const found = await searchUser(bot.open().scope, { query: 'red zebra', limit: 5 });
		expect(found.map(({ storedKey, entry }) => [storedKey, entry.message.content])).toEqual([
			['key', 'a red zebra'],
			['old', 'a zebra'],
		]);
	});
});
