import type { Entry } from '../../contract';
import { SLOW_ANSWER_TIMEOUT_MS, timeoutFor } from '../../network/failure';
import { quoted } from '../names';
import type { Query } from '../query';
import type { ChatSchema } from './schema';

/** Generated columns accept no value, and Postgres computes them again. */
const COLUMNS_TO_COPY = `
SELECT attname AS name FROM pg_attribute
WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attname <> 'message'`;

/**
 * The documented grants have no UPDATE on the messages, so each row is deleted and inserted again with
 * its ID and all its other columns. Those are looked up each time, because the owner may just have added one.
 */
export async function replaceEntries(
	query: Query,
	schema: ChatSchema,
	entries: Array<Entry & { storedKey: string }>,
): Promise<void> {
	const found = await query<{ name: string }>(COLUMNS_TO_COPY, [schema.messages]);
	const columns = found.map(({ name }) => quoted(name));
	const sql = `
WITH "old rows" AS (
  DELETE FROM ${schema.messages} WHERE id = ANY ($2::bigint[])
    AND (session_id, id) IN (SELECT * FROM unnest($1::text[]::${schema.keyType}[], $2::bigint[])) RETURNING *)
INSERT INTO ${schema.messages} (message, ${columns.join()}) OVERRIDING SYSTEM VALUE
SELECT given.message, ${columns.map((column) => `"old rows".${column}`).join()}
FROM "old rows" JOIN ROWS FROM (unnest($2::bigint[]), jsonb_array_elements($3::jsonb)) AS given (id, message)
  ON given.id = "old rows".id`;
	const keys = entries.map(({ storedKey }) => storedKey);
	const positions = entries.map(({ position }) => position);
	const messages = `[${entries.map(({ raw }) => raw).join()}]`;
	const timeoutMs = Math.max(timeoutFor(messages.length), SLOW_ANSWER_TIMEOUT_MS);
	await query(sql, [keys, positions, messages], { timeoutMs });
}
