import { isIP } from 'node:net';

import { Cluster, Redis, type RedisOptions } from 'ioredis';

import { messageOf } from '../../util/errors';
import { withTimeout } from '../../util/timing';
import { RESERVED } from '../keys';
import { CONNECT_TIMEOUT_MS } from '../network/failure';
import type { RedisConfig } from './config';

export type Client = Redis | Cluster;

const PROBE_KEY = `${RESERVED}probe`;

function ignoreKeyDenial(error: unknown): void {
	if (!/^NOPERM.*\bkeys?\b/.test(messageOf(error))) throw error;
}

/** The masters, in an order that stays the same. */
export function serversOf(client: Client): Redis[] {
	if (!(client instanceof Cluster)) return [client];
	const address = ({ options }: Redis) => `${options.host}:${options.port}`;
	return client.nodes('master').sort((a, b) => (address(a) < address(b) ? -1 : 1));
}

/** Puts the commands that `send` gives at once into one packet. */
export function inOneWrite<T>(client: Client, send: () => T): T {
	if (client instanceof Cluster) return send();
	client.stream.cork();
	try {
		return send();
	} finally {
		client.stream.uncork();
	}
}

/** A client that never reconnects or resends by itself: the connection decides what is safe. */
function createClient({ mode, hosts, user, password, tls, sentinel }: RedisConfig): Client {
	const { host, port } = hosts[0];
	const common = {
		username: user || undefined,
		password: password || undefined,
		connectionName: 'n8n-nodes-session-memory',
		connectTimeout: CONNECT_TIMEOUT_MS,
		disconnectTimeout: 0,
		autoResendUnfulfilledCommands: false,
		maxRetriesPerRequest: 0,
		keepAlive: 10_000,
		tls,
	} satisfies RedisOptions;
	if (mode === 'cluster') {
		return new Cluster(hosts, {
			redisOptions: common,
			lazyConnect: true,
			clusterRetryStrategy: () => null,
			// Certificates name hosts, so the names must not be swapped for addresses.
			dnsLookup: (name, found) => found(null, name),
			slotsRefreshTimeout: CONNECT_TIMEOUT_MS / 2,
		});
	}
	const single = { ...common, lazyConnect: true, retryStrategy: () => null };
	if (!sentinel) {
		// Hosted servers pick their certificate by name.
		const named = tls && !isIP(host) ? { ...tls, servername: host } : tls;
		return new Redis({ ...single, host, port, tls: named, enableReadyCheck: false });
	}
	return new Redis({
		...single,
		sentinels: hosts,
		name: sentinel.name,
		sentinelPassword: sentinel.password || undefined,
		sentinelRetryStrategy: () => null,
		sentinelCommandTimeout: CONNECT_TIMEOUT_MS / 4,
		failoverDetector: true,
		enableTLSForSentinelMode: !!tls,
		sentinelTLS: tls,
	});
}

/** `askAbout` sends its questions about the server in the round trip that checks the connection. */
export async function connect(
	config: RedisConfig,
	askAbout: (client: Client) => Promise<unknown>,
): Promise<Client> {
	const client = createClient(config);
	// ioredis rejects with "Connection is closed", and tells the reason only in an event.
	let reason: unknown;
	client.on('error', (error: unknown) => (reason ??= error));
	client.on('node error', (error: unknown) => (reason ??= error));
	const open = async () => {
		await client.connect();
		const answered = askAbout(client);
		// ioredis's own SELECT would fail in silence and leave the client on database 0.
		if (config.database) await client.select(config.database);
		// Serverless hosts refuse a script without a key. That an ACL refuses this key does no harm.
		else await client.eval('return 1', 1, PROBE_KEY).catch(ignoreKeyDenial);
		await answered;
	};
	try {
		await withTimeout(open(), CONNECT_TIMEOUT_MS);
		return client;
	} catch (error) {
		client.disconnect();
		throw reason ?? error;
	}
}
