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
	let pageSize = (lastUsed.get(session.id) ?? options.expectedEntries) + SPARE_ENTRIES;
	const { summary, entries: firstPage } = await session.tail(pageSize, options.withSummary);
	let page = firstPage;
	let entries = page.map(readEntry);
	for (;;) {
		const oldest = page[0]?.position ?? -Infinity;
		const start = summary?.next ?? -Infinity;
		const reachedStart = page.length < pageSize || oldest <= start;
		const turns = groupTurns(entries.filter((entry) => entry.position >= start));
		if (!reachedStart && turns[0] && !opensWithQuestion(turns[0])) turns.shift();
		const count = await wanted({ turns, summary });
		if (count !== undefined || reachedStart) {
			const kept = turns.slice(turns.length - (count ?? turns.length));
			lastUsed.set(session.id, kept.flatMap((turn) => turn.entries).length);
			return { turns: kept, summary, sessionIsEmpty: entries.length === 0 };
		}
		pageSize = Math.max(entries.length, options.expectedEntries);
		page = await session.before(oldest, pageSize);
		entries = [...page.map(readEntry), ...entries];
	}
}
