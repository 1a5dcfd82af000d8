import { MAX_TURN_ENTRIES } from '../../contract';
import type { Query } from '../database';
import { type ChatSchema, keySql, sliceSql, SLOW } from './schema';

export async function clearSession(query: Query, schema: ChatSchema, key: string): Promise<void> {
	// State is locked first, as everywhere. It stays if a turn that this cannot see has just used it.
	const sql = `
WITH state AS (
  DELETE FROM ${schema.state} WHERE session_id = $1
    AND recent_turns = (SELECT recent_turns FROM ${schema.state} WHERE session_id = $1)
  RETURNING true
)
DELETE FROM ${schema.messages}
WHERE session_id = ${keySql(schema)} AND (SELECT count(*) FROM state) >= 0`;
	await query(sql, [key], SLOW);
}

export async function trimSession(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ turns, foldedOnly }: { turns: number; foldedOnly: boolean },
): Promise<void> {
	const reach = turns * MAX_TURN_ENTRIES;
	const sql = `
WITH state AS (SELECT summary FROM ${schema.state} WHERE session_id = $1 FOR UPDATE),
newest AS (SELECT id, message ->> 'type' AS type ${sliceSql(schema, 'DESC', reach)}),
cut AS (
  SELECT least(
    coalesce(
      (SELECT id FROM newest WHERE type IN ('human', 'user') OFFSET $2::int - 1 LIMIT 1),
      (SELECT min(id) FROM newest)),
    CASE WHEN $3 THEN coalesce((SELECT (summary ->> 'next')::bigint FROM state), 0) END) AS id
  WHERE (SELECT count(*) FROM state) >= 0
), gone AS (
  DELETE FROM ${schema.messages} WHERE session_id = ${keySql(schema)} AND id < (SELECT id FROM cut)
  RETURNING true
)
UPDATE ${schema.state}
SET summary = CASE WHEN (summary ->> 'next')::bigint >= (SELECT id FROM cut)
  THEN summary || jsonb_build_object('first', (SELECT id FROM cut),
    'count', (summary ->> 'count')::bigint - (SELECT count(*) FROM gone)) END
WHERE session_id = $1 AND summary IS NOT NULL AND EXISTS (SELECT FROM gone)`;
	await query(sql, [key, turns, foldedOnly], SLOW);
}
