import { isUtf8 } from 'node:buffer';

import { type Document, FORMAT_1_DOCUMENT } from '../../contract';
import { timeoutFor } from '../../network/failure';
import { hasFullRights } from '../../rights';
import { validityOf } from '../../rules';
import { asTextKey } from '../keys';
import type { Query } from '../query';
import { checksumSql, type Counted } from './checksum';
import type { ChatSchema } from './schema';
import { quickOptions } from './sql';

/** Format 1 keeps its one document in the state row: the terms, with `id` and `text` beside them. */
export function isInState(schema: ChatSchema, name: string): boolean {
	return name === FORMAT_1_DOCUMENT && !schema.isShelf;
}

/** What the state row keeps of its document, but for the checksum. */
export function stateValueOf(document: Document) {
	const { value, version } = document;
	const isText = isUtf8(value) && !value.includes(0);
	const body = isText ? { text: value.toString() } : { bytes: value.toString('base64') };
	return { id: version, ...body, ...validityOf(document) };
}

/** A table of the session's documents, wherever they are kept: name, version, value and terms. */
export function documentsSql(schema: ChatSchema): string {
	const inState = `
  SELECT '${FORMAT_1_DOCUMENT}' AS name, summary ->> 'id' AS version,
    coalesce(decode(summary ->> 'bytes', 'base64'), convert_to(summary ->> 'text', 'UTF8')) AS value,
    summary - '{id,text,bytes}'::text[] AS terms
  FROM ${schema.state} WHERE session_id = ${schema.givenKey} AND summary IS NOT NULL`;
	const inTable = `SELECT name, version, value, terms FROM ${schema.documents} WHERE session_id = ${schema.givenKey}`;
	const parts = [schema.isShelf ? [] : inState, hasFullRights(schema) ? inTable : []].flat();
	return `(${parts.join(' UNION ALL ')}) documents`;
}

export async function removeDocuments(
	query: Query,
	schema: ChatSchema,
	key: string,
	storedNames: string[],
): Promise<void> {
	const inTable = storedNames.filter((name) => !isInState(schema, name));
	if (inTable.length < storedNames.length) {
		await query(`UPDATE ${schema.state} SET summary = NULL WHERE session_id = $1`, [key]);
	}
	if (inTable.length > 0 && hasFullRights(schema)) {
		const sql = `DELETE FROM ${schema.documents} WHERE session_id = $1 AND name = ANY ($2)`;
		await query(sql, [key, inTable]);
	}
}

function newChecksumSql(schema: ChatSchema): string {
	const checksum = checksumSql(schema, '$2::bigint', { next: '$3::bigint', count: '$4::bigint' });
	return `CASE WHEN $2::bigint IS NULL THEN '{}' ELSE ${checksum} END`;
}

export async function putDocument(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ name, document, counted }: { name: string; document: Document; counted: Counted },
): Promise<void> {
	const { value, version, covers } = document;
	const checksum = [key, covers?.next, counted.next, counted.count];
	const options = { timeoutMs: timeoutFor(value.length), ...quickOptions(schema) };
	if (isInState(schema, name)) {
		const sql = `UPDATE ${schema.state} SET summary = $5::jsonb || ${newChecksumSql(schema)} WHERE session_id = $1`;
		await query(sql, [...checksum, stateValueOf(document)], options);
		return;
	}
	const sql = `
INSERT INTO ${schema.documents} (session_id, terms, name, version, value)
VALUES ($1, $5::jsonb || ${newChecksumSql(schema)}, $6, $7, $8)
ON CONFLICT (session_id, name) DO UPDATE
SET terms = excluded.terms, version = excluded.version, value = excluded.value`;
	await query(sql, [...checksum, validityOf(document), asTextKey(name), version, value], options);
}

/** Gives a new anchor to a document that still holds. */
export async function renewChecksum(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ name, next, count }: Counted & { name: string },
): Promise<void> {
	const renewed = (column: string) =>
		`${column} = (${column} - '{anchor,anchorAt,first}'::text[]) || ${newChecksumSql(schema)}`;
	const values = [key, next, next, count];
	if (isInState(schema, name)) {
		const sql = `UPDATE ${schema.state} SET ${renewed('summary')} WHERE session_id = $1`;
		await query(sql, values, quickOptions(schema));
	} else {
		const sql = `UPDATE ${schema.documents} SET ${renewed('terms')} WHERE session_id = $1 AND name = $5`;
		await query(sql, [...values, name], quickOptions(schema));
	}
}
