import { LRUCache } from 'lru-cache';

import { messageOf } from '../../errors';
import { withTimeout } from '../../timing';
import type { Folded } from './fold';

export type FoldOutcome = { folded: Folded | undefined } | { failure: string };

export interface FoldJob {
	startedAt: number;
	outcome: Promise<FoldOutcome>;
}

const running = new Map<string, FoldJob>();
const failures = new LRUCache<string, string>({ max: 10_000 });

export function runningFold(sessionId: string): FoldJob | undefined {
	return running.get(sessionId);
}

/** Why this session's latest fold in this process failed, if it did. */
export function lastFailure(sessionId: string): string | undefined {
	return failures.get(sessionId);
}

/** A fold may outlive the reply that started it, so it is tracked for the whole process. */
export function startFold(sessionId: string, work: () => Promise<Folded | undefined>): FoldJob {
	const outcome = work()
		.then(
			(folded) => {
				failures.delete(sessionId);
				return { folded };
			},
			(error: unknown) => {
				const failure = messageOf(error);
				failures.set(sessionId, failure);
				return { failure };
			},
		)
		.finally(() => running.delete(sessionId));
	const job = { startedAt: performance.now(), outcome };
	running.set(sessionId, job);
	return job;
}

export async function outcomeWithin(job: FoldJob, ms: number): Promise<FoldOutcome | undefined> {
	return await withTimeout(job.outcome, Math.max(ms, 0)).catch(() => undefined);
}
