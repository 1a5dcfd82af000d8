// The general way to commit: several statements in a transaction that holds the session's lock.
// Edits and erasures always come here. Other commits do when one-statement.ts cannot decide them.
import { type Commit, FIRST_POSITION, LAST_POSITION } from '../../contract';
import { asTextKey } from '../keys';
import { PREPARED, type Query, SLOW } from '../query';
import { addEntries, deadlineSql, isStamped, listSql } from './append';
import type { Counted } from './checksum';
import { putDocuments, removeDocuments, renewChecksums } from './documents';
import {
	type DocumentHeader,
	type DocumentsToCheck,
	documentsToCheck,
	isAsExpected,
	lockAndInspect,
	type SessionState,
} from './inspect';
import { recentCommitsAfter, recordedFormsOf } from './marks';
import { replaceEntries } from './replace';
import type { ChatSchema } from './schema';
import { keySql, newestIdSql, rangeSql } from './sql';

/** Deletes everything of a session except a state row with its recent commits and tombstones. */
async function deleteContent(query: Query, schema: ChatSchema, key: string): Promise<void> {
	if (!schema.isShelf) {
		await query(`DELETE FROM ${schema.messages} WHERE session_id = ${keySql(schema)}`, [key], SLOW);
		await query(`DELETE FROM ${schema.listings} WHERE session_id = $1`, [key]);
	}
	// Deleting the state row cascades to the documents.
	const [old] = await query<{ recent: string[] }>(
		`DELETE FROM ${schema.state} WHERE session_id = $1 RETURNING recent_turns::text[] AS recent`,
		[key],
		SLOW,
	);
	const sql = `INSERT INTO ${schema.state} (session_id, recent_turns) VALUES ($1, $2)`;
	await query(sql, [key, old?.recent ?? []]);
}

/** Locks the session, and deletes what has expired or has a mismatched checksum. */
export async function lockAndDeleteStale(
	query: Query,
	schema: ChatSchema,
	key: string,
	toCheck: DocumentsToCheck,
): Promise<SessionState> {
	const current = await lockAndInspect(query, schema, key, toCheck);
	if (current.expired) {
		await deleteContent(query, schema, key);
		return { ...current, newest: null, headers: [] };
	}
	if (current.overdue) {
		await query(`UPDATE ${schema.state} SET expires_at = NULL WHERE session_id = $1`, [key]);
	}
	const stale = current.headers.filter(({ valid }) => !valid).map(({ name }) => name);
	await removeDocuments(query, schema, key, stale);
	return { ...current, headers: current.headers.filter(({ valid }) => valid) };
}

/** Returns, for each document, how many of the deleted rows it covered. */
async function dropEntries(
	query: Query,
	schema: ChatSchema,
	key: string,
	commit: Commit,
	headers: DocumentHeader[],
) {
	const lost = headers.map(() => 0);
	const sql = `
WITH gone AS (DELETE ${rangeSql(schema, '$2::bigint', '$3::bigint')} RETURNING id)
SELECT (SELECT count(*)::int FROM gone WHERE id < next) AS count
FROM unnest($4::bigint[]) WITH ORDINALITY AS covers (next, place) ORDER BY place`;
	for (const [from, before] of [
		[FIRST_POSITION, commit.dropBefore],
		[commit.dropFrom, LAST_POSITION],
	]) {
		if (from === undefined || before === undefined || from >= before) continue;
		const values = [key, from, before, headers.map(({ next }) => next)];
		const rows = await query<{ count: number }>(sql, values, SLOW);
		rows.forEach(({ count }, index) => (lost[index] = (lost[index] ?? 0) + count));
	}
	return lost;
}

async function isEmpty(query: Query, schema: ChatSchema, key: string): Promise<boolean> {
	return (await query(`SELECT WHERE ${newestIdSql(schema)} IS NULL`, [key], SLOW)).length > 0;
}

/** Whether the row whose hash is in a document's checksum is untouched by the commit. */
function keepsAnchor({ anchorAt }: DocumentHeader, commit: Commit): boolean {
	if (anchorAt === null) return false;
	const { dropBefore = FIRST_POSITION, dropFrom = LAST_POSITION, replace = [] } = commit;
	const anchor = BigInt(anchorAt);
	const isReplaced = replace.some(({ position }) => position === anchor);
	return anchor >= dropBefore && anchor < dropFrom && !isReplaced;
}

/** Changes the entries and then the documents. The number of statements does not depend on how many there are. */
async function applyChanges(
	query: Query,
	schema: ChatSchema,
	key: string,
	commit: Commit,
	headers: DocumentHeader[],
) {
	const { dropBefore, dropFrom, replace = [], append = [], remove = [], put = {} } = commit;
	const lostRows = await dropEntries(query, schema, key, commit, headers);
	const replacements = replace.map((entry) => ({ ...entry, storedKey: key }));
	if (replacements.length > 0) await replaceEntries(query, schema, replacements);
	if (append.length > 0) await addEntries(query, schema, key, append);
	const mayBeEmptied = (dropBefore !== undefined || dropFrom !== undefined) && append.length === 0;
	const isEmptied = mayBeEmptied && headers.length > 0 && (await isEmpty(query, schema, key));

	const removed = new Set(remove.map(asTextKey));
	const unanchored: string[] = [];
	const counts = new Map<string, Counted>();
	for (const [index, header] of headers.entries()) {
		const { name, next, count, expires } = header;
		if (next === null) {
			if (isEmptied && !expires) removed.add(name);
			continue;
		}
		const lost = lostRows[index] ?? 0;
		counts.set(name, { next: BigInt(next), count: (count ?? 0) - lost });
		if (lost > 0) removed.add(name);
		else if (!keepsAnchor(header, commit)) unanchored.push(name);
	}
	const overwritten = new Set(Object.keys(put).map(asTextKey));
	const isNotOverwritten = (name: string) => !overwritten.has(name);
	await removeDocuments(query, schema, key, [...removed].filter(isNotOverwritten));
	await renewChecksums(query, schema, key, unanchored.filter(isNotOverwritten));
	await putDocuments(query, schema, key, { put, counts });
}

export async function applyCommit(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ commit, isRetry }: { commit: Commit; isRetry: boolean },
): Promise<boolean> {
	const { id, expect = {}, ttlSeconds, listing } = commit;
	const current = await lockAndDeleteStale(query, schema, key, documentsToCheck(commit));
	if (recordedFormsOf(id).some((form) => current.recent.includes(form))) return true;
	if (isRetry && commit.append?.length && (await isStamped(query, schema, key, id))) return true;
	if (!(await isAsExpected(query, schema, key, { expect, current }))) return false;

	const clears = commit.erase || commit.clear;
	if (clears) await deleteContent(query, schema, key);
	await applyChanges(query, schema, key, commit, clears ? [] : current.headers);
	if (listing) {
		const values = [key, asTextKey(listing.directory), Math.round(listing.at)];
		await query(listSql(schema, '$2', '$3'), values, PREPARED);
	}
	const sql = `
UPDATE ${schema.state} SET recent_turns = $2, expires_at = ${deadlineSql('$3::float8', 'expires_at')}
WHERE session_id = $1`;
	const recent = recentCommitsAfter(current.recent, commit, current.now, isRetry);
	await query(sql, [key, recent, ttlSeconds], PREPARED);
	return true;
}
