// Commits to many sessions in one transaction, whose number of statements does not depend on how many
// they are. It serves commits that change entries in place, as giving them to another user does.
import { hash } from 'node:crypto';

import { type Commit, LAST_POSITION, type SessionCommit } from '../../contract';
import { validityOf } from '../../rules';
import { asTextKey } from '../keys';
import { type Query, SLOW } from '../query';
import { checksumSql, NEXT, NOTHING_COUNTED } from './checksum';
import { isAsExpected, lockAndInspectMany, type SessionState } from './inspect';
import { recentCommitsAfter, recordedFormsOf } from './marks';
import { replaceEntries } from './replace';
import type { ChatSchema } from './schema';
import { BATCH, digestSql, forEachKeySql } from './sql';

interface Inspected extends SessionCommit {
	current: SessionState;
}

/** Whether a commit adds and deletes no entry, and leaves the session's expiry and listings alone. */
export function isInPlace(commit: Commit): boolean {
	const { expect, erase, clear, dropBefore, dropFrom = LAST_POSITION, append = [] } = commit;
	const keepsEntries =
		dropBefore === undefined && dropFrom === LAST_POSITION && append.length === 0;
	const span = expect?.span;
	const checksOneEntry = !span || (span.count === 0 && span.from === span.anchor.position);
	const keepsSession = !erase && !clear && commit.ttlSeconds === undefined && !commit.listing;
	return keepsEntries && checksOneEntry && keepsSession;
}

/** The keys of the sessions whose commit expects an entry that is as it was read. */
async function withIntactAnchor(query: Query, schema: ChatSchema, commits: SessionCommit[]) {
	const anchors = commits.flatMap(({ storedKey, commit }) =>
		commit.expect?.span ? { storedKey, ...commit.expect.span.anchor } : [],
	);
	const sql = forEachKeySql(
		schema,
		(each) => `SELECT ${BATCH}.key WHERE ${digestSql(each, `${BATCH}.anchor`)} = ${BATCH}.digest`,
		{ anchor: '$2::bigint[]', digest: '$3::text[]' },
	);
	const columns = [
		anchors.map(({ storedKey }) => storedKey),
		anchors.map(({ position }) => position),
		anchors.map(({ raw }) => hash('sha256', raw)),
	];
	return new Set((await query<{ key: string }>(sql, columns, SLOW)).map(({ key }) => key));
}

async function changeDocuments(query: Query, schema: ChatSchema, accepted: Inspected[]) {
	const removed = accepted.flatMap(({ storedKey: key, commit, current }) => {
		const stale = current.headers.filter(({ valid }) => !valid).map(({ name }) => name);
		return [...stale, ...(commit.remove ?? []).map(asTextKey)].map((name) => ({ key, name }));
	});
	const removeSql = `
DELETE FROM ${schema.documents} USING json_to_recordset($1::json) AS given (key text, name text)
WHERE session_id = given.key AND ${schema.documents}.name = given.name`;
	if (removed.length > 0) await query(removeSql, [JSON.stringify(removed)], SLOW);

	const put = accepted.flatMap(({ storedKey: key, commit }) =>
		Object.entries(commit.put ?? {}).map(([name, document]) => ({
			key,
			name: asTextKey(name),
			version: document.version,
			value: document.value.toString('base64'),
			terms: { ...validityOf(document), next: document.covers?.next.toString() },
		})),
	);
	const putSql = `
INSERT INTO ${schema.documents} (session_id, name, version, value, terms)
SELECT key, name, version, decode(value, 'base64'), terms
FROM json_to_recordset($1::json) AS given (key text, name text, version text, value text, terms jsonb)
ON CONFLICT (session_id, name) DO UPDATE
SET terms = excluded.terms, version = excluded.version, value = excluded.value`;
	if (put.length > 0) await query(putSql, [JSON.stringify(put)], SLOW);
}

/** Every document that is left was valid, and its checksum may name an entry that has just been replaced. */
async function renewAllChecksums(query: Query, schema: ChatSchema, keys: string[]) {
	const checksum = checksumSql({ ...schema, givenKey: '"own document".session_id' }, NEXT, {
		next: `(${NOTHING_COUNTED.next})`,
		count: '0',
	});
	const sql = `
UPDATE ${schema.documents} "own document"
SET terms = (terms - '{anchor,anchorAt,first}'::text[]) || ${checksum}
WHERE session_id = ANY ((SELECT $1::text[])::text[]) AND terms ? 'next'`;
	await query(sql, [keys], SLOW);
}

async function recordCommits(query: Query, { state }: ChatSchema, accepted: Inspected[]) {
	const recent = accepted.map(({ commit, current }) =>
		recentCommitsAfter(current.recent, commit, current.now, false),
	);
	const sql = `
UPDATE ${state} SET recent_turns = recent::uuid[]
FROM unnest($1::text[], $2::text[]) given (key, recent) WHERE session_id = key`;
	const keys = accepted.map(({ storedKey }) => storedKey);
	await query(sql, [keys, recent.map((ids) => `{${ids.join()}}`)], SLOW);
}

/** Gives the keys of the sessions whose commit is done. Any other is unchanged, and left to a commit of its own. */
export async function applyInPlace(query: Query, schema: ChatSchema, commits: SessionCommit[]) {
	const keys = commits.map(({ storedKey }) => storedKey);
	const states = await lockAndInspectMany(query, schema, keys, 'all');
	const intact = await withIntactAnchor(query, schema, commits);
	const repeated: string[] = [];
	const accepted: Inspected[] = [];
	for (const [index, { storedKey, commit }] of commits.entries()) {
		const current = states[index] as SessionState;
		const { span, ...expect } = commit.expect ?? {};
		if (recordedFormsOf(commit.id).some((form) => current.recent.includes(form)))
			repeated.push(storedKey);
		else if (current.overdue || (span && !intact.has(storedKey))) continue;
		else if (await isAsExpected(query, schema, storedKey, { expect, current }))
			accepted.push({ storedKey, commit, current });
	}
	const acceptedKeys = accepted.map(({ storedKey }) => storedKey);
	if (accepted.length > 0) {
		const replacements = accepted.flatMap(({ storedKey, commit }) =>
			(commit.replace ?? []).map((entry) => ({ ...entry, storedKey })),
		);
		if (replacements.length > 0) await replaceEntries(query, schema, replacements);
		await changeDocuments(query, schema, accepted);
		await renewAllChecksums(query, schema, acceptedKeys);
		await recordCommits(query, schema, accepted);
	}
	return new Set([...repeated, ...acceptedKeys]);
}
