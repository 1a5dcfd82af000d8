// What a reply costs beyond the least that any memory node can.
import { interleave, median, medianInterval, ratiosByRound } from '../lib/measure.mjs';
import { doNothing, OURS, startReplies, timed } from '../lib/replies.mjs';
import { ms, report, table, times } from '../lib/report.mjs';

const SIZE = 10_000;
const ROUNDS = 151;
const FLOOR = 'A do-nothing memory';

const MEMORIES = [
	[FLOOR, doNothing()],
	['The same, shown in the log', doNothing({ isLogged: true })],
	['The same, and fetching a credential', doNothing({ isLogged: true, usesCredential: true })],
	['Window Buffer Memory', timed(OURS.inProcess)],
	['The same, in a file', timed(OURS.file)],
	['Postgres Memory', timed(OURS.postgres)],
	['Redis Memory', timed(OURS.redis)],
];

const replies = await startReplies([SIZE]);
const contenders = {};
for (const [name, memory] of MEMORIES) {
	const bot = await replies.publish(memory);
	contenders[name] = async () => {
		const reply = await bot.timeReply(SIZE);
		return { reply, ...replies.takeTimes() };
	};
}
const samples = await interleave(contenders, { rounds: ROUNDS, warmUp: 20 });
await replies.stop();

const medianOf = (name, figure) => ms(median(samples[name].map((sample) => sample[figure])));

function againstFloor(name) {
	const repliesOf = (each) => samples[each].map(({ reply }) => reply);
	const ratios = ratiosByRound(repliesOf(name), repliesOf(FLOOR));
	const [low, high] = medianInterval(ratios).map((ratio) => ratio.toFixed(2));
	return `${times(median(ratios))} (${low} to ${high})`;
}

report({
	floor: table(
		['', 'Reply', 'Set-up', 'Load', 'Save'],
		MEMORIES.map(([name]) => [
			name,
			name === FLOOR ? medianOf(name, 'reply') : againstFloor(name),
			...['setUp', 'load', 'save'].map((step) => medianOf(name, step)),
		]),
	),
});
