// A model that keeps failing is asked less and less often, until it answers again.
import { messageOf } from '../util/errors';
import { type CacheKind, Runtime } from './runtime';

/** The pause after the second failure in a row. The first has none, and each later one triples it. */
const FIRST_PAUSE_MS = 20_000;
const LONGEST_PAUSE_MS = 600_000;

/** Names a memory's models, so that an outage found in one conversation counts for all. */
export interface ModelIds {
	chat?: string;
	embeddings?: string;
	/** Someone is trying the workflow out in the editor. */
	isTest?: boolean;
}

export interface Failures {
	count: number;
	/** The latest failure's message. */
	cause: string;
	error: unknown;
	/** The conversation or user for which it happened. */
	subject: string;
	retryAt: number;
}

/** One of the things that a memory asks a model for. Each has failures of its own. */
export interface ModelJob extends CacheKind<Failures> {
	model: 'chat' | 'embeddings';
}

export function modelJob(model: ModelJob['model']): ModelJob {
	return { model, maxBytes: 2 ** 22 };
}

function pauseAfter(count: number): number {
	return count < 2 ? 0 : Math.min(FIRST_PAUSE_MS * 3 ** (count - 2), LONGEST_PAUSE_MS);
}

/**
 * Counts failures for one subject, since its text may be what the model refuses, and for the model as
 * a whole, since an outage would otherwise be found out anew in every conversation.
 */
export class Backoff {
	private readonly keys: string[];

	constructor(
		private readonly scope: { runtime: Runtime; models?: ModelIds },
		private readonly job: ModelJob,
		private readonly subject: string,
	) {
		const model = scope.models?.[job.model];
		this.keys = model === undefined ? [subject] : [subject, model];
	}

	/** The failures in a row that concern this subject. A single failure of another subject does not. */
	failures(): Failures | undefined {
		const all = this.keys.flatMap((key) => this.cache.get(key) ?? []);
		return all
			.filter(({ count, subject }) => count > 1 || subject === this.subject)
			.sort((a, b) => b.retryAt - a.retryAt || b.count - a.count)[0];
	}

	/** Whether the model is left alone for now. Someone who is trying out the workflow is never kept waiting. */
	isPausing(): boolean {
		const { runtime, models } = this.scope;
		return !models?.isTest && (this.failures()?.retryAt ?? 0) > runtime.now();
	}

	/** Whether a reply may wait for the model. */
	isWorthWaiting(): boolean {
		return !!this.scope.models?.isTest || (this.failures()?.count ?? 0) < 2;
	}

	/** A sentence for a warning. */
	nextTry(): string {
		const seconds = Math.ceil(((this.failures()?.retryAt ?? 0) - this.scope.runtime.now()) / 1000);
		if (seconds <= 0) return 'A later turn tries again.';
		const wait = seconds > 90 ? `${Math.round(seconds / 60)} minutes` : `${seconds} seconds`;
		return `The first turn after ${wait} tries again.`;
	}

	/** Makes a call, and counts it if it fails. */
	async attempt<Result>(call: () => Promise<Result>, timeoutMs: number): Promise<Result> {
		const { cache, subject } = this;
		const { runtime } = this.scope;
		const before = this.keys.map((key) => cache.get(key));
		// While this call finds out whether the model is back, no other does.
		if (this.failures())
			for (const each of before) if (each) each.retryAt = runtime.now() + timeoutMs;
		try {
			const result = await call();
			for (const key of this.keys) cache.delete(key);
			return result;
		} catch (error) {
			for (const [index, key] of this.keys.entries()) {
				// Calls that fail together count once, and one subject alone says nothing of the model.
				const { count: earlier = 0, subject: whose } = before[index] ?? {};
				const isNews = key === subject || whose !== subject || earlier > 1;
				const count = Math.max(earlier + Number(isNews), cache.get(key)?.count ?? 0);
				const retryAt = runtime.now() + pauseAfter(count);
				cache.set(key, { count, cause: messageOf(error), error, subject, retryAt }, 2000);
			}
			throw error;
		}
	}

	private get cache() {
		return this.scope.runtime.cache(this.job);
	}
}
