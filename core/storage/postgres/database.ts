import type { ConnectionOptions } from 'node:tls';

import { Client, type ClientConfig, Pool, type PoolClient } from 'pg';

import { messageOf } from '../../util/errors';
import { withTimeout } from '../../util/timing';
import {
	BusyError,
	CONNECT_TIMEOUT_MS,
	IDLE_CLOSE_MS,
	TransientError,
	withRetries,
} from '../network/failure';
import { SharedByConfig } from '../network/shared';
import type { PostgresConfig } from './config';
import { explainFailure, NO_TLS_ON_SERVER } from './failures';
import { inTransaction, type Query, queryOn } from './query';
import { TunnelSocket } from './tunnel-socket';

interface ClientFacts {
	/** The pool's count of lost connections when this one was made. */
	losses: number;
	/** No pooler is in between, so what is prepared on this connection stays there. */
	direct: boolean;
}

function tlsOptions({ tls, ca, host }: PostgresConfig): ConnectionOptions | false {
	if (tls === 'disable') return false;
	if (tls === 'prefer' || tls === 'require') return { rejectUnauthorized: false };
	// Without `host`, pg has an IP address checked as "localhost".
	const verified = { rejectUnauthorized: true, ca, host };
	return tls === 'verify-ca' ? { ...verified, checkServerIdentity: () => undefined } : verified;
}

/** Whether no pooler is in between. A pooler reports a made-up process ID to its clients. */
export async function isDirect(client: Client | PoolClient): Promise<boolean> {
	const asked = client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid');
	const { rows } = await withTimeout(asked, CONNECT_TIMEOUT_MS);
	return 'processID' in client && client.processID === rows[0]?.pid;
}

/** A connection pool that outlives executions. It retries temporary failures and explains the others. */
export class Database {
	private pool: Pool;
	private readonly facts = new WeakMap<PoolClient, ClientFacts>();
	private readonly stores = new Map<string, { stop(): void }>();
	private losses = 0;
	private reached = false;
	private plaintext = false;

	constructor(
		private readonly config: PostgresConfig,
		readonly id: string,
		private readonly idleCloseMs = IDLE_CLOSE_MS,
	) {
		this.pool = this.openPool();
	}

	/** Runs an operation, again from its start if a connection fails under it. */
	run<T>(operation: (query: Query, isRetry: boolean) => Promise<T>): Promise<T> {
		const query: Query = (text, values, options) =>
			this.withConnection((pooled) => pooled(text, values, options));
		return withRetries(
			(isRetry) => operation(query, isRetry),
			() => this.reached,
		);
	}

	/** One attempt at a transaction, for use inside `run`. `bytes` is how much it will send. */
	transaction<T>(work: (query: Query) => Promise<T>, bytes = 0): Promise<T> {
		return this.withConnection((query) => inTransaction(query, work, bytes));
	}

	/** Lends a connection outside the pool, for work that takes minutes. */
	async withOwnConnection<T>(work: (client: Client) => Promise<T>): Promise<T> {
		const client = new Client(this.clientConfig());
		client.on('error', () => {});
		try {
			await client.connect();
			return await work(client);
		} catch (error) {
			throw explainFailure(error, this.config);
		} finally {
			await client.end();
		}
	}

	/** One store for each name, for as long as the pool lives. */
	storeNamed<T extends { stop(): void }>(name: string, create: () => T): T {
		if (!this.stores.has(name)) this.stores.set(name, create());
		return this.stores.get(name) as T;
	}

	async close(): Promise<void> {
		for (const store of this.stores.values()) store.stop();
		if (!this.pool.ending) await this.pool.end();
	}

	private clientConfig(): ClientConfig {
		const { host, port, database, user, password, options, channelBinding, tunnel } = this.config;
		return {
			host,
			port,
			database,
			user,
			options,
			// A function, or pg would fill an empty password from n8n's own PGPASSWORD.
			password: () => password,
			ssl: !this.plaintext && tlsOptions(this.config),
			application_name: 'n8n-nodes-session-memory',
			connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
			keepAlive: true,
			...(channelBinding && { enableChannelBinding: true }),
			...(tunnel && { stream: () => new TunnelSocket(tunnel) }),
		};
	}

	private openPool(): Pool {
		const pool = new Pool({
			...this.clientConfig(),
			max: this.config.maxConnections,
			idleTimeoutMillis: this.idleCloseMs,
			allowExitOnIdle: true,
		});
		// An error event without a listener would end the process. Queries get the same errors as
		// rejections.
		pool.on('error', () => {});
		pool.on('connect', (client) => client.on('error', () => {}));
		return pool;
	}

	private async checkOut(): Promise<PoolClient> {
		for (;;) {
			const { pool } = this;
			try {
				const client = await pool.connect();
				// Where one connection died silently, the other idle ones probably did too.
				if ((this.facts.get(client)?.losses ?? Infinity) >= this.losses) return client;
				client.release(true);
			} catch (error) {
				if (this.config.tls !== 'prefer' || messageOf(error) !== NO_TLS_ON_SERVER) throw error;
				if (pool !== this.pool) continue;
				this.plaintext = true;
				this.pool = this.openPool();
			}
		}
	}

	/** A failure closes the connection, which also rolls its transaction back. */
	private async withConnection<T>(work: (query: Query) => Promise<T>): Promise<T> {
		let client: PoolClient | undefined;
		try {
			client = await this.checkOut();
			let facts = this.facts.get(client);
			if (!facts) {
				facts = { losses: this.losses, direct: await isDirect(client) };
				this.facts.set(client, facts);
				this.reached = true;
			}
			const result = await work(queryOn(client, this.config, facts.direct));
			client.release();
			return result;
		} catch (error) {
			const failure = explainFailure(error, this.config);
			const isLost = failure instanceof TransientError && !(failure instanceof BusyError);
			if (client && isLost) this.losses++;
			client?.release(true);
			throw failure;
		}
	}
}

export const databases = new SharedByConfig(
	(config: PostgresConfig, id) => new Database(config, id),
);
