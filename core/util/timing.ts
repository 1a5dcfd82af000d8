/** Node fires a longer timer at once. lru-cache adds 1 ms to its own. */
export const LONGEST_TIMER_MS = 2 ** 31 - 2;

const SLICE_MS = 8;

// The event loop belongs to the process, so these are not a runtime's.
let spentMs = 0;
let pause: Promise<void> | undefined;

/** Runs a short piece of CPU work. All callers share one time slice of the event loop. */
export async function paced<T>(work: () => T): Promise<T> {
	while (pause) await pause;
	const start = performance.now();
	const result = work();
	spentMs += performance.now() - start;
	if (spentMs > SLICE_MS) {
		pause = new Promise((resolve) => {
			setImmediate(() => {
				spentMs = 0;
				pause = undefined;
				resolve();
			});
		});
	}
	return result;
}

export class TimeoutError extends Error {}

/** Rejects with a TimeoutError when `work` takes too long. The work itself goes on. */
export function withTimeout<T>(work: Promise<T>, ms: number): Promise<T> {
	return new Promise((resolve, reject) => {
		const timer = setTimeout(
			() => reject(new TimeoutError(`no answer within ${Math.round(ms / 1000)} s`)),
			ms,
		);
		work.then(resolve, reject).finally(() => clearTimeout(timer));
	});
}
