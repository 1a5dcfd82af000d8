import { timeoutFor } from '../network/failure';
import { countAndClear, type VariableStore } from '../variables';
import type { RedisConnection } from './connection';
import { variablesKey } from './keys';
import * as scripts from './scripts/variables';

export function redisVariableStore(connection: RedisConnection, prefix: string): VariableStore {
	const store: VariableStore = {
		erase: (scope, key) => countAndClear(store.bag(scope, key, 60)),

		bag(scope, key, idleSeconds) {
			const hash = variablesKey(prefix, scope, key);
			const clock = () => [connection.now(), Math.ceil(idleSeconds * 1000)];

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
						now: connection.now(),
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
						if (expiresAt) connection.janitor.wakeIn(expiresAt - connection.now());
					}
					const changed = await connection.run(
						(client) =>
							scripts.commit(client, [hash], [...clock(), expectedVersion, version, ...changes]),
						timeoutFor(changes.reduce((total, part) => total + part.length, 0)),
					);
					return changed === 1;
				},

				async clear() {
					await connection.run(async (client) => {
						for (;;) {
							const version = await client.hget(hash, 'version');
							if (!version || (await scripts.clear(client, [hash], [0, version]))) return;
						}
					});
				},
			};
		},
	};
	return store;
}
