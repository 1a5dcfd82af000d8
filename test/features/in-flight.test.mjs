// Words on their way into the history keep their authors, and an erasure reaches them there.
import { randomUUID } from 'node:crypto';

import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { beginAnswer, endLease } from '#core/features/gate/lease';
import { pause } from '#core/features/hand-off/take-over';
import { awaitDeparture } from '#core/features/gate/wait';
import { deleteConversation } from '#core/operations/erase';
import { viewConversation } from '#core/operations/view';
import { Runtime } from '#core/index';
import { plainRun } from '#core/agent/run';
import { textOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { entriesOf } from '../support/entries.mjs';
import { DAY, usePeople } from '../support/people.mjs';

const MIXED = [
	['ann', 'my zebra is ill'],
	['bob', 'my llama is fine'],
];

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);
	const { say, teach, shown } = bot;

	/** The agent behind the gate. Gives what its model saw. */
	async function answer(key, ticket, { fails, ...options } = {}) {
		const userKey = ticket.speaker ?? undefined;
		const { scope, load, save } = bot.open(key, { userKey, bursts: [ticket], ...options });
		const prompt = ticket.messages.map(({ text }) => text).join('\n');
		await beginAnswer(scope, ticket);
		const view = await load(prompt);
		if (!fails) await save(prompt, `Re: ${prompt}`);
		await endLease(scope, ticket);
		return view.map(textOf).join('\n');
	}

	describe('a burst of two users', () => {
		test.each([
			['answered', async () => answer('group', (await bot.burst('group', MIXED)).ticket)],
			[
				'unanswered',
				async () => answer('group', (await bot.burst('group', MIXED)).ticket, { fails: true }),
			],
			['paused', () => pause(bot.scope('group'), 60).then(() => bot.burst('group', MIXED))],
		])('that is %s leaves each message with its author', async (_how, pass) => {
			await pass();
			const his = await shown('private', 'zebra llama', { userKey: 'bob' });
			expect(/zebra/.test(his)).toBe(false);
			expect(/llama/.test(his)).toBe(true);
			await bot.erase('ann');
			expect(await bot.stored('group')).toEqual(['my llama is fine']);
			expect(/zebra/.test(await bot.bytes())).toBe(false);
		});

		test.each(['ann', undefined])(
			"with %s is shown nobody's facts, from the first on",
			async (other) => {
				await teach('private', 'I am allergic to nuts', { userKey: 'bob' });
				const { ticket } = await bot.burst('group', MIXED.with(0, [other, 'my zebra is ill']));
				expect(await answer('group', ticket)).toBe('');
				expect(await shown('private', 'zebra', { userKey: 'bob' })).not.toContain('zebra');
			},
		);

		test("of whom one is erased after Ready keeps only the other's message", async () => {
			const { ticket } = await bot.burst('group', MIXED);
			await bot.erase('ann');
			await answer('group', ticket);
			expect(await bot.stored('group')).toEqual(['my llama is fine']);
			expect(/zebra/.test(await bot.bytes())).toBe(false);
		});
	});

	test('a User Key that is looked up after the gate is the author of the burst', async () => {
		const { ticket } = await bot.burst('key', [
			[undefined, 'my zebra'],
			[undefined, 'is ill'],
		]);
		await answer('key', ticket, { userKey: 'ann' });
		expect(await shown('other', 'zebra?')).toContain('User: my zebra\nis ill');
	});

	test.each([0, 3 * DAY])(
		'a user who is erased after Ready stays so, %i s later',
		async (seconds) => {
			const { ticket } = await bot.burst('key', [MIXED[0]]);
			if (seconds) await endLease(bot.scope('key'), ticket, 'suspended');
			await bot.erase();
			await bot.backend.age(seconds);
			await bot.backend.sweep();
			await answer('key', ticket);
			expect(await bot.bytes()).not.toContain('zebra');
		},
	);

	test('a burst whose execution waits for days before its agent is stored', async () => {
		const { ticket } = await bot.burst('key', [MIXED[0]]);
		await endLease(bot.scope('key'), ticket, 'suspended');
		await bot.backend.age(3 * DAY);
		await answer('key', ticket);
		expect(await bot.stored('key')).toHaveLength(2);
	});

	test("an erased user's waiting message is not put back after its conversation expired", async () => {
		const options = { ttlSeconds: 30 };
		await arrive(bot.scope('group', options), { text: 'my zebra', fields: {} });
		const scope = bot.scope('group', { ...options, userKey: 'bob' });
		const waiter = await arrive(scope, { text: 'my llama', fields: {} });
		await bot.erase();
		await bot.backend.age(31);
		const { burst } = await awaitDeparture(scope, waiter, { quietMs: 0, maxWaitMs: 0 });
		expect(burst.map(({ text }) => text)).toEqual(['my llama']);
	});

	test('a turn that began before the chat became a group is not stored after its erasure', async () => {
		await say('group', 'hi');
		const { load, save } = bot.open('group');
		await load('my zebra');
		await say('group', 'hi', { userKey: 'bob' });
		await bot.erase();
		await save('my zebra', 'ok');
		expect(await bot.bytes()).not.toContain('zebra');
	});

	describe('a run that waits for an approval', () => {
		/** Gives the function that resumes it, on the worker that began it. */
		async function suspend(key, notes = {}) {
			const run = { ...plainRun(notes), mayWait: true };
			const runtime = new Runtime();
			const first = bot.open(key, { runtime, run: { ...run, continues: () => true } });
			expect((await first.load('zebra')).map(textOf).join()).toContain('zebra');
			await first.memory.close();
			await runtime.idle();
			const last = () => bot.open(key, { runtime, run: { ...run, isResumed: true } });
			return async () => (await last().turn('refund my llama', 'done')).map(textOf).join();
		}

		test.each([
			['own', 0],
			['new', 0],
			['group', 0],
			['own', 3 * DAY],
			['group', 30 * DAY],
		])('in the chat "%s" leaves nothing of an erased user, %i s later', async (key, seconds) => {
			await say('own', 'my zebra');
			await say('group', 'my zebra');
			await say('group', 'hi', { userKey: 'bob' });
			const resume = await suspend(key);
			await bot.erase();
			expect(await bot.bytes()).not.toContain('zebra');
			await bot.backend.age(seconds);
			await bot.backend.sweep();
			expect((await resume()) + (await bot.bytes())).not.toMatch(/zebra|llama/);
		});

		test.each([
			['deleted', () => deleteConversation(bot.scope('old', { userKey: undefined }))],
			['expired', () => bot.backend.age(101)],
			['trimmed', () => say('old', 'hi', { maxTurns: 1 })],
		])('keeps nothing of another chat that is %s, and is stored', async (_how, remove) => {
			await say('old', 'my zebra', { ttlSeconds: 100 });
			const resume = await suspend('new');
			await remove();
			expect((await bot.bytes()) + (await resume())).not.toContain('zebra');
			expect(await bot.stored('new')).toEqual(['refund my llama', 'done']);
		});

		test('is stored after a month, if nobody was erased', async () => {
			await say('own', 'my zebra');
			const resume = await suspend('own');
			await bot.backend.age(30 * DAY);
			await bot.backend.sweep();
			await resume();
			expect(await bot.stored('own')).toHaveLength(4);
		});

		/** Its execution has the notes that 0.2.0 kept: the run's ID is `keptAs`, and there is no history. */
		async function suspendBeforeUpdate(key) {
			const notes = {};
			const resume = await suspend(key, notes);
			Object.assign(notes, { keptAs: notes.runId, home: 'conversation', canStore: true });
			delete notes.runId;
			delete notes.kept;
			return resume;
		}

		test('is stored if it began to wait on 0.2.0', async () => {
			await say('own', 'my zebra');
			const resume = await suspendBeforeUpdate('own');
			await resume();
			expect(await bot.stored('own')).toEqual(['my zebra', 'ok', 'refund my llama', 'done']);
			expect((await viewConversation(bot.scope('own'))).runWaitingSince).toBe(null);
		});

		test('that began to wait on 0.2.0 leaves nothing of an erased user', async () => {
			await say('own', 'my zebra');
			const resume = await suspendBeforeUpdate('own');
			await bot.erase();
			await bot.backend.age(3 * DAY);
			expect((await resume()) + (await bot.bytes())).not.toMatch(/zebra|llama/);
		});

		test('is stored under the ID that its note names, as 0.2.0 recorded it', async () => {
			const turn = randomUUID();
			const memoryTools = { names: ['Memory_Tool'], notes: { turn } };
			const call = { id: 'c1', name: 'Memory_Tool', args: { action: 'remember' } };
			const record = ([question, answer]) => [
				question,
				{ type: 'ai', content: '', tool_calls: [call] },
				{ type: 'tool', content: 'Noted.', tool_call_id: call.id },
				answer,
			];
			const run = { ...plainRun(), isResumed: true, record };
			await bot.open('own', { memoryTools, run }).turn('I like tea', 'done');
			const [question] = await entriesOf(bot.backend.chats.session('own'));
			expect(JSON.parse(question.raw).session_memory.turn).toBe(turn);
		});
	});

	test("the gate stores a request's fields without its secrets and large media", async () => {
		const media = Buffer.alloc(60_000, 'media').toString('base64');
		const fields = {
			headers: { host: 'SECRET' },
			query: { access_token: 'SECRET', page: 2 },
			body: {
				apikey: 'SECRET',
				key: { id: 'm1' },
				list: [{ 'X-Api-Key': 'SECRET', clientSecret: 'SECRET', Password: 'SECRET', author: 'A' }],
				thumbnail: 'bWVkaWE=',
				media: [media, `data:image/png;base64,${media}`, Buffer.alloc(70_000).toJSON()],
			},
		};
		await arrive(bot.scope('key'), { text: 'one', fields });
		const bytes = await bot.bytes();
		expect(bytes.includes('SECRET')).toBe(false);
		expect(bytes.includes(media.slice(0, 99))).toBe(false);
		const note = '[media over 64 KB, not kept]';
		expect((await bot.burst('key', [['ann', 'two']])).burst[0].fields).toEqual({
			query: { page: 2 },
			body: {
				key: { id: 'm1' },
				list: [{ author: 'A' }],
				thumbnail: 'bWVkaWE=',
				media: [note, note, { type: 'Buffer', data: note }],
			},
		});
	});
});
