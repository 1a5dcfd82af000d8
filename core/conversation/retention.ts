// Max Stored Turns. A running count spares each save from reading all the turns that it keeps.
import { applyInConversation, documentsFor } from '../lifecycle/apply';
import type { Events } from '../lifecycle/events';
import { defineMetadata, kindsAt } from '../lifecycle/kinds';
import { fileIdsOf } from '../messages/attached-files';
import type { Turn } from '../messages/turns';
import type { CacheKind } from '../runtime/runtime';
import type { Scope } from '../scope/scope';
import type { Position, Snapshot } from '../storage/contract';
import { type DocumentsRead, namesOf } from '../storage/documents';
import { NO_TEXT, type Page, PAGE_BYTES, turnsForward } from '../storage/paging';
import { Transaction } from '../storage/transaction';
import { update } from '../storage/update';
import { usersOf } from '../users/access';

interface CountedTurns {
	revision: string;
	/** Where the oldest turn and the newest one start, as text. */
	oldest: string;
	newest: string;
	/** How many turns come before the newest. That one is not counted, because it may still grow. */
	closed: number;
}

/** A count from before an edit has another revision, so it is not used and the next save makes it again. */
export const TurnCount = defineMetadata<CountedTurns | undefined>({
	name: 'tally',
	transfer: 'none',
	home: 'conversation',
	empty: () => undefined,
	lifetime: ({ newest }) => ({ covers: { next: BigInt(newest) } }),
});

/** Where this process last stopped counting, so that one round trip can read the count and what follows it. */
const LAST_COUNTED: CacheKind<Position> = { maxBytes: 4 * 2 ** 20 };
/** Enough entries for the turn or two that a save adds, and that a trim deletes. */
const FEW_TURNS = { end: 'oldest', limit: 12, maxBytes: PAGE_BYTES / 2, brief: true } as const;

/**
 * A window node may share its conversation with a summary node, and must not delete turns that the
 * summary has yet to take in. It keeps up to this many of them beyond Max Stored Turns. With more, no
 * summary node is in use any longer.
 */
const MOST_SPARED_TURNS = 100;

/** How many turns were stored after the latest save. They are counted only under Max Stored Turns. */
export function storedTurnsIn(read: DocumentsRead): number | undefined {
	const counted = TurnCount.from(read);
	return counted && counted.closed + 1;
}

/** Reads the log's start and, in the same round trip, the entries from the last counted turn on. */
async function readBothEnds({ store, session, runtime }: Scope, documents: string[]) {
	const from = runtime.cache(LAST_COUNTED).get(session.id);
	const ranges = from === undefined ? [FEW_TURNS] : [FEW_TURNS, { ...FEW_TURNS, from }];
	const storedKey = session.storedKey();
	const reads = ranges.map((entries) => ({ storedKey, query: { entries, documents } }));
	const [start, end = start] = (await store.readMany(reads)) as [Snapshot, Snapshot?];
	return { start, end };
}

/**
 * Continues the count from the newest turn that it includes. If `read` contains that turn, it serves as
 * the first page.
 */
async function continueCount(
	scope: Scope,
	known: CountedTurns,
	read: Snapshot,
): Promise<CountedTurns> {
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

/** What the lifecycle must know of the turns that a trim deletes. */
export class TrimmedTurns {
	readonly saveIds = new Set<string | undefined>();
	readonly users = new Set<string>();
	turns = 0;
	messages = 0;
	/** The position of their last entry. */
	last?: Position;
	private readonly deletedFiles: string[] = [];

	add({ entries }: Turn): void {
		this.turns++;
		this.messages += entries.length;
		this.last = entries.at(-1)?.position;
		for (const { saveId } of entries) this.saveIds.add(saveId);
		for (const id of entries.flatMap(usersOf)) this.users.add(id);
		this.deletedFiles.push(...entries.flatMap(({ message }) => fileIdsOf(message)));
	}

	eventFor({ session }: Scope, before: Position): Events['trimmed'] {
		const { saveIds, deletedFiles } = this;
		return { conversation: session.storedKey(), before, saveIds, deletedFiles };
	}
}

/** The position of the first turn to keep, and the turns before it. */
async function findCut(scope: Scope, excess: number, start: Page) {
	const coverage = kindsAt(scope, 'conversation').map((kind) => kind.coversUpTo?.(start));
	const summarizedUpTo = coverage.find((position) => position !== undefined);
	const sparedBesideWindow = summarizedUpTo === undefined ? 0 : MOST_SPARED_TURNS;
	const spared = scope.retention.summarizedOnly ? Infinity : sparedBesideWindow;
	const dropped = new TrimmedTurns();
	const reading = { ...NO_TEXT, first: start, firstPage: Math.min(excess * 4 + 4, 1000) };
	for await (const turn of turnsForward(scope.session, reading)) {
		const { position } = turn;
		const isSummarized = summarizedUpTo !== undefined && position < summarizedUpTo;
		if (dropped.turns >= excess - (isSummarized ? 0 : spared)) return { position, dropped };
		dropped.add(turn);
	}
	return undefined;
}

/** The stored count if it is still right, and otherwise one that starts at the oldest turn. */
function usableCount(tx: Transaction, oldestPosition: Position): CountedTurns {
	const { revision } = tx.read;
	const oldest = String(oldestPosition);
	const counted = tx.get(TurnCount);
	const isRight = counted?.revision === revision && counted.oldest === oldest;
	return isRight ? counted : { revision, oldest, newest: oldest, closed: 0 };
}

/** Deletes all but the newest turns. */
export async function trim(scope: Scope): Promise<void> {
	const { session, runtime, retention } = scope;
	const documents = [TurnCount, ...documentsFor(scope, 'trimmed')];
	const { start, end } = await readBothEnds(scope, namesOf(documents));
	const entries = { end: 'oldest', count: FEW_TURNS.limit, resultChars: 0 } as const;
	await update(session, { documents, entries, loaded: start }, async (tx) => {
		const [oldest] = tx.read.entries;
		if (!oldest) return;
		const isEndCurrent = tx.read === start && end.revision === start.revision;
		const counted = await continueCount(
			scope,
			usableCount(tx, oldest.position),
			isEndCurrent ? end : tx.read,
		);
		tx.set(TurnCount, counted);
		tx.afterCommit(() => runtime.cache(LAST_COUNTED).set(session.id, BigInt(counted.newest)));

		const excess = counted.closed + 1 - retention.maxTurns;
		const cut = excess > 0 ? await findCut(scope, excess, tx.read) : undefined;
		if (!cut?.dropped.turns) return;
		tx.set(TurnCount, {
			...counted,
			oldest: String(cut.position),
			closed: counted.closed - cut.dropped.turns,
		});
		tx.changeLog({ dropBefore: cut.position });
		const event = cut.dropped.eventFor(scope, cut.position);
		await applyInConversation(tx, scope, { name: 'trimmed', event }, cut.dropped.users);
	});
}
