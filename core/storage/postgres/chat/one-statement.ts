// A conditional commit in one round trip. A statement sees the tables as they were when it began, so
// another commit may finish while it waits for the session's lock. Every commit writes the state row,
// so this one goes ahead only if that row is still the version that it saw.
import { type Commit, type Document, FIRST_POSITION, FORMAT_1_DOCUMENT } from '../../contract';
import { SLOW_ANSWER_TIMEOUT_MS, timeoutFor } from '../../network/failure';
import { hasFullRights } from '../../rights';
import { validityOf } from '../../rules';
import { asTextKey } from '../keys';
import type { Query } from '../query';
import { deadlineSql, entryValues, insertSql, listSql } from './append';
import { checksumSql, COUNT, holdsSql, NEXT } from './checksum';
import { documentsSql, isInState, stateValueOf } from './documents';
import { documentsToCheck, isIntactSql } from './inspect';
import { isExpectedSql, listedFormsOf, recentAfterSql } from './marks';
import type { ChatSchema } from './schema';
import { newestIdSql, type Parameter, parametersAfter, rangeSql } from './sql';

interface Draft {
	schema: ChatSchema;
	commit: Commit;
	parameter: Parameter;
}

const WON = 'EXISTS (SELECT FROM won)';

/** Edits are rare, and a statement cannot see the entries that it adds, to hash or delete them. */
function fitsOneStatement(schema: ChatSchema, commit: Commit): boolean {
	const { erase, clear, dropFrom, dropBefore, append = [], put = {} } = commit;
	if (!hasFullRights(schema) || erase || clear || dropFrom !== undefined) return false;
	const needsChecksum = Object.values(put).some(({ covers }) => covers);
	return append.length === 0 || (dropBefore === undefined && !needsChecksum);
}

/** The documents that the commit depends on, as `documentsToCheck` has them. */
function headersSql({ schema, commit, parameter }: Draft): string {
	const { storedNames, all, countAllUnder } = documentsToCheck(commit);
	const named = `name = ANY ((SELECT ${parameter(storedNames, 'text[]')})::text[])`;
	const wantsAll = all ? 'true' : schema.isShelf ? 'false' : '(SELECT newest FROM log) IS NULL';
	const each = `SELECT name, version, terms FROM ${documentsSql(schema)}`;
	return `
SELECT name, version, terms, ${holdsSql(schema, `name = ${parameter(countAllUnder, 'text')}`)} AS holds
FROM (${each} WHERE ${named} UNION ALL ${each} WHERE ${wantsAll} AND NOT ${named}) wanted`;
}

/** Whether something must be deleted or get a new checksum first, which takes a transaction. */
function needsTidyingSql({ commit, parameter }: Draft): string {
	const { dropBefore, put = {}, remove = [] } = commit;
	const lacksAnchor = "terms ? 'next' AND NOT terms ? 'anchor'";
	const reasons = [
		'expires_at <= now()',
		`EXISTS (SELECT FROM headers WHERE NOT holds OR ${lacksAnchor})`,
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
	if (span) conditions.push(isIntactSql(schema, span, parameter));
	return conditions.join(' AND ');
}

/** Adds the checksum to a document's terms. The one that it replaces has counted most of the rows. */
function withChecksumSql({ schema, commit, parameter }: Draft, name: string, { covers }: Document) {
	if (!covers) return '';
	const old = `FROM headers WHERE name = ${parameter(asTextKey(name), 'text')}`;
	const counted = {
		next: `coalesce((SELECT ${NEXT} ${old}), ${FIRST_POSITION})`,
		count: `coalesce((SELECT ${COUNT} ${old}), 0)`,
	};
	const { dropBefore } = commit;
	const keptFrom = dropBefore === undefined ? undefined : parameter(dropBefore, 'bigint');
	return ` || ${checksumSql(schema, parameter(covers.next, 'bigint'), counted, keptFrom)}`;
}

/** Undefined when the document in the state row stays as it is. */
function summarySql(draft: Draft): string | undefined {
	const { schema, commit, parameter } = draft;
	if (!isInState(schema, FORMAT_1_DOCUMENT)) return undefined;
	const document = commit.put?.[FORMAT_1_DOCUMENT];
	if (!document) return commit.remove?.includes(FORMAT_1_DOCUMENT) ? 'NULL::jsonb' : undefined;
	return (
		parameter(stateValueOf(document), 'jsonb') + withChecksumSql(draft, FORMAT_1_DOCUMENT, document)
	);
}

/** Ends with `won`, which has a row if this statement holds the lock and may go ahead. */
function lockSql(draft: Draft, listedForms: string): string {
	const { schema, commit, parameter } = draft;
	const seconds = parameter(commit.ttlSeconds, 'float8');
	const summary = summarySql(draft);
	const added = `(${listedForms})[1:1]`;
	return `
updated AS (
  UPDATE ${schema.state} state
  SET recent_turns = ${recentAfterSql(added)}, expires_at = ${deadlineSql(seconds, 'expires_at')}
    ${summary ? `, summary = ${summary}` : ''}
  WHERE session_id = $1 AND state.xmin = (SELECT seen FROM verdict WHERE finding = 'due')
  RETURNING true
), created AS (
  INSERT INTO ${schema.state} (session_id, recent_turns, expires_at, summary)
  SELECT $1, ${added}, ${deadlineSql(seconds, 'NULL')}, ${summary ?? 'NULL'}
  FROM verdict WHERE finding = 'due' AND seen IS NULL
  ON CONFLICT (session_id) DO NOTHING
  RETURNING true
), won AS (SELECT FROM updated UNION ALL SELECT FROM created)`;
}

/** The values travel as one, because pg sends an array of them as text of twice the size. */
function plainDocumentsSql({ parameter }: Draft, put: Array<[string, Document]>): string {
	let end = 0;
	const rows = put.map(([name, document]) => {
		const { value, version } = document;
		const start = (end += value.length) - value.length + 1;
		return {
			name: asTextKey(name),
			version,
			terms: validityOf(document),
			start,
			size: value.length,
		};
	});
	const values = parameter(Buffer.concat(put.map(([, { value }]) => value)), 'bytea');
	return `
SELECT name, version, substring(${values} FROM start FOR size), terms
FROM json_to_recordset(${parameter(JSON.stringify(rows), 'json')})
  AS given (name text, version text, terms jsonb, start int, size int)`;
}

function putSql(draft: Draft, put: Array<[string, Document]>): string {
	const { schema, parameter } = draft;
	const plain = put.filter(([, { covers }]) => !covers);
	const covering = put
		.filter(([, { covers }]) => covers)
		.map(
			([name, document]) => `
SELECT ${parameter(asTextKey(name), 'text')}, ${parameter(document.version, 'text')}, ${parameter(document.value, 'bytea')},
  ${parameter(validityOf(document), 'jsonb')}${withChecksumSql(draft, name, document)}`,
		);
	return `
INSERT INTO ${schema.documents} (session_id, name, version, value, terms)
SELECT $1, * FROM (${[plainDocumentsSql(draft, plain), ...covering].join(' UNION ALL ')}) put WHERE ${WON}
ON CONFLICT (session_id, name) DO UPDATE
SET terms = excluded.terms, version = excluded.version, value = excluded.value`;
}

/** No two of these touch the same row, so their order does not matter. */
function changesSql(draft: Draft): string[] {
	const { schema, commit, parameter } = draft;
	const { dropBefore, append = [], listing } = commit;
	const put = Object.entries(commit.put ?? {}).filter(([name]) => !isInState(schema, name));
	const replaced = new Set(put.map(([name]) => name));
	const removed = (commit.remove ?? []).filter((name) => !replaced.has(name)).map(asTextKey);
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
	if (put.length > 0) changes.push(putSql(draft, put));
	if (listing) {
		const directory = parameter(asTextKey(listing.directory), 'text');
		changes.push(listSql(schema, directory, parameter(Math.round(listing.at), 'bigint'), WON));
	}
	return changes;
}

function statementOf(draft: Draft): string {
	const { schema, commit, parameter } = draft;
	const listedForms = parameter(listedFormsOf(commit.id), 'uuid[]');
	return `
WITH log AS MATERIALIZED (SELECT ${newestIdSql(schema)} AS newest),
headers AS MATERIALIZED (${headersSql(draft)}),
verdict AS MATERIALIZED (
  SELECT seen, CASE WHEN recent_turns && ${listedForms} THEN 'repeat'
    WHEN ${needsTidyingSql(draft)} THEN 'untidy'
    WHEN ${isAsExpectedSql(draft)} THEN 'due' ELSE 'refused' END AS finding
  FROM (
    SELECT stored.xmin AS seen, coalesce(recent_turns, '{}') AS recent_turns, expires_at, newest
    FROM log LEFT JOIN ${schema.state} stored ON session_id = $1) state),
${[lockSql(draft, listedForms), ...changesSql(draft).map((sql, at) => `change_${at} AS (${sql})`)].join(',\n')}
SELECT CASE WHEN finding = 'refused' THEN false WHEN finding = 'repeat' OR ${WON} THEN true END AS outcome
FROM verdict`;
}

/**
 * Gives the commit's outcome. Gives undefined, having changed nothing, when that takes a transaction,
 * as when another commit came between. `bytes` is how much it sends.
 */
export async function tryInOneStatement(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ commit, bytes }: { commit: Commit; bytes: number },
): Promise<boolean | undefined> {
	if (!fitsOneStatement(schema, commit)) return undefined;
	const { values, parameter } = parametersAfter(key);
	const sql = statementOf({ schema, commit, parameter });
	const mayReadMuch = !schema.indexed || commit.dropBefore !== undefined || commit.expect?.span;
	const timeoutMs = Math.max(timeoutFor(bytes), mayReadMuch ? SLOW_ANSWER_TIMEOUT_MS : 0);
	const options = { timeoutMs, prepare: schema.indexed };
	const [row] = await query<{ outcome: boolean | null }>(sql, values, options);
	return row?.outcome ?? undefined;
}
