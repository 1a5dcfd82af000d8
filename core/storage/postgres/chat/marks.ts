// The state row's `recent_turns` lists the IDs of a session's latest commits, which makes them
// idempotent.
// Some roles cannot add a column, so the generation and the revision are encoded in that list too, as
// "marks":
// 13 f's, which no real UUID starts with, a digit for the kind, 8 for the time in seconds, and the
// last 10 of the commit's ID.
import type { Commit, Marks } from '../../contract';
import { MARKS_LAST_MS } from '../../rules';

const PREFIX = 'ffffffff-ffff-f';
/**
 * A `pinned` mark keeps the ID of an edit or a retry, which may arrive again after a hundred other
 * commits.
 */
const KINDS = { pinned: '1', revision: '2', generation: '3' };
const MOST_PINNED = 30;

const RECENT_COMMITS = 100;
/**
 * The list grows to this before it is cut back. Of a row that ends as it did before, Postgres logs only
 * the start, so most commits log one ID and not the whole list.
 */
const LONGEST_LIST = 112;

type Kind = keyof typeof KINDS;

function markOf(kind: Kind, id: string, now = 0): string {
	const seconds = Math.ceil(now / 1000).toString(16);
	const digits = KINDS[kind] + seconds.padStart(8, '0') + id.slice(-10).toLowerCase();
	return `${PREFIX}${digits.slice(0, 3)}-${digits.slice(3, 7)}-${digits.slice(7)}`;
}

const isKind = (kind: Kind) => (id: string) => id.startsWith(PREFIX + KINDS[kind]);

/** No mark of this kind, or of a later one, sorts below this. */
export function lowestMarkSql(kind: Kind): string {
	return `'${markOf(kind, '0'.repeat(10))}'::uuid`;
}

/** The range of revisions that are under a day old. An erasure sets one too, so it covers those. */
export function freshRevisions(now: number): [lowest: string, above: string] {
	const zeros = '0'.repeat(10);
	return [markOf('revision', zeros, now - MARKS_LAST_MS), markOf('generation', zeros)];
}

export function marksIn(recent: string[]): Marks {
	return {
		generation: recent.find(isKind('generation')) ?? '',
		revision: recent.find(isKind('revision')) ?? '',
	};
}

/** The two values under which the list may hold a commit: its ID, and its pinned mark. */
export function recordedFormsOf(id: string): string[] {
	return [id.toLowerCase(), markOf('pinned', id)];
}

/** The list after a commit. Marks come first, so they are the last to be cut off. */
export function recentCommitsAfter(
	recent: string[],
	commit: Commit,
	now: number,
	isRetry: boolean,
) {
	const { id, erase, clear, dropFrom } = commit;
	const isEdit = erase || clear || dropFrom !== undefined;
	const { generation, revision } = marksIn(recent);
	const pinned = recent.filter(isKind('pinned'));
	if (isEdit || isRetry) pinned.unshift(markOf('pinned', id));
	const all = [
		erase ? markOf('generation', id, now) : generation,
		isEdit ? markOf('revision', id, now) : revision,
		...pinned.slice(0, MOST_PINNED),
		id,
		...recent.filter((other) => !other.startsWith(PREFIX)),
	];
	return all.filter(Boolean).slice(0, RECENT_COMMITS);
}

/** `recentAfter` in SQL, for a commit that is neither an edit nor a retry. `added` is an array of its ID. */
export function recentCommitsAfterSql(added: string): string {
	return `(CASE WHEN ${lowestMarkSql('pinned')} > ALL (state.recent_turns)
      THEN ${added} || state.recent_turns
      ELSE ARRAY(
        SELECT id FROM unnest(${added} || state.recent_turns) WITH ORDINALITY AS recent (id, place)
        ORDER BY id < ${lowestMarkSql('pinned')}, place) END)
      [1:CASE WHEN cardinality(state.recent_turns) < ${LONGEST_LIST} THEN ${LONGEST_LIST} ELSE ${RECENT_COMMITS} END]`;
}

/** Whether the row `state` has the expected mark, or has no mark of that kind. */
export function isExpectedSql(mark: keyof Marks, expected: string): string {
	return `(${expected}::text IS NULL OR ${lowestMarkSql(mark)} > ALL (state.recent_turns)
      OR nullif(${expected}, '')::uuid = ANY (state.recent_turns))`;
}
