import { setTimeout as sleep } from 'node:timers/promises';

import { beforeAll, describe, expect, inject, test } from 'vitest';

import { LEASE_MS } from '#core/features/gate/lease';
import { waitFor } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { baseNode, ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { botWithCheckpoints, startCheckpoint } from '../support/checkpoints.mjs';
import { gatedBot } from '../support/gate.mjs';
import { inboxClient, publishInbox } from '../support/inbox.mjs';
import { lines, logOf, questions, useN8n } from '../support/n8n.mjs';
import { NO_EDITOR, startQuickN8n } from '../support/quick-n8n.mjs';

const n8n = useN8n(async () => {
	const pg = inject('postgres');
	const redis = inject('redis');
	const database = unique('n8n');
	await sql(pg, `CREATE DATABASE ${database}`);
	const settings = (prefix, values) =>
		Object.fromEntries(
			Object.entries(values).map(([name, value]) => [prefix + name.toUpperCase(), value]),
		);
	const env = {
		EXECUTIONS_MODE: 'queue',
		// Expressions are not the subject here, and an isolate for each execution is slow.
		N8N_EXPRESSION_ENGINE: 'legacy',
		DB_TYPE: 'postgresdb',
		// On a busy machine n8n's ping would queue behind its own work, and it would answer 503.
		DB_POSTGRESDB_POOL_SIZE: 10,
		DB_PING_TIMEOUT_MS: 60_000,
		...settings('DB_POSTGRESDB_', { ...pg, database }),
		...settings('QUEUE_BULL_REDIS_', { ...redis, db: 9 }),
	};
	return await startQuickN8n({ ...NO_EDITOR, ...env });
});

const workers = [];
beforeAll(async () => {
	workers.push(...(await Promise.all([1, 2].map(() => n8n.instance.startWorker()))));
});

const jobsDone = () =>
	workers.map((worker) => worker.output().split('Worker started execution').length - 1);

test.each(['postgresMemory', 'redisMemory'])('two workers share a session of %s', async (type) => {
	const bot = await n8n.bot(n8n.memory(type, { contextWindowLength: 50, tableName: unique() }));
	const user = unique();
	const before = jobsDone();
	await Promise.all(Array.from({ length: 24 }, (_, n) => bot.run({ user, text: `q${n}` })));
	const request = await bot.say(user, 'last');
	const asked = [...new Set(questions(request))].slice(0, -1);
	expect(asked.length).toBe(24);
	expect(lines(request).slice(0, -1)).toEqual(
		asked.flatMap((q) => [`user: ${q}`, `assistant: Re: ${q}`]),
	);
	expect(jobsDone().map((count, n) => count > before[n])).toEqual([true, true]);
});

test.each(['postgres', 'redis'])('their increments on %s all count', async (store) => {
	const node = ourNode(
		'Count',
		'memoryVariables',
		{ store, operation: 'increment', key: unique(), name: 'n' },
		{ credentials: n8n.credentialsFor(store) },
	);
	const flow = await n8n.flow(node);
	const counts = await Promise.all(
		Array.from({ length: 20 }, async () => (await flow.run({}))[0].value),
	);
	expect(counts.sort((a, b) => a - b)).toEqual(Array.from({ length: 20 }, (_, n) => n + 1));
});

test("the inbox's reply is stored by the worker that sent it, with how that ended", async () => {
	const { url, write, outside } = await publishInbox(n8n);
	await write('a', 'Can I talk to a person?');
	const inbox = await inboxClient(url);
	outside.onSend = ({ text }) => (text === 'lost' ? 500 : 200);
	expect(await inbox.reply('a', 'lost')).toBe('uncertain');
	expect(await inbox.reply('a', 'Here I am')).toBe('sent');
	expect((await inbox.texts('a')).slice(-2)).toEqual(['lost', 'Here I am']);
});

test.each(['memory', 'file'])(
	'the storage %s warns that workers may not share it',
	async (storage) => {
		const bot = await n8n.bot(n8n.memory('windowBufferMemory', { storage }));
		await bot.say('u', 'q');
		expect(logOf(await bot.execution())[0].warnings[0]).toContain('workers may not share');
	},
);

test.each(['inProcess', 'file'])('variables in %s warn of the same', async (store) => {
	const parameters = { store, operation: 'getAll', key: '={{ $json.user }}' };
	const flow = await n8n.flow(ourNode('Variables', 'memoryVariables', parameters));
	await flow.run({ user: 'u' });
	const [{ hints }] = (await flow.execution()).runData.Variables;
	expect(hints[0].message).toContain('workers may not share');
});

describe('behind a Message Gate', () => {
	const STORES = ['postgresMemory', 'redisMemory'];

	/** A bot with 20 users, of whom a human has every tenth. */
	async function crowd(type) {
		const memory = n8n.memory(type, { tableName: unique() });
		const gate = { quietPeriod: '={{ $json.quiet ?? 0.3 }}', maxWait: 300 };
		const bot = await gatedBot(n8n, memory, { gate });
		const users = Array.from({ length: 20 }, () => unique('u'));
		const pausing = ourNode('Pause', 'memoryConversations', { operation: 'pause', duration: 600 });
		const withHuman = users.filter((_, n) => n % 10 === 9);
		await (await n8n.flow(pausing, n8n.wire(memory))).run(...withHuman.map((user) => ({ user })));

		const sent = new Set();
		const paused = [];
		async function send(user, id, more) {
			const text = `${user}/${id}`;
			sent.add(text);
			const item = await bot.send({ user, id, text, ...more });
			if (item.exit === 'Paused') paused.push(...item.chatInput.split('\n'));
			return item;
		}
		return {
			users,
			send,
			/** Ten users at a time, each with two messages and a redelivery at once. */
			async bursts() {
				const next = users.values();
				const lane = async () => {
					for (const user of next) await Promise.all([1, 2, 1].map((id) => send(user, id)));
				};
				await Promise.all(Array.from({ length: 10 }, lane));
			},
			expectEachOnce() {
				const asked = n8n.asked().flatMap(({ messages }) => messages.at(-1).text.split('\n'));
				const ready = asked.filter((text) => sent.has(text));
				expect([...ready, ...paused].sort()).toEqual([...sent].sort());
				expect(paused).toHaveLength(withHuman.length * 2);
			},
		};
	}

	test.each(STORES)('each message of 20 users leaves once on %s', async (type) => {
		const { bursts, expectEachOnce } = await crowd(type);
		const before = jobsDone();
		await bursts();
		expectEachOnce();
		expect(jobsDone().map((count, n) => count > before[n])).toEqual([true, true]);
	});

	test('and also when a worker is killed while messages wait and agents answer', async () => {
		const crowds = [await crowd(STORES[0]), await crowd(STORES[1])];
		const before = jobsDone();
		let answer;
		const killed = new Promise((resolve) => (answer = resolve));
		n8n.model.reply = () => killed.then(() => ({ text: 'ok' }));
		// The executions on the killed worker never respond.
		const unheard = (sending) => sending.catch(() => {});
		for (const { users, send } of crowds) {
			for (const user of users.slice(0, 3)) void unheard(send(user, 'answering'));
			for (const user of users.slice(3, 7)) {
				const copies = [1, 2].map(() => unheard(send(user, 'waiting', { quiet: 300 })));
				expect((await Promise.race(copies)).reason).toBe('duplicate');
			}
		}
		await expect.poll(() => n8n.asked()).toHaveLength(6);
		expect(jobsDone().map((count, n) => count > before[n])).toEqual([true, true]);
		await workers[0].stop('SIGKILL');
		answer();

		const replacement = n8n.instance.startWorker();
		await Promise.all(crowds.map(({ bursts }) => bursts()));
		workers[0] = await replacement;
		for (const { users, expectEachOnce } of crowds) {
			expectEachOnce();
			for (const user of users.slice(0, 3)) {
				const last = n8n.asked().findLast(({ messages }) => messages.at(-1).text.includes(user));
				expect(questions(last).filter((text) => text.includes('/answering'))).toHaveLength(1);
			}
		}
	}, 300_000);
});

test('a message that sat in the queue gets a warning, and a shorter Quiet Period', async () => {
	const memory = n8n.memory('redisMemory');
	const agent = baseNode('Answer', 'noOp', 1);
	const bot = await gatedBot(n8n, memory, { gate: { quietPeriod: 8 }, agent });
	// The two workers have 20 slots.
	await Promise.all(Array.from({ length: 21 }, () => bot.send({ user: unique(), text: 'hi' })));
	const saved = await waitFor('the executions to be saved', async () => {
		const executions = await n8n.api.executions(bot.id);
		return executions.every(({ status }) => status === 'success') && executions;
	});
	const executions = await Promise.all(saved.map(({ id }) => n8n.api.execution(id)));
	const runs = executions.map(({ runData }) => runData.Gate[0]);
	const [last] = runs.toSorted((a, b) => b.startTime - a.startTime);
	expect(last.hints[0].message).toMatch(/in n8n's queue.*--concurrency=\d+/);
	expect(last.executionTime).toBeLessThan(8000);
});

describe('a worker that is killed', () => {
	const CASES = ['postgresMemory', 'redisMemory'].flatMap((type) => [
		[type, 'Before the agent'],
		[type, 'After the agent'],
	]);
	const stranded = new Map();
	let plain, checkpoint;

	/** Sends messages until one of them stands at this place on the worker, and gives that one. */
	async function strand(bot, place, worker) {
		for (;;) {
			const message = { user: unique(), id: 1, text: 'doomed' };
			const neighbour = { ...message, user: unique() };
			const reached = checkpoint.holdNext(place);
			const posting = bot.post(message, neighbour).catch(() => {});
			const { execution, release } = await reached;
			const hasIt = ({ output }) => output().includes(`Worker started execution ${execution} `);
			await waitFor('the log of a worker', () => workers.some(hasIt));
			if (hasIt(worker)) return { bot, message, neighbour };
			release();
			await posting;
		}
	}

	beforeAll(async () => {
		n8n.model.reset();
		checkpoint = await startCheckpoint();
		plain = { bot: await n8n.bot(n8n.memory('postgresMemory')), user: unique() };
		await plain.bot.say(plain.user, 'before');
		const before = jobsDone();
		n8n.model.reply = () => new Promise(() => {});
		plain.bot.post({ user: plain.user, text: 'doomed' }).catch(() => {});
		await waitFor('the model to be asked', () => n8n.asked().length === 2);
		const victim = await waitFor('its worker', () =>
			workers.find((_, n) => jobsDone()[n] > before[n]),
		);

		n8n.model.reset();
		for (const [type, place] of CASES) {
			const bot = await botWithCheckpoints(n8n, type, checkpoint.url);
			stranded.set(type + place, await strand(bot, place, victim));
		}
		await victim.stop('SIGKILL');
		// Until its leases have run out, the worker counts as alive and a redelivery is skipped.
		await sleep(LEASE_MS);
		return () => Promise.all([checkpoint.stop(), n8n.instance.stop('SIGKILL')]);
	}, 300_000);

	test('mid-turn leaves nothing of that turn, and the other goes on', async () => {
		expect(questions(await plain.bot.say(plain.user, 'after'))).toEqual(['before', 'after']);
	});

	test.each(CASES)('on %s, %s, leaves each message of its delivery once', async (type, place) => {
		const { bot, message, neighbour } = stranded.get(type + place);
		for (const lost of [message, neighbour]) {
			const wasAnswered = place === 'After the agent' && lost === message;
			const redelivered = wasAnswered ? { reason: 'duplicate' } : { output: 'Re: doomed' };
			expect(await bot.send(lost)).toMatchObject(redelivered);
			expect(await bot.send({ ...lost, id: 2, text: 'next' })).toMatchObject({
				output: 'Re: next',
			});
			const said = lines(n8n.asked().at(-1));
			const warning = wasAnswered ? [expect.stringContaining('may not have reached the user')] : [];
			expect(said.slice(0, 2)).toEqual(['user: doomed', 'assistant: Re: doomed']);
			expect(questions(n8n.asked().at(-1))).toEqual(['doomed', ...warning, 'next']);
		}
	});
});
