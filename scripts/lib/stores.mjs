import { join } from 'node:path';

import { FileDatabase } from '#core/storage/sqlite/database';
import { fileChatStore } from '#core/storage/sqlite/store';
import { fileVariableStore } from '#core/storage/sqlite/variables';
import { postgresChatStore } from '#core/storage/postgres/chat/store';
import { Database } from '#core/storage/postgres/database';
import { postgresVariableStore } from '#core/storage/postgres/variables/store';
import { RedisConnection } from '#core/storage/redis/connection';
import { redisChatStore } from '#core/storage/redis/store';
import { redisVariableStore } from '#core/storage/redis/variables';

let opened = 0;

/** The Postgres stores on a pool of their own, as another worker would have. */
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
	{ variables = prefix, idleCloseMs, Connection = RedisConnection } = {},
) {
	const full = { mode: 'single', hosts: [{ host, port }], database: 0, ...config };
	const connection = new Connection(full, `redis ${++opened}`, idleCloseMs);
	return {
		connection,
		chats: redisChatStore(connection, prefix),
		variables: redisVariableStore(connection, variables),
		close: () => connection.close(),
	};
}

export function openFile(folder, workflow = 'workflow') {
	const database = new FileDatabase(join(folder, 'memory.sqlite'));
	return {
		database,
		chats: fileChatStore(database, workflow),
		variables: fileVariableStore(database, workflow),
		close: () => database.close(),
	};
}

export const OPEN = { file: openFile, postgres: openPostgres, redis: openRedis };
