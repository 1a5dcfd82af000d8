// What a reply costs beyond the least that any memory node can, and beyond the first release.
import { interleave, median, medianInterval } from '../lib/measure.mjs';
import { doNothing, OURS, startReplies, timedIn } from '../lib/replies.mjs';
import { ms, report, table, times } from '../lib/report.mjs';

const SIZE = 10_000;
const ROUNDS = 401;
const FLOOR = 'A do-nothing memory';

const PRESENT = {
	'Window Buffer Memory': OURS.inProcess,
	'Window Buffer Memory, in a file': OURS.file,
	'Postgres Memory': OURS.postgres,
	'Redis Memory': OURS.redis,
};
const RELEASED = ['Window Buffer Memory', 'Postgres Memory', 'Redis Memory'];
const released = (name) => `${name} 0.1.0`;

const MEMORIES = [
	[FLOOR, doNothing()],
	['The same, shown in the log', doNothing({ isLogged: true })],
	['The same, and fetching a credential', doNothing({ isLogged: true, usesCredential: true })],
	...Object.entries(PRESENT).map(([name, memory]) => [name, timedIn('present', memory)]),
];

const replies = await startReplies([SIZE]);
const contenders = {};
for (const [name, memory] of [
	...MEMORIES,
	...RELEASED.map((name) => [released(name), timedIn('released', PRESENT[name])]),
]) {
	const bot = await replies.publish(memory);
	contenders[name] = async () => {
		const reply = await bot.timeReply(SIZE);
		const { setUp, load, save } = replies.takeTimes();
		return { reply, setUp, load, save, inside: setUp + load + save };
	};
}
const samples = await interleave(contenders, { rounds: ROUNDS, warmUp: 20 });
await replies.stop();

const medianOf = (name, figure) => ms(median(samples[name].map((sample) => sample[figure])));

/** Each sample is compared with the other's of the same round, so that a slow minute hits both. */
function against(other, name, figure) {
	const ratios = samples[name].map((own, round) => own[figure] / samples[other][round][figure]);
	const [low, high] = medianInterval(ratios).map((ratio) => ratio.toFixed(2));
	return `${times(median(ratios))} (${low} to ${high})`;
}

report({
	floor: table(
		['', 'Reply', 'Against the floor', 'Set-up', 'Load', 'Save'],
		MEMORIES.map(([name]) => [
			name,
			medianOf(name, 'reply'),
			name === FLOOR ? '' : against(FLOOR, name, 'reply'),
			...['setUp', 'load', 'save'].map((step) => medianOf(name, step)),
		]),
	),
	'turn in n8n': table(
		['', 'Set-up, load and save', 'The same in 0.1.0', 'Ratio', 'Ratio of whole replies'],
		RELEASED.map((name) => [
			name,
			medianOf(name, 'inside'),
			medianOf(released(name), 'inside'),
			against(released(name), name, 'inside'),
			against(released(name), name, 'reply'),
		]),
	),
});
