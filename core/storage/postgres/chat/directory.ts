import {
	type Directory,
	FIRST_POSITION,
	LAST_POSITION,
	type Listed,
	type ScanStep,
	STAMP,
} from '../../contract';
import { asTextKey } from '../keys';
import { type Query, SLOW } from '../query';
import type { Tables } from '../tables';
import type { ChatSchema } from './schema';
import { writtenAtSql } from './sql';

const SCAN_ROWS = 10_000;
/** IDs are allocated before their rows are committed, so a finished scan resumes this many IDs earlier. */
const SCAN_OVERLAP = 500n;

/** Deletes listings of the given keys. It locks them in the order of `raise`, to avoid deadlocks. */
export function unlistSql(listings: string, keys: string, condition = 'true'): string {
	return `
DELETE FROM ${listings} WHERE session_id = ANY (${keys}) AND (session_id, directory) IN (
  SELECT session_id, directory FROM ${listings} WHERE session_id = ANY (${keys}) AND ${condition}
  ORDER BY session_id COLLATE "default", directory FOR UPDATE)`;
}

export function openDirectory(tables: Tables<ChatSchema>, name: string): Directory {
	const run = (sql: (listings: string) => string, values: unknown[]) =>
		tables.use((query, schema) =>
			query<Listed>(sql(schema.listings), [asTextKey(name), ...values]),
		);
	const columnsOf = (sessions: Listed[]) => [
		sessions.map(({ storedKey }) => storedKey),
		sessions.map(({ at }) => Math.round(at)),
	];
	const given = 'unnest($2::text[], $3::bigint[]) given (session_id, at)';

	return {
		async page({ after, since = -Infinity, limit }) {
			// With an equality on the name and no statistics yet, the planner sorts the whole directory.
			const page = await run(
				(listings) => `
SELECT session_id AS "storedKey", at::float8 FROM ${listings} listings
WHERE (directory, at, session_id) < ((SELECT $1::text), $2::bigint, $3::text)
  AND directory >= (SELECT $1::text)
ORDER BY directory DESC, listings.at DESC, session_id DESC LIMIT $4`,
				[after?.at ?? LAST_POSITION, after?.storedKey ?? '', limit],
			);
			return page.filter(({ at }) => at >= since);
		},

		async raise(sessions) {
			// In one order, so that two workers cannot deadlock.
			await run(
				(listings) => `
INSERT INTO ${listings} AS listings (directory, session_id, at)
SELECT $1, session_id, max(at) FROM ${given} GROUP BY session_id ORDER BY session_id
ON CONFLICT (session_id, directory) DO UPDATE SET at = excluded.at WHERE listings.at < excluded.at`,
				columnsOf(sessions),
			);
		},

		async remove(sessions) {
			const isUnchanged = `directory = $1 AND (session_id, at) IN (SELECT * FROM ${given})`;
			await run((listings) => unlistSql(listings, '$2::text[]', isUnchanged), columnsOf(sessions));
		},
	};
}

export async function latestIn(
	query: Query,
	{ listings }: ChatSchema,
	names: string[],
	limit: number,
): Promise<Listed[][]> {
	// The bounds are those of `page`, so that each directory is read from the index.
	const sql = `
SELECT place::int, session_id AS "storedKey", at::float8
FROM unnest($1::text[]) WITH ORDINALITY wanted (name, place), LATERAL (
  SELECT session_id, at FROM ${listings}
  WHERE (directory, at, session_id) < (name, ${LAST_POSITION}, '') AND directory >= name
  ORDER BY directory DESC, at DESC, session_id DESC LIMIT $2
) latest ORDER BY place, latest.at DESC, session_id DESC`;
	const rows = await query<Listed & { place: number }>(sql, [
		names.map((name) => asTextKey(name)),
		limit,
	]);
	return names.map((_name, index) =>
		rows.filter(({ place }) => place === index + 1).map(({ storedKey, at }) => ({ storedKey, at })),
	);
}

interface ScanRow {
	key: string;
	position: string;
	last: string;
	rows: number;
	at: number | null;
	expired: boolean | null;
}

/** Walks the table in the order of writing. The cursor is the last ID that it has seen. */
export async function scan(query: Query, schema: ChatSchema, cursor?: string): Promise<ScanStep> {
	const { messages, state } = schema;
	const stamped = `message -> '${STAMP}' ->> 'at'`;
	const newest = schema.indexed
		? `(session_id, id) >= (batch.session_id, last) AND (session_id, id) < (batch.session_id, ${LAST_POSITION})
    ORDER BY session_id DESC, id DESC`
		: 'id = last';
	// A cursor beyond the highest ID means that the table was recreated, so the scan starts over.
	const sql = `
SELECT batch.session_id::text AS key, last::text, rows, position::text, at,
  is_ours AND (SELECT expires_at <= now() FROM ${state} WHERE session_id = batch.session_id::text) AS expired
FROM (
  SELECT session_id, max(id) AS last, count(*)::int AS rows FROM (
    SELECT session_id, id FROM ${messages}
    WHERE id > (SELECT CASE WHEN max(id) >= $1::bigint THEN $1::bigint ELSE ${FIRST_POSITION} END FROM ${messages})
    ORDER BY id LIMIT ${SCAN_ROWS}) written
  GROUP BY session_id
) batch, LATERAL (
  SELECT id AS position, message -> '${STAMP}' IS NOT NULL AS is_ours,
    CASE WHEN ${stamped} ~ '^\\d{1,15}$' THEN (${stamped})::float8 ELSE ${writtenAtSql(schema)} END AS at
  FROM ${messages} WHERE ${newest} LIMIT 1
) newest ORDER BY batch.last`;
	const start = BigInt(cursor || FIRST_POSITION);
	const rows = await query<ScanRow>(sql, [start], SLOW);
	const count = rows.reduce((sum, row) => sum + row.rows, 0);
	const done = count < SCAN_ROWS;
	const last = BigInt(rows.at(-1)?.last ?? start);
	return {
		sessions: rows
			.filter(({ expired }) => !expired)
			.map(({ key, position, at }) => ({
				storedKey: key,
				position: BigInt(position),
				at: at ?? undefined,
			})),
		cursor: String(done && count > 0 ? last - SCAN_OVERLAP : last),
		done,
	};
}
