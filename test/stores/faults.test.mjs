import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';

import { beforeAll, beforeEach, describe, expect, inject, test } from 'vitest';

import { ROOT, run, start } from '../../scripts/lib/processes.mjs';
import { sql, startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { closing, unique } from '../support/backends.mjs';
import { append, appending, commit, numbered, range, transcript } from '../support/entries.mjs';
import { redisCommand } from '../support/hosting.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { variablesIn } from '../support/variables.mjs';

const OURS = "FROM pg_stat_activity WHERE application_name = 'n8n-nodes-session-memory'";

const SERVERS = {
	postgres: {
		launch: () => startPostgres(),
		// An immediate shutdown, which is recovered from as a crash is.
		crash: 'SIGQUIT',
		killConnections: (config) => sql(config, `SELECT pg_terminate_backend(pid) ${OURS}`),
		connections: async (config) => (await sql(config, `SELECT ${OURS}`)).length,
	},
	redis: {
		launch: () => startRedis({ lines: ['appendonly yes', 'appendfsync always'] }),
		crash: 'SIGKILL',
		killConnections: (config) => redisCommand(config, 'client', 'kill', 'type', 'normal'),
		connections: async (config) =>
			(await redisCommand(config, 'client', 'list')).split('session-memory').length - 1,
	},
};

/** The turns of a transcript in which each message names its turn, or a failure if one is not whole. */
function wholeTurns(stored, length) {
	const turns = stored.filter((_, index) => index % length === 0);
	expect(stored).toEqual(turns.flatMap((id) => Array(length).fill(id)));
	expect(new Set(turns).size).toBe(turns.length);
	return turns;
}

describe.each(Object.entries(SERVERS))(
	'%s',
	(kind, { launch, crash, killConnections, connections }) => {
		let server, proxy, place, stores, session;

		beforeAll(async () => {
			server = await launch();
			return () => server.stop();
		});

		beforeEach(async () => {
			proxy = await startProxy(server.config);
			place = unique();
			stores = OPEN[kind]({ ...proxy.config, maxConnections: 5 }, place);
			session = stores.chats.session('shared');
			await session.read({});
			return () => (proxy.stop(), stores.close());
		});

		const worker = (settings) => [
			process.execPath,
			[
				join(ROOT, 'test/support/worker.mjs'),
				JSON.stringify({ kind, config: server.config, place, ...settings }),
			],
		];

		test.each([
			['a crash and restart', () => server.halt(crash).then(server.resume)],
			['killed connections', () => killConnections(server.config)],
		])('through %s, each acknowledged turn is stored whole and once', async (_fault, strike) => {
			const acknowledged = [];
			let going = true;
			const writers = Array.from({ length: 8 }, async (_, writer) => {
				for (let n = 0; going && n < 20_000; n++) {
					const id = `${writer}-${n}`;
					await append(session, [id, id]).then(
						() => acknowledged.push(id),
						() => {},
					);
				}
			});
			for (let round = 0; round < 4; round++) {
				const before = acknowledged.length;
				await expect.poll(() => acknowledged.length).toBeGreaterThan(before + 20);
				if (round < 3) await strike();
			}
			going = false;
			await Promise.all(writers);
			const stored = new Set(wholeTurns(await transcript(session), 2));
			expect(acknowledged.filter((id) => !stored.has(id))).toEqual([]);
		});

		test('a write whose answer is lost happens once', async () => {
			const variables = variablesIn(stores.variables.bag('user', 'key', 60));
			await Promise.all([append(session, ['q1', 'a1']), variables.increment('n', 1, 0)]);
			proxy.loseAnswerTo('unanswered');
			await append(session, ['unanswered']);
			expect(proxy.isArmed()).toBe(false);
			expect(await transcript(session)).toEqual(['q1', 'a1', 'unanswered']);
			proxy.loseAnswerTo('number');
			expect((await variables.increment('n', 1, 0)).value).toBe(2);
			expect(proxy.isArmed()).toBe(false);
			expect((await variables.get('n')).value).toBe(2);
		});

		test('a first attempt that arrives after its retry stores nothing', async () => {
			await append(session, ['q1', 'a1']);
			proxy.delay('overtaken');
			await append(session, ['overtaken']);
			for (let n = 0; n < 120; n++) await append(session, ['q1', 'a1']);
			await proxy.deliver();
			expect((await transcript(session)).filter((text) => text === 'overtaken')).toHaveLength(1);
		});

		test.each(['clear', 'erase'])(
			'a first attempt to %s that arrives late spares newer turns',
			async (how) => {
				await append(session, ['old']);
				proxy.delay(kind === 'redis' ? '"clear":true' : 'DELETE FROM');
				await commit(session, { [how]: true });
				for (const text of numbered(120)) await append(session, [text]);
				await proxy.deliver();
				expect(await transcript(session)).toEqual(numbered(120));
			},
		);

		test('a first attempt to clear variables that arrives late spares newer ones', async () => {
			const bag = stores.variables.bag('user', 'key', 60);
			const variables = variablesIn(bag);
			await variables.increment('old', 1, 0);
			proxy.delay((await bag.read({})).version);
			await variables.clear();
			await variables.increment('new', 1, 0);
			await proxy.deliver();
			expect(await variables.getAll()).toMatchObject([{ name: 'new' }]);
		});

		test('a retry finds its turn behind many others', async () => {
			const turn = appending(['once']);
			await session.commit(turn);
			for (const text of numbered(120)) await append(session, [text]);
			proxy.delay('once');
			await session.commit(turn);
			expect(proxy.isArmed()).toBe(false);
			expect(await transcript(session)).toEqual(['once', ...numbered(120)]);
		});

		test('a turn takes one round trip to read and one to store', async () => {
			await commit(session, { erase: true });
			const countTrips = async (at) => {
				proxy.roundTrips = 0;
				const { generation } = await session.read({
					entries: range({ end: 'newest', limit: 28 }),
					documents: ['summary', 'x'],
				});
				await append(session, ['q', 'a'], {
					expect: { generation },
					ttlSeconds: 60,
					listing: { directory: 'all', at },
				});
				return proxy.roundTrips;
			};
			const counts = [];
			while (counts.length < 9) counts.push(await countTrips(counts.length));
			// The median, because the first turn and a sweep in the background take more.
			expect(counts.toSorted((a, b) => a - b)[4]).toBe(2);
		});

		test('a silent server is an error and not an empty history, and the next turn works', async () => {
			await append(session, ['q1', 'a1']);
			proxy.silent = true;
			await expect(transcript(session)).rejects.toThrow('did not answer in time');
			proxy.silent = false;
			expect(await transcript(session)).toEqual(['q1', 'a1']);
		});

		test('a killed worker leaves no half turn and no lock', async () => {
			const doomed = start(...worker({ job: 'append', name: 'w', writers: 10, rounds: 2000 }));
			await expect.poll(() => doomed.output().length).toBeGreaterThan(1000);
			await doomed.stop('SIGKILL');
			await append(session, Array(4).fill('next'));
			const acknowledged = doomed.output().split('\n').slice(0, -1);
			expect(wholeTurns(await transcript(session), 4)).toEqual(
				expect.arrayContaining([...acknowledged, 'next']),
			);
		});

		test('50 writers in 4 processes leave 2,500 turns whole and exactly once', async () => {
			await Promise.all(
				[13, 13, 12, 12].map((writers, name) =>
					run(...worker({ job: 'append', name, writers, rounds: 50 })),
				),
			);
			expect(wholeTurns(await transcript(session), 4)).toHaveLength(2500);
		});

		test('increments from 4 processes all count', async () => {
			await Promise.all(
				[1, 2, 3, 4].map((name) =>
					run(...worker({ job: 'increment', name, writers: 5, rounds: 20 })),
				),
			);
			expect(
				(await variablesIn(stores.variables.bag('user', 'shared', 60)).get('total')).value,
			).toBe(40);
		});

		test('after 1,000 turns, failing ones included, the pool is within its size, and then closes', async () => {
			await stores.close();
			await expect.poll(() => connections(server.config)).toBe(0);
			const pooled = closing(
				OPEN[kind]({ ...server.config, maxConnections: 5 }, place, { idleCloseMs: 1500 }),
			).chats.session('busy');
			const turn = (_, n) =>
				append(pooled, ['q']).then(() =>
					n % 20 ? pooled.read({}) : transcript(pooled, { from: 'no number' }),
				);
			const failed = [];
			// Far more at once than the pool holds, but not so many that a slow machine times out the last.
			for (let wave = 0; wave < 10; wave++) {
				const outcomes = await Promise.allSettled(Array.from({ length: 100 }, turn));
				failed.push(...outcomes.filter(({ status }) => status === 'rejected'));
			}
			await pooled.read({});
			expect(failed).toHaveLength(50);
			expect(await connections(server.config)).toSatisfy((count) => count >= 1 && count <= 5);
			await expect.poll(() => connections(server.config)).toBe(0);
		});
	},
);

test('a worker that stalls while it connects, as one does that is loading code, tries again', async () => {
	const reads = Object.keys(SERVERS).map((kind) =>
		transcript(closing(OPEN[kind](inject(kind), unique())).chats.session('key')),
	);
	await setImmediate();
	Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5600);
	expect(await Promise.all(reads)).toEqual([[], []]);
});
