import { pacedMap, sumOf } from '../../util/batches';
import { INVENTORY_STEP } from '../contract';
import { inventoryStep } from '../rules';
import type {
	StoredVariable,
	VariableOwner,
	VariableQuery,
	VariableScope,
	VariableStore,
} from '../variables';
import type { FileDatabase } from './database';
import type { Sql } from './sqlite';
import { endIdleBag } from './sweep';

interface Row {
	name: string;
	data: string;
	expires_at: number | null;
	file: Uint8Array | null;
}

/** Deletes what has expired. Returns the bag's version and how many variables are left. */
function deleteExpired(sql: Sql, id: string, now: number): { version: string; count: number } {
	const bag = sql.get<{ version: string; idle_at: number }>('SELECT * FROM bags WHERE id = ?', id);
	const isIdle = !!bag && bag.idle_at <= now;
	if (isIdle) endIdleBag(sql, id);
	sql.run('DELETE FROM variables WHERE bag = ? AND expires_at <= ?', id, now);
	const left = sql.get<{ count: number }>(
		'SELECT count(*) AS count FROM variables WHERE bag = ?',
		id,
	);
	return { version: (!isIdle && bag?.version) || '', count: left?.count ?? 0 };
}

function toVariable({ name, data, expires_at, file }: Row): StoredVariable {
	return {
		name,
		data,
		expiresAt: expires_at ?? undefined,
		file: file ? Buffer.from(file) : undefined,
	};
}

function liveVariables(
	sql: Sql,
	id: string,
	{ names, withFiles }: VariableQuery,
): StoredVariable[] {
	const now = Date.now();
	const text = `SELECT name, data, expires_at, ${withFiles ? 'file' : 'NULL AS file'} FROM variables
		WHERE bag = ? AND coalesce(expires_at, (SELECT idle_at FROM bags WHERE id = bag)) > ?`;
	const rows = names?.flatMap((name) => sql.get<Row>(`${text} AND name = ?`, id, now, name) ?? []);
	return Array.from(rows ?? sql.each<Row>(text, id, now), toVariable);
}

/** Returns how many live variables it had. */
function deleteBag(sql: Sql, id: string): number {
	const { count } = deleteExpired(sql, id, Date.now());
	sql.run('DELETE FROM variables WHERE bag = ?', id);
	sql.run('DELETE FROM bags WHERE id = ?', id);
	return count;
}

/** Variables that only the given owner (a workflow) can see. */
export function fileVariableStore(database: FileDatabase, owner: string): VariableStore {
	const idOf = (scope: string, key: string) => JSON.stringify([owner, scope, key]);
	const storedIdsOf = (owners: VariableOwner[]) => owners.map(({ scope, key }) => idOf(scope, key));

	return {
		isSetUp: async () => database.exists(),

		async erase(owners) {
			if (owners.length === 0 || !database.exists()) return 0;
			const erase = (id: string) => database.step('write', (sql) => deleteBag(sql, id));
			try {
				return sumOf(await pacedMap(storedIdsOf(owners), erase));
			} finally {
				await database.truncateWal();
			}
		},

		async inspect(owners, query = { withFiles: true }) {
			if (!database.exists()) return owners.map(() => []);
			return await pacedMap(storedIdsOf(owners), (id) =>
				database.step('read', (sql) => liveVariables(sql, id, query)),
			);
		},

		async inventory(cursor) {
			if (!database.exists()) return { items: [] };
			// The owner's IDs all go on from this with a comma, and in byte order "-" follows that.
			const start = JSON.stringify([owner]).slice(0, -1);
			const text =
				'SELECT id, idle_at FROM bags WHERE id > ? AND id > ? AND id < ? ORDER BY id LIMIT ?';
			const owners = await database.step('read', (sql) => {
				const bounds = [cursor ?? '', `${start},`, `${start}-`];
				const rows = sql.each<{ id: string; idle_at: number }>(text, ...bounds, INVENTORY_STEP);
				return Array.from(rows, (row) => {
					const [, scope, key] = JSON.parse(row.id) as [string, VariableScope, string];
					return { scope, key, idleUntil: row.idle_at };
				});
			});
			return inventoryStep(owners, ({ scope, key }) => idOf(scope, key));
		},

		bag(scope, key, idleSeconds) {
			const id = idOf(scope, key);
			return {
				id: database.path + id,

				read: ({ names, withFiles }) =>
					database.step('write', (sql) => {
						const now = Date.now();
						const bag = deleteExpired(sql, id, now);
						sql.run('UPDATE bags SET idle_at = ? WHERE id = ?', now + idleSeconds * 1000, id);
						const all = `SELECT name, data, expires_at, ${withFiles ? 'file' : 'NULL AS file'} FROM variables WHERE bag = ?`;
						const rows = names?.flatMap(
							(name) => sql.get<Row>(`${all} AND name = ?`, id, name) ?? [],
						);
						return {
							...bag,
							now,
							variables: Array.from(rows ?? sql.each<Row>(all, id), toVariable),
						};
					}),

				commit: ({ expectedVersion, version, put, remove }) =>
					database.step(remove.length > 0 ? 'erase' : 'write', (sql) => {
						const now = Date.now();
						if (deleteExpired(sql, id, now).version !== expectedVersion) return false;
						sql.run(
							'INSERT OR REPLACE INTO bags VALUES (?, ?, ?)',
							id,
							version,
							now + idleSeconds * 1000,
						);
						for (const { name, data, file, expiresAt } of put) {
							// node:sqlite binds some empty buffers as NULL.
							const text = `INSERT OR REPLACE INTO variables VALUES (?, ?, ?, ?, ${file ? "coalesce(?, x'')" : '?'})`;
							sql.run(text, id, name, expiresAt ?? null, data, file ?? null);
							database.sweepTimer.wakeIn(
								Math.min((expiresAt ?? Infinity) - now, idleSeconds * 1000),
							);
						}
						for (const name of remove)
							sql.run('DELETE FROM variables WHERE bag = ? AND name = ?', id, name);
						database.truncateWalSoon();
						return true;
					}),

				clear: async () => void (await database.step('erase', (sql) => deleteBag(sql, id))),
			};
		},
	};
}
