import { beforeAll, expect, inject, test } from 'vitest';

import { startN8n } from '../../scripts/lib/n8n.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n(async () => {
	const [pg, redis, database] = [inject('postgres'), inject('redis'), unique('n8n')];
	await sql(pg, `CREATE DATABASE ${database}`);
	const settings = (prefix, values) =>
		Object.fromEntries(
			Object.entries(values).map(([name, value]) => [prefix + name.toUpperCase(), value]),
		);
	const env = {
		EXECUTIONS_MODE: 'queue',
		DB_TYPE: 'postgresdb',
		...settings('DB_POSTGRESDB_', { ...pg, database }),
		...settings('QUEUE_BULL_REDIS_', { ...redis, db: 9 }),
	};
	return await startN8n({ env });
});

const workers = [];
beforeAll(async () => {
	while (workers.length < 2) workers.push(await n8n.instance.startWorker());
});

const jobsDone = () =>
	workers.map((worker) => worker.output().split('Worker started execution').length - 1);

test.each(['postgresMemory', 'redisMemory'])('two workers share a session of %s', async (type) => {
	const [bot, user, before] = [
		await n8n.bot(n8n.memory(type, { contextWindowLength: 50, tableName: unique() })),
		unique(),
		jobsDone(),
	];
	await Promise.all(Array.from({ length: 24 }, (_, n) => bot.run({ user, text: `q${n}` })));
	const request = await bot.say(user, 'last');
	const asked = [...new Set(questions(request))].slice(0, -1);
	expect([asked.length, lines(request).slice(0, -1)]).toEqual([
		24,
		asked.flatMap((q) => [`user: ${q}`, `assistant: Re: ${q}`]),
	]);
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

test('the in-process store warns that workers do not share it', async () => {
	const bot = await n8n.bot(n8n.memory('windowBufferMemory'));
	await bot.say('u', 'q');
	expect(logOf(await bot.execution())[0].warnings[0]).toContain('queue mode');
});

test('a worker killed mid-turn leaves nothing of that turn, and the other goes on', async () => {
	const [bot, user] = [await n8n.bot(n8n.memory('postgresMemory')), unique()];
	await bot.say(user, 'before');
	const before = jobsDone();
	n8n.model.reply = ({ messages }) =>
		messages.at(-1).text === 'doomed' ? new Promise(() => {}) : { text: 'ok' };
	bot.post({ user, text: 'doomed' }).catch(() => {});
	await expect.poll(() => n8n.asked()).toHaveLength(2);
	await workers.find((_, n) => jobsDone()[n] > before[n]).stop('SIGKILL');
	expect(questions(await bot.say(user, 'after'))).toEqual(['before', 'after']);
	await n8n.instance.stop('SIGKILL');
});
