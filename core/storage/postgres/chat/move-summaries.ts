// The migration to format 4. Formats 1 to 3 kept a session's summary in its state row, as
// { id, text or bytes, ...terms }. It is now a document like any other.
import { type Query, SLOW } from '../query';
import type { ChatSchema } from './schema';

const BATCH_SESSIONS = 500;

/** Each batch is atomic and idempotent, so several workers may run this at once, and any may be cut off. */
export async function moveSummariesToDocuments(
	query: Query,
	{ state, documents }: ChatSchema,
): Promise<void> {
	const sql = `
WITH batch AS (
  SELECT session_id, summary FROM ${state} WHERE summary IS NOT NULL AND session_id >= $1
  ORDER BY session_id LIMIT ${BATCH_SESSIONS} FOR UPDATE
), copied AS (
  INSERT INTO ${documents} (session_id, name, version, value, terms)
  SELECT session_id, 'summary', summary ->> 'id',
    coalesce(decode(summary ->> 'bytes', 'base64'), convert_to(summary ->> 'text', 'UTF8')),
    summary - '{id,text,bytes}'::text[]
  FROM batch WHERE summary ? 'id'
  ON CONFLICT DO NOTHING
), cleared AS (
  UPDATE ${state} SET summary = NULL WHERE session_id = ANY (ARRAY(SELECT session_id FROM batch))
)
SELECT max(session_id) AS last FROM batch`;
	let from: string | null = '';
	while (from !== null) {
		const rows: Array<{ last: string | null }> = await query(sql, [from], SLOW);
		from = rows[0]?.last ?? null;
	}
}
