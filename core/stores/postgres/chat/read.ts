import type { Document, Entry, EntryRange, Query as Wanted, Snapshot } from '../../contract';
import { documentOf, endsRead, type Terms } from '../../rules';
import { asTextKey } from '../keys';
import { type Query, SLOW } from '../query';
import { documentsSql } from './documents';
import { lowestMarkSql, marksIn } from './marks';
import type { ChatSchema } from './schema';
import { holdsSql } from './seal';
import {
	briefSql,
	expiredSql,
	FIRST_ID,
	keySql,
	LAST_ID,
	memoized,
	NOW_MS,
	quick,
	sliceSql,
	writtenAtSql,
} from './sql';

/** For a brief the server unpacks the whole entry, which takes long for very many large ones. */
const QUICK_ENTRIES = 512;

/** One shape for the three kinds of row, which a single statement gives. */
interface Row {
	kind: 'state' | 'entry' | 'document' | 'void' | 'expired';
	/** An entry's position, or a document's `next`. */
	id: string | null;
	/** The marks, an entry's JSON, or a document's name, version and terms. */
	text: string;
	at: number | null;
	value: Buffer | null;
}

/** The planner needs a literal limit. Powers of two keep the prepared statements few. */
type Page = 'none' | 'positions' | number;

// Parameters: $2 document names, $3 from, $4 before, $5 limit, $6 bytes, $7 positions.
function entriesSql(schema: ChatSchema, page: Page, end: EntryRange['end'], brief: boolean) {
	const columns = `id, message, ${writtenAtSql(schema)} AS at`;
	const bounds = { from: '$3::bigint', before: '$4::bigint' };
	// One probe for each position. Given the whole list, the planner may read the whole session.
	const rows =
		typeof page === 'number'
			? `SELECT ${columns} ${sliceSql(schema, end === 'oldest' ? 'ASC' : 'DESC', page, bounds)}`
			: `SELECT found.* FROM unnest($7::bigint[]) wanted, LATERAL (
      SELECT ${columns} FROM ${schema.messages} WHERE id = wanted AND session_id = ${keySql(schema)} LIMIT 1
    ) found WHERE wanted >= $3::bigint AND wanted < $4::bigint`;
	// Postgres fills `page` only as far as it is read, and the limit stops reading at the byte bound.
	return `
WITH page AS MATERIALIZED (
  SELECT id, raw, at, row_number() OVER so_far AS place, sum(octet_length(raw)) OVER so_far AS bytes
  FROM (
    SELECT id, ${brief ? briefSql(schema) : 'message::text'} AS raw, at FROM (${rows}) stored LIMIT $5
  ) texts
  WINDOW so_far AS (ROWS UNBOUNDED PRECEDING))
SELECT 'entry', id::bigint, raw, at, NULL::bytea FROM page
LIMIT (SELECT place FROM page WHERE bytes >= $6::float8 LIMIT 1)`;
}

const readSql = memoized(
	(schema, hasDocuments: boolean, page: Page, end: EntryRange['end'], brief: boolean) => {
		const marks = `CASE WHEN ${lowestMarkSql('revision')} <= ANY (recent_turns)
    THEN array_to_string(recent_turns, ' ') ELSE '' END`;
		// With the names in sight, the planner would plan this anew for each call.
		const documents = `
SELECT CASE WHEN ${holdsSql(schema)} THEN 'document' ELSE 'void' END, (terms ->> 'next')::bigint,
  jsonb_build_array(name, version, terms)::text, NULL, value
FROM ${documentsSql(schema)} WHERE name = ANY ((SELECT $2)::text[])`;
		const state = `
SELECT CASE WHEN ${expiredSql(schema)} THEN 'expired' ELSE 'state' END AS kind, NULL::bigint AS id,
  ${marks} AS text, ${NOW_MS} AS at, NULL::bytea AS value
FROM (SELECT $2::text[]) always LEFT JOIN ${schema.state} ON session_id = $1`;
		const parts = [state];
		if (hasDocuments) parts.push(documents);
		if (page !== 'none') parts.push(entriesSql(schema, page, end, brief));
		return parts.map((part) => `(${part})`).join(' UNION ALL ');
	},
);

function pageOf(range: EntryRange | undefined): Page {
	if (!range || range.limit < 1) return 'none';
	if (range.positions) return 'positions';
	return 2 ** Math.min(Math.ceil(Math.log2(Math.max(range.limit, 32))), 30);
}

function rangeValues({ from = FIRST_ID, before = LAST_ID, positions, ...range }: EntryRange) {
	const values: unknown[] = [
		from,
		before,
		Math.min(range.limit, 2 ** 30),
		Math.max(range.maxBytes, 0),
	];
	if (!positions) return values;
	const sorted = [...new Set(positions)].sort((a, b) => (a < b ? -1 : 1));
	return [...values, range.end === 'oldest' ? sorted : sorted.reverse()];
}

function toEntry({ id, text, at }: Row): Entry {
	return { position: BigInt(id ?? 0), raw: text, at: at ?? undefined };
}

function toDocument({ id, text, value }: Row): [string, Document] {
	const [name, version, terms] = JSON.parse(text) as [string, string, Terms];
	// JSON.parse would not keep all the digits of the terms' own `next`.
	return [name, documentOf(value ?? Buffer.alloc(0), { ...terms, version, next: id })];
}

/** `voided` names the documents that no longer hold, and are still stored. */
export async function readSnapshot(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ entries: range, documents: names = [] }: Wanted,
): Promise<{ snapshot: Snapshot; voided: string[] }> {
	const page = pageOf(range);
	const { end = 'newest', brief = false, limit = 0 } = range ?? {};
	const rows = await query<Row>(
		readSql(schema, names.length > 0, page, end, brief),
		[key, names.map(asTextKey), ...(range && page !== 'none' ? rangeValues(range) : [])],
		brief && limit > QUICK_ENTRIES ? { ...quick(schema), ...SLOW } : quick(schema),
	);
	const state = rows.find(({ kind }) => kind === 'state' || kind === 'expired');
	const live = (wanted: Row['kind']) =>
		state?.kind === 'state' ? rows.filter(({ kind }) => kind === wanted) : [];

	const entries = live('entry').map(toEntry);
	entries.sort((a, b) => (a.position < b.position ? -1 : 1));
	const bytes = entries.reduce((sum, { raw }) => sum + Buffer.byteLength(raw), 0);
	const stored = new Map(live('document').map(toDocument));
	const documents = new Map<string, Document>();
	for (const name of names) {
		const document = stored.get(asTextKey(name));
		if (document) documents.set(name, document);
	}
	const { generation, revision } = marksIn(state?.text.split(' ') ?? []);
	const snapshot = {
		generation,
		revision,
		entries,
		more: !!range && endsRead(range, entries.length, bytes),
		documents,
		now: state?.at ?? 0,
		limitation: schema.limitation,
	};
	return { snapshot, voided: live('void').map((row) => toDocument(row)[0]) };
}
