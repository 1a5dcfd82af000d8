import { expire } from '../local/commit';
import { FileRecord, type RecordName } from './record';
import type { Sql, Step } from './sqlite';

/** The most transactions that one sweep spends on each table. */
const BATCH = 100;
/** A document or a variable may take megabytes. */
const ROWS_AT_ONCE = 10;

/** Deletes an idle owner's variables, except those that have an expiry of their own. */
export function endIdleBag(sql: Sql, id: string): void {
	sql.run('DELETE FROM variables WHERE bag = ? AND expires_at IS NULL', id);
	sql.run('DELETE FROM bags WHERE id = ?', id);
}

/** Deletes a little of what has expired, and returns whether it found any. */
type SweepStep = (sql: Sql, now: number) => boolean;

function sweepRecord(sql: Sql, now: number): boolean {
	type Row = { id: number; owner: string; kind: RecordName[1]; key: string };
	const due = 'SELECT id, owner, kind, key FROM records WHERE expires_at <= ? LIMIT 1';
	const row = sql.get<Row>(due, now);
	if (row && !expire(new FileRecord(sql, [row.owner, row.kind, row.key]), now))
		sql.run('DELETE FROM records WHERE id = ?', row.id);
	return !!row;
}

function sweepBag(sql: Sql, now: number): boolean {
	const bag = sql.get<{ id: string }>('SELECT id FROM bags WHERE idle_at <= ? LIMIT 1', now);
	if (bag) endIdleBag(sql, bag.id);
	return !!bag;
}

function sweepRowsOf(table: string): SweepStep {
	const some = `SELECT rowid FROM ${table} WHERE expires_at <= ? LIMIT ${ROWS_AT_ONCE}`;
	return (sql, now) => sql.run(`DELETE FROM ${table} WHERE rowid IN (${some})`, now).changes > 0;
}

function msUntilNextExpiry(sql: Sql): number | undefined {
	const next = sql.get<{ at: number | null }>(`SELECT min(at) AS at FROM (
		SELECT min(expires_at) AS at FROM records WHERE expires_at IS NOT NULL
		UNION ALL SELECT min(expires_at) FROM documents WHERE expires_at IS NOT NULL
		UNION ALL SELECT min(expires_at) FROM variables WHERE expires_at IS NOT NULL
		UNION ALL SELECT min(idle_at) FROM bags)`);
	return next?.at ? Math.max(next.at - Date.now(), 0) : undefined;
}

/** Deletes a batch of expired data in short transactions. Returns the ms until more expires. */
export async function sweepFile(database: { step: Step }): Promise<number | undefined> {
	for (const step of [sweepRecord, sweepBag, sweepRowsOf('documents'), sweepRowsOf('variables')]) {
		for (let count = 0; count < BATCH; count++)
			if (!(await database.step('write', (sql) => step(sql, Date.now())))) break;
	}
	return await database.step('erase', msUntilNextExpiry);
}
