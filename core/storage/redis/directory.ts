import { MemoryError, messageOf } from '../../util/errors';
import type { Directory } from '../contract';
import type { Client } from './client';
import type { RedisConnection } from './connection';
import { DENIED } from './failures';
import * as scripts from './scripts/directory';

const COMMANDS = '+zadd +zrem +zscore +zcount +zrevrange +zscan';
const BATCH = 1000;

export function openDirectory(connection: RedisConnection, key: string): Directory {
	const run = <T>(operation: (client: Client) => Promise<T>) =>
		connection.run(async (client) => {
			try {
				return await operation(client);
			} catch (error) {
				if (!DENIED.test(messageOf(error))) throw error;
				throw new MemoryError(
					'This needs sorted sets, which the Redis user may not use',
					`Have an administrator add these commands to the user's ACL: ${COMMANDS}`,
				);
			}
		});
	const inBatches = async (script: typeof scripts.raise, rows: Array<Array<string | number>>) => {
		for (let from = 0; from < rows.length; from += BATCH) {
			await run((client) => script(client, [key], rows.slice(from, from + BATCH).flat()));
		}
	};

	return {
		async page({ after, since = -Infinity, limit }) {
			const args = after ? [limit, after.at, after.storedKey] : [limit];
			const found = await run((client) => scripts.page(client, [key], args));
			return scripts.toListed(found).filter(({ at }) => at >= since);
		},
		raise: (sessions) =>
			inBatches(
				scripts.raise,
				sessions.map(({ storedKey, at }) => [storedKey, at]),
			),
		remove: (sessions) =>
			inBatches(
				scripts.replace,
				sessions.map(({ storedKey, at }) => [storedKey, at, '']),
			),
	};
}
