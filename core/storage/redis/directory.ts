import type { Directory } from '../contract';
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
