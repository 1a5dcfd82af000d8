// Webhook to reply in a real n8n as a session grows, and the execution data that one reply leaves.
import { setTimeout as sleep } from 'node:timers/promises';

import { lineChart } from '../lib/chart.mjs';
import { interleave, median, ratiosByRound } from '../lib/measure.mjs';
import { doNothing, N8N_REDIS, n8nPostgres, OURS, startReplies } from '../lib/replies.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';

const SIZES = [20, 1000, 10_000];
const ROUNDS = 81;

const SLOW_MS = 300;

const floor = { name: 'A do-nothing memory', memory: doNothing() };
const rows = [
	{ name: 'No memory', memory: {}, colour: '#555', dashed: true },
	floor,
	{ name: 'Window Buffer Memory', memory: OURS.inProcess },
	{ name: 'Window Buffer Memory, in a file', memory: OURS.file, colour: '#7a3db8' },
	{ name: 'Postgres Memory', memory: OURS.postgres, colour: '#0b62c4' },
	{ name: "n8n's Postgres node", memory: n8nPostgres('plain'), colour: '#b3261e' },
	{
		name: "n8n's Postgres node, with our index",
		memory: n8nPostgres('chats'),
		colour: '#b3261e',
		dashed: true,
	},
	{ name: 'Redis Memory', memory: OURS.redis, colour: '#0a8050' },
	{ name: "n8n's Redis node", memory: N8N_REDIS, colour: '#b86a00' },
];

/** A slow reply leaves megabytes for n8n to save, and the next contender must not pay for that. */
async function timeAndRest(bot, size) {
	const took = await bot.timeReply(size);
	if (took > SLOW_MS) await sleep(took);
	return took;
}

const replies = await startReplies(SIZES);
const contenders = {};
for (const row of rows) {
	const { store, parameters } = row.memory;
	// Only a session in a file or on a server can be filled from outside n8n.
	row.sizes = store || parameters?.storage === 'file' ? SIZES : SIZES.map(() => SIZES[0]);
	row.bot = await replies.publish(row.memory);
	for (const size of row.sizes)
		contenders[`${row.name} ${size}`] = () => timeAndRest(row.bot, size);
}

const samples = await interleave(contenders, { rounds: ROUNDS, warmUp: 5 });
const floorSamples = samples[`${floor.name} ${SIZES[0]}`];
for (const row of rows) {
	const each = row.sizes.map((size) => samples[`${row.name} ${size}`]);
	row.values = each.map(median);
	row.ratios = each.map((own) => median(ratiosByRound(own, floorSamples)));
	await row.bot.timeReply(SIZES.at(-1));
	row.bytes = await row.bot.executionBytes();
}
await replies.stop();

function cellsOf(row) {
	const cells = row === floor ? row.values.map(ms) : row.ratios.map(times);
	return cells.map((cell, step) => (row.sizes[step] === SIZES[step] ? cell : ''));
}

report({
	reply: table(
		['Messages in the session', ...SIZES.map(figure), 'Execution data'],
		rows.map((row) => [row.name, ...cellsOf(row), `${figure(row.bytes / 1024)} KB`]),
	),
	'reply-time.svg': lineChart({
		title: 'Webhook to reply in n8n, with a model that answers at once (log scale)',
		xLabel: 'Messages in the session',
		steps: SIZES,
		series: rows.filter(({ colour }) => colour),
	}),
});
