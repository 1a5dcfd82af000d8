import { LRUCache } from 'lru-cache';

import { groupTurns, opensWithQuestion, readEntry, type Turn } from '../history/turns';
import type { Session, Summary } from '../stores/contract';

export interface TailTurns {
	/** Whole turns, oldest first. None of them is covered by the summary. */
	turns: Turn[];
	summary?: Summary;
}

const SPARE_ENTRIES = 8;

/** How many entries each session's last load used, so that the next needs one read. */
const lastUsed = new LRUCache<string, number>({ max: 10_000 });

/**
 * Reads backwards until the session or its summary begins, or `wanted` can say how many of the
 * newest turns it needs.
 */
export async function readTail(
	session: Session,
	options: { expectedEntries: number; withSummary?: boolean },
	wanted: (sofar: TailTurns) => Promise<number | undefined> | number | undefined,
): Promise<TailTurns & { sessionIsEmpty: boolean }> {
	const likely = lastUsed.get(session.id) ?? options.expectedEntries;
	const first = await session.tail(likely + SPARE_ENTRIES, options.withSummary);
	const { summary } = first;
	const start = summary?.next ?? -Infinity;
	// The spare entries save a second read, and are parsed only when they do.
	const spare = first.entries.splice(0, first.entries.length - Math.max(likely, 1));
	let isLastPage = spare.length + first.entries.length < likely + SPARE_ENTRIES;
	let entries = first.entries.map(readEntry);
	for (;;) {
		const oldest = entries[0]?.position ?? -Infinity;
		const reachedStart = (isLastPage && spare.length === 0) || oldest <= start;
		const turns = groupTurns(entries.filter((entry) => entry.position >= start));
		if (!reachedStart && turns[0] && !opensWithQuestion(turns[0])) turns.shift();
		const count = await wanted({ turns, summary });
		if (count !== undefined || reachedStart) {
			const kept = turns.slice(turns.length - (count ?? turns.length));
			lastUsed.set(session.id, kept.flatMap((turn) => turn.entries).length);
			return { turns: kept, summary, sessionIsEmpty: entries.length === 0 };
		}
		let page = spare.splice(0);
		if (page.length === 0) {
			const size = Math.max(entries.length, options.expectedEntries);
			page = await session.before(oldest, size);
			isLastPage = page.length < size;
		}
		entries = [...page.map(readEntry), ...entries];
	}
}
