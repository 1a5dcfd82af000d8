import type { Entry, Summary } from '../../contract';
import type { Query } from '../database';
import { type ChatSchema, expiredSql, keySql, quick, sliceSql } from './schema';
import { dropBrokenSummary, summaryIntactSql } from './summary';

interface Row {
	id: string | number | null;
	raw: string | null;
	at?: number | null;
}

function toEntries(rows: Row[]): Entry[] {
	return rows
		.filter((row) => row.id !== null)
		.map((row) => ({ position: Number(row.id), raw: row.raw ?? '', at: row.at ?? undefined }))
		.sort((a, b) => a.position - b.position);
}

/** The planner needs a literal limit. Powers of two keep the prepared statements few. */
function pageSql(
	schema: ChatSchema,
	direction: 'ASC' | 'DESC',
	limit: number,
	bounds = {},
): string {
	const rounded = 2 ** Math.ceil(Math.log2(Math.max(limit, 32)));
	return `
SELECT id::bigint, message::text AS raw
FROM (SELECT id, message ${sliceSql(schema, direction, rounded, bounds)}) page
WHERE NOT ${expiredSql(schema)} LIMIT $2`;
}

export async function readTail(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ limit, withSummary }: { limit: number; withSummary?: boolean },
): Promise<{ entries: Entry[]; summary?: Summary }> {
	const page = pageSql(schema, 'DESC', limit);
	const sql = withSummary
		? `(${page}) UNION ALL
SELECT NULL, (summary || jsonb_build_object('intact', ${summaryIntactSql(schema, 'quick')}))::text
FROM ${schema.state} WHERE session_id = $1 AND summary IS NOT NULL AND NOT ${expiredSql(schema)}`
		: page;
	const rows = await query<Row>(sql, [key, limit], quick(schema));
	const entries = toEntries(rows);
	const stored = rows.find((row) => row.id === null)?.raw;
	if (!stored) return { entries };
	const { id, text, next, intact } = JSON.parse(stored) as Summary & { intact: boolean };
	if (intact) return { entries, summary: { id, text, next } };
	await dropBrokenSummary(query, schema, key);
	return { entries };
}

export async function readPage(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ side, position, limit }: { side: 'above' | 'below'; position: number; limit: number },
): Promise<Entry[]> {
	const sql = pageSql(schema, side === 'above' ? 'ASC' : 'DESC', limit, { [side]: '$3::bigint' });
	return toEntries(await query<Row>(sql, [key, limit, position], quick(schema)));
}

export async function readAt(
	query: Query,
	schema: ChatSchema,
	key: string,
	positions: number[],
): Promise<Entry[]> {
	const at = schema.hasCreatedAt ? '(extract(epoch FROM created_at) * 1000)::float8' : 'NULL';
	// One probe for each row. Given the whole list, the planner may read the whole session instead.
	const sql = `
SELECT found.* FROM unnest($2::bigint[]) wanted, LATERAL (
  SELECT id::bigint, message::text AS raw, ${at} AS at FROM ${schema.messages}
  WHERE id = wanted AND session_id = ${keySql(schema)} LIMIT 1
) found WHERE NOT ${expiredSql(schema)}`;
	return toEntries(await query<Row>(sql, [key, positions], { prepare: true }));
}
