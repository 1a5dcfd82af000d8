// Pieces of statements about one session, whose stored key is parameter $1, or a column of a batch.
import { FIRST_POSITION, LAST_POSITION, STAMP } from '../../contract';
import { PREPARED, type QueryOptions, SLOW } from '../query';
import type { ChatSchema } from './schema';

export const NOW_MS = "floor(date_part('epoch', now()) * 1000)";

export function keySql({ givenKey, keyType }: ChatSchema): string {
	return `${givenKey}::text::${keyType}`;
}

/** A FROM clause for the session's rows from one ID to just before another. */
export function rangeSql(schema: ChatSchema, from: string, before: string): string {
	return `FROM ${schema.messages} WHERE session_id = ${keySql(schema)} AND id >= ${from} AND id < ${before}`;
}

/**
 * A FROM clause for the first rows of such a range, in one direction. With an equality on the key,
 * the planner may walk the primary key through other sessions' rows, or sort the whole session.
 * Row comparisons on a value that it cannot see leave it only the index.
 */
export function sliceSql(
	schema: ChatSchema,
	direction: 'ASC' | 'DESC',
	limit: number,
	{ from = `(${FIRST_POSITION})`, before = `${LAST_POSITION}` } = {},
): string {
	const key = `(SELECT ${keySql(schema)})`;
	const rows = schema.indexed
		? `FROM ${schema.messages} WHERE (session_id, id) >= (${key}, ${from}) AND (session_id, id) < (${key}, ${before})`
		: rangeSql(schema, from, before);
	return `${rows} ORDER BY session_id ${direction}, id ${direction} LIMIT ${limit}`;
}

export function newestIdSql(schema: ChatSchema): string {
	return `(SELECT id ${sliceSql(schema, 'DESC', 1)})::bigint`;
}

/** Whether this package wrote the newest entry. NULL for an empty log. */
export function newestIsStampedSql(schema: ChatSchema): string {
	const stamped = `message -> '${STAMP}' IS NOT NULL`;
	// Looking into plain json fails on a \u0000 that another writer stored.
	const safe = schema.isJsonb
		? stamped
		: `CASE WHEN message::text LIKE '%"${STAMP}"%' THEN ${stamped} ELSE false END`;
	return `(SELECT ${safe} ${sliceSql(schema, 'DESC', 1)})`;
}

/** Whether the statement's state row has expired. A session that another writer continued never expires. */
export function expiredSql(schema: ChatSchema): string {
	return `CASE WHEN expires_at <= now() THEN coalesce(${newestIsStampedSql(schema)}, true) ELSE false END`;
}

/** The `brief` of the message in scope, or else all of it. */
export function briefSql({ isJsonb }: ChatSchema): string {
	const brief = `message #>> '{${STAMP},brief}'`;
	// Looking into plain json fails on a \u0000 that another writer stored.
	const safe = isJsonb ? brief : `CASE WHEN message::text LIKE '%"brief"%' THEN ${brief} END`;
	return `coalesce(${safe}, message::text)`;
}

export function digestSql(schema: ChatSchema, id: string, text = 'message::text'): string {
	return `(SELECT encode(sha256(convert_to(${text}, 'UTF8')), 'hex')
  FROM ${schema.messages} WHERE id = ${id} AND session_id = ${keySql(schema)})`;
}

export function writtenAtSql({ hasCreatedAt }: ChatSchema): string {
	return hasCreatedAt
		? "round(date_part('epoch', created_at::timestamptz) * 1000)"
		: 'NULL::float8';
}

/** The alias of a batch's current row. It has a space, so that it cannot collide with a table's name. */
export const BATCH = '"batch row"';

/**
 * Runs a statement about one session for each key in the array $1, and adds the key's `place`, from 1.
 * `arrays` names further columns of the batch, each with the array that fills it.
 */
export function forEachKeySql(
	schema: ChatSchema,
	statement: (schema: ChatSchema) => string,
	arrays: Record<string, string> = {},
): string {
	const columns = { key: '$1::text[]', ...arrays };
	const unnested = Object.values(columns).map((array) => `unnest((SELECT ${array}))`);
	// The subqueries hide the batch's size, for which the planner would spend seconds on compiling.
	// OFFSET keeps the statement apart, so that it has the plan that it has for one session.
	return `
SELECT ${BATCH}.place::int, answer.* FROM (
  SELECT * FROM ROWS FROM (${unnested.join()}) WITH ORDINALITY AS given (${Object.keys(columns).join()}, place)
  LIMIT (SELECT cardinality($1::text[]))
) ${BATCH}, LATERAL (${statement({ ...schema, givenKey: `${BATCH}.key` })} OFFSET 0) answer`;
}

/** Adds a value to a statement, and returns the SQL that stands for it. */
export type Parameter = (value: unknown, type: string) => string;

/** For a statement whose parameters vary. The first is the stored key. */
export function parametersAfter(key: string): { values: unknown[]; parameter: Parameter } {
	const values: unknown[] = [key];
	return { values, parameter: (value, type) => `$${values.push(value)}::${type}` };
}

/**
 * Options for a statement that reads few rows if the table has its index, and may be slow if it does
 * not.
 */
export function quickOptions(schema: ChatSchema): QueryOptions {
	return schema.indexed ? PREPARED : SLOW;
}

/** Builds each variant of a statement once, which spares every turn the building and hashing. */
export function memoized<Variant extends unknown[]>(
	build: (schema: ChatSchema, ...variant: Variant) => string,
): (schema: ChatSchema, ...variant: Variant) => string {
	const bySchema = new WeakMap<ChatSchema, Map<string, string>>();
	return (schema, ...variant) => {
		const built = bySchema.get(schema) ?? new Map<string, string>();
		const name = variant.join();
		const sql = built.get(name) ?? build(schema, ...variant);
		bySchema.set(schema, built.set(name, sql));
		return sql;
	};
}
