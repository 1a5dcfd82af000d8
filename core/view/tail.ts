import { groupTurns, type ReadEntry, type Turn } from '../messages/turns';
import type { CacheKind } from '../runtime/runtime';
import type { Scope } from '../scope/scope';
import type { Position } from '../storage/contract';
import { type AnyDocument, namesOf } from '../storage/documents';
import { type Page, PAGE_ENTRIES, pagesOf, type TextLimits } from '../storage/paging';

export interface Tail {
	/** Whole turns, oldest first. */
	turns: Turn[];
	/** There are no older turns within the range that the plan allows. */
	reachedStart: boolean;
	/** The first page that was read, with the documents, the generation and the revision. */
	head: Page;
}

export interface TailPlan extends TextLimits {
	expectedEntries: number;
	documents: AnyDocument[];
	/** Entries before this position are of no interest. */
	start?(head: Page): Position | undefined;
	/** How many of the newest turns are needed, or undefined if older turns must be read to decide. */
	wanted(soFar: Tail): Promise<number | undefined>;
}

/** Read beyond the last load's entries, since other workers may have added turns. */
const SPARE_ENTRIES = 6;
/** The most text that one load holds, whatever the window. */
const MAX_HELD_CHARS = 64 * 2 ** 20;

/**
 * What the last load found. It lets the next load size its first read, and notice that the conversation
 * was erased or has expired.
 */
interface LastLoad {
	entries: number;
	/** How many more entries the next load may need. */
	spare: number;
	generation: string;
	wasEmpty: boolean;
}

const LAST_LOAD: CacheKind<LastLoad> = { maxBytes: 4 * 2 ** 20 };

/** Makes room in the next load's first page for a turn that was just stored. */
export function noteNewTurn({ runtime, session }: Scope, entries: number): void {
	const last = runtime.cache(LAST_LOAD).get(session.id);
	if (last) last.spare = Math.max(last.spare, Math.min(entries, PAGE_ENTRIES));
}

function noteLoad({ runtime, session }: Scope, { turns, reachedStart, head }: Tail): void {
	const cache = runtime.cache(LAST_LOAD);
	const last = cache.get(session.id);
	const { generation } = head;
	const wasEmpty = head.entries.length === 0;
	if (last && (last.generation !== generation || (wasEmpty && !last.wasEmpty))) {
		runtime.forget(session.id);
	}
	let entries = 0;
	let spare = reachedStart ? SPARE_ENTRIES : 0;
	for (const turn of turns) {
		entries += turn.entries.length;
		spare = Math.max(spare, turn.entries.length);
	}
	cache.set(session.id, { entries, spare, generation, wasEmpty });
}

/** Reads backwards until the plan has the turns that it wants. */
export async function readNewestTurns(scope: Scope, plan: TailPlan): Promise<Tail> {
	const { session, runtime, observer } = scope;
	const last = runtime.cache(LAST_LOAD).get(session.id);
	// One entry more shows where the oldest turn begins.
	const firstPage = last ? last.entries + last.spare + 1 : plan.expectedEntries + SPARE_ENTRIES;
	let entries: ReadEntry[] = [];
	let held = 0;
	let head: Page | undefined;
	for await (const page of pagesOf(session, 'newest', {
		...plan,
		documents: namesOf(plan.documents),
		firstPage,
	})) {
		head ??= page;
		const start = plan.start?.(head);
		const inRange = page.entries.filter(({ position }) => start === undefined || position >= start);
		entries = [...inRange, ...entries];
		held += inRange.reduce((total, { raw }) => total + raw.length, 0);
		const reachedStart = !page.more || inRange.length < page.entries.length;
		const turns = groupTurns(entries);
		// The oldest turn may begin on the next page.
		if (!reachedStart && (turns.length > 1 || held <= MAX_HELD_CHARS)) turns.shift();
		let count = await plan.wanted({ turns, reachedStart, head });
		if (count === undefined && !reachedStart) {
			if (held <= MAX_HELD_CHARS) continue;
			observer.warn(
				'Older turns were left out, because the newest ones alone take 64 MB. Set Max Size of What the Model Sees, or set Past Tool Messages to Shorten.',
			);
		}
		count = Math.min(count ?? Infinity, turns.length);
		const kept = turns.slice(turns.length - count);
		const tail = { turns: kept, reachedStart: reachedStart && count === turns.length, head };
		noteLoad(scope, tail);
		return tail;
	}
	throw new Error('The last page of a conversation must say that there is no more.');
}
