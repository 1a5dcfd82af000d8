// How soon after its quiet period a burst leaves the Message Gate, and how often a waiting one reads.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { arrive } from '#core/features/gate/arrive';
import { awaitDeparture } from '#core/features/gate/wait';
import { BY_USER, publishFlow } from '../../scripts/lib/bot.mjs';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { startN8n } from '../../scripts/lib/n8n.mjs';
import { waitFor } from '../../scripts/lib/processes.mjs';
import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { interleave, median } from '../lib/measure.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';

const QUIET_MS = 1000;
const TYPING_MS = 300;
const ROUNDS = 15;
const BURST = ['hi', 'my order', 'is late'];
const LONG_WAIT_MS = 10_000;

const [n8n, postgres, redis] = await Promise.all([startN8n(), startPostgres(), startRedis()]);
const login = async (type, { config }) => ({ credentials: await n8n.api.credential(type, config) });
const MEMORIES = {
	'In process': ourNode('Memory', 'windowBufferMemory', BY_USER),
	File: ourNode('Memory', 'windowBufferMemory', { ...BY_USER, storage: 'file' }),
	Postgres: ourNode('Memory', 'postgresMemory', BY_USER, await login('postgres', postgres)),
	Redis: ourNode('Memory', 'redisMemory', BY_USER, await login('redis', redis)),
};

/** From the start of the node's run for the last message, so that taking it in counts as delay too. */
async function delayOf(flow) {
	const user = randomUUID();
	const posts = [];
	for (const text of BURST) {
		posts.push(flow.post({ user, text }));
		await sleep(TYPING_MS);
	}
	await Promise.all(posts);
	const saved = await waitFor('the burst to be saved', async () => {
		const executions = await n8n.api.executions(flow.id, BURST.length);
		return executions.every(({ status }) => status === 'success') && executions;
	});
	const executions = await Promise.all(saved.map(({ id }) => n8n.api.execution(id)));
	const ready = executions
		.map(({ runData }) => runData.Gate[0])
		.filter(({ data }) => data.main[0][0]);
	const sizes = ready.map(({ data }) => data.main[0][0].json.messages.length);
	assert.deepEqual(sizes, [BURST.length]);
	return ready[0].executionTime - QUIET_MS;
}

/** The gate is the same above every store. */
async function readsPerSecond() {
	const { scope } = openMemory(freshStore());
	const waiter = await arrive(scope, { text: 'hi', fields: {} });
	const { read } = scope.session;
	let reads = 0;
	scope.session.read = (query) => read(query).finally(() => reads++);
	await awaitDeparture(scope, waiter, { quietMs: LONG_WAIT_MS, maxWaitMs: LONG_WAIT_MS });
	return (reads * 1000) / LONG_WAIT_MS;
}

const contenders = {};
for (const [name, memory] of Object.entries(MEMORIES)) {
	const parameters = { text: '={{ $json.text }}', quietPeriod: QUIET_MS / 1000 };
	const gate = ourNode('Gate', 'messageGate', parameters);
	const flow = await publishFlow(n8n.api, gate, [[memory, 'ai_memory']]);
	await flow.post({ user: 'first', text: 'loads the store' });
	contenders[name] = () => delayOf(flow);
}
const delays = await interleave(contenders, { rounds: ROUNDS, warmUp: 0 });
await Promise.all([n8n.stop(), postgres.stop(), redis.stop()]);

const rows = Object.entries(delays).map(([name, all]) => [
	name,
	ms(median(all)),
	ms(Math.max(...all)),
]);
const head = ['Store', 'Median delay after the quiet period', 'Longest'];
const polling = `A waiting burst reads its store ${figure(await readsPerSecond())} times a second.`;
report({ gate: `${table(head, rows)}\n\n${polling}` });
