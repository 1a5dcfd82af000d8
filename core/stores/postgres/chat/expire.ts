import type { Query } from '../database';
import { type ChatSchema, keySql, lastWriterIsUsSql, sliceSql, SLOW } from './schema';

const BATCH_ROWS = 5000;
const BATCH_SESSIONS = 500;
const ORPHAN_BATCH = 2000;

/** Deletes one batch of an expired session, and its state along with the last. */
export async function expireSession(query: Query, schema: ChatSchema, key: string): Promise<void> {
	// The batch is counted, and not the deleted rows, which another worker may have got to first.
	const sql = `
WITH batch AS (SELECT id ${sliceSql(schema, 'ASC', BATCH_ROWS)}),
due AS (
  SELECT ${lastWriterIsUsSql(schema)} AS ours FROM ${schema.state}
  WHERE session_id = $1 AND expires_at <= now() FOR UPDATE
), gone AS (
  DELETE FROM ${schema.messages}
  WHERE (SELECT ours FROM due) AND session_id = ${keySql(schema)}
    AND id = ANY (ARRAY(SELECT id FROM batch))
), spared AS (
  UPDATE ${schema.state} SET expires_at = NULL WHERE session_id = $1 AND NOT (SELECT ours FROM due)
)
DELETE FROM ${schema.state}
WHERE session_id = $1 AND (SELECT ours FROM due) AND (SELECT count(*) FROM batch) < ${BATCH_ROWS}`;
	await query(sql, [key], SLOW);
}

/** Gives the ms until the next session expires. */
export async function sweepExpired(query: Query, schema: ChatSchema): Promise<number | undefined> {
	const due = await query<{ session_id: string }>(
		`SELECT session_id FROM ${schema.state} WHERE expires_at <= now() ORDER BY expires_at LIMIT ${BATCH_SESSIONS}`,
	);
	for (const { session_id } of due) await expireSession(query, schema, session_id);
	const [next] = await query<{ ms: number | null }>(
		`SELECT (extract(epoch FROM min(expires_at) - now()) * 1000)::float8 AS ms FROM ${schema.state}`,
	);
	return next?.ms ?? undefined;
}

/**
 * Deletes the state, summary included, of sessions whose messages someone deleted by hand.
 * Gives the key after which to go on, or undefined at the end of the table.
 */
export async function sweepOrphans(query: Query, schema: ChatSchema, afterKey: string) {
	// Comparing recent_turns spares a session that gets a turn while this runs.
	const sql = `
WITH batch AS (
  SELECT session_id, recent_turns FROM ${schema.state}
  WHERE session_id > $1 ORDER BY session_id LIMIT ${ORPHAN_BATCH}
), gone AS (
  DELETE FROM ${schema.state} AS state USING batch
  WHERE state.session_id = batch.session_id AND state.recent_turns = batch.recent_turns
    AND NOT EXISTS (SELECT FROM ${schema.messages} WHERE session_id = batch.session_id::${schema.keyType})
)
SELECT max(session_id) AS last FROM batch HAVING count(*) = ${ORPHAN_BATCH}`;
	const [row] = await query<{ last: string }>(sql, [afterKey], SLOW);
	return row?.last;
}
