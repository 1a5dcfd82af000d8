import { setImmediate as nextTurn } from 'node:timers/promises';

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function percentile(numbers, share) {
	return numbers.toSorted((a, b) => a - b)[Math.ceil(numbers.length * share) - 1];
}

export const median = (numbers) => percentile(numbers, 0.5);

/** Where the true median lies with 95% confidence, by ranks. */
export function medianInterval(numbers) {
	const spread = 0.98 / Math.sqrt(numbers.length);
	return [0.5 - spread, 0.5 + spread].map((share) => percentile(numbers, share));
}

/** Each sample divided by the other's of the same round, so that a slow minute hits both. */
export const ratiosByRound = (samples, others) => samples.map((own, round) => own / others[round]);

export async function time(work) {
	const start = performance.now();
	await work();
	return performance.now() - start;
}

/** Seeded, so that every run has the same text and the same order. */
export function randomFrom(seed) {
	return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

/**
 * Takes each contender's sample in each round, in a new order, after some rounds of warm-up.
 * A contender that takes seconds may sit out all but one round in `every`.
 */
export async function interleave(contenders, { rounds, warmUp = 3, every = () => 1 }) {
	const random = randomFrom(7);
	const names = Object.keys(contenders);
	const samples = Object.fromEntries(names.map((name) => [name, []]));
	for (let round = -warmUp; round < rounds; round++) {
		const order = names.map((name) => [random(), name]).sort(([a], [b]) => a - b);
		for (const [, name] of order) {
			if ((round + 1) % every(name) !== 0) continue;
			const sample = await contenders[name]();
			if (round >= 0) samples[name].push(sample);
		}
	}
	return samples;
}

/** A very short turn after another contender's would pay for that one's garbage and cold caches. */
export async function inARow(sample) {
	const samples = [];
	while (samples.length < 5) samples.push(await sample());
	return samples;
}

function threadCpuMs() {
	const { user, system } = process.threadCpuUsage();
	return (user + system) / 1000;
}

/**
 * The longest time for which the work kept the event loop from turning: by the clock, and in the
 * thread's CPU time, which leaves out waiting for the disk and for other programs.
 */
export async function watchEventLoop(work) {
	let done = false;
	const longest = { cpuMs: 0, wallMs: 0 };
	const watch = async () => {
		while (!done) {
			const before = threadCpuMs();
			longest.wallMs = Math.max(longest.wallMs, await time(nextTurn));
			longest.cpuMs = Math.max(longest.cpuMs, threadCpuMs() - before);
		}
	};
	const [, totalMs] = await Promise.all([watch(), time(work).finally(() => (done = true))]);
	return { ...longest, totalMs };
}

export const longestHold = async (work) => (await watchEventLoop(work)).wallMs;

export function heapBytes() {
	globalThis.gc();
	return process.memoryUsage().heapUsed;
}
