// A commit in one round trip, as a compare-and-set on the session's state row. A statement sees the
// tables as they were when it began, so another commit may finish while it waits for the row's lock. Every
// commit writes that row, so this one goes ahead only if the row's version (xmin) is still the one that it saw.
import { type Commit, FIRST_POSITION } from '../../contract';
import { SLOW_ANSWER_TIMEOUT_MS, timeoutFor } from '../../network/failure';
import { asTextKey } from '../keys';
import type { Query } from '../query';
import { deadlineSql, entryValues, insertSql, listSql } from './append';
import { checksumSql, COUNT, isValidSql, NEXT } from './checksum';
import { documentsSql, upsertDocumentsSql } from './documents';
import { documentsToCheck, matchesSpanSql } from './inspect';
import { isExpectedSql, recordedFormsOf, recentCommitsAfterSql } from './marks';
import type { ChatSchema } from './schema';
import { newestIdSql, type Parameter, parametersAfter, rangeSql } from './sql';

interface Draft {
	schema: ChatSchema;
	commit: Commit;
	parameter: Parameter;
}

const WON = 'EXISTS (SELECT FROM won)';

/** Edits are rare, and a statement cannot see the entries that it adds, to hash or delete them. */
function fitsOneStatement(commit: Commit): boolean {
	const { erase, clear, dropFrom, dropBefore, append = [], put = {} } = commit;
	if (erase || clear || dropFrom !== undefined) return false;
	const needsChecksum = Object.values(put).some(({ covers }) => covers);
	return append.length === 0 || (dropBefore === undefined && !needsChecksum);
}

/** The documents that the commit depends on, as `documentsToCheck` has them. */
function headersSql({ schema, commit, parameter }: Draft): string {
	const { storedNames, all, recounted } = documentsToCheck(commit);
	const named = `name = ANY ((SELECT ${parameter(storedNames, 'text[]')})::text[])`;
	const wantsAll = all ? 'true' : schema.isShelf ? 'false' : '(SELECT newest FROM log) IS NULL';
	const each = `SELECT name, version, terms FROM ${documentsSql(schema)}`;
	return `
SELECT name, version, terms, ${isValidSql(schema, `name = ANY (${parameter(recounted, 'text[]')})`)} AS valid
FROM (${each} WHERE ${named} UNION ALL ${each} WHERE ${wantsAll} AND NOT ${named}) wanted`;
}

/** Whether something must be deleted or get a new checksum first, which takes a transaction. */
function needsCleanupSql({ commit, parameter }: Draft): string {
	const { dropBefore, put = {}, remove = [] } = commit;
	const lacksAnchor = "terms ? 'next' AND NOT terms ? 'anchor'";
	const reasons = [
		'expires_at <= now()',
		`EXISTS (SELECT FROM headers WHERE NOT valid OR ${lacksAnchor})`,
	];
	if (dropBefore !== undefined) {
		const changed = parameter([...Object.keys(put), ...remove].map(asTextKey), 'text[]');
		reasons.push(
			`(newest >= ${parameter(dropBefore, 'bigint')}) IS NOT TRUE`,
			`EXISTS (SELECT FROM headers WHERE terms ? 'next' AND name <> ALL (${changed}))`,
		);
	}
	return reasons.join(' OR ');
}

function isAsExpectedSql({ schema, commit: { expect = {} }, parameter }: Draft): string {
	const { generation, revision, documents = {}, newest, span } = expect;
	const versions = Object.entries(documents).map(([name, version]) => [asTextKey(name), version]);
	const conditions = [
		isExpectedSql('generation', parameter(generation, 'text')),
		isExpectedSql('revision', parameter(revision, 'text')),
		`NOT EXISTS (
    SELECT FROM json_each_text(${parameter(JSON.stringify(Object.fromEntries(versions)), 'json')}) expected
    WHERE value <> coalesce((SELECT version FROM headers WHERE name = expected.key), ''))`,
	];
	if (newest !== undefined)
		conditions.push(`newest IS NOT DISTINCT FROM ${parameter(newest, 'bigint')}`);
	if (span) conditions.push(matchesSpanSql(schema, span, parameter));
	return conditions.join(' AND ');
}

/** A document's new checksum. It starts from the count in the old one, so only the new rows are counted. */
function nextChecksumSql({ schema, commit, parameter }: Draft, storedName: string, next: string) {
	const old = `FROM headers WHERE name = ${parameter(storedName, 'text')}`;
	const counted = {
		next: `coalesce((SELECT ${NEXT} ${old}), ${FIRST_POSITION})`,
		count: `coalesce((SELECT ${COUNT} ${old}), 0)`,
	};
	const { dropBefore } = commit;
	const keptFrom = dropBefore === undefined ? undefined : parameter(dropBefore, 'bigint');
	return checksumSql(schema, next, counted, keptFrom);
}

/** Ends with `won`, which has a row if this statement holds the lock and may go ahead. */
function lockSql(draft: Draft, recordedForms: string): string {
	const { schema, commit, parameter } = draft;
	const seconds = parameter(commit.ttlSeconds, 'float8');
	const added = `(${recordedForms})[1:1]`;
	return `
updated AS (
  UPDATE ${schema.state} state
  SET recent_turns = ${recentCommitsAfterSql(added)}, expires_at = ${deadlineSql(seconds, 'expires_at')}
  WHERE session_id = $1 AND state.xmin = (SELECT seen_xmin FROM verdict WHERE finding = 'accepted')
  RETURNING true
), created AS (
  INSERT INTO ${schema.state} (session_id, recent_turns, expires_at)
  SELECT $1, ${added}, ${deadlineSql(seconds, 'NULL')}
  FROM verdict WHERE finding = 'accepted' AND seen_xmin IS NULL
  ON CONFLICT (session_id) DO NOTHING
  RETURNING true
), won AS (SELECT FROM updated UNION ALL SELECT FROM created)`;
}

/**
 * The data-modifying parts of the statement. No two touch the same row, so their order does not
 * matter.
 */
function changesSql(draft: Draft): string[] {
	const { schema, commit, parameter } = draft;
	const { dropBefore, append = [], remove = [], put = {}, listing } = commit;
	const removed = remove.filter((name) => !Object.hasOwn(put, name)).map(asTextKey);
	const changes: string[] = [];
	if (dropBefore !== undefined) {
		const rows = rangeSql(schema, `(${FIRST_POSITION})`, parameter(dropBefore, 'bigint'));
		changes.push(`DELETE ${rows} AND ${WON}`);
	}
	if (append.length > 0) {
		const [json, times] = entryValues(append);
		changes.push(insertSql(schema, WON, [parameter(json, 'jsonb'), parameter(times, 'float8[]')]));
	}
	if (removed.length > 0) {
		changes.push(`DELETE FROM ${schema.documents}
WHERE session_id = $1 AND name = ANY (${parameter(removed, 'text[]')}) AND ${WON}`);
	}
	if (Object.keys(put).length > 0) {
		const checksumOf = (name: string, next: string) => nextChecksumSql(draft, name, next);
		changes.push(upsertDocumentsSql(schema, { put, parameter, checksumOf, condition: WON }));
	}
	if (listing) {
		const directory = parameter(asTextKey(listing.directory), 'text');
		changes.push(listSql(schema, directory, parameter(Math.round(listing.at), 'bigint'), WON));
	}
	return changes;
}

function statementOf(draft: Draft): string {
	const { schema, commit, parameter } = draft;
	const recordedForms = parameter(recordedFormsOf(commit.id), 'uuid[]');
	return `
WITH log AS MATERIALIZED (SELECT ${newestIdSql(schema)} AS newest),
headers AS MATERIALIZED (${headersSql(draft)}),
verdict AS MATERIALIZED (
  SELECT seen_xmin, CASE WHEN recent_turns && ${recordedForms} THEN 'repeat'
    WHEN ${needsCleanupSql(draft)} THEN 'needs cleanup'
    WHEN ${isAsExpectedSql(draft)} THEN 'accepted' ELSE 'refused' END AS finding
  FROM (
    SELECT stored.xmin AS seen_xmin, coalesce(recent_turns, '{}') AS recent_turns, expires_at, newest
    FROM log LEFT JOIN ${schema.state} stored ON session_id = $1) state),
${[lockSql(draft, recordedForms), ...changesSql(draft).map((sql, at) => `change_${at} AS (${sql})`)].join(',\n')}
SELECT CASE WHEN finding = 'refused' THEN false WHEN finding = 'repeat' OR ${WON} THEN true END AS outcome
FROM verdict`;
}

/**
 * Returns whether the commit was applied. Returns undefined, having changed nothing, when it needs a
 * transaction, as when another commit came in between. `bytes` is the size of what it uploads.
 */
export async function tryInOneStatement(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ commit, bytes }: { commit: Commit; bytes: number },
): Promise<boolean | undefined> {
	if (!fitsOneStatement(commit)) return undefined;
	const { values, parameter } = parametersAfter(key);
	const sql = statementOf({ schema, commit, parameter });
	const mayReadMuch = !schema.indexed || commit.dropBefore !== undefined || commit.expect?.span;
	const timeoutMs = Math.max(timeoutFor(bytes), mayReadMuch ? SLOW_ANSWER_TIMEOUT_MS : 0);
	const options = { timeoutMs, prepare: schema.indexed };
	const [row] = await query<{ outcome: boolean | null }>(sql, values, options);
	return row?.outcome ?? undefined;
}
