import type { Scope, VariableCommit, VariableQuery, VariableSnapshot } from '../../contract';
import { SLOW_ANSWER_TIMEOUT_MS, timeoutFor } from '../../network/failure';
import type { Query } from '../database';
import type { VariableSchema } from './schema';

export interface Owner {
	scope: Scope;
	key: string;
	idleUntil: Date;
}

interface Row {
	version: string;
	count: number;
	name: string | null;
	data: string;
	file: Buffer | null;
	expires_at: Date | null;
}

const SLOW = { timeoutMs: SLOW_ANSWER_TIMEOUT_MS };
const BATCH_OWNERS = 200;
const BATCH_VALUES = 2000;
const OWNER = 'scope = $1 AND key = $2';

export async function readVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	{ scope, key, idleUntil }: Owner,
	{ names, withFiles = false }: VariableQuery,
): Promise<VariableSnapshot> {
	// The version comes from the statement's snapshot, like the values, and not from the UPDATE.
	const sql = `
WITH renewed AS (UPDATE ${owners} SET expires_at = $4 WHERE ${OWNER} AND expires_at > $3),
lapsed AS (DELETE FROM ${owners} WHERE ${OWNER} AND expires_at <= $3),
live AS (SELECT * FROM ${values} WHERE ${OWNER} AND (expires_at <= $3) IS NOT TRUE)
SELECT version, (SELECT count(*)::int FROM live) AS count,
  name, data, CASE WHEN $6 THEN file END AS file, live.expires_at
FROM (SELECT version FROM ${owners} WHERE ${OWNER} AND expires_at > $3) owner
LEFT JOIN live ON $5::text[] IS NULL OR name = ANY ($5)`;
	const parameters = [scope, key, new Date(), idleUntil, names, withFiles];
	const rows = await query<Row>(sql, parameters, { prepare: true });
	return {
		version: rows[0]?.version ?? '',
		count: rows[0]?.count ?? 0,
		variables: rows.flatMap(({ name, data, file, expires_at }) =>
			name === null
				? []
				: { name, data, file: file ?? undefined, expiresAt: expires_at?.getTime() },
		),
	};
}

export async function commitVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	{ scope, key, idleUntil }: Owner,
	{ expectedVersion, version, put, remove }: VariableCommit,
): Promise<boolean> {
	const claim = expectedVersion
		? `UPDATE ${owners} SET version = $4, expires_at = $5 WHERE ${OWNER} AND version = $3`
		: `INSERT INTO ${owners} SELECT $1, $2, $4, $5 WHERE $3 = '' ON CONFLICT DO NOTHING`;
	const sql = `
WITH won AS (${claim} RETURNING true),
put AS (
  INSERT INTO ${values} (scope, key, name, data, file, expires_at)
  SELECT $1, $2, given.* FROM won, unnest($6::text[], $7::text[], $8::bytea[], $9::timestamptz[]) given
  ON CONFLICT (scope, key, name) DO UPDATE
  SET data = excluded.data, file = excluded.file, expires_at = excluded.expires_at
),
removed AS (DELETE FROM ${values} WHERE ${OWNER} AND name = ANY ($10) AND EXISTS (SELECT FROM won))
SELECT FROM won`;
	const columns = [
		put.map(({ name }) => name),
		put.map(({ data }) => data),
		put.map(({ file }) => file),
		put.map(({ expiresAt }) => expiresAt && new Date(expiresAt)),
	];
	const bytes = put.reduce((sum, { data, file }) => sum + data.length + (file?.length ?? 0), 0);
	const parameters = [scope, key, expectedVersion, version, idleUntil, ...columns, remove];
	const won = await query(sql, parameters, { prepare: true, timeoutMs: timeoutFor(bytes) });
	return won.length > 0;
}

export async function clearVariables(query: Query, schema: VariableSchema, owner: Owner) {
	await query(`DELETE FROM ${schema.owners} WHERE ${OWNER}`, [owner.scope, owner.key], SLOW);
}

/** Gives the ms until the next variable or owner expires. */
export async function sweepVariables(query: Query, { owners, values }: VariableSchema) {
	const now = new Date();
	for (const [table, batch] of [
		[owners, BATCH_OWNERS],
		[values, BATCH_VALUES],
	]) {
		const due = `SELECT ctid FROM ${table} WHERE expires_at <= $1 LIMIT ${batch} FOR UPDATE SKIP LOCKED`;
		await query(`DELETE FROM ${table} WHERE ctid = ANY (ARRAY(${due}))`, [now], SLOW);
	}
	const [next] = await query<{ at: Date | null }>(
		`SELECT least((SELECT min(expires_at) FROM ${owners}), (SELECT min(expires_at) FROM ${values})) AS at`,
	);
	return next?.at ? next.at.getTime() - Date.now() : undefined;
}
