// Deleting a long session would keep every chat waiting for the file. So an erasure only moves the
// session's rows under a name that nobody reads, and they are then deleted a slice at a time.
import { pacedMap } from '../../util/batches';
import type { SessionErasure } from '../contract';
import { applyErasure } from '../local/commit';
import type { FileDatabase } from './database';
import { FileRecord } from './record';
import type { Sql } from './sqlite';

const DISCARDED = "(owner, kind) = ('', 'discarded')";
/** If this process dies first, a sweep deletes the discarded rows after this long. */
const SWEEP_AFTER_MS = 60_000;
const SLICE_MS = 4;
const ROWS_AT_ONCE = 8;

/** Renames the whole record instead of deleting its entries, so it must be used only for an erasure. */
class DiscardingRecord extends FileRecord {
	override dropEntries(): void {
		if (!this.row) return;
		const text = `UPDATE records SET owner = '', kind = 'discarded', key = id, expires_at = ?,
			state = '{"expiresAt":0}' WHERE id = ?`;
		this.sql.run(text, Date.now() + SWEEP_AFTER_MS, this.row.id);
		this.row = undefined;
	}
}

/** Returns whether there may be more to delete. */
function deleteDiscardedSlice(sql: Sql): boolean {
	const deadline = performance.now() + SLICE_MS;
	do {
		const record = sql.get<{ id: number }>(`SELECT id FROM records WHERE ${DISCARDED} LIMIT 1`);
		if (!record) return false;
		const deleteFrom = (table: string) => {
			const some = `SELECT rowid FROM ${table} WHERE record = ? LIMIT ${ROWS_AT_ONCE}`;
			return sql.run(`DELETE FROM ${table} WHERE rowid IN (${some})`, record.id).changes > 0;
		};
		if (!deleteFrom('entries') && !deleteFrom('documents')) {
			sql.run('DELETE FROM records WHERE id = ?', record.id);
		}
	} while (performance.now() < deadline);
	return true;
}

export async function eraseSessions(
	database: FileDatabase,
	owner: string,
	sessions: SessionErasure[],
): Promise<Array<number | undefined>> {
	if (sessions.length === 0) return [];
	database.sweepTimer.noteUse();
	try {
		const counts = await pacedMap(sessions, (erasure) =>
			database.step('write', (sql) => {
				const record = new DiscardingRecord(sql, [owner, 'session', erasure.storedKey]);
				return applyErasure(record, erasure, Date.now());
			}),
		);
		while (await database.step('write', deleteDiscardedSlice));
		return counts;
	} finally {
		await database.truncateWal();
	}
}
