// Goes through all sessions or shelves, in the order of their keys.
import { INVENTORY_STEP, type InventoryStep } from '../../contract';
import { inventoryStep } from '../../rules';
import { type Query, SLOW } from '../query';
import type { ChatSchema } from './schema';
import { newestIdSql } from './sql';

/** A cursor is one of these, followed by the last key that was given. The bare mark starts its part. */
const WITHOUT_ENTRIES = 'd';
const WITH_ENTRIES = 'e';

function cursorAfter(part: string, key: string): string {
	return `${part}:${key}`;
}

async function keysAfter(query: Query, sql: string, cursor: string): Promise<InventoryStep> {
	const after = cursor.length > 1 ? cursor.slice(2) : null;
	const rows = await query<{ key: string }>(sql, [after], SLOW);
	return inventoryStep(
		rows.map(({ key }) => key),
		(last) => cursorAfter(cursor.charAt(0), last),
	);
}

/** Those without entries come first. So one that gets its first entry meanwhile is repeated, and not missed. */
export async function inventory(
	query: Query,
	schema: ChatSchema,
	cursor = WITHOUT_ENTRIES,
): Promise<InventoryStep> {
	if (cursor.startsWith(WITH_ENTRIES)) {
		const sql = `
SELECT session_id::text AS key FROM (
  SELECT DISTINCT session_id FROM ${schema.messages}
  WHERE session_id > $1::text::${schema.keyType} OR ($1 IS NULL AND session_id IS NOT NULL)
  ORDER BY session_id LIMIT ${INVENTORY_STEP}) keys ORDER BY session_id`;
		return await keysAfter(query, sql, cursor);
	}
	const newest = newestIdSql({ ...schema, givenKey: 'holders.key' });
	const sql = `
SELECT key FROM (
  SELECT DISTINCT session_id AS key FROM ${schema.documents}
  WHERE session_id > $1::text OR $1 IS NULL ORDER BY key) holders
WHERE ${schema.isShelf ? 'true' : `${newest} IS NULL`} ORDER BY key LIMIT ${INVENTORY_STEP}`;
	const step = await keysAfter(query, sql, cursor);
	return schema.isShelf ? step : { ...step, cursor: step.cursor ?? WITH_ENTRIES };
}

export async function documentNames(query: Query, { documents }: ChatSchema, key: string) {
	const sql = `SELECT name FROM ${documents} WHERE session_id = $1`;
	return (await query<{ name: string }>(sql, [key])).map(({ name }) => name);
}
