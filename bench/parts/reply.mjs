// Webhook to reply in a real n8n as a session grows, and the execution data that one reply leaves.
import { lineChart } from '../lib/chart.mjs';
import { interleave, median } from '../lib/measure.mjs';
import { doNothing, N8N_REDIS, n8nPostgres, OURS, startReplies } from '../lib/replies.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';

const SIZES = [20, 1000, 10_000];
const ROUNDS = 45;
/** n8n's nodes take so long at this size that they reply in a third of the rounds. */
const SLOW_SIZE = 10_000;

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

const replies = await startReplies(SIZES);
for (const row of rows) {
	Object.assign(row, { bot: await replies.publish(row.memory), values: [], bytes: [] });
}

for (const size of SIZES) {
	const contenders = rows.map(({ name, bot }) => [name, () => bot.timeReply(size)]);
	const samples = await interleave(Object.fromEntries(contenders), {
		rounds: ROUNDS,
		warmUp: size === SIZES[0] ? 30 : 0,
		every: (name) => (size === SLOW_SIZE && name.startsWith("n8n's") ? 3 : 1),
	});
	for (const row of rows) {
		row.values.push(median(samples[row.name]));
		row.bytes.push(await row.bot.executionBytes());
	}
}
await replies.stop();

const head = ['Messages in the session', ...SIZES.map(figure)];
const withRatio = (value, step) => `${ms(value)} (${times(value / floor.values[step])})`;
report({
	reply: table(
		head,
		rows.map((row) => [row.name, ...row.values.map(row === floor ? ms : withRatio)]),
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
