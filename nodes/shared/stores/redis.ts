import {
	type RedisConfig,
	redisConfigFromUrl,
	type RedisUrlFields,
} from '../../../core/storage/redis/config';
import { RedisConnection, redisConnections } from '../../../core/storage/redis/connection';
import { redisChatStore } from '../../../core/storage/redis/store';
import { redisVariableStore } from '../../../core/storage/redis/variables';
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';

/** n8n's own `redis` credential. */
interface RedisFields {
	host: string;
	port: number;
	database?: number;
	user?: string;
	password?: string;
	ssl?: boolean;
	disableTlsVerification?: boolean;
}

function configOf(fields: RedisFields): RedisConfig {
	return {
		mode: 'single',
		hosts: [{ host: fields.host.trim(), port: Number(fields.port) }],
		database: Number(fields.database ?? 0),
		user: fields.user,
		password: fields.password,
		tls: fields.ssl ? { rejectUnauthorized: !fields.disableTlsVerification } : undefined,
	};
}

export async function redisBackend(
	ctx: NodeContext,
	store: 'redis' | 'redisUrl',
	itemIndex: number,
): Promise<Backend> {
	const connection = redisConnections.get(
		store === 'redis'
			? configOf(await ctx.getCredentials('redis', itemIndex))
			: redisConfigFromUrl(await ctx.getCredentials('sessionMemoryRedisApi', itemIndex)),
	);
	return {
		chatStore: (prefix) => redisChatStore(connection, prefix),
		variableStore: (prefix) => redisVariableStore(connection, prefix),
	};
}

export async function tryRedisUrl(fields: RedisUrlFields): Promise<void> {
	const connection = new RedisConnection(redisConfigFromUrl(fields), 'test');
	// Reading a key detects a Cluster node that was configured as a single server.
	const probe = connection.run((client) => client.exists('chat:'));
	await probe
		.catch((error: unknown) => {
			if (!String(error).includes('NOPERM')) throw error;
		})
		.finally(() => connection.close());
}
