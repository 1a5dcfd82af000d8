// Builds index segments from a conversation's entries.
import type { Position, Session } from '../../storage/contract';
import { abridged, type Page, pagesOf } from '../../storage/paging';
import { fingerprintOf, passagesOf, SEARCHED } from './passages';
import { type Passage, passagesIn, positionAt, rowAt, rowsIn } from './stored/block';
import {
	BLOCK_ROWS,
	lastPositionIn,
	type Segment,
	segmentsOf,
	segmentsToExtend,
} from './stored/segments';

/** Recall searches at most this many of a conversation's newest passages. */
const MAX_PASSAGES = 40_000;
/**
 * If the newest entries were changed by hand, this many segments are rebuilt one by one before the whole
 * index is.
 */
const MAX_STEPS_BACK = 2;

function withinLimit(segments: Segment[]): Segment[] {
	let rows = 0;
	const oldest = segments.findLastIndex(({ block }) => (rows += rowsIn(block)) >= MAX_PASSAGES);
	return oldest > 0 ? segments.slice(oldest) : segments;
}

/** Reuses existing vectors by fingerprint, so that an entry is not embedded again when its position changes. */
function reuseVectors(old: Segment[], passages: Passage[]): Passage[] {
	const keyOf = ({ fingerprint, piece }: Passage) => fingerprint * 256 + piece;
	const embedded = old.flatMap(({ block }) => (block.vectors ? passagesIn(block) : []));
	const vectors = new Map(embedded.map((passage) => [keyOf(passage), passage.vector]));
	for (const passage of passages) passage.vector = vectors.get(keyOf(passage));
	return passages;
}

/** Whether a read of the newest entries has every entry from a position on, and none of them shortened. */
function hasAllEntriesFrom({ entries, more }: Page, from?: Position): boolean {
	const start = from === undefined ? 0 : entries.findIndex(({ position }) => position === from);
	if (from === undefined ? more : start < 0) return false;
	return entries.slice(start).every((entry) => entry.raw && abridged(entry, SEARCHED) === entry);
}

/** Indexes the entries after a segment. Returns undefined if the segment's last entry was changed or deleted. */
async function passagesAfter(session: Session, head: Page, last?: Segment) {
	const anchor = last && rowAt(last.block.table, rowsIn(last.block) - 1);
	const from = anchor?.position;
	const pages = hasAllEntriesFrom(head, from)
		? [head]
		: pagesOf(session, 'newest', { ...SEARCHED, from });
	const newestFirst: Passage[] = [];
	for await (const page of pages) {
		for (const entry of page.entries.toReversed()) {
			if (entry.position === anchor?.position) {
				return fingerprintOf(entry) === anchor.fingerprint ? newestFirst.reverse() : undefined;
			}
			newestFirst.push(...(await passagesOf(entry)).reverse());
			if (newestFirst.length >= MAX_PASSAGES) return newestFirst.reverse();
		}
	}
	return anchor ? undefined : newestFirst.reverse();
}

/**
 * The segments with the log's newer entries added, and how many passages those have. `head` is a read of
 * the newest entries, which usually saves a round trip. `moved` holds the vectors of entries that an edit moved.
 */
export async function indexNewEntries(
	session: Session,
	segments: Segment[],
	head: Page,
	moved: Segment[],
) {
	for (let back = 0; ; back++) {
		const kept =
			back > MAX_STEPS_BACK ? [] : segments.slice(0, Math.max(segments.length - back, 0));
		const found = await passagesAfter(session, head, kept.at(-1));
		if (!found) continue;
		if (found.length === 0) return { segments: kept, added: back * BLOCK_ROWS };
		const open = found.length < MAX_PASSAGES ? segmentsToExtend(kept) : [];
		const passages = [
			...open.flatMap(({ block }) => passagesIn(block)),
			...reuseVectors([...moved, ...segments.slice(kept.length)], found),
		];
		const closed = found.length < MAX_PASSAGES ? kept.slice(0, kept.length - open.length) : [];
		return {
			segments: withinLimit([...closed, ...segmentsOf(passages)]),
			added: found.length + back * BLOCK_ROWS,
		};
	}
}

/** Rebuilds the segments of entries that someone has changed or deleted by hand. */
export async function reindexEntries(session: Session, segments: Segment[], wrong: Position[]) {
	const result: Segment[] = [];
	for (const segment of segments) {
		const from = positionAt(segment.block.table, 0);
		const before = lastPositionIn(segment.block) + 1n;
		if (!wrong.some((position) => position >= from && position < before)) {
			result.push(segment);
			continue;
		}
		const passages: Passage[] = [];
		for await (const page of pagesOf(session, 'oldest', { ...SEARCHED, from, before })) {
			for (const entry of page.entries) passages.push(...(await passagesOf(entry)));
		}
		result.push(...segmentsOf(reuseVectors([segment], passages)));
	}
	return result;
}
