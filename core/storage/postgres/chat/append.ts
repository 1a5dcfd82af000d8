import { type Commit, type NewEntry, STAMP } from '../../contract';
import { timeoutFor } from '../../network/failure';
import { asTextKey } from '../keys';
import { type Query, type QueryOptions, SLOW } from '../query';
import { isExpectedSql, listedFormsOf, recentAfterSql } from './marks';
import type { ChatSchema } from './schema';
import { keySql, memoized, newestIdSql, quickOptions, sliceSql } from './sql';

const RETRY_SCAN_ROWS = 20_000;

/** `entries` is a JSON array, and `times` has theirs. */
export function insertSql(schema: ChatSchema, condition = 'true', [entries, times] = ['$2', '$3']) {
	const [column, time] = schema.hasCreatedAt
		? [', created_at', ', coalesce(to_timestamp(at / 1000), now())']
		: ['', ''];
	return `
INSERT INTO ${schema.messages} (session_id, message${column})
SELECT ${keySql(schema)}, message${time}
FROM ROWS FROM (jsonb_array_elements(${entries}::jsonb), unnest(${times}::float8[]))
  WITH ORDINALITY AS given (message, at, place)
WHERE ${condition} ORDER BY place`;
}

/** The values for `insertSql`. */
export function entryValues(entries: NewEntry[]): [json: string, times: unknown[]] {
	return [`[${entries.map(({ raw }) => raw).join()}]`, entries.map(({ at }) => at)];
}

function upload(schema: ChatSchema, entries: NewEntry[]): [unknown[], QueryOptions] {
	const values = entryValues(entries);
	return [values, { timeoutMs: timeoutFor(values[0].length), ...quickOptions(schema) }];
}

export function listSql(schema: ChatSchema, directory: string, at: string, condition = 'true') {
	return `
INSERT INTO ${schema.listings} (session_id, directory, at) SELECT $1, ${directory}, ${at} WHERE ${condition}
ON CONFLICT (session_id, directory) DO UPDATE SET at = excluded.at`;
}

/** With `seconds` null, the deadline stays. */
export function deadlineSql(seconds: string, unchanged: string): string {
	return `CASE WHEN ${seconds} IS NULL THEN ${unchanged} ELSE now() + nullif(${seconds}, 0) * interval '1 second' END`;
}

// The upsert locks the state row until the commit, so parallel appends cannot interleave.
// Parameters: $4 the commit's ID in both its forms, $5 its lifetime, $6 and $7 the marks, $8 and $9 the listing.
const plainAppendSql = memoized((schema, isListed: boolean) => {
	const won = 'EXISTS (SELECT FROM locked)';
	return `
WITH locked AS (
  INSERT INTO ${schema.state} AS state (session_id, expires_at, recent_turns)
  VALUES ($1, ${deadlineSql('$5::float8', 'NULL')}, ($4::uuid[])[1:1])
  ON CONFLICT (session_id) DO UPDATE
  SET expires_at = CASE WHEN $5 IS NULL THEN state.expires_at ELSE excluded.expires_at END,
    recent_turns = ${recentAfterSql('excluded.recent_turns')}
  WHERE NOT state.recent_turns && $4 AND (state.expires_at <= now()) IS NOT TRUE
    AND ${isExpectedSql('generation', '$6')} AND ${isExpectedSql('revision', '$7')}
    AND ${newestIdSql(schema)} IS NOT NULL
  RETURNING true
), added AS (${insertSql(schema, won)})
${isListed ? `, listed AS (${listSql(schema, '$8', '$9', won)})` : ''}
SELECT FROM locked`;
});

function isPlainAppend({ expect = {}, append = [], remove = [], put = {}, ...commit }: Commit) {
	const { documents = {}, span, newest } = expect;
	const others = [span, newest, commit.dropBefore, commit.dropFrom];
	return (
		append.length > 0 &&
		!commit.erase &&
		!commit.clear &&
		others.every((part) => part === undefined) &&
		remove.length + Object.keys(put).length + Object.keys(documents).length === 0
	);
}

/**
 * An ordinary turn in one statement. Gives false, having changed nothing, for all that needs a
 * closer look: any other commit, a repeat, and a session that was erased, emptied or has expired.
 */
export async function tryPlainAppend(
	query: Query,
	schema: ChatSchema,
	key: string,
	commit: Commit,
) {
	if (!isPlainAppend(commit)) return false;
	const { id, ttlSeconds, expect, append = [], listing } = commit;
	const [entries, options] = upload(schema, append);
	const values = [
		key,
		...entries,
		listedFormsOf(id),
		ttlSeconds,
		expect?.generation,
		expect?.revision,
	];
	if (listing) values.push(asTextKey(listing.directory), Math.round(listing.at));
	return (await query(plainAppendSql(schema, !!listing), values, options)).length > 0;
}

export async function addEntries(query: Query, schema: ChatSchema, key: string, added: NewEntry[]) {
	const [entries, options] = upload(schema, added);
	await query(insertSql(schema), [key, ...entries], options);
}

/** Finds an append whose ID a busy session has already pushed out of its list. */
export async function isStamped(query: Query, schema: ChatSchema, key: string, id: string) {
	const sql = `
SELECT FROM (SELECT message ${sliceSql(schema, 'DESC', RETRY_SCAN_ROWS)}) newest
WHERE message -> '${STAMP}' ->> 'turn' = $2 LIMIT 1`;
	return (await query(sql, [key, id], SLOW)).length > 0;
}
