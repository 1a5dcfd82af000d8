import { createHash } from 'node:crypto';

import type { SummaryUpdate } from '../../contract';
import type { Query } from '../database';
import { type ChatSchema, expiredSql, keySql, sliceSql, SLOW } from './schema';

/** A load counts at most so many covered rows, which keeps it flat. A fold counts them all. */
const QUICK_COUNT = 2000;

function anchorSql(schema: ChatSchema, id: string): string {
	return `(SELECT encode(sha256(convert_to(message::text, 'UTF8')), 'hex')
  FROM ${schema.messages} WHERE id = ${id} AND session_id = ${keySql(schema)})`;
}

function countSql(schema: ChatSchema, below: string): string {
	return `(SELECT count(*) FROM ${schema.messages} WHERE session_id = ${keySql(schema)} AND id < ${below})`;
}

/** Whether the rows under the `summary` column in scope are all still there. */
export function summaryIntactSql(schema: ChatSchema, depth: 'quick' | 'full'): string {
	const next = "(summary ->> 'next')::bigint";
	const count = "(summary ->> 'count')::bigint";
	const covered =
		depth === 'full'
			? `${countSql(schema, next)} = ${count}`
			: `CASE WHEN ${count} < ${QUICK_COUNT}
  THEN (SELECT count(*) FROM (SELECT ${sliceSql(schema, 'ASC', QUICK_COUNT, { below: next })}) covered) = ${count}
  ELSE (SELECT id ${sliceSql(schema, 'ASC', 1)}) = (summary ->> 'first')::bigint END`;
	return `coalesce(${anchorSql(schema, next)} = summary ->> 'anchor' AND ${covered}, false)`;
}

export async function dropBrokenSummary(query: Query, schema: ChatSchema, key: string) {
	// The second test of the ID spares a summary that replaced this one while the statement waited.
	const sql = `
UPDATE ${schema.state} SET summary = NULL
WHERE session_id = $1 AND summary ->> 'id' = (
  SELECT summary ->> 'id' FROM ${schema.state}
  WHERE session_id = $1 AND NOT ${summaryIntactSql(schema, 'full')})`;
	await query(sql, [key], SLOW);
}

export async function saveSummary(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ id, text, replaces, folded, anchor }: SummaryUpdate,
): Promise<boolean> {
	const sql = `
WITH old AS (SELECT (SELECT summary FROM ${schema.state} WHERE session_id = $1) AS summary),
covered AS (SELECT ${countSql(schema, '$4::bigint')} AS count)
INSERT INTO ${schema.state} AS state (session_id, summary)
SELECT $1, jsonb_build_object('id', $2::text, 'text', $3::text, 'next', $4::bigint, 'anchor', $5::text,
  'count', covered.count, 'first', (SELECT id ${sliceSql(schema, 'ASC', 1)}))
FROM old, covered
WHERE old.summary ->> 'id' IS NOT DISTINCT FROM $6::text
  AND covered.count = coalesce((old.summary ->> 'count')::bigint, 0) + $7
  AND ${anchorSql(schema, '$4::bigint')} = $5 AND NOT ${expiredSql(schema)}
ON CONFLICT (session_id) DO UPDATE SET summary = excluded.summary
WHERE state.summary IS NOT DISTINCT FROM (SELECT summary FROM old)
RETURNING true`;
	const digest = createHash('sha256').update(anchor.raw).digest('hex');
	const saved = await query(sql, [key, id, text, anchor.position, digest, replaces, folded], SLOW);
	// Catches a DELETE that committed during the write, or that the loads' quick count missed.
	await dropBrokenSummary(query, schema, key);
	return saved.length > 0;
}
