import type { VariableStore } from '../contract';
import { timeoutFor } from '../network/failure';
import type { RedisConnection } from './connection';
import { variablesKey } from './keys';
import * as scripts from './variable-scripts';

export function redisVariableStore(connection: RedisConnection, prefix: string): VariableStore {
	return {
		bag(scope, key, idleSeconds) {
			const hash = variablesKey(prefix, scope, key);
			const clock = () => [Date.now(), Math.ceil(idleSeconds * 1000)];

			return {
				id: JSON.stringify([connection.id, hash]),

				async read({ names, withFiles }) {
					connection.janitor.noteUse();
					const wanted = [withFiles ? 1 : 0, names ? 0 : 1, ...(names ?? [])];
					const [version, count, found] = await connection.run((client) =>
						scripts.read(client, [hash], [...clock(), ...wanted]),
					);
					return {
						version: version?.toString() ?? '',
						count: Number(count?.toString() ?? 0),
						variables: found.map(([name, data, expiresAt, file]) => ({
							name: name.toString(),
							data: data.toString(),
							expiresAt: expiresAt ? Number(expiresAt.toString()) : undefined,
							file: file ?? undefined,
						})),
					};
				},

				async commit({ expectedVersion, version, put, remove }) {
					const changes = [
						...put.flatMap(({ name, data, expiresAt, file }) => [
							name,
							data,
							String(expiresAt ?? ''),
							file ? '1' : '0',
							file ?? '',
						]),
						...remove.flatMap((name) => [name, '', '', '0', '']),
					];
					for (const { expiresAt } of put) {
						if (expiresAt) connection.janitor.wakeIn(expiresAt - Date.now());
					}
					const changed = await connection.run(
						(client) =>
							scripts.commit(client, [hash], [...clock(), expectedVersion, version, ...changes]),
						timeoutFor(changes.reduce((total, part) => total + part.length, 0)),
					);
					return changed === 1;
				},

				async clear() {
					await connection.run((client) => client.del(hash));
				},
			};
		},
	};
}
