import { type NewEntry, STAMP } from '../../contract';
import { timeoutFor } from '../../network/failure';
import { type Query, SLOW } from '../query';
import type { ChatSchema } from './schema';
import { keySql, quickOptions, sliceSql } from './sql';

const RETRY_SCAN_ROWS = 20_000;

/** `entries` is the parameter with a JSON array of messages, and `times` the one with their times. */
export function insertSql(schema: ChatSchema, condition = 'true', [entries, times] = ['$2', '$3']) {
	const column = schema.hasCreatedAt ? ', created_at' : '';
	const time = schema.hasCreatedAt ? ', coalesce(to_timestamp(at / 1000), now())' : '';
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

export function listSql(schema: ChatSchema, directory: string, at: string, condition = 'true') {
	return `
INSERT INTO ${schema.listings} (session_id, directory, at) SELECT $1, ${directory}, ${at} WHERE ${condition}
ON CONFLICT (session_id, directory) DO UPDATE SET at = excluded.at`;
}

/** The new expiry time: never for 0 seconds, and `unchanged` for null. */
export function deadlineSql(seconds: string, unchanged: string): string {
	return `CASE WHEN ${seconds} IS NULL THEN ${unchanged} ELSE now() + nullif(${seconds}, 0) * interval '1 second' END`;
}

export async function addEntries(query: Query, schema: ChatSchema, key: string, added: NewEntry[]) {
	const [json, times] = entryValues(added);
	const options = { timeoutMs: timeoutFor(json.length), ...quickOptions(schema) };
	await query(insertSql(schema), [key, json, times], options);
}

/** Recognises a retried append by its entries' stamps, after a busy session has forgotten the commit's ID. */
export async function isStamped(query: Query, schema: ChatSchema, key: string, id: string) {
	const sql = `
SELECT FROM (SELECT message ${sliceSql(schema, 'DESC', RETRY_SCAN_ROWS)}) newest
WHERE message -> '${STAMP}' ->> 'turn' = $2 LIMIT 1`;
	return (await query(sql, [key, id], SLOW)).length > 0;
}
