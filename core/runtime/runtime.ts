import { randomBytes } from 'node:crypto';

import { LRUCache } from 'lru-cache';

import { messageOf } from '../util/errors';
import { LONGEST_TIMER_MS, withTimeout } from '../util/timing';

/** Values by conversation or shelf ID, under a size bound. The least recently used is evicted first. */
class Cache<Value> {
	// A new holder for each `set`, because lru-cache measures a value only when it is replaced.
	private readonly held: LRUCache<string, { value: Value }>;

	constructor(maxBytes: number) {
		this.held = new LRUCache({ maxSize: maxBytes });
	}

	get(id: string): Value | undefined {
		return this.held.get(id)?.value;
	}

	set(id: string, value: Value, bytes = 0): void {
		this.held.set(id, { value }, { size: Math.ceil(bytes) + id.length * 2 + 200 });
	}

	delete(id: string): void {
		this.held.delete(id);
	}
}

/** Names a cache. Each runtime has its own cache of each kind. */
export interface CacheKind<Value> {
	maxBytes: number;
	/** Never set. It only tells TypeScript the type. */
	value?: Value;
}

export interface AttachmentKind<Value> {
	/** Never set. It only tells TypeScript the type. */
	value?: Value;
}

export type Outcome<Result> = { result: Result } | { failure: string; error: unknown };

export interface Job<Result> {
	/** On `performance.now()`. */
	startedAt: number;
	outcome: Promise<Outcome<Result>>;
}

/** Names work that may outlive the reply that started it. A conversation has one of a kind at a time. */
export interface JobKind<Result> {
	name: string;
	/** Never set. It only tells TypeScript the type. */
	result?: Result;
}

const FAILURES: CacheKind<Map<object, { failure: string; error: unknown }>> = { maxBytes: 2 ** 22 };

/** All that a process remembers between executions. A restart loses nothing that is not stored too. */
export class Runtime {
	/** Tells this process's writes from other workers'. */
	readonly id = randomBytes(9).toString('base64url');

	private readonly attachments = new Map<object, WeakMap<object, unknown>>();
	private readonly caches = new Map<object, Cache<unknown>>();
	private readonly jobs = new Map<string, Map<object, Job<unknown>>>();

	private readonly queues = new Map<string, Promise<unknown>>();
	private readonly unfinished = new Set<Promise<unknown>>();
	private readonly deadlines = new LRUCache<string, true>({
		max: 10_000,
		ttl: LONGEST_TIMER_MS,
		ttlAutopurge: true,
		dispose: (_due, id, reason) => reason === 'expire' && this.forget(id),
	});

	constructor(readonly now: () => number = () => Date.now()) {}

	cache<Value>(kind: CacheKind<Value>): Cache<Value> {
		if (!this.caches.has(kind)) this.caches.set(kind, new Cache(kind.maxBytes));
		return this.caches.get(kind) as Cache<Value>;
	}

	/** Values that each last as long as the object that they are attached to, such as a scope. */
	attached<Value>(kind: AttachmentKind<Value>): WeakMap<object, Value> {
		if (!this.attachments.has(kind)) this.attachments.set(kind, new WeakMap());
		return this.attachments.get(kind) as WeakMap<object, Value>;
	}

	running<Result>(id: string, kind: JobKind<Result>): Job<Result> | undefined {
		return this.jobs.get(id)?.get(kind) as Job<Result> | undefined;
	}

	/** How the latest job of this kind failed, if it did. */
	lastFailure(id: string, kind: JobKind<unknown>): { failure: string; error: unknown } | undefined {
		return this.cache(FAILURES).get(id)?.get(kind);
	}

	/** Starts a job, or gives the one of that kind that is running. */
	start<Result>(id: string, kind: JobKind<Result>, work: () => Promise<Result>): Job<Result> {
		const running = this.running(id, kind);
		if (running) return running;
		const jobs = this.jobs.get(id) ?? new Map<object, Job<unknown>>();
		const finish = (outcome: Outcome<Result>) => {
			jobs.delete(kind);
			// A conversation that was forgotten meanwhile inherits nothing from this job.
			if (this.jobs.get(id) !== jobs) return outcome;
			if (jobs.size === 0) this.jobs.delete(id);
			this.noteOutcome(id, kind, outcome);
			return outcome;
		};
		const outcome = work().then(
			(result) => finish({ result }),
			(error: unknown) => finish({ failure: messageOf(error), error }),
		);
		this.unfinished.add(outcome);
		void outcome.then(() => this.unfinished.delete(outcome));
		const job = { startedAt: performance.now(), outcome };
		this.jobs.set(id, jobs.set(kind, job));
		return job;
	}

	/** Runs work after all earlier work of the same purpose, on the same conversation or shelf, has ended. */
	oneAtATime<Result>(id: string, purpose: string, work: () => Promise<Result>): Promise<Result> {
		const key = `${purpose}\n${id}`;
		const done = Promise.resolve(this.queues.get(key)).then(work);
		const settled = Promise.allSettled([done]).then(() => {
			if (this.queues.get(key) === settled) this.queues.delete(key);
		});
		this.queues.set(key, settled);
		return done;
	}

	/** Resolves when no job is running, as before a process ends. */
	async idle(): Promise<void> {
		while (this.unfinished.size > 0) await Promise.all(this.unfinished);
	}

	/** Empties every cache of a conversation or shelf that was erased, edited or has expired. */
	forget(id: string): void {
		for (const cache of this.caches.values()) cache.delete(id);
		this.jobs.delete(id);
	}

	/** Forgets a conversation when its lifetime ends, even if nobody asks for it again. 0 is never. */
	forgetAfter(id: string, ms: number): void {
		if (ms > 0 && ms < LONGEST_TIMER_MS) this.deadlines.set(id, true, { ttl: Math.ceil(ms) });
		else this.deadlines.delete(id);
	}

	private noteOutcome(id: string, kind: object, outcome: Outcome<unknown>): void {
		const cache = this.cache(FAILURES);
		const failures = new Map(cache.get(id));
		if ('failure' in outcome) failures.set(kind, outcome);
		else failures.delete(kind);
		if (failures.size > 0) cache.set(id, failures, 2000);
		else cache.delete(id);
	}
}

/** Gives undefined when the job is still running after so long. */
export async function outcomeWithin<Result>(
	job: Job<Result>,
	ms: number,
): Promise<Outcome<Result> | undefined> {
	return await withTimeout(job.outcome, Math.max(ms, 0)).catch(() => undefined);
}
