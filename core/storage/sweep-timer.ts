import { LONGEST_TIMER_MS } from '../util/timing';
import type { Commit } from './contract';

const MIN_GAP_MS = 10_000;
const ROUTINE_GAP_MS = 60_000;
const FIRST_DELAY_MS = 1000;

/** Deletes a bounded batch of expired data. Returns the ms until more expires, if it knows. */
export type Sweep = () => Promise<number | undefined>;

/** Runs a sweep in the background. Sweeping only frees space: reads enforce expiry themselves. */
export class SweepTimer {
	private timer?: NodeJS.Timeout;
	private dueAt = Infinity;
	private lastRunAt = -Infinity;

	constructor(private readonly sweep: Sweep) {}

	/** Schedules a routine sweep. An unused store is not swept, so that its connections can close. */
	noteUse(): void {
		if (performance.now() - this.lastRunAt > ROUTINE_GAP_MS) this.wakeIn(0);
	}

	/** Schedules a sweep for when the first thing that a commit stores will expire. */
	wakeFor({ ttlSeconds, put = {} }: Commit): void {
		if (ttlSeconds) this.wakeIn(ttlSeconds * 1000);
		for (const { expiresAt } of Object.values(put)) {
			if (expiresAt) this.wakeIn(expiresAt - Date.now());
		}
	}

	wakeIn(ms: number): void {
		const now = performance.now();
		const dueAt = Math.max(now + Math.max(ms, 0) + FIRST_DELAY_MS, this.lastRunAt + MIN_GAP_MS);
		if (dueAt >= this.dueAt) return;
		clearTimeout(this.timer);
		this.dueAt = dueAt;
		this.timer = setTimeout(() => void this.run(), Math.min(dueAt - now, LONGEST_TIMER_MS));
		this.timer.unref();
	}

	stop(): void {
		clearTimeout(this.timer);
		this.dueAt = -Infinity;
	}

	private async run(): Promise<void> {
		this.dueAt = Infinity;
		this.lastRunAt = performance.now();
		// A failure is ignored, because no execution is waiting and the store's next use schedules another
		// sweep.
		const next = await this.sweep().catch(() => undefined);
		if (next !== undefined) this.wakeIn(next);
	}
}
