// The steps of a commit that one statement cannot make. The caller's transaction holds the session's lock through all of them.
import { type Commit, FIRST_POSITION, LAST_POSITION } from '../../contract';
import { hasFullRights } from '../../rights';
import { asTextKey } from '../keys';
import { PREPARED, type Query, SLOW } from '../query';
import { addEntries, deadlineSql, isStamped, listSql } from './append';
import { type Counted, NOTHING_COUNTED } from './checksum';
import { putDocument, removeDocuments, renewChecksum } from './documents';
import {
	type DocumentHeader,
	type DocumentsToCheck,
	documentsToCheck,
	isAsExpected,
	lockAndInspect,
	type SessionState,
} from './inspect';
import { listedFormsOf, recentAfter } from './marks';
import { replaceEntries } from './replace';
import type { ChatSchema } from './schema';
import { keySql, newestIdSql, rangeSql } from './sql';

/** Leaves only the state row with its marks. */
async function empty(query: Query, schema: ChatSchema, key: string): Promise<void> {
	if (!schema.isShelf) {
		await query(`DELETE FROM ${schema.messages} WHERE session_id = ${keySql(schema)}`, [key], SLOW);
	}
	if (!schema.isShelf && hasFullRights(schema)) {
		await query(`DELETE FROM ${schema.listings} WHERE session_id = $1`, [key]);
	}
	// Deleting the row takes its documents along, even those that this role has no right to.
	const [old] = await query<{ recent: string[] }>(
		`DELETE FROM ${schema.state} WHERE session_id = $1 RETURNING recent_turns::text[] AS recent`,
		[key],
		SLOW,
	);
	const sql = `INSERT INTO ${schema.state} (session_id, recent_turns) VALUES ($1, $2)`;
	await query(sql, [key, old?.recent ?? []]);
}

/** Locks the session, and deletes what has expired or no longer holds. */
export async function lockAndTidy(
	query: Query,
	schema: ChatSchema,
	key: string,
	toCheck: DocumentsToCheck,
): Promise<SessionState> {
	const current = await lockAndInspect(query, schema, key, toCheck);
	if (current.expired) {
		await empty(query, schema, key);
		return { ...current, newest: null, headers: [] };
	}
	if (current.overdue) {
		await query(`UPDATE ${schema.state} SET expires_at = NULL WHERE session_id = $1`, [key]);
	}
	const stale = current.headers.filter(({ holds }) => !holds).map(({ name }) => name);
	await removeDocuments(query, schema, key, stale);
	return { ...current, headers: current.headers.filter(({ holds }) => holds) };
}

/** Gives, for each document, how many of the deleted rows it covered. */
async function drop(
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
		if (from === undefined || before === undefined) continue;
		const values = [key, from, before, headers.map(({ next }) => next)];
		const rows = await query<{ count: number }>(sql, values, SLOW);
		rows.forEach(({ count }, index) => (lost[index] = (lost[index] ?? 0) + count));
	}
	return lost;
}

async function isEmpty(query: Query, schema: ChatSchema, key: string): Promise<boolean> {
	return (await query(`SELECT WHERE ${newestIdSql(schema)} IS NULL`, [key], SLOW)).length > 0;
}

/** Deletes and appends entries, and then brings the documents into line with them. */
async function change(
	query: Query,
	schema: ChatSchema,
	key: string,
	commit: Commit,
	headers: DocumentHeader[],
) {
	const {
		dropBefore = FIRST_POSITION,
		dropFrom = LAST_POSITION,
		replace = [],
		append = [],
		remove = [],
		put = {},
	} = commit;
	const lost = await drop(query, schema, key, commit, headers);
	const drops = dropBefore !== FIRST_POSITION || dropFrom !== LAST_POSITION;
	if (replace.length > 0) await replaceEntries(query, schema, key, replace);
	const replacedPositions = new Set(replace.map(({ position }) => String(position)));
	if (append.length > 0) await addEntries(query, schema, key, append);

	const removed = new Set(remove.map(asTextKey));
	const replaced = new Set(Object.keys(put).map(asTextKey));
	const counts = new Map<string, Counted>();
	for (const [index, { name, next, count, anchorAt, expires }] of headers.entries()) {
		if (next === null) {
			const isBare = drops && !expires && append.length === 0;
			if (isBare && (await isEmpty(query, schema, key))) removed.add(name);
			continue;
		}
		const counted = { next: BigInt(next), count: (count ?? 0) - (lost[index] ?? 0) };
		counts.set(name, counted);
		if (lost[index]) removed.add(name);
		const anchorStays =
			anchorAt &&
			!replacedPositions.has(anchorAt) &&
			BigInt(anchorAt) >= dropBefore &&
			BigInt(anchorAt) < dropFrom;
		if (anchorStays || removed.has(name) || replaced.has(name)) continue;
		await renewChecksum(query, schema, key, { name, ...counted });
	}
	const gone = [...removed].filter((name) => !replaced.has(name));
	await removeDocuments(query, schema, key, gone);
	for (const [name, document] of Object.entries(put)) {
		const counted = counts.get(asTextKey(name)) ?? NOTHING_COUNTED;
		await putDocument(query, schema, key, { name, document, counted });
	}
}

export async function applyCommit(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ commit, isRetry }: { commit: Commit; isRetry: boolean },
): Promise<boolean> {
	const { id, expect = {}, ttlSeconds, listing } = commit;
	const current = await lockAndTidy(query, schema, key, documentsToCheck(commit));
	if (listedFormsOf(id).some((form) => current.recent.includes(form))) return true;
	if (isRetry && commit.append?.length && (await isStamped(query, schema, key, id))) return true;
	if (!(await isAsExpected(query, schema, key, { expect, current }))) return false;

	const clears = commit.erase || commit.clear;
	if (clears) await empty(query, schema, key);
	await change(query, schema, key, commit, clears ? [] : current.headers);
	if (listing) {
		const values = [key, asTextKey(listing.directory), Math.round(listing.at)];
		await query(listSql(schema, '$2', '$3'), values, PREPARED);
	}
	const sql = `
UPDATE ${schema.state} SET recent_turns = $2, expires_at = ${deadlineSql('$3::float8', 'expires_at')}
WHERE session_id = $1`;
	const recent = recentAfter(current.recent, commit, current.now, isRetry);
	await query(sql, [key, recent, ttlSeconds], PREPARED);
	return true;
}
