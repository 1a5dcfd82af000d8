import { sumOf } from '../../util/batches';
import { SLOW_ANSWER_TIMEOUT_MS, timeoutFor } from '../network/failure';
import type { StoredVariable, VariableOwner, VariableQuery, VariableStore } from '../variables';
import type { RedisConnection } from './connection';
import { ownerInventory } from './inventory';
import { variablesKey } from './keys';
import * as scripts from './scripts/variables';

const KEEP_IDLE_PERIOD = '';

function toVariable([name, data, expiresAt, file]: scripts.Found): StoredVariable {
	return {
		name: name.toString(),
		data: data.toString(),
		expiresAt: expiresAt ? Number(expiresAt.toString()) : undefined,
		file: file ?? undefined,
	};
}

function argumentsOf({ names, withFiles }: VariableQuery): Array<string | number> {
	return [withFiles ? 1 : 0, names ? 0 : 1, ...(names ?? [])];
}

/** Returns how many live variables were deleted. */
async function clearHashes(connection: RedisConnection, hashes: string[]): Promise<number> {
	// Kept outside the attempt, because a retry no longer finds what the first one deleted.
	const counts = new Map<string, number>();
	await connection.run(async (client) => {
		const versionOf = async (hash: string) => {
			const [version, count] = await scripts.read(
				client,
				[hash],
				[connection.now(), KEEP_IDLE_PERIOD, 0, 0],
			);
			if (version) counts.set(hash, Number(count?.toString() ?? 0));
			return version;
		};
		for (let left = [...new Set(hashes)]; left.length > 0;) {
			const versions = await Promise.all(left.map(versionOf));
			const isGone = await Promise.all(
				left.map(async (hash, index) => {
					const version = versions[index];
					return !version || (await scripts.clear(client, [hash], [0, version])) === 1;
				}),
			);
			left = left.filter((_, index) => !isGone[index]);
		}
	});
	return sumOf(counts.values());
}

export function redisVariableStore(connection: RedisConnection, prefix: string): VariableStore {
	const hashOf = ({ scope, key }: VariableOwner) => variablesKey(prefix, scope, key);
	return {
		erase: async (owners) =>
			owners.length > 0 ? await clearHashes(connection, owners.map(hashOf)) : 0,

		inventory: (cursor) =>
			connection.run((client) => ownerInventory(client, prefix, connection.now(), cursor)),

		inspect: (owners, query = { withFiles: true }) =>
			Promise.all(
				owners.map(async (owner) => {
					const [, , found] = await connection.run(
						(client) =>
							scripts.read(
								client,
								[hashOf(owner)],
								[connection.now(), KEEP_IDLE_PERIOD, ...argumentsOf(query)],
							),
						SLOW_ANSWER_TIMEOUT_MS,
					);
					return found.map(toVariable);
				}),
			),

		bag(scope, key, idleSeconds) {
			const hash = hashOf({ scope, key });
			const clock = () => [connection.now(), Math.ceil(idleSeconds * 1000)];

			return {
				id: JSON.stringify([connection.id, hash]),

				async read(query) {
					connection.sweepTimer.noteUse();
					const [version, count, found] = await connection.run((client) =>
						scripts.read(client, [hash], [...clock(), ...argumentsOf(query)]),
					);
					return {
						version: version?.toString() ?? '',
						now: connection.now(),
						count: Number(count?.toString() ?? 0),
						variables: found.map(toVariable),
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
						if (expiresAt) connection.sweepTimer.wakeIn(expiresAt - connection.now());
					}
					const changed = await connection.run(
						(client) =>
							scripts.commit(client, [hash], [...clock(), expectedVersion, version, ...changes]),
						timeoutFor(changes.reduce((total, part) => total + part.length, 0)),
					);
					return changed === 1;
				},

				clear: async () => void (await clearHashes(connection, [hash])),
			};
		},
	};
}
