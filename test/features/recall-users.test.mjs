import { describe, expect, test } from 'vitest';

import { copyName } from '#core/features/recall/stored/copy';
import { searchUser } from '#core/features/recall/index';
import { undoTurns } from '#core/operations/undo';
import { eraseConversation } from '#core/conversation/erase';
import { Runtime } from '#core/runtime/runtime';
import { termsOf } from '#core/text/terms';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, SERVER_BACKENDS } from '../support/backends.mjs';
import { commit, document } from '../support/entries.mjs';
import { scriptedEmbedder, useRecall, withSessions } from '../support/recall.mjs';
import { watched } from '../support/watching.mjs';

const [ZEBRA] = termsOf('zebra').terms;

describe.each(BACKENDS)('%s', (name, open) => {
	const bot = useRecall(open, { userKey: 'ann' });
	const { ask, say } = bot;
	const old = { key: 'old' };

	const caughtUp = () => expect.poll(() => ask('hello').then(() => bot.last.warnings)).toEqual([]);

	/** As formats 2 and 3 did. */
	async function storeCopy() {
		const { user, session } = bot.open(old).scope;
		await commit(user.shelf, { put: { [copyName(session.storedKey())]: document('hashes') } });
	}

	async function hasCopy(key = 'old') {
		const { user, session } = bot.open({ key }).scope;
		const copy = copyName(session.storedKey());
		return (await user.shelf.read({ documents: [copy] })).documents.has(copy);
	}

	test("a user's other conversation is recalled, dated and marked, for nobody else", async () => {
		await say('My zebra is called Zed', old);
		expect(await ask('zebra?')).toMatch(
			/\[\d{4}-\d\d-\d\d, \w+day, another conversation\]\nUser: My zebra is called Zed/,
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

	const erasures = [
		['deleted', () => eraseConversation(bot.open(old).scope)],
		['cleared', () => bot.open({ ...old, userKey: undefined }).memory.clear()],
		['undone', () => undoTurns(bot.open({ ...old, userKey: undefined }).scope, 1)],
	];

	test.each([
		...erasures,
		['trimmed', () => say('hello', { ...old, maxTurns: 1, recall: false, ttlSeconds: 60 })],
		['expired', () => bot.backend.age(61)],
	])(
		"what was %s leaves every worker's recall, and was never copied to the shelf",
		async (_how, remove) => {
			const runtime = new Runtime();
			await say('zebra secret', { ...old, ttlSeconds: 60 });
			expect(await ask('zebra', { runtime })).toContain('secret');
			expect(await hasCopy()).toBe(false);
			await remove();
			expect(await ask('zebra', { runtime })).toBe('');
			expect(await ask('zebra')).toBe('');
			expect((await bot.stored('old')).flatMap(({ terms }) => [...terms])).not.toContain(ZEBRA);
		},
	);

	const trim = ['trimmed', () => say('hello', { ...old, maxTurns: 1, workflow: 'shop' })];

	test.each([...erasures, trim])(
		"an older format's copy of what was %s is removed",
		async (_how, remove) => {
			await say('zebra secret', old);
			await storeCopy();
			expect(await hasCopy()).toBe(true);
			await remove();
			expect(await hasCopy()).toBe(false);
		},
	);

	const hasServer = SERVER_BACKENDS.some(([server]) => server === name);
	if (hasServer)
		test('what was deleted by hand is not recalled', async () => {
			await say('zebra secret', old);
			await ask('zebra');
			await bot.backend.deleteByHand('old');
			expect(await ask('zebra')).toBe('');
			expect(await bot.stored('old')).toEqual([]);
		});

	test('a conversation that is deleted while it is being indexed leaves no index', async () => {
		await say('zebra secret', old);
		const store = withSessions(bot.store, (plain) => ({
			async read(query) {
				const snapshot = await plain.read(query);
				const isIndexing = plain.storedKey() === 'old' && query.entries?.limit > 1;
				if (isIndexing) await eraseConversation(bot.open(old).scope);
				return snapshot;
			},
		}));
		expect(await ask('zebra', { store })).toBe('');
		expect(await bot.stored('old')).toEqual([]);
	});

	test('a worker that has never seen the user reads all their conversations in a few batches', async () => {
		for (let n = 0; n < 45; n++) await bot.open({ key: `chat ${n}` }).save(`order${n}`, 'ok');
		await caughtUp();
		const { store, calls } = watched(bot.store);
		expect(await ask('order7', { store, runtime: new Runtime() })).toContain('User: order7');
		expect(calls.length).toBeLessThan(6);
	});

	test('the start of a conversation that has outgrown its extract is found', async () => {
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
