import { Cluster } from 'ioredis';

import type { Directory, Listed } from '../contract';
import type { RedisConnection } from './connection';
import * as scripts from './scripts/directory';

const BATCH = 1000;

export function openDirectory(connection: RedisConnection, key: string): Directory {
	const inBatches = async (script: typeof scripts.raise, rows: Array<Array<string | number>>) => {
		for (let from = 0; from < rows.length; from += BATCH) {
			await connection.run((client) =>
				script(client, [key], rows.slice(from, from + BATCH).flat()),
			);
		}
	};

	return {
		async page({ after, since = -Infinity, limit }) {
			const args = after ? [limit, after.at, after.storedKey] : [limit];
			const found = await connection.run((client) => scripts.page(client, [key], args));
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

export function latestIn(
	connection: RedisConnection,
	keys: string[],
	limit: number,
): Promise<Listed[][]> {
	return connection.run(async (client) => {
		// On a Cluster the directories lie in different slots, which no one script may use.
		const groups = client instanceof Cluster ? keys.map((key) => [key]) : [keys];
		const pages = await Promise.all(
			groups.map((group) => scripts.firstPages(client, group, [limit])),
		);
		return pages.flat().map(scripts.toListed);
	});
}
