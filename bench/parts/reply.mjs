// Webhook to reply in a real n8n, and the execution data that one reply leaves.
import assert from 'node:assert/strict';

import { BY_USER } from '../../scripts/lib/bot.mjs';
import { aiNode, ourNode } from '../../scripts/lib/workflows.mjs';
import { startBots } from '../lib/bots.mjs';
import { lineChart } from '../lib/chart.mjs';
import { interleave, median } from '../lib/measure.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { message } from '../lib/text.mjs';

const SIZES = [20, 1000, 10_000, 100_000];
const ROUNDS = 61;

const theirs = (version) => (name, type, parameters, rest) =>
	aiNode(name, type, version, parameters, rest);
const CONTENDERS = {
	'No memory': { colour: '#555', dashed: true },
	'Window Buffer Memory': { node: ourNode, type: 'windowBufferMemory' },
	'Postgres Memory': {
		store: 'postgres',
		node: ourNode,
		type: 'postgresMemory',
		tableName: 'chats',
		colour: '#0b62c4',
	},
	"n8n's Postgres node": {
		store: 'postgres',
		node: theirs(1.4),
		type: 'memoryPostgresChat',
		tableName: 'plain',
		colour: '#b3261e',
	},
	"n8n's Postgres node, with our index": {
		store: 'postgres',
		node: theirs(1.4),
		type: 'memoryPostgresChat',
		tableName: 'chats',
		colour: '#b3261e',
		dashed: true,
	},
	'Redis Memory': {
		store: 'redis',
		node: ourNode,
		type: 'redisMemory',
		options: { keyPrefix: '' },
		colour: '#0a8050',
	},
	"n8n's Redis node": {
		store: 'redis',
		node: theirs(1.6),
		type: 'memoryRedisChat',
		colour: '#b86a00',
	},
};

const lengths = Object.fromEntries(SIZES.map((size) => [`s${size}`, size]));
const sessions = await startSessions(lengths, { rows: 1_000_000, unindexedCopy: true });
const bots = await startBots(() => ({ text: message() }));

const rows = [];
for (const [name, contender] of Object.entries(CONTENDERS)) {
	const { store, node, type, tableName, options } = contender;
	const credentials = store && (await bots.api.credential(store, sessions.configs[store]));
	const parameters = { ...BY_USER, contextWindowLength: 5, tableName, options };
	const memory = node ? [[node('Memory', type, parameters, { credentials }), 'ai_memory']] : [];
	rows.push({ ...contender, name, bot: await bots.publish(memory), values: [], bytes: [] });
}

// Nothing can be put into n8n's process from outside, so that session is filled by talking.
for (let turn = 0; turn < 5; turn++) await rows[1].bot.ask('in process', message());

for (const size of SIZES) {
	const sample =
		({ bot, node, store, tableName }) =>
		async () => {
			const { took, requests } = await bot.ask(store ? `s${size}` : 'in process', message());
			assert.equal(
				requests[0].messages.filter(({ role }) => role !== 'system').length,
				node ? 11 : 1,
			);
			if (store) assert.equal(await sessions.rewind(store, `s${size}`, tableName), 2);
			return took;
		};
	const samples = await interleave(Object.fromEntries(rows.map((row) => [row.name, sample(row)])), {
		rounds: ROUNDS,
		warmUp: size === SIZES[0] ? 30 : 3,
		every: (name) => (name.startsWith("n8n's") ? ({ 10_000: 4, 100_000: 12 }[size] ?? 1) : 1),
	});
	for (const row of rows) {
		row.values.push(median(samples[row.name]));
		row.bytes.push(Buffer.byteLength((await row.bot.execution()).text));
	}
}
await Promise.all([bots.stop(), sessions.stop()]);

const head = ['Messages in the session', ...SIZES.map(figure)];
const [none] = rows;
const withRatio = (value, step) => `${ms(value)} (${times(value / none.values[step])})`;
report({
	reply: table(
		head,
		rows.map((row) => [row.name, ...row.values.map(row === none ? ms : withRatio)]),
	),
	'execution data': table(
		head,
		rows.map(({ name, bytes }) => [name, ...bytes.map((count) => `${figure(count / 1024)} KB`)]),
	),
	'reply-time.svg': lineChart({
		title: 'Webhook to reply in n8n, with a model that answers at once (log scale)',
		xLabel: 'Messages in the session',
		steps: SIZES,
		series: rows.filter(({ colour }) => colour),
	}),
});
