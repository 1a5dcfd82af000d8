import type { Arrival } from './state';

const MAX_BURST_MESSAGES = 50;
const MAX_BURST_BYTES = 2 ** 20;

export interface Patience {
	quietMs: number;
	maxWaitMs: number;
}

export function isFull(burst: Arrival[]): boolean {
	return (
		burst.length >= MAX_BURST_MESSAGES ||
		Buffer.byteLength(JSON.stringify(burst)) >= MAX_BURST_BYTES
	);
}

export function dueAt(burst: Arrival[], { quietMs, maxWaitMs }: Patience): number {
	const last = Math.max(0, ...burst.map(({ at }) => at));
	// Messages whose execution died long ago must not cut the next burst short.
	const start = burst.findLastIndex(({ at }, n) => at - (burst[n - 1]?.at ?? 0) > maxWaitMs);
	return Math.min(last + quietMs, (burst[start]?.at ?? last) + maxWaitMs);
}

/** By the sender's times if every message has one, and otherwise as they arrived. */
export function inOrder(burst: Arrival[]): Arrival[] {
	if (burst.some(({ sentAt }) => sentAt === undefined)) return burst;
	return burst.toSorted((a, b) => (a.sentAt ?? 0) - (b.sentAt ?? 0));
}
