// Max Stored Turns. A running count spares each save from reading all the turns that it keeps.
import {
	commitOf,
	type DocumentChanges,
	jsonDocument,
	jsonIn,
	versionsIn,
} from '../storage/documents';
import { applyToConversation, documentsFor, Counts } from '../lifecycle/apply';
import { type ConversationKind, WITH_CONVERSATION } from '../lifecycle/registry';
import { NO_TEXT, PAGE_BYTES, turnsForward } from '../storage/paging';
import type { CacheKind } from '../runtime/runtime';
import type { Scope } from '../scope/scope';
import type { Position, Snapshot } from '../storage/contract';
import { hasFullRights } from '../storage/rights';
import { usersOf } from '../users/access';
import { summaryIn } from '../features/summary/document';

export const TURN_COUNT = 'tally';

interface TurnCount {
	revision: string;
	/** Where the oldest turn and the newest one start, as text. */
	oldest: string;
	newest: string;
	/** How many turns come before the newest. That one is not counted, because it may still grow. */
	closed: number;
}

/** This process's latest. It says where to read on, and serves a store that cannot keep the count. */
const LATEST_COUNT: CacheKind<TurnCount> = { maxBytes: 4 * 2 ** 20 };
/** Enough entries for the turn or two that a save adds, and that a trim deletes. */
const FEW_TURNS = { end: 'oldest', limit: 12, maxBytes: PAGE_BYTES / 2, brief: true } as const;

/**
 * A window node may share its conversation with a summary node, and must not delete turns that the
 * summary has yet to take in. It keeps up to this many of them beyond Max Stored Turns. With more, no
 * summary node is in use any longer.
 */
const MOST_SPARED_TURNS = 100;
/** Recall's index is written beside each turn, and may come between more than once. */
const TRIES = 3;

/** How many turns were stored after the latest save, by a read of TURN_COUNT. Only a cap has them counted. */
export function storedTurnsIn(read: Pick<Snapshot, 'documents'>): number | undefined {
	const counted = jsonIn<TurnCount>(read, TURN_COUNT);
	return counted && counted.closed + 1;
}

/** Reads the log's start and, in the same round trip, the entries from the last counted turn on. */
async function readBothEnds({ store, session, runtime }: Scope, documents: string[]) {
	const held = runtime.cache(LATEST_COUNT).get(session.id);
	const ranges = held ? [FEW_TURNS, { ...FEW_TURNS, from: BigInt(held.newest) }] : [FEW_TURNS];
	const storedKey = session.storedKey();
	const reads = ranges.map((entries) => ({ storedKey, query: { entries, documents } }));
	const [start, end = start] = (await store.readMany(reads)) as [Snapshot, Snapshot?];
	return { start, end: end.revision === start.revision ? end : start };
}

/** Counts on from the newest turn known. `read` spares the first page, if it has that turn. */
async function count(scope: Scope, known: TurnCount, read: Snapshot): Promise<TurnCount> {
	let { newest, closed } = known;
	const from = BigInt(newest);
	const entries = read.entries.filter(({ position }) => position >= from);
	const first = entries[0]?.position === from ? { ...read, entries } : undefined;
	const reading = { ...NO_TEXT, from, first, firstPage: 100 };
	for await (const { position } of turnsForward(scope.session, reading)) {
		if (String(position) !== newest) closed++;
		newest = String(position);
	}
	return { ...known, newest, closed };
}

/** The first turn to keep, with how many come before it, their saves and their users. */
async function findCut(scope: Scope, excess: number, start: Snapshot) {
	const summary = summaryIn(start);
	const { summarizedOnly } = scope.retention;
	const spared = summarizedOnly ? Infinity : summary ? MOST_SPARED_TURNS : 0;
	let dropped = 0;
	const [turns, users] = [new Set<string | undefined>(), new Set<string>()];
	const reading = { ...NO_TEXT, first: start, firstPage: Math.min(excess * 4 + 4, 1000) };
	for await (const { position, entries } of turnsForward(scope.session, reading)) {
		const isSummarized = summary !== undefined && position < summary.next;
		if (dropped >= excess - (isSummarized ? 0 : spared)) return { position, dropped, turns, users };
		dropped++;
		for (const { turn } of entries) turns.add(turn);
		for (const id of entries.flatMap(usersOf)) users.add(id);
	}
	return undefined;
}

function knownCount({ runtime, session }: Scope, read: Snapshot, oldest: Position): TurnCount {
	const fresh = {
		revision: read.revision,
		oldest: String(oldest),
		newest: String(oldest),
		closed: 0,
	};
	const counted = hasFullRights(read)
		? jsonIn<TurnCount>(read, TURN_COUNT)
		: runtime.cache(LATEST_COUNT).get(session.id);
	return counted?.revision === fresh.revision && counted.oldest === fresh.oldest ? counted : fresh;
}

/** Gives false when another writer came between. */
async function tryToTrim(scope: Scope): Promise<boolean> {
	const { session, runtime, retention } = scope;
	const documents = [TURN_COUNT, ...documentsFor(scope, 'trimmed')];
	const { start: read, end } = await readBothEnds(scope, documents);
	const [first] = read.entries;
	if (!first) return true;
	let counted = await count(scope, knownCount(scope, read, first.position), end);
	const excess = counted.closed + 1 - retention.maxTurns;
	const cut = excess > 0 ? await findCut(scope, excess, read) : undefined;
	if (cut)
		counted = { ...counted, oldest: String(cut.position), closed: counted.closed - cut.dropped };

	const covers = { next: BigInt(counted.newest) };
	const keepCount = hasFullRights(read)
		? {
				expect: { documents: versionsIn(read, TURN_COUNT) },
				put: { [TURN_COUNT]: jsonDocument(counted, { covers }) },
			}
		: undefined;
	const commit = (changes?: DocumentChanges, dropBefore?: Position) =>
		session.commit(
			commitOf({ expect: { revision: read.revision }, dropBefore }, keepCount, changes),
		);
	const trimTo = ({ position: before, turns, users }: NonNullable<typeof cut>) => {
		const event = { conversation: session.storedKey(), before, turns };
		return applyToConversation(
			scope,
			{ name: 'trimmed', event, removed: new Counts() },
			{ read, users, commit: (changes) => commit(changes, before) },
		);
	};
	const isDone = cut?.dropped ? await trimTo(cut) : !keepCount || (await commit());
	if (isDone) runtime.cache(LATEST_COUNT).set(session.id, counted);
	return isDone;
}

/** Deletes all but the newest turns. When other writers keep coming between, the next save does it. */
export async function trim(scope: Scope): Promise<void> {
	for (let tries = 0; tries < TRIES; tries++) if (await tryToTrim(scope)) return;
}

/** A count from before an edit is not used, and the next save makes it again. */
export const TURN_COUNT_KIND: ConversationKind = {
	name: 'Count of turns',
	home: 'conversation',
	holds: 'nobody',
	documents: [TURN_COUNT],
	on: WITH_CONVERSATION,
	exported: null,
};
