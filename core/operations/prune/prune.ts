// Prune: trims every conversation of a namespace by age, and deletes those that are left empty.
import { takeBackSaves } from '../../conversation/erase';
import { TrimmedTurns } from '../../conversation/retention';
import { runsWaitSince, WaitingRuns } from '../../conversation/waiting-runs';
import { Facts } from '../../features/facts/document';
import { Gate, messagesIn } from '../../features/gate/state';
import { Pause } from '../../features/hand-off/pause';
import { Summary, SUMMARY_DOCUMENTS } from '../../features/summary/document';
import { VARIABLES_KIND } from '../../features/variables/lifecycle';
import {
	applyInConversation,
	applyToWriters,
	Counts,
	documentsFor,
	eraseUnderKeys,
} from '../../lifecycle/apply';
import type { ReadEntry, Turn } from '../../messages/turns';
import { type Scope, scopeAt, type StoreScope } from '../../scope/scope';
import type { Listed, Position } from '../../storage/contract';
import { FOR_EVER } from '../../storage/documents';
import { firstPage, NO_TEXT, type Page, turnsForward } from '../../storage/paging';
import type { Transaction } from '../../storage/transaction';
import { resultOf, update } from '../../storage/update';
import { Authors } from '../../users/authors';
import { maySeparate, PAUSE_MS } from '../../view/timestamps';
import { isOfNamespace } from '../namespace';
import { dueConversations, listingByAge, prepare, unlist } from './due';
import { FirstSeen, type Sighting, timeOf, withNewRows } from './first-seen';

const DAY_MS = 86_400_000;

export interface PruneQuery {
	olderThanDays: number;
	dryRun: boolean;
	/** Also deletes the facts that came only from the deleted turns. */
	deleteFacts?: boolean;
	/** Also deletes the summary of a conversation that loses turns and goes on. */
	deleteSummaries?: boolean;
	signal?: AbortSignal;
}

interface Job extends PruneQuery {
	cutoff: number;
	removed: Counts;
}

interface Pruned {
	messages: number;
	undated: number;
	isDeleted?: boolean;
}

/**
 * A turn in its parts between long pauses. A message without an answer shares its turn with whatever comes
 * next, even a newsletter a year later, and must not be kept for as long as that.
 */
function partsOf({ entries }: Turn, timeAt: (entry: ReadEntry) => number): Turn[] {
	const parts: Turn[] = [];
	for (const [index, entry] of entries.entries()) {
		const previous = entries[index - 1];
		const followsPause = previous && timeAt(entry) - timeAt(previous) >= PAUSE_MS;
		if (!previous || (followsPause && maySeparate(previous, entry)))
			parts.push({ position: entry.position, entries: [entry] });
		else parts.at(-1)?.entries.push(entry);
	}
	return parts;
}

/** The turns at the start whose every message is due, and the time and position of the first that stays. */
async function findCut({ session }: Scope, start: Page, sightings: Sighting[], cutoff: number) {
	const due = new TrimmedTurns();
	const timeAt = (entry: ReadEntry) => timeOf(entry, sightings) ?? start.now;
	for await (const turn of turnsForward(session, { ...NO_TEXT, first: start })) {
		for (const part of partsOf(turn, timeAt)) {
			const at = part.entries.map(timeAt).reduce((a, b) => Math.max(a, b));
			if (at >= cutoff) return { due, kept: { at, position: part.position } };
			due.add(part);
		}
	}
	return { due };
}

/** When someone last paused it, wrote to its gate or left a run waiting in it. */
function lastUseOf(read: Page): number {
	const gate = Gate.from(read);
	const atGate = [gate.releasedAt ?? 0, ...messagesIn(gate).map(({ at }) => at)];
	return Math.max(Pause.from(read)?.since ?? 0, runsWaitSince(read) ?? 0, ...atGate);
}

async function trimBefore(
	tx: Transaction,
	scope: Scope,
	job: Job,
	due: TrimmedTurns,
	before: Position,
) {
	tx.changeLog({ dropBefore: before });
	await applyInConversation(
		tx,
		scope,
		{ name: 'trimmed', event: due.eventFor(scope, before) },
		due.users,
	);
	if (job.deleteSummaries) for (const document of SUMMARY_DOCUMENTS) tx.remove(document);
	if (job.deleteFacts) await takeBackSaves(scope, [...due.users], due.saveIds, job.removed);
}

/** Unlike Delete, it leaves the facts, and a turn that is under way is still stored. */
async function deleteWhole(tx: Transaction, scope: Scope, job: Job, due: TrimmedTurns) {
	const conversation = scope.session.storedKey();
	const authors = Authors.from(tx.read);
	if (job.deleteFacts) {
		const occurrence = { name: 'deleted', event: { conversation }, removed: job.removed } as const;
		await applyToWriters(scope, occurrence, [...due.users, ...(authors?.ids ?? [])]);
	}
	tx.changeLog({ clear: true });
	tx.afterCommit(() => eraseUnderKeys(scope, 'deleted', [authors?.key ?? scope.key], job.removed));
}

async function pruneIn(tx: Transaction, scope: Scope, job: Job, listed: Listed): Promise<Pruned> {
	const { session } = scope;
	const { read } = tx;
	const ends = [
		...read.entries,
		...(await firstPage(session, 'newest', { ...NO_TEXT, firstPage: 4 })).entries,
	];
	// Redis may hold lists that are no conversations.
	const isConversation =
		ends.length > 0
			? ends.some(({ message }) => message) && isOfNamespace(ends, scope.namespace)
			: [Authors, Gate, Pause, Summary].some((document) => document.isStoredIn(read));
	if (!isConversation) {
		tx.afterCommit(() => unlist(scope, listed));
		return { messages: 0, undated: 0 };
	}
	const known = FirstSeen.from(read);
	const { sightings, undated } = ends.some(({ at }) => at === undefined)
		? await withNewRows(session, known, read.now)
		: { sightings: known, undated: 0 };
	const { due, kept } = await findCut(scope, read, sightings, job.cutoff);
	const lastUse = lastUseOf(read);
	const isDeleted = !kept && lastUse < job.cutoff;
	const pruned = { messages: due.messages, undated, isDeleted };
	if (job.dryRun) return pruned;

	if (undated > 0) tx.set(FirstSeen, sightings);
	if (!kept) {
		tx.expect({ newest: due.last ?? null });
		for (const document of [Gate, Pause, WaitingRuns]) tx.dependOn(document);
	}
	if (isDeleted) {
		await deleteWhole(tx, scope, job, due);
		return pruned;
	}
	tx.changeLog({ listing: listingByAge(scope, kept?.at ?? lastUse) });
	if (due.last === undefined) return pruned;
	await trimBefore(
		tx,
		scope,
		kept ? job : { ...job, deleteSummaries: true },
		due,
		kept?.position ?? due.last + 1n,
	);
	// Without an expiry, the store would drop this with the last message.
	if (!kept && tx.has(Authors)) tx.set(Authors, tx.get(Authors), { expiresAt: FOR_EVER });
	return pruned;
}

/** When it is cut off, it can be run again. */
export async function prune(scope: StoreScope, query: PruneQuery) {
	const cutoff = await prepare(scope, query.olderThanDays * DAY_MS);
	const job = { ...query, cutoff, removed: new Counts() };
	const reading = {
		documents: [Authors, Gate, Pause, WaitingRuns, ...documentsFor(scope, 'trimmed')],
		entries: { ...NO_TEXT, end: 'oldest', count: 50 },
	} as const;
	const totals = {
		trimmedConversations: 0,
		deletedConversations: 0,
		messages: 0,
		undatedMessages: 0,
	};
	for await (const listed of dueConversations(scope, cutoff)) {
		query.signal?.throwIfAborted();
		const conversation = scopeAt(scope, listed.storedKey);
		const { messages, undated, isDeleted } = resultOf(
			await update(conversation.session, reading, (tx) => pruneIn(tx, conversation, job, listed)),
		);
		totals.messages += messages;
		totals.undatedMessages += undated;
		if (isDeleted) totals.deletedConversations++;
		else if (messages > 0) totals.trimmedConversations++;
		if (messages > 0 && !query.dryRun) scope.runtime.forget(conversation.session.id);
	}
	const { removed } = job;
	return { cutoff, ...totals, facts: removed.of(Facts), variables: removed.of(VARIABLES_KIND) };
}
