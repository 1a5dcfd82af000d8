// What a peak at the Message Gate does to one worker in queue mode, by the number of its slots.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { agentNode, BY_USER, publishFlow } from '../../scripts/lib/bot.mjs';
import { startModel } from '../../scripts/lib/model/server.mjs';
import { startN8n } from '../../scripts/lib/n8n.mjs';
import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import {
	baseNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';
import { figure, report, table } from '../lib/report.mjs';

const BURST = ['hi', 'my order', 'is late'];
const TYPING_MS = 1000;
const SLOW_ANSWER_MS = 15_000;
const SLOTS = [10, 20];

function settings(prefix, values) {
	const entries = Object.entries(values).map(([name, value]) => [
		prefix + name.toUpperCase(),
		value,
	]);
	return Object.fromEntries(entries);
}

const [postgres, redis, model] = await Promise.all([startPostgres(), startRedis(), startModel()]);
const n8n = await startN8n({
	env: {
		EXECUTIONS_MODE: 'queue',
		N8N_DISABLE_UI: 'true',
		// The slots are the subject here, and an isolate for each execution would make it the processor.
		N8N_EXPRESSION_ENGINE: 'legacy',
		DB_TYPE: 'postgresdb',
		DB_POSTGRESDB_POOL_SIZE: 10,
		DB_PING_TIMEOUT_MS: 60_000,
		...settings('DB_POSTGRESDB_', postgres.config),
		...settings('QUEUE_BULL_REDIS_', { ...redis.config, db: 9 }),
	},
});

async function publishBot() {
	const path = randomUUID();
	const openAi = await n8n.api.credential('openAiApi', { apiKey: 'none', url: `${model.url}/v1` });
	const credentials = await n8n.api.credential('redis', redis.config);
	const nodes = [
		webhookNode(path),
		baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} }),
		ourNode('Gate', 'messageGate', { text: '={{ $json.text }}' }),
		agentNode(3.1, { text: '={{ $json.chatInput }}' }),
		baseNode('Skipped', 'noOp', 1),
		ourNode('Memory', 'redisMemory', BY_USER, { credentials }),
		openAiModel('Model', openAi),
	];
	const links = [
		['Webhook', 'Source'],
		['Source', 'Gate'],
		['Gate', 'Agent'],
		['Gate', 'Skipped', 'main', 2],
		['Memory', 'Gate', 'ai_memory'],
		['Memory', 'Agent', 'ai_memory'],
		['Model', 'Agent', 'ai_languageModel'],
	];
	await n8n.api.publish(workflow('Bot', nodes, links));
	return async (user, text) => {
		const { status } = await n8n.api.webhook(path, { items: [{ user, text }] });
		assert.equal(status, 200);
	};
}

const write = await publishBot();
/** Stands for a colleague's reply, or any other execution that needs a slot. */
const other = await publishFlow(n8n.api, baseNode('Other', 'noOp', 1));

async function delayOfOther() {
	const start = performance.now();
	await other.post({});
	return `${figure(Math.round((performance.now() - start) / 100) / 10)} s`;
}

/** Has the customers write each of the texts at the same time, with `gapMs` between the texts. */
async function peak({ customers, texts, gapMs, answerMs }) {
	model.reset().reply = () => sleep(answerMs, { text: 'ok' });
	const users = Array.from({ length: customers }, () => randomUUID());
	const posts = [];
	for (const text of texts) {
		posts.push(...users.map((user) => write(user, text)));
		await sleep(gapMs);
	}
	const delay = await delayOfOther();
	await Promise.all(posts);
	return [model.requests.length, delay];
}

const bursts = (customers) => ({ customers, texts: BURST, gapMs: TYPING_MS, answerMs: 1000 });
const PEAKS = {
	'5 customers write three messages each': bursts(5),
	'9 customers write three messages each': bursts(9),
	'10 customers write three messages each': bursts(10),
	'5 customers write again during an answer of 15 s': {
		customers: 5,
		texts: BURST.slice(0, 2),
		gapMs: 5000,
		answerMs: SLOW_ANSWER_MS,
	},
};

const rows = Object.keys(PEAKS).map((name) => [name]);
for (const slots of SLOTS) {
	const worker = await n8n.startWorker({ N8N_CONCURRENCY_PRODUCTION_LIMIT: slots });
	await peak({ customers: 2, texts: ['loads the nodes'], gapMs: 0, answerMs: 0 });
	for (const row of rows) row.push(...(await peak(PEAKS[row[0]])));
	await worker.stop();
}
await n8n.stop();
await Promise.all([postgres.stop(), redis.stop(), model.stop()]);

const head = SLOTS.flatMap((slots) => [`Replies with ${slots} slots`, 'Another execution takes']);
report({ queue: table(['Peak', ...head], rows) });
