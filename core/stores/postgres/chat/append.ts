import { MemoryError } from '../../../errors';
import { encodeFlat, type NewTurn, STAMP } from '../../../history/codec';
import { timeoutFor } from '../../network/failure';
import type { Query } from '../database';
import { expireSession } from './expire';
import { type ChatSchema, keySql, sliceSql, SLOW } from './schema';

const RECENT_TURNS = 100;
const RETRY_SCAN_ROWS = 20_000;
const MAX_EXPIRY_ROUNDS = 1000;

/**
 * The upsert locks the session's state row until the commit, so parallel turns cannot interleave.
 * It returns no row, and nothing is inserted, for a repeated turn or an expired session.
 */
function appendSql(schema: ChatSchema): string {
	return `
WITH locked AS (
  INSERT INTO ${schema.state} AS state (session_id, expires_at, recent_turns)
  VALUES ($1, now() + nullif($3::float8, 0) * interval '1 second', ARRAY[$2::uuid])
  ON CONFLICT (session_id) DO UPDATE
  SET expires_at = excluded.expires_at,
    recent_turns = ($2::uuid || state.recent_turns)[1:${RECENT_TURNS}]
  WHERE $2::uuid <> ALL (state.recent_turns) AND (state.expires_at <= clock_timestamp()) IS NOT TRUE
  RETURNING true
), added AS (
  INSERT INTO ${schema.messages} (session_id, message)
  SELECT ${keySql(schema)}, message
  FROM locked, jsonb_array_elements($4::jsonb) WITH ORDINALITY AS turn (message, place)
  ORDER BY place
)
SELECT FROM locked`;
}

async function isStored(query: Query, schema: ChatSchema, key: string, turnId: string) {
	const sql = `
SELECT WHERE EXISTS (SELECT FROM ${schema.state} WHERE session_id = $1 AND $2::text::uuid = ANY (recent_turns))
  OR EXISTS (SELECT FROM (SELECT message ${sliceSql(schema, 'DESC', RETRY_SCAN_ROWS)}) newest
    WHERE message -> '${STAMP}' ->> 'turn' = $2)`;
	return (await query(sql, [key, turnId], schema.indexed ? {} : SLOW)).length > 0;
}

export async function appendTurn(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ turn, ttlSeconds, isRetry }: { turn: NewTurn; ttlSeconds: number; isRetry: boolean },
): Promise<void> {
	if (isRetry && (await isStored(query, schema, key, turn.id))) return;
	const messages = `[${encodeFlat(turn).join()}]`;
	const options = { prepare: true, timeoutMs: timeoutFor(messages.length) };
	for (let round = 0; round < MAX_EXPIRY_ROUNDS; round++) {
		const added = await query(appendSql(schema), [key, turn.id, ttlSeconds, messages], options);
		if (added.length > 0 || (await isStored(query, schema, key, turn.id))) return;
		await expireSession(query, schema, key);
	}
	throw new MemoryError(
		'The expired session under this key could not be deleted, so the turn was not stored',
		`Check that the user may delete from ${schema.messages} and ${schema.state}.`,
	);
}
