// Keeping chats for 90 days, on every store.
import { randomUUID } from 'node:crypto';

import { beforeAll, describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { endLease } from '#core/features/gate/lease';
import { setDetails } from '#core/features/hand-off/details';
import { pause } from '#core/features/hand-off/take-over';
import { setSummary } from '#core/features/summary/document';
import { importMessages } from '#core/operations/import';
import { listConversations } from '#core/operations/list';
import { prune } from '#core/operations/prune/prune';
import { undoTurns } from '#core/operations/undo';
import { startRedis } from '../../scripts/lib/servers.mjs';
import { BACKENDS, closing, postgres, redis } from '../support/backends.mjs';
import { DAY, usePeople } from '../support/people.mjs';
import { variablesIn } from '../support/variables.mjs';
import { beforeCommits } from '../support/watching.mjs';

function pruning(bot) {
	return (query, { store, ...options } = {}) => {
		const variables = { store: bot.backend.variables, namespaces: [''] };
		const scope = { ...bot.scope('any', options), variables };
		return prune(
			{ ...scope, store: store?.(scope.store) ?? scope.store },
			{ olderThanDays: 90, dryRun: false, ...query },
		);
	};
}

/** Notes the conversations that are read. */
function noting(keys) {
	return (store) => ({
		...store,
		sessionAt: (key) => (keys.add(key), store.sessionAt(key)),
		readMany(reads) {
			for (const { storedKey } of reads) keys.add(storedKey);
			return store.readMany(reads);
		},
	});
}

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);
	const run = pruning(bot);
	const days = (count) => bot.backend.age(count * DAY);

	async function regularAndGone() {
		await bot.teach('regular', ['I am allergic to nuts', 'my zebra']);
		await setSummary(bot.scope('regular'), 'She asked about a pet');
		await bot.say('gone', 'my llama');
		await setDetails(bot.scope('gone'), { name: 'Llama Ltd' });
		await pause(bot.scope('gone'), 0);
		await bot.say('gone', 'my yak', { namespace: 'other' });
		await days(91);
		await bot.say('regular', 'still here');
	}

	test('old turns go, an emptied conversation goes whole, and facts and a living summary stay', async () => {
		await regularAndGone();
		await variablesIn(bot.backend.variables.bag('conversation', 'gone', DAY)).set([
			{ name: 'pet', type: 'string', value: 'llama' },
		]);
		const counts = { trimmedConversations: 1, deletedConversations: 1, messages: 18 };
		expect(await run({ dryRun: true })).toMatchObject(counts);
		expect(await bot.stored('gone')).toEqual(['my llama', 'ok']);
		expect(await run()).toMatchObject({ ...counts, variables: 1 });
		expect(await bot.stored('regular')).toEqual(['still here', 'ok']);
		expect((await bot.get('regular')).summary).toBe('She asked about a pet');
		expect(await bot.known()).toEqual(['Is allergic to nuts']);
		expect(await bot.shown('new', 'my zebra?')).not.toContain('zebra');
		expect(new Set((await bot.bytes()).match(/zebra|llama|yak/gi))).toEqual(new Set(['yak']));
		expect((await run()).messages).toBe(0);
	});

	test('options take the facts and the summary too', async () => {
		await regularAndGone();
		expect((await run({ deleteFacts: true, deleteSummaries: true })).facts).toBe(1);
		expect(await bot.bytes()).not.toMatch(/nuts|about a pet/);
	});

	test('a run that is cut off at any commit can be run again', async () => {
		await regularAndGone();
		let allowed = 0;
		for (let isDone = false; !isDone; allowed++) {
			let left = allowed;
			const store = (whole) =>
				beforeCommits(whole, () => left-- === 0 && Promise.reject(new Error('cut')));
			try {
				await run({ deleteFacts: true }, { store });
				isDone = true;
			} catch ({ message }) {
				expect(message).toBe('cut');
			}
		}
		expect(allowed).toBeGreaterThan(2);
		expect(await bot.stored('regular')).toEqual(['still here', 'ok']);
		expect(await bot.bytes()).not.toMatch(/zebra|llama|nuts/);
	});

	test('facts outlast a deleted conversation, and Erase User still finds them', async () => {
		await bot.teach('gone', 'I am allergic to nuts');
		await days(91);
		await run();
		expect(await bot.known()).toEqual(['Is allergic to nuts']);
		await bot.erase();
		expect(await bot.bytes()).not.toContain('nuts');
	});

	test('a customer who is writing, and a new pause, outlast the old messages', async () => {
		await bot.say('writing', 'my zebra');
		await bot.say('paused', 'my zebra');
		await days(91);
		await arrive(bot.scope('writing'), { text: 'my llama', fields: {} });
		await pause(bot.scope('paused'), 0);
		const paused = async () =>
			(await listConversations(bot.scope('any'), { limit: 9, state: 'paused' })).conversations;
		await run();
		expect(new Set((await bot.bytes()).match(/zebra|llama/g))).toEqual(new Set(['llama']));
		expect(await paused()).toMatchObject([{ key: 'paused', userKey: 'ann' }]);
		await days(91);
		await run();
		expect(await paused()).toEqual([]);
	});

	test.each([
		['a newsletter', { role: 'assistant', text: 'news' }],
		['her next message', { role: 'user', text: 'news' }],
	])('an old message without an answer is not kept for %s', async (_what, later) => {
		const daysAgo = (count) => Date.now() - count * DAY * 1000;
		await importMessages(bot.scope('chat'), [
			{ role: 'user', text: 'my zebra', at: daysAgo(400) },
			{ ...later, at: daysAgo(10) },
		]);
		expect((await run()).messages).toBe(1);
		expect(await bot.stored('chat')).toEqual(['news']);
		expect(await bot.shown('chat', 'my zebra?')).not.toContain('zebra');
	});

	test('a question stays for as long as the answer that came right after it', async () => {
		const cutoff = Date.now() - 90 * DAY * 1000;
		await importMessages(bot.scope('chat'), [
			{ role: 'user', text: 'my zebra', at: cutoff - 600_000 },
			{ role: 'assistant', text: 'ok', at: cutoff + 600_000 },
		]);
		expect((await run()).messages).toBe(0);
	});

	test.each([
		[
			'whose only turn was undone',
			async () => {
				await bot.say('chat', 'hi');
				await undoTurns(bot.scope('chat'), 1);
			},
		],
		[
			'whose message another branch handled',
			async () => {
				await bot.say('chat', 'hi');
				await days(91);
				const { ticket } = await bot.burst('chat', [['ann', '/menu']]);
				await endLease(bot.scope('chat'), ticket);
			},
		],
	])('a customer of today %s keeps their variables for 90 days', async (_who, visit) => {
		await visit();
		const variables = variablesIn(bot.backend.variables.bag('conversation', 'chat', 365 * DAY));
		await variables.set([{ name: 'step', type: 'number', value: 2 }]);
		expect(await run()).toMatchObject({ deletedConversations: 0, variables: 0 });
		expect(await bot.stored('chat')).toEqual([]);
		await days(91);
		expect(await run()).toMatchObject({ deletedConversations: 1, variables: 1 });
	});

	test('a later night reads only what is due or has changed', async () => {
		await bot.say('due', 'hi');
		await days(60);
		for (const key of ['quiet', 'due']) await bot.say(key, 'later');
		await days(1);
		await run();
		await days(30);
		await bot.say('changed', 'hi');
		const read = new Set();
		expect((await run({}, { store: noting(read) })).messages).toBe(2);
		expect(read).toEqual(new Set(['due', 'changed']));
		await days(60);
		expect((await run()).deletedConversations).toBe(2);
	});

	test('old messages that are imported after a run are found by the next', async () => {
		await run();
		const row = (text, daysAgo) => [
			{ role: 'user', text, at: Date.now() - daysAgo * DAY * 1000 },
			{ role: 'ai', text: 'ok', at: Date.now() - daysAgo * DAY * 1000 },
		];
		await importMessages(bot.scope('chat'), [...row('old', 400), ...row('recent', 10)]);
		await run();
		expect(await bot.stored('chat')).toEqual(['recent', 'ok']);
	});
});

// Each run scans only a part of a large Redis for such rows, so these tests have one of their own.
let server;
beforeAll(async () => {
	server = closing(await startRedis());
});

describe.each([
	['postgres', postgres],
	['redis', () => redis(server.config)],
])("the rows of n8n's own node in %s", (_name, open) => {
	const bot = usePeople(open);
	const run = pruning(bot);
	async function write(key, text) {
		const { chats, query, table } = bot.backend;
		await query?.(
			`CREATE TABLE IF NOT EXISTS ${table} (id serial PRIMARY KEY, session_id varchar(255) NOT NULL, message jsonb NOT NULL)`,
		);
		const entry = (type, content) => ({
			raw: JSON.stringify(
				chats.layout === 'flat' ? { type, content } : { type, data: { content } },
			),
		});
		await chats
			.session(key)
			.commit({ id: randomUUID(), append: [entry('human', text), entry('ai', 'ok')] });
	}

	test('count from the night when Prune first saw each', async () => {
		await write('quiet', 'first');
		await write('chat', 'first');
		expect((await run({ dryRun: true })).undatedMessages).toBe(4);
		expect(await run()).toMatchObject({ undatedMessages: 4, messages: 0 });
		await bot.backend.age(50 * DAY);
		await write('chat', 'second');
		const read = new Set();
		expect(await run({}, { store: noting(read) })).toMatchObject({
			undatedMessages: 2,
			messages: 0,
		});
		expect(read).toEqual(new Set(['chat']));
		await bot.backend.age(41 * DAY);
		expect(await run()).toMatchObject({ messages: 4, deletedConversations: 1 });
		expect(await bot.stored('chat')).toEqual(['second', 'ok']);
		await bot.backend.age(50 * DAY);
		expect(await run()).toMatchObject({ messages: 2, undatedMessages: 0 });
	});

	test('that took the place of deleted ones do not inherit their age', async () => {
		await write('chat', 'first');
		await run();
		await bot.backend.age(91 * DAY);
		await bot.backend.deleteByHand('chat');
		await write('chat', 'second');
		await run();
		expect(await bot.stored('chat')).toEqual(['second', 'ok']);
	});
});
