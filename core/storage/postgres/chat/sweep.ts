import type { Database } from '../database';
import { type Query, SLOW } from '../query';
import { needsLogSql } from './checksum';
import { lockAndDeleteStale } from './commit';
import { freshRevisions } from './marks';
import { type ChatSchema, forShelves } from './schema';
import { expiredSql, keySql, NOW_MS, sliceSql } from './sql';

const BATCH_ROWS = 5000;
const BATCH_SESSIONS = 500;
const BATCH_KEYS = 2000;

/**
 * Deletes one batch of an expired session's messages. The last batch also deletes its documents and
 * listings.
 */
async function expire(query: Query, schema: ChatSchema, key: string): Promise<void> {
	await query(`SELECT FROM ${schema.state} WHERE session_id = $1 FOR UPDATE`, [key], SLOW);
	const sql = `
DELETE FROM ${schema.messages}
WHERE (SELECT ${expiredSql(schema)} FROM ${schema.state} WHERE session_id = $1)
  AND session_id = ${keySql(schema)} AND id = ANY (ARRAY(SELECT id ${sliceSql(schema, 'ASC', BATCH_ROWS)}))
RETURNING true`;
	const deleted = schema.isShelf ? [] : await query(sql, [key], SLOW);
	if (deleted.length < BATCH_ROWS) await lockAndDeleteStale(query, schema, key, {});
}

/** Returns the ms until the next session or document expires. */
async function sweepExpired(database: Database, query: Query, schema: ChatSchema) {
	const { state, documents } = schema;
	const due = await query<{ session_id: string }>(
		`SELECT session_id FROM ${state} WHERE expires_at <= now() ORDER BY expires_at LIMIT ${BATCH_SESSIONS}`,
	);
	for (const { session_id } of due) {
		await database.transaction((locked) => expire(locked, schema, session_id));
	}
	const expiry = "(terms ->> 'expiresAt')::float8";
	const expiring = `FROM ${documents} WHERE terms ? 'expiresAt'`;
	const batch = `SELECT ctid ${expiring} AND ${expiry} <= ${NOW_MS} LIMIT ${BATCH_KEYS} FOR UPDATE SKIP LOCKED`;
	await query(`DELETE FROM ${documents} WHERE ctid = ANY (ARRAY(${batch}))`, [], SLOW);
	const [next] = await query<{ ms: number | null }>(`
SELECT least(
  (SELECT extract(epoch FROM min(expires_at)) * 1000 FROM ${state}),
  (SELECT min(${expiry}) ${expiring})) - ${NOW_MS} AS ms`);
	return next?.ms ?? Infinity;
}

function hasNoMessagesSql({ messages, keyType }: ChatSchema, table: string): string {
	// Under the collation of the listings, the messages' index could not be used.
	const key = `(${table}.session_id COLLATE "default")::${keyType}`;
	return `NOT EXISTS (SELECT FROM ${messages} WHERE session_id = ${key})`;
}

/** Where a session has no messages, deletes the documents that depend on them, and then an unused state row. */
async function sweepEmptied(query: Query, schema: ChatSchema, keys: string[]): Promise<void> {
	const { state, documents } = schema;
	const isEmptied = `state.session_id = ANY ($1) AND ${hasNoMessagesSql(schema, 'state')}`;
	const locked = await query<{ key: string; now: number }>(
		`SELECT session_id AS key, ${NOW_MS} AS now FROM ${state} state WHERE ${isEmptied} FOR UPDATE SKIP LOCKED`,
		[keys],
		SLOW,
	);
	if (!locked[0]) return;
	const values = [locked.map(({ key }) => key)];
	const ofState = 'documents.session_id = state.session_id';
	if (!schema.isShelf) {
		const sql = `DELETE FROM ${documents} documents USING ${state} state
WHERE ${isEmptied} AND ${ofState} AND ${needsLogSql('terms')}`;
		await query(sql, values, SLOW);
	}
	const sql = `
DELETE FROM ${state} state WHERE ${isEmptied}
  AND NOT EXISTS (SELECT FROM unnest(recent_turns) mark WHERE mark >= $2 AND mark < $3)
  AND NOT EXISTS (SELECT FROM ${documents} documents WHERE ${ofState})`;
	await query(sql, [...values, ...freshRevisions(locked[0].now)], SLOW);
}

/** Removes the sessions that have neither messages nor documents from all directories. */
async function sweepListings(query: Query, schema: ChatSchema, keys: string[]): Promise<void> {
	const same = 'session_id = dead.session_id COLLATE "default"';
	// Comparing the time spares a session that gets a turn while this runs.
	const sql = `
DELETE FROM ${schema.listings} listings USING (
  SELECT * FROM ${schema.listings} dead
  WHERE dead.session_id = ANY ($1) AND ${hasNoMessagesSql(schema, 'dead')}
    AND NOT EXISTS (SELECT FROM ${schema.documents} WHERE ${same})
  FOR UPDATE SKIP LOCKED) dead
WHERE (listings.session_id, listings.directory, listings.at) = (dead.session_id, dead.directory, dead.at)`;
	await query(sql, [keys], SLOW);
}

/** Frees space a batch at a time. Reads never rely on it. */
export class Sweeper {
	/** For each table, the key at which this pass continues, or null once it has reached the end. */
	private readonly cursors = new Map<string, string | null>();

	constructor(private readonly database: Database) {}

	/** Returns the ms until there is more to do. */
	async sweep(query: Query, sessions: ChatSchema): Promise<number | undefined> {
		let next = Infinity;
		for (const schema of [sessions, forShelves(sessions)]) {
			next = Math.min(next, await sweepExpired(this.database, query, schema));
			const keys = await this.nextKeys(query, schema.state);
			await this.database.transaction((locked) => sweepEmptied(locked, schema, keys));
		}
		await sweepListings(query, sessions, await this.nextKeys(query, sessions.listings));
		// A pass is over when it has reached the end of every table.
		if ([...this.cursors.values()].some((key) => key !== null)) return 0;
		this.cursors.clear();
		return next < Infinity ? Math.max(next, 0) : undefined;
	}

	private async nextKeys(query: Query, table: string): Promise<string[]> {
		if (this.cursors.get(table) === null) return [];
		const rows = await query<{ key: string }>(
			`SELECT DISTINCT session_id AS key FROM ${table} WHERE session_id >= $1 ORDER BY 1 LIMIT ${BATCH_KEYS}`,
			[this.cursors.get(table) ?? ''],
		);
		this.cursors.set(table, rows[BATCH_KEYS - 1]?.key ?? null);
		return rows.map(({ key }) => key);
	}
}
