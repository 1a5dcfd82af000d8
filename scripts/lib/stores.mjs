import { postgresChatStore } from '../../dist/core/stores/postgres/chat/store.js';
import { Database } from '../../dist/core/stores/postgres/database.js';
import { postgresVariableStore } from '../../dist/core/stores/postgres/variables/store.js';
import { RedisConnection } from '../../dist/core/stores/redis/connection.js';
import { redisChatStore } from '../../dist/core/stores/redis/sessions.js';
import { redisVariableStore } from '../../dist/core/stores/redis/variables.js';

let opened = 0;

/** The built Postgres stores on a pool of their own, as another worker would have. */
export function openPostgres(
	config,
	table = 'chats',
	{ variables = `${table}_vars`, idleCloseMs } = {},
) {
	const database = new Database(
		{ maxConnections: 10, tls: 'disable', ...config },
		`pg ${++opened}`,
		idleCloseMs,
	);
	return {
		chats: postgresChatStore(database, table),
		variables: postgresVariableStore(database, variables),
		close: () => database.close(),
	};
}

export function openRedis(
	{ host, port, ...config },
	prefix = 'chat:',
	{ variables = prefix, idleCloseMs } = {},
) {
	const full = { mode: 'single', hosts: [{ host, port }], database: 0, ...config };
	const connection = new RedisConnection(full, `redis ${++opened}`, idleCloseMs);
	return {
		connection,
		chats: redisChatStore(connection, prefix),
		variables: redisVariableStore(connection, variables),
		close: () => connection.close(),
	};
}

export const OPEN = { postgres: openPostgres, redis: openRedis };
