import { groupBy, sumOf } from '../../../util/batches';
import {
	type Document,
	type Entry,
	type EntryRange,
	FIRST_POSITION,
	LAST_POSITION,
	type ReadRequest,
	type SessionRead,
	type Snapshot,
} from '../../contract';
import { documentOf, reachesLimit, type Validity } from '../../rules';
import { asTextKey } from '../keys';
import { type Query, SLOW } from '../query';
import { isValidSql, needsLogSql } from './checksum';
import { documentsSql } from './documents';
import { lowestMarkSql, marksIn } from './marks';
import type { ChatSchema } from './schema';
import {
	BATCH,
	briefSql,
	expiredSql,
	forEachKeySql,
	keySql,
	memoized,
	newestIsStampedSql,
	NOW_MS,
	quickOptions,
	sliceSql,
	writtenAtSql,
} from './sql';

/** For a brief the server unpacks the whole entry, which takes long for very many large ones. */
const QUICK_ENTRIES = 512;

/** One shape for the three kinds of row, which a single statement gives. */
interface Row {
	kind: 'state' | 'entry' | 'document' | 'stale' | 'expired';
	/** The session's deadline, an entry's position, or a document's `next`. */
	id: string | null;
	/** The marks, an entry's JSON, or a document's name, version and terms. */
	text: string;
	at: number | null;
	value: Buffer | null;
}

/** The planner needs a literal limit. Powers of two keep the prepared statements few. */
type Page = 'none' | 'positions' | number;

/** The parts of a read that change the statement's text, and so need a prepared statement of their own. */
type Shape = [hasDocuments: boolean, page: Page, end: EntryRange['end'], brief: boolean];

/** The SQL that gives each part of a range. $2 is always the names of the documents. */
type RangeSql = Record<'from' | 'before' | 'limit' | 'bytes' | 'positions', string>;

const RANGE_IN_PARAMETERS: RangeSql = {
	from: '$3::bigint',
	before: '$4::bigint',
	limit: '$5',
	bytes: '$6::float8',
	positions: '$7::bigint[]',
};

const RANGE_IN_BATCH: RangeSql = {
	from: `${BATCH}.lowest`,
	before: `${BATCH}.above`,
	limit: `${BATCH}.most`,
	bytes: `${BATCH}.bytes`,
	positions: `${BATCH}.positions::bigint[]`,
};

export interface ReadResult {
	snapshot: Snapshot;
	/** The documents that are no longer valid, but are still stored. */
	stale: Map<string, Document>;
}

function entriesSql(schema: ChatSchema, [, page, end, brief]: Shape, bounds: RangeSql) {
	const columns = `id, message, ${writtenAtSql(schema)} AS at`;
	// One probe for each position. Given the whole list, the planner may read the whole session.
	const rows =
		typeof page === 'number'
			? `SELECT ${columns} ${sliceSql(schema, end === 'oldest' ? 'ASC' : 'DESC', page, bounds)}`
			: `SELECT found.* FROM unnest(${bounds.positions}) wanted, LATERAL (
      SELECT ${columns} FROM ${schema.messages} WHERE id = wanted AND session_id = ${keySql(schema)} LIMIT 1
    ) found WHERE wanted >= ${bounds.from} AND wanted < ${bounds.before}`;
	// Postgres fills `page` only as far as it is read, and the limit stops reading at the byte bound.
	return `
WITH page AS MATERIALIZED (
  SELECT id, raw, at, row_number() OVER so_far AS place, sum(octet_length(raw)) OVER so_far AS bytes
  FROM (
    SELECT id, ${brief ? briefSql(schema) : 'message::text'} AS raw, at FROM (${rows}) stored LIMIT ${bounds.limit}
  ) texts
  WINDOW so_far AS (ROWS UNBOUNDED PRECEDING))
SELECT 'entry', id::bigint, raw, at, NULL::bytea FROM page
LIMIT (SELECT place FROM page WHERE bytes >= ${bounds.bytes} LIMIT 1)`;
}

/** When the statement's state row expires. NULL if the session is empty, or another writer continued it. */
function expiresAtSql(schema: ChatSchema): string {
	const hasDocuments = `EXISTS (SELECT FROM ${documentsSql(schema)}
    WHERE ((terms ->> 'expiresAt')::float8 <= ${NOW_MS}) IS NOT TRUE
      AND ${schema.isShelf ? 'true' : `NOT ${needsLogSql('terms')}`})`;
	return `CASE WHEN expires_at > now() THEN
  CASE WHEN coalesce(${newestIsStampedSql(schema)}, ${hasDocuments})
    THEN floor(date_part('epoch', expires_at) * 1000)::bigint END END`;
}

function snapshotSql(schema: ChatSchema, shape: Shape, range: RangeSql): string {
	const [hasDocuments, page] = shape;
	const marks = `CASE WHEN ${lowestMarkSql('revision')} <= ANY (recent_turns)
    THEN array_to_string(recent_turns, ' ') ELSE '' END`;
	// The subquery hides the names from the planner, which would otherwise plan each call again.
	const documents = `
SELECT CASE WHEN ${isValidSql(schema)} THEN 'document' ELSE 'stale' END, (terms ->> 'next')::bigint,
  jsonb_build_array(name, version, terms)::text, NULL, value
FROM ${documentsSql(schema)} WHERE name = ANY ((SELECT $2)::text[])`;
	const state = `
SELECT CASE WHEN ${expiredSql(schema)} THEN 'expired' ELSE 'state' END AS kind,
  ${expiresAtSql(schema)} AS id, ${marks} AS text, ${NOW_MS} AS at, NULL::bytea AS value
FROM (SELECT $2::text[]) always LEFT JOIN ${schema.state} ON session_id = ${schema.givenKey}`;
	const parts = [state];
	if (hasDocuments) parts.push(documents);
	if (page !== 'none') parts.push(entriesSql(schema, shape, range));
	return parts.map((part) => `(${part})`).join(' UNION ALL ');
}

const readSql = memoized((schema, ...shape: Shape) =>
	snapshotSql(schema, shape, RANGE_IN_PARAMETERS),
);

const readManySql = memoized((schema, ...shape: Shape) => {
	const [, page] = shape;
	const bounds = {
		lowest: '$3::bigint[]',
		above: '$4::bigint[]',
		most: '$5::bigint[]',
		bytes: '$6::float8[]',
	};
	return forEachKeySql(schema, (each) => snapshotSql(each, shape, RANGE_IN_BATCH), {
		...(page !== 'none' && bounds),
		...(page === 'positions' && { positions: '$7::text[]' }),
	});
});

function pageOf(range: EntryRange | undefined): Page {
	if (!range || range.limit < 1) return 'none';
	if (range.positions) return 'positions';
	return 2 ** Math.min(Math.ceil(Math.log2(Math.max(range.limit, 32))), 30);
}

function shapeOf({ entries: range, documents = [] }: ReadRequest): Shape {
	return [documents.length > 0, pageOf(range), range?.end ?? 'newest', range?.brief ?? false];
}

/** The values for `RangeSql`, in its order. */
function rangeValues({
	from = FIRST_POSITION,
	before = LAST_POSITION,
	positions,
	...range
}: EntryRange) {
	const limit = Math.min(Math.max(range.limit, 0), 2 ** 30);
	const values: unknown[] = [from, before, limit, Math.max(range.maxBytes, 0)];
	if (!positions) return values;
	const sorted = [...new Set(positions)].sort((a, b) => (a < b ? -1 : 1));
	// As text, because an array of arrays cannot have rows of different lengths.
	return [...values, `{${(range.end === 'oldest' ? sorted : sorted.reverse()).join()}}`];
}

function toEntry({ id, text, at }: Row): Entry {
	return { position: BigInt(id ?? 0), raw: text, at: at ?? undefined };
}

function toDocument({ id, text, value }: Row): [string, Document] {
	const [name, version, terms] = JSON.parse(text) as [string, string, Validity];
	// JSON.parse would not keep all the digits of the terms' own `next`.
	return [name, documentOf(value ?? Buffer.alloc(0), { ...terms, version, next: id })];
}

function toResult(wanted: ReadRequest, rows: Row[]): ReadResult {
	const { entries: range, documents: names = [] } = wanted;
	const state = rows.find(({ kind }) => kind === 'state' || kind === 'expired');
	const live = (ofKind: Row['kind']) =>
		state?.kind === 'state' ? rows.filter(({ kind }) => kind === ofKind) : [];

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
		more: !!range && reachesLimit(range, entries.length, bytes),
		documents,
		now: state?.at ?? 0,
		expiresAt: state?.id ? Number(state.id) : undefined,
	};
	return { snapshot, stale: new Map(live('stale').map(toDocument)) };
}

export async function readSnapshot(
	query: Query,
	schema: ChatSchema,
	key: string,
	wanted: ReadRequest,
): Promise<ReadResult> {
	const { entries: range, documents: names = [] } = wanted;
	const rows = await query<Row>(
		readSql(schema, ...shapeOf(wanted)),
		[key, names.map(asTextKey), ...(range && pageOf(range) !== 'none' ? rangeValues(range) : [])],
		range?.brief && range.limit > QUICK_ENTRIES
			? { ...quickOptions(schema), ...SLOW }
			: quickOptions(schema),
	);
	return toResult(wanted, rows);
}

/**
 * Reads several sessions with the statement of the longest read. Returns the rows by the read's
 * number, from 1.
 */
async function readAlike(query: Query, schema: ChatSchema, reads: SessionRead[]) {
	const limitOf = (read: SessionRead) => read.query.entries?.limit ?? 0;
	const longest = reads.reduce((a, b) => (limitOf(b) > limitOf(a) ? b : a)).query;
	const hasEntries = pageOf(longest.entries) !== 'none';
	const ranges = reads.flatMap((read) => (hasEntries && read.query.entries) || []).map(rangeValues);
	const columns = ranges[0]?.map((_, column) => ranges.map((values) => values[column])) ?? [];
	const rows = await query<Row & { place: number }>(
		readManySql(schema, ...shapeOf(longest)),
		[reads.map(({ storedKey }) => storedKey), (longest.documents ?? []).map(asTextKey), ...columns],
		sumOf(reads.map(limitOf)) > QUICK_ENTRIES
			? { ...quickOptions(schema), ...SLOW }
			: quickOptions(schema),
	);
	return groupBy(rows, ({ place }) => String(place));
}

/** One statement for all the reads that differ only in their bounds, limits and positions. */
export async function readSnapshots(query: Query, schema: ChatSchema, reads: SessionRead[]) {
	const groups = groupBy(reads, ({ query: { entries: range, documents = [] } }) =>
		JSON.stringify([documents, range && [range.end, !!range.brief, !!range.positions]]),
	);
	const rowsOf = new Map<SessionRead, Row[] | undefined>();
	for (const alike of groups.values()) {
		const byPlace = await readAlike(query, schema, alike);
		alike.forEach((read, index) => rowsOf.set(read, byPlace.get(String(index + 1))));
	}
	return reads.map((read) => ({
		storedKey: read.storedKey,
		...toResult(read.query, rowsOf.get(read) ?? []),
	}));
}
