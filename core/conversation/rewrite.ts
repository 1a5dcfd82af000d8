// The one way to change stored entries: those from some position on are written again, atomically.
import { commitOf, CONFLICT, untilCommitted } from '../documents';
import type { ReadEntry } from '../messages/turns';
import { indexChanges } from '../recall-index/changes';
import { dropCopies } from '../recall-index/copy';
import { MANIFEST } from '../recall-index/segments';
import type { Scope } from '../scope';
import type { NewEntry, Position } from '../stores/contract';
import { forgetOrigins } from '../user/knowledge';
import { membersIn, USERS } from '../user/members';
import { userWithId } from '../user/user';
import { ROUNDS } from './kept-histories';
import { abridged, type Page, pagesOf } from './log';
import { replaceSummary, SUMMARY, type Summary, summaryIn } from './summary';

export interface Edit {
	/** The session's, when the entries were chosen. */
	revision: string;
	/** What each chosen entry becomes. Null deletes it. */
	changes: Map<Position, NewEntry | null>;
	/** The summary goes, even one that cannot be written again. */
	sparesNoSummary?: boolean;
}

export interface Rewritten {
	/** Abridged. */
	deleted: ReadEntry[];
	forgottenFacts: number;
	/** The summary holds some of what was changed, and stays because nothing else holds the rest. */
	summaryKept: boolean;
}

function summaryAfter(scope: Scope, summary: Summary | undefined, from: Position, edit: Edit) {
	const dropped = { changes: { ...replaceSummary(summary), remove: [SUMMARY] }, kept: false };
	if (edit.sparesNoSummary) return dropped;
	if (!summary || from > summary.next) return { changes: replaceSummary(summary), kept: false };
	const isTouched = from < summary.next;
	// Format 1 did not note that turns under a summary were deleted.
	const isIrreplaceable = summary.irreplaceable || scope.retention.maxTurns > 0;
	if (isTouched && !isIrreplaceable) return dropped;
	return { changes: replaceSummary(summary, { ...summary, next: from }), kept: isTouched };
}

/** Facts go with the user's words that they came from. */
async function forgetFactsOf(scope: Scope, deleted: ReadEntry[]): Promise<number> {
	const said = deleted.filter(({ message }) => message?.type === 'human');
	const turns = new Set(said.map(({ turn }) => turn));
	let forgotten = 0;
	for (const id of new Set(said.flatMap(({ user }) => user ?? []))) {
		const user = userWithId(scope.store, scope.namespace, id);
		forgotten += await forgetOrigins(user, ({ turn }) => turns.has(turn));
		scope.runtime.forget(user.shelf.id);
	}
	return forgotten;
}

async function apply(scope: Scope, edit: Edit): Promise<Rewritten | typeof CONFLICT> {
	const { session } = scope;
	const from = [...edit.changes.keys()].reduce((least, position) =>
		position < least ? position : least,
	);
	const append: NewEntry[] = [];
	const deleted: ReadEntry[] = [];
	let head: Page | undefined;
	let newest: Position | null = null;
	for await (const page of pagesOf(session, 'oldest', { from, documents: [SUMMARY, USERS] })) {
		head ??= page;
		for (const entry of page.entries) {
			const change = edit.changes.get(entry.position);
			if (change === null) deleted.push(abridged(entry, { textChars: 200 }));
			else append.push(change ?? { raw: entry.raw, at: entry.at });
			newest = entry.position;
		}
	}
	if (head?.revision !== edit.revision || newest === null) return CONFLICT;

	// First, so that an edit that is cut off here can be run again and leaves no fact behind.
	const forgottenFacts = await forgetFactsOf(scope, deleted);
	const userIds = membersIn(head)?.ids ?? [];
	await dropCopies(scope, userIds);
	const summary = summaryAfter(scope, summaryIn(head), from, edit);
	const commit = commitOf(
		{ expect: { revision: edit.revision, newest }, dropFrom: from, append, remove: [ROUNDS] },
		summary.changes,
		await indexChanges(session, await session.read({ documents: [MANIFEST] }), { dropFrom: from }),
	);
	if (!(await session.commit(commit))) return CONFLICT;
	scope.runtime.forget(session.id);
	await dropCopies(scope, userIds);
	return { deleted, forgottenFacts, summaryKept: summary.kept };
}

/**
 * Makes an edit, and keeps what is stored meanwhile after it. `choose` is asked again only when
 * another edit came first. Gives undefined when it chooses nothing.
 */
export async function rewrite(
	scope: Scope,
	choose: () => Promise<Omit<Edit, 'revision'> | undefined>,
): Promise<Rewritten | undefined> {
	let edit: Edit | undefined;
	const result = await untilCommitted(async () => {
		const { revision, entries } = await scope.session.read({
			entries: { end: 'oldest', limit: 1, maxBytes: 1, brief: true },
		});
		const first = entries[0]?.position;
		if (first === undefined) return undefined;
		// A trim may have taken some of the chosen entries.
		const isStale = [...(edit?.changes.keys() ?? [])].some((at) => at < first);
		if (edit?.revision !== revision || isStale) {
			const chosen = await choose();
			edit = chosen && { ...chosen, revision };
		}
		return edit?.changes.size ? await apply(scope, edit) : undefined;
	});
	if (result?.summaryKept) {
		scope.observer.warn(
			'The summary was kept, because it also holds turns that are no longer stored. It may still mention what was changed. Set Summary, on the Conversations node, replaces it.',
		);
	}
	return result;
}
