import { withTimeout } from '../../util/timing';
import { ANSWER_TIMEOUT_MS, IDLE_CLOSE_MS, TransientError, withRetries } from '../network/failure';
import { SharedByConfig } from '../network/shared';
import { SweepTimer } from '../sweep-timer';
import { type Client, connect } from './client';
import { ServerClock } from './clock';
import type { RedisConfig } from './config';
import { EvictionWatch } from './eviction';
import { explainFailure } from './failures';
import { Sweeper } from './sweep';

/** One client for all executions. It is replaced when it fails, and closed when it is idle. */
export class RedisConnection {
	readonly sweeper = new Sweeper(this);
	readonly sweepTimer = new SweepTimer(() => this.sweeper.sweep());
	readonly eviction = new EvictionWatch();

	private readonly clock = new ServerClock();
	private client?: Promise<Client>;
	private idleTimer?: NodeJS.Timeout;
	private inFlight = 0;
	private reached = false;

	constructor(
		private readonly config: RedisConfig,
		readonly id: string,
		private readonly idleCloseMs = IDLE_CLOSE_MS,
	) {}

	/** Runs an operation, again from its start if the connection fails under it. */
	async run<T>(
		operation: (client: Client, isRetry: boolean) => Promise<T>,
		timeoutMs = ANSWER_TIMEOUT_MS,
	): Promise<T> {
		this.inFlight++;
		try {
			return await withRetries(
				(isRetry) => this.attempt((client) => withTimeout(operation(client, isRetry), timeoutMs)),
				() => this.reached,
			);
		} finally {
			this.inFlight--;
			this.idleTimer ??= setTimeout(() => this.closeIfIdle(), this.idleCloseMs).unref();
			this.idleTimer.refresh();
		}
	}

	/** The server's time, inside `run` or after it. */
	now(): number {
		return this.clock.now();
	}

	async close(): Promise<void> {
		this.sweepTimer.stop();
		await this.discard(this.client);
	}

	private async attempt<T>(operation: (client: Client) => Promise<T>): Promise<T> {
		const opening = (this.client ??= this.open());
		try {
			const client = await opening;
			if (this.clock.isStale()) void this.clock.set(client);
			if (this.eviction.isStale()) void this.eviction.refresh(client);
			return await operation(client);
		} catch (error) {
			const failure = explainFailure(error, this.config);
			if (failure instanceof TransientError) void this.discard(opening);
			throw failure;
		}
	}

	private open(): Promise<Client> {
		const opening = connect(this.config, (client) =>
			Promise.all([this.clock.set(client), this.eviction.refresh(client)]),
		);
		opening.then(
			(client) => {
				this.reached = true;
				client.once('end', () => void this.discard(opening));
			},
			() => this.discard(opening),
		);
		return opening;
	}

	private closeIfIdle(): void {
		if (this.inFlight === 0) void this.discard(this.client);
	}

	private async discard(opening: Promise<Client> | undefined): Promise<void> {
		if (!opening || this.client !== opening) return;
		this.client = undefined;
		(await opening.catch(() => undefined))?.disconnect();
	}
}

export const redisConnections = new SharedByConfig(
	(config: RedisConfig, id) => new RedisConnection(config, id),
);
