import { hash } from 'node:crypto';

import { type Commit, type Expectation, FIRST_POSITION, type Span } from '../../contract';
import { meetsExpectation } from '../../rules';
import { asTextKey } from '../keys';
import { PREPARED, type Query, SLOW } from '../query';
import { ANCHOR_AT, isValidSql, NEXT } from './checksum';
import { documentsSql } from './documents';
import { marksIn } from './marks';
import type { ChatSchema } from './schema';
import {
	briefSql,
	digestSql,
	expiredSql,
	forEachKeySql,
	memoized,
	newestIdSql,
	NOW_MS,
	type Parameter,
	parametersAfter,
	quickOptions,
	rangeSql,
} from './sql';

/** A document without its value. Positions are text, which keeps all their digits. */
export interface DocumentHeader {
	name: string;
	version: string;
	valid: boolean;
	next: string | null;
	count: number | null;
	anchorAt: string | null;
	expires: boolean;
}

export interface SessionState {
	now: number;
	recent: string[];
	newest: string | null;
	/**
	 * The expiry time has passed. The session is also `expired`, unless another program has appended to
	 * it since.
	 */
	overdue: boolean;
	expired: boolean;
	headers: DocumentHeader[];
}

/** Which documents to check for validity. When the log is empty, all are checked. */
export interface DocumentsToCheck {
	storedNames?: string[];
	all?: boolean;
	/** The documents whose covered rows are all counted, however many they are. */
	recounted?: string[];
}

export function documentsToCheck({
	expect,
	put = {},
	dropBefore,
	dropFrom,
}: Commit): DocumentsToCheck {
	const drops = dropBefore !== undefined || dropFrom !== undefined;
	// An ordinary check counts only so many rows. A gap among more is found when the document is extended.
	const extended =
		expect?.span && !drops ? Object.keys(put).filter((name) => put[name]?.covers) : [];
	return {
		storedNames: Object.keys({ ...expect?.documents, ...put }).map(asTextKey),
		all: drops,
		recounted: extended.map(asTextKey),
	};
}

// Parameters: $2, $3 and $4 are the parts of `DocumentsToCheck`.
const sessionStateSql = (schema: ChatSchema) => `
SELECT ${NOW_MS} AS now, recent_turns::text[] AS recent, newest,
  coalesce(expires_at <= now(), false) AS overdue, ${expiredSql(schema)} AS expired,
  (SELECT coalesce(json_agg(header), '[]') FROM (
    SELECT name, version, ${isValidSql(schema, 'name = ANY ($4::text[])')} AS valid, ${NEXT}::text AS next,
      terms -> 'count' AS count, terms ? 'expiresAt' AS expires,
      CASE WHEN terms ? 'anchor' THEN ${ANCHOR_AT}::text END AS "anchorAt"
    FROM ${documentsSql(schema)}
    WHERE name = ANY ($2) OR $3 OR (newest IS NULL AND ${!schema.isShelf})) header) AS headers
FROM ${schema.state}, (SELECT ${newestIdSql(schema)} AS newest) log WHERE session_id = ${schema.givenKey}`;

const inspectSql = memoized(sessionStateSql);
const inspectManySql = memoized((schema) => forEachKeySql(schema, sessionStateSql));

/** Locks the session until the transaction ends, and then reads its state. */
export async function lockAndInspect(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ storedNames = [], all = false, recounted = [] }: DocumentsToCheck,
): Promise<SessionState> {
	// "WHERE false" locks a row that exists without writing it.
	const lock = `
INSERT INTO ${schema.state} (session_id) VALUES ($1)
ON CONFLICT (session_id) DO UPDATE SET expires_at = NULL WHERE false`;
	await query(lock, [key], PREPARED);
	const values = [key, storedNames, all, recounted];
	const [current] = await query<SessionState>(inspectSql(schema), values, quickOptions(schema));
	return current as SessionState;
}

/**
 * `lockAndInspect` for many sessions. They are locked in key order, so that two batches cannot
 * deadlock.
 */
export async function lockAndInspectMany(
	query: Query,
	schema: ChatSchema,
	keys: string[],
	toCheck: string[] | 'all',
): Promise<SessionState[]> {
	const lock = `
INSERT INTO ${schema.state} (session_id) SELECT DISTINCT key FROM unnest($1::text[]) key ORDER BY key
ON CONFLICT (session_id) DO UPDATE SET expires_at = NULL WHERE false`;
	await query(lock, [keys], SLOW);
	const values = toCheck === 'all' ? [keys, [], true, []] : [keys, toCheck, false, []];
	const rows = await query<SessionState & { place: number }>(inspectManySql(schema), values, SLOW);
	return rows.sort((a, b) => a.place - b.place);
}

/** Whether the stored entries match a span. `parameter` adds a value to the statement. */
export function matchesSpanSql(schema: ChatSchema, span: Span, parameter: Parameter): string {
	const { from = FIRST_POSITION, count, anchor } = span;
	const position = parameter(anchor.position, 'bigint');
	const digest = parameter(hash('sha256', anchor.raw), 'text');
	return `(SELECT count(*) ${rangeSql(schema, parameter(from, 'bigint'), position)}) = ${parameter(count, 'bigint')}
  AND (${digest} = ${digestSql(schema, position)} OR ${digest} = ${digestSql(schema, position, briefSql(schema))})`;
}

async function matchesSpan(query: Query, schema: ChatSchema, key: string, span: Span) {
	const { values, parameter } = parametersAfter(key);
	return (
		(await query(`SELECT WHERE ${matchesSpanSql(schema, span, parameter)}`, values, SLOW)).length >
		0
	);
}

export async function isAsExpected(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ expect, current }: { expect: Expectation; current: SessionState },
): Promise<boolean> {
	const newest = current.newest === null ? null : BigInt(current.newest);
	const versionOf = (name: string) =>
		current.headers.find((header) => header.valid && header.name === asTextKey(name))?.version ??
		'';
	return (
		meetsExpectation({ ...marksIn(current.recent), newest, versionOf }, expect) &&
		(!expect.span || (await matchesSpan(query, schema, key, expect.span)))
	);
}
