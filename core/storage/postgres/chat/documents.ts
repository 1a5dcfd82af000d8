import { sumOf } from '../../../util/batches';
import type { Document } from '../../contract';
import { timeoutFor } from '../../network/failure';
import { validityOf } from '../../rules';
import { asTextKey } from '../keys';
import type { Query } from '../query';
import { checksumSql, COUNT, type Counted, NEXT, NOTHING_COUNTED } from './checksum';
import type { ChatSchema } from './schema';
import { type Parameter, parametersAfter, quickOptions } from './sql';

type NamedDocument = [name: string, document: Document];

/** A subquery of the session's documents, with the columns name, version, value and terms. */
export function documentsSql({ documents, givenKey }: ChatSchema): string {
	return `(SELECT name, version, value, terms FROM ${documents} WHERE session_id = ${givenKey}) documents`;
}

/** The values are sent as one buffer, because pg sends an array of buffers as text of twice the size. */
function rowsWithoutChecksumSql(parameter: Parameter, documents: NamedDocument[]): string {
	let nextStart = 1;
	const rows = documents.map(([name, document]) => {
		const start = nextStart;
		const size = document.value.length;
		nextStart += size;
		return {
			name: asTextKey(name),
			version: document.version,
			terms: validityOf(document),
			start,
			size,
		};
	});
	const values = parameter(Buffer.concat(documents.map(([, { value }]) => value)), 'bytea');
	return `
SELECT name, version, substring(${values} FROM start FOR size), terms
FROM json_to_recordset(${parameter(JSON.stringify(rows), 'json')})
  AS given (name text, version text, terms jsonb, start int, size int)`;
}

interface Upsert {
	put: Record<string, Document>;
	parameter: Parameter;
	/** The SQL for the checksum of a document that covers the entries before `next`. */
	checksumOf: (storedName: string, next: string) => string;
	condition?: string;
}

/** One statement that inserts or overwrites any number of documents. */
export function upsertDocumentsSql(schema: ChatSchema, upsert: Upsert): string {
	const { put, parameter, checksumOf, condition = 'true' } = upsert;
	const documents = Object.entries(put);
	const rows = [
		rowsWithoutChecksumSql(
			parameter,
			documents.filter(([, { covers }]) => !covers),
		),
	];
	for (const [name, document] of documents) {
		if (!document.covers) continue;
		const storedName = asTextKey(name);
		const checksum = checksumOf(storedName, parameter(document.covers.next, 'bigint'));
		rows.push(`
SELECT ${parameter(storedName, 'text')}, ${parameter(document.version, 'text')}, ${parameter(document.value, 'bytea')},
  ${parameter(validityOf(document), 'jsonb')} || ${checksum}`);
	}
	return `
INSERT INTO ${schema.documents} (session_id, name, version, value, terms)
SELECT $1, * FROM (${rows.join(' UNION ALL ')}) put WHERE ${condition}
ON CONFLICT (session_id, name) DO UPDATE
SET terms = excluded.terms, version = excluded.version, value = excluded.value`;
}

/** `counts` has, by stored name, the rows that each document's previous checksum had counted. */
export async function putDocuments(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ put, counts }: { put: Record<string, Document>; counts: Map<string, Counted> },
): Promise<void> {
	const documents = Object.values(put);
	if (documents.length === 0) return;
	const { values, parameter } = parametersAfter(key);
	const checksumOf = (storedName: string, next: string) => {
		const counted = counts.get(storedName) ?? NOTHING_COUNTED;
		return checksumSql(schema, next, {
			next: parameter(counted.next, 'bigint'),
			count: parameter(counted.count, 'bigint'),
		});
	};
	const sql = upsertDocumentsSql(schema, { put, parameter, checksumOf });
	const timeoutMs = timeoutFor(sumOf(documents.map(({ value }) => value.length)));
	await query(sql, values, { timeoutMs, ...quickOptions(schema) });
}

export async function removeDocuments(
	query: Query,
	schema: ChatSchema,
	key: string,
	storedNames: string[],
): Promise<void> {
	if (storedNames.length === 0) return;
	const sql = `DELETE FROM ${schema.documents} WHERE session_id = $1 AND name = ANY ($2)`;
	await query(sql, [key, storedNames]);
}

/** For documents that are still valid, but whose anchor row was deleted or replaced. */
export async function renewChecksums(
	query: Query,
	schema: ChatSchema,
	key: string,
	storedNames: string[],
): Promise<void> {
	if (storedNames.length === 0) return;
	const checksum = checksumSql(schema, NEXT, { next: NEXT, count: `coalesce(${COUNT}, 0)` });
	const sql = `
UPDATE ${schema.documents} SET terms = (terms - '{anchor,anchorAt,first}'::text[]) || ${checksum}
WHERE session_id = $1 AND name = ANY ($2)`;
	await query(sql, [key, storedNames], quickOptions(schema));
}
