// A document's `terms` say how long it is valid. With `covers` they are a checksum over the session's
// rows:
//   next          the ID below which it covers them
//   count, first  how many rows lie below `next`, and the session's lowest ID
//   anchor        the SHA-256 of the row at `anchorAt`, or at `next` when that is missing
import { FIRST_POSITION } from '../../contract';
import type { ChatSchema } from './schema';
import { digestSql, NOW_MS, rangeSql, sliceSql } from './sql';

/** A check counts at most this many rows, so that its cost does not grow with the session. */
const QUICK_COUNT = 2000;

const term = (name: string) => `(terms ->> '${name}')::bigint`;

export const NEXT = term('next');
export const COUNT = term('count');
export const ANCHOR_AT = `coalesce(${term('anchorAt')}, ${NEXT})`;

/** Whether a session's document with these terms must be deleted when the log is empty. */
export function needsLogSql(terms: string): string {
	return `(${terms} ? 'anchor' OR NOT ${terms} ?| '{next,expiresAt}')`;
}

/**
 * Whether the document whose `terms` are in scope is still valid: not expired, and with a matching
 * checksum.
 */
export function isValidSql(schema: ChatSchema, countAllSql = 'false'): string {
	const nearest = sliceSql(schema, 'DESC', QUICK_COUNT, { before: NEXT });
	const hasLog = schema.isShelf
		? 'true'
		: `EXISTS (SELECT FROM (SELECT ${sliceSql(schema, 'DESC', 1)}) newest)`;
	return `coalesce(CASE
  WHEN (terms ->> 'expiresAt')::float8 <= ${NOW_MS} THEN false
  WHEN NOT terms ? 'next' THEN terms ? 'expiresAt' OR ${hasLog}
  WHEN terms ? 'anchor' AND ${digestSql(schema, ANCHOR_AT)} IS DISTINCT FROM terms ->> 'anchor' THEN false
  WHEN ${COUNT} < ${QUICK_COUNT} THEN (SELECT count(*) FROM (SELECT ${nearest}) covered) = ${COUNT}
  WHEN ${countAllSql} THEN (SELECT count(*) ${rangeSql(schema, term('first'), NEXT)}) = ${COUNT}
  ELSE (SELECT id ${sliceSql(schema, 'ASC', 1)}) = ${term('first')} END, false)`;
}

/** Rows below `next` that need no counting, because an earlier checksum has counted them. */
export interface Counted {
	next: bigint;
	count: number;
}

export const NOTHING_COUNTED: Counted = { next: FIRST_POSITION, count: 0 };

/**
 * The checksum over the rows as they are now. Its anchor is the first row that it does not cover.
 * If there is none, it is the last row that it covers, and an empty log gives it none.
 * A statement still sees the rows that it deletes, so one that keeps only those from `keptFrom` says so.
 */
export function checksumSql(
	schema: ChatSchema,
	next: string,
	counted: Record<keyof Counted, string>,
	keptFrom?: string,
) {
	const deleted = keptFrom
		? `(SELECT count(*) ${rangeSql(schema, `(${FIRST_POSITION})`, `least(${keptFrom}, ${next})`)})`
		: '0';
	const uncoveredFrom = keptFrom ? `greatest(${keptFrom}, ${next})` : next;
	return `(
SELECT jsonb_strip_nulls(jsonb_build_object(
  'next', ${next},
  'count', ${counted.count} + (SELECT count(*) ${rangeSql(schema, counted.next, next)})
    - (SELECT count(*) ${rangeSql(schema, next, counted.next)}) - ${deleted},
  'first', (SELECT id ${sliceSql(schema, 'ASC', 1, { from: keptFrom })}),
  'anchor', ${digestSql(schema, 'anchor_at')},
  'anchorAt', nullif(anchor_at, ${next})))
FROM coalesce(
  (SELECT id ${sliceSql(schema, 'ASC', 1, { from: uncoveredFrom })}),
  (SELECT id ${sliceSql(schema, 'DESC', 1)})) anchor_at)`;
}
