import { INVENTORY_STEP } from '../../contract';
import { timeoutFor } from '../../network/failure';
import { inventoryStep } from '../../rules';
import type {
	ListedOwner,
	StoredVariable,
	VariableCommit,
	VariableOwner,
	VariableQuery,
	VariableSnapshot,
} from '../../variables';
import { ensureTable } from '../catalog';
import { companionName, quoted, type TableName } from '../names';
import { PREPARED, type Query, SLOW } from '../query';

/** Quoted, for SQL. */
export interface VariableSchema {
	owners: string;
	values: string;
}

export async function ensureVariableSchema(query: Query, name: TableName): Promise<VariableSchema> {
	const { table } = name;
	const { schema } = await ensureTable(query, {
		...name,
		columns: { scope: /text/, key: /text/, version: /text/, expires_at: /timestamp/ },
		create: (owners) => `
CREATE TABLE ${owners} (
  scope text,
  key text,
  version text NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (scope, key)
);
CREATE INDEX ${quoted(companionName(table, 'idle'))} ON ${owners} (expires_at);`,
	});
	const owners = quoted(schema, table);
	await ensureTable(query, {
		schema,
		table: companionName(table, 'values'),
		columns: { name: /text/, data: /text/, file: /bytea/, expires_at: /timestamp/ },
		create: (values) => `
CREATE TABLE ${values} (
  scope text,
  key text,
  name text,
  data text NOT NULL,
  file bytea,
  expires_at timestamptz,
  PRIMARY KEY (scope, key, name),
  FOREIGN KEY (scope, key) REFERENCES ${owners} ON DELETE CASCADE
);
CREATE INDEX ${quoted(companionName(table, 'expiry'))} ON ${values} (expires_at) WHERE expires_at IS NOT NULL;`,
	});
	return { owners, values: quoted(schema, companionName(table, 'values')) };
}

export interface Owner extends VariableOwner {
	idleSeconds: number;
}

interface Row {
	now: Date;
	version: string | null;
	count: number;
	name: string | null;
	data: string;
	file: Buffer | null;
	expires_at: Date | null;
}

const BATCH_OWNERS = 200;
const BATCH_VALUES = 2000;
const OWNER = 'scope = $1 AND key = $2';

const idleUntilSql = (seconds: string) => `now() + ${seconds}::float8 * interval '1 second'`;

function variableIn({ name, data, file, expires_at }: Row): StoredVariable[] {
	return name === null
		? []
		: [{ name, data, file: file ?? undefined, expiresAt: expires_at?.getTime() }];
}

export async function readVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	{ scope, key, idleSeconds }: Owner,
	{ names, withFiles = false }: VariableQuery,
): Promise<VariableSnapshot> {
	// The version comes from the statement's snapshot, like the values, and not from the UPDATE.
	const sql = `
WITH owner AS (SELECT version, expires_at <= now() AS idle FROM ${owners} WHERE ${OWNER}),
renewed AS (UPDATE ${owners} SET expires_at = ${idleUntilSql('$3')} WHERE ${OWNER} RETURNING true),
lapsed AS (
  DELETE FROM ${values} WHERE ${OWNER} AND expires_at IS NULL AND (SELECT idle FROM owner, renewed)),
live AS (
  SELECT * FROM ${values} WHERE ${OWNER} AND coalesce(expires_at > now(), NOT (SELECT idle FROM owner)))
SELECT now(), (SELECT version FROM owner), (SELECT count(*)::int FROM live) AS count,
  name, data, CASE WHEN $5 THEN file END AS file, live.expires_at
FROM (SELECT) always LEFT JOIN live ON $4::text[] IS NULL OR name = ANY ($4)`;
	const rows = await query<Row>(sql, [scope, key, idleSeconds, names, withFiles], PREPARED);
	return {
		version: rows[0]?.version ?? '',
		now: rows[0]?.now.getTime() ?? 0,
		count: rows[0]?.count ?? 0,
		variables: rows.flatMap(variableIn),
	};
}

export async function commitVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	{ scope, key, idleSeconds }: Owner,
	{ expectedVersion, version, put, remove }: VariableCommit,
): Promise<boolean> {
	const claim = expectedVersion
		? `UPDATE ${owners} SET version = $4, expires_at = ${idleUntilSql('$5')} WHERE ${OWNER} AND version = $3`
		: `INSERT INTO ${owners} SELECT $1, $2, $4, ${idleUntilSql('$5')} WHERE $3 = '' ON CONFLICT DO NOTHING`;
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
	const parameters = [scope, key, expectedVersion, version, idleSeconds, ...columns, remove];
	const won = await query(sql, parameters, { prepare: true, timeoutMs: timeoutFor(bytes) });
	return won.length > 0;
}

/** The owners in $1 and $2, each with its `place` from 1. */
const GIVEN_OWNERS = 'unnest($1::text[], $2::text[]) WITH ORDINALITY AS given (scope, key, place)';
/** Whether the statement's variable `own` belongs to its row `owner`, and has not expired. */
const IS_LIVE =
	'(own.scope, own.key) = (owner.scope, owner.key) AND coalesce(own.expires_at, owner.expires_at) > now()';

function columnsOf(owners: VariableOwner[]): string[][] {
	return [owners.map(({ scope }) => scope), owners.map(({ key }) => key)];
}

export async function inspectVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	wanted: VariableOwner[],
	{ names, withFiles = false }: VariableQuery,
): Promise<StoredVariable[][]> {
	const sql = `
SELECT place::int, name, data, CASE WHEN $4 THEN file END AS file, own.expires_at
FROM ${GIVEN_OWNERS} JOIN ${owners} owner USING (scope, key) JOIN ${values} own ON ${IS_LIVE}
WHERE $3::text[] IS NULL OR name = ANY ($3)`;
	const parameters = [...columnsOf(wanted), names, withFiles];
	const found = wanted.map((): StoredVariable[] => []);
	for (const row of await query<Row & { place: number }>(sql, parameters, SLOW)) {
		found[row.place - 1]?.push(...variableIn(row));
	}
	return found;
}

/** The cursor is the last owner that was given: its scope, a space and its key. */
export async function ownerInventory(query: Query, { owners }: VariableSchema, cursor = ' ') {
	const sql = `
SELECT scope, key, date_part('epoch', expires_at) * 1000 AS "idleUntil" FROM ${owners}
WHERE (scope, key) > ($1, $2) ORDER BY scope, key LIMIT ${INVENTORY_STEP}`;
	const space = cursor.indexOf(' ');
	const found = await query<ListedOwner>(sql, [cursor.slice(0, space), cursor.slice(space + 1)]);
	return inventoryStep(found, ({ scope, key }) => `${scope} ${key}`);
}

/**
 * Names the versions that it deletes, so that a copy which arrives late spares newer variables.
 * It notes in `counts` how many live variables each owner had, so that a retry still knows.
 */
export async function clearVariables(
	query: Query,
	{ owners, values }: VariableSchema,
	wanted: VariableOwner[],
	counts = new Map<string, number>(),
): Promise<void> {
	const find = `
SELECT scope, key, version, (SELECT count(*)::int FROM ${values} own WHERE ${IS_LIVE}) AS count
FROM ${owners} owner WHERE (scope, key) IN (SELECT scope, key FROM ${GIVEN_OWNERS})`;
	// Locking in one order keeps two erasures from deadlocking.
	const remove = `
DELETE FROM ${owners} WHERE (scope, key) IN (
  SELECT scope, key FROM ${owners}
  WHERE (scope, key, version) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[]))
  ORDER BY scope, key FOR UPDATE)
RETURNING scope, key`;
	const idOf = ({ scope, key }: VariableOwner) => `${scope} ${key}`;
	for (let left = wanted; left.length > 0;) {
		const found = await query<VariableOwner & { version: string; count: number }>(
			find,
			columnsOf(left),
		);
		if (found.length === 0) return;
		for (const owner of found) counts.set(idOf(owner), owner.count);
		const versions = found.map(({ version }) => version);
		const removed = await query<VariableOwner>(remove, [...columnsOf(found), versions], SLOW);
		const gone = new Set(removed.map(idOf));
		left = found.filter((owner) => !gone.has(idOf(owner)));
	}
}

/** Returns the ms until the next variable or owner expires. */
export async function sweepVariables(query: Query, { owners, values }: VariableSchema) {
	const due = (table: string, batch: number) =>
		`FROM ${table} WHERE expires_at <= now() LIMIT ${batch} FOR UPDATE SKIP LOCKED`;
	const isIdle = (table: string) => `(${table}.scope, ${table}.key) = (idle.scope, idle.key)`;
	// An idle owner stays for as long as one of its variables has a time of its own left.
	const sweepOwners = `
WITH idle AS (
  SELECT scope, key, (SELECT max(expires_at) FROM ${values} own
    WHERE (own.scope, own.key) = (due.scope, due.key) AND expires_at > now()) AS until
  FROM (SELECT scope, key ${due(owners, BATCH_OWNERS)}) due
), lapsed AS (
  DELETE FROM ${values} own USING idle WHERE ${isIdle('own')} AND until IS NOT NULL AND expires_at IS NULL
), kept AS (
  UPDATE ${owners} owner SET expires_at = until FROM idle WHERE ${isIdle('owner')} AND until IS NOT NULL
)
DELETE FROM ${owners} owner USING idle WHERE ${isIdle('owner')} AND until IS NULL`;
	await query(sweepOwners, [], SLOW);
	const expired = `ARRAY(SELECT ctid ${due(values, BATCH_VALUES)})`;
	await query(`DELETE FROM ${values} WHERE ctid = ANY (${expired})`, [], SLOW);
	const earliest = (table: string) => `(SELECT min(expires_at) FROM ${table})`;
	const [next] = await query<{ ms: number | null }>(
		`SELECT extract(epoch FROM least(${earliest(owners)}, ${earliest(values)}) - now())::float8 * 1000 AS ms`,
	);
	return next?.ms ?? undefined;
}
