import { hash } from 'node:crypto';

import {
	type Commit,
	type Expectation,
	FIRST_POSITION,
	FORMAT_1_DOCUMENT,
	type Span,
} from '../../contract';
import { meets } from '../../rules';
import { asTextKey } from '../keys';
import { PREPARED, type Query, SLOW } from '../query';
import { documentsSql } from './documents';
import { marksIn } from './marks';
import type { ChatSchema } from './schema';
import { ANCHOR_AT, holdsSql, NEXT } from './seal';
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
	quick,
	rangeSql,
} from './sql';

/** A document without its value. Positions are text, which keeps all their digits. */
export interface Head {
	name: string;
	version: string;
	holds: boolean;
	next: string | null;
	count: number | null;
	anchorAt: string | null;
	expires: boolean;
}

export interface Findings {
	now: number;
	recent: string[];
	newest: string | null;
	/** Its deadline has passed. It has `expired` too, unless another writer has continued it. */
	overdue: boolean;
	expired: boolean;
	heads: Head[];
}

/** Which documents to check. Those of an empty log are all checked. */
export interface Interest {
	storedNames?: string[];
	all?: boolean;
	countAllUnder?: string;
}

export function interestOf({ expect, put = {}, dropBefore, dropFrom }: Commit): Interest {
	const drops = dropBefore !== undefined || dropFrom !== undefined;
	return {
		storedNames: Object.keys({ ...expect?.documents, ...put }).map(asTextKey),
		all: drops,
		// Format 1 promises to notice a gap among many rows when its document is next extended.
		countAllUnder: expect?.span && FORMAT_1_DOCUMENT in put && !drops ? FORMAT_1_DOCUMENT : '',
	};
}

// Parameters: $2, $3 and $4 are the parts of an `Interest`.
const findingsSql = (schema: ChatSchema) => `
SELECT ${NOW_MS} AS now, recent_turns::text[] AS recent, newest,
  coalesce(expires_at <= now(), false) AS overdue, ${expiredSql(schema)} AS expired,
  (SELECT coalesce(json_agg(head), '[]') FROM (
    SELECT name, version, ${holdsSql(schema, 'name = $4')} AS holds, ${NEXT}::text AS next,
      terms -> 'count' AS count, terms ? 'expiresAt' AS expires,
      CASE WHEN terms ? 'anchor' THEN ${ANCHOR_AT}::text END AS "anchorAt"
    FROM ${documentsSql(schema)}
    WHERE name = ANY ($2) OR $3 OR (newest IS NULL AND ${!schema.isShelf})) head) AS heads
FROM ${schema.state}, (SELECT ${newestIdSql(schema)} AS newest) log WHERE session_id = ${schema.givenKey}`;

const inspectSql = memoized(findingsSql);
const inspectManySql = memoized((schema) => forEachKeySql(schema, findingsSql));

/** Locks the session until the transaction ends, and only then looks at it. */
export async function lockAndInspect(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ storedNames = [], all = false, countAllUnder = '' }: Interest,
): Promise<Findings> {
	// "WHERE false" locks a row that exists without writing it.
	const lock = `
INSERT INTO ${schema.state} (session_id) VALUES ($1)
ON CONFLICT (session_id) DO UPDATE SET summary = NULL WHERE false`;
	await query(lock, [key], PREPARED);
	const values = [key, storedNames, all, countAllUnder];
	const [findings] = await query<Findings>(inspectSql(schema), values, quick(schema));
	return findings as Findings;
}

/** Likewise for many sessions. They are locked in one order, so that two batches cannot deadlock. */
export async function lockAndInspectMany(
	query: Query,
	schema: ChatSchema,
	keys: string[],
	storedNames: string[],
): Promise<Findings[]> {
	const lock = `
INSERT INTO ${schema.state} (session_id) SELECT DISTINCT key FROM unnest($1::text[]) key ORDER BY key
ON CONFLICT (session_id) DO UPDATE SET summary = NULL WHERE false`;
	await query(lock, [keys], SLOW);
	const values = [keys, storedNames, false, ''];
	const rows = await query<Findings & { place: number }>(inspectManySql(schema), values, SLOW);
	return rows.sort((a, b) => a.place - b.place);
}

/** Whether the entries are as a span has them. `parameter` names a value in the statement. */
export function isIntactSql(schema: ChatSchema, span: Span, parameter: Parameter): string {
	const { from = FIRST_POSITION, count, anchor } = span;
	const position = parameter(anchor.position, 'bigint');
	const digest = parameter(hash('sha256', anchor.raw), 'text');
	return `(SELECT count(*) ${rangeSql(schema, parameter(from, 'bigint'), position)}) = ${parameter(count, 'bigint')}
  AND (${digest} = ${digestSql(schema, position)} OR ${digest} = ${digestSql(schema, position, briefSql(schema))})`;
}

async function isIntact(query: Query, schema: ChatSchema, key: string, span: Span) {
	const { values, parameter } = parametersAfter(key);
	return (
		(await query(`SELECT WHERE ${isIntactSql(schema, span, parameter)}`, values, SLOW)).length > 0
	);
}

export async function isAsExpected(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ expect, findings }: { expect: Expectation; findings: Findings },
): Promise<boolean> {
	const newest = findings.newest === null ? null : BigInt(findings.newest);
	const versionOf = (name: string) =>
		findings.heads.find((head) => head.holds && head.name === asTextKey(name))?.version ?? '';
	return (
		meets({ ...marksIn(findings.recent), newest, versionOf }, expect) &&
		(!expect.span || (await isIntact(query, schema, key, expect.span)))
	);
}
