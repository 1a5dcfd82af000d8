import { randomUUID } from 'node:crypto';

import type { SessionErasure } from '../../contract';
import type { Database } from '../database';
import { asTextKey } from '../keys';
import { type Query, SLOW } from '../query';
import type { Tables } from '../tables';
import { unlistSql } from './directory';
import { isAsExpected, lockAndInspectMany, type SessionState } from './inspect';
import { recordedFormsOf, recentCommitsAfter } from './marks';
import type { ChatSchema } from './schema';

/** For each session, how many unexpired entries were deleted. Undefined if its expectation failed. */
type Counts = Array<number | undefined>;

/** Leaves of each session only a state row with its new marks. Returns how many entries each had. */
async function emptyMany(query: Query, schema: ChatSchema, recentByKey: Map<string, string[]>) {
	const { messages, state, listings, keyType } = schema;
	const keys = [...recentByKey.keys()];
	// The subquery hides the keys from the planner, which might otherwise scan the whole table.
	const hiddenKeys = '(SELECT $1::text[])::text[]';
	// Deleting a state row cascades to its documents.
	const deleteAll = `
WITH gone AS (DELETE FROM ${messages} WHERE session_id = ANY (${hiddenKeys}::${keyType}[]) RETURNING session_id),
unlisted AS (${unlistSql(listings, hiddenKeys)}),
reset AS (DELETE FROM ${state} WHERE session_id = ANY (${hiddenKeys}))
SELECT key, count FROM unnest($1::text[]) key
JOIN (SELECT session_id, count(*)::int FROM gone GROUP BY session_id) counted ON session_id = key::${keyType}`;
	const counted = await query<{ key: string; count: number }>(deleteAll, [keys], SLOW);
	const insertMarks = `
INSERT INTO ${state} (session_id, recent_turns)
SELECT key, recent::uuid[] FROM unnest($1::text[], $2::text[]) given (key, recent)`;
	await query(insertMarks, [keys, [...recentByKey.values()].map((ids) => `{${ids.join()}}`)]);
	return new Map(counted.map(({ key, count }) => [key, count]));
}

/** Idempotent: a retry changes nothing, and returns the counts that the `earlier` attempt found. */
async function applyErasures(
	query: Query,
	schema: ChatSchema,
	sessions: SessionErasure[],
	{ id, earlier }: { id: string; earlier: Counts },
): Promise<Counts> {
	const keys = sessions.map(({ storedKey }) => storedKey);
	const names = new Set(sessions.flatMap(({ expect = {} }) => Object.keys(expect).map(asTextKey)));
	const found = await lockAndInspectMany(query, schema, keys, [...names]);

	const counts: Counts = sessions.map(() => undefined);
	const recentByKey = new Map<string, string[]>();
	const withLiveEntries = new Map<number, string>();
	for (const [index, { storedKey, expect: documents }] of sessions.entries()) {
		const stored = found[index] as SessionState;
		if (recordedFormsOf(id).some((form) => stored.recent.includes(form))) {
			counts[index] = earlier[index];
			continue;
		}
		const isEmpty = stored.expired || recentByKey.has(storedKey);
		const current = isEmpty ? { ...stored, headers: [] } : stored;
		if (!(await isAsExpected(query, schema, storedKey, { expect: { documents }, current })))
			continue;
		recentByKey.set(
			storedKey,
			recentCommitsAfter(stored.recent, { id, erase: true }, stored.now, false),
		);
		counts[index] = 0;
		if (!isEmpty) withLiveEntries.set(index, storedKey);
	}
	if (recentByKey.size === 0) return counts;
	const deleted = await emptyMany(query, schema, recentByKey);
	for (const [index, key] of withLiveEntries) counts[index] = deleted.get(key) ?? 0;
	return counts;
}

/** One transaction for all the sessions. */
export async function eraseSessions(
	database: Database,
	tables: Tables<ChatSchema>,
	sessions: SessionErasure[],
): Promise<Counts> {
	if (sessions.length === 0) return [];
	const id = randomUUID();
	let counts: Counts = [];
	await tables.use((_query, schema) =>
		database.transaction(async (locked) => {
			counts = await applyErasures(locked, schema, sessions, { id, earlier: counts });
		}),
	);
	return counts;
}
