import { LRUCache } from 'lru-cache';

import { groupTurns, opensWithQuestion, type ReadEntry, readEntry } from '../../history/turns';
import type { Entry, Session } from '../../stores/contract';
import { inTurn, paced } from '../../timing';
import { fingerprint, TurnIndex } from './turn-index';

const REACH_ENTRIES = 20_000;
const SESSION_BYTES = 32 * 2 ** 20;
const TOTAL_BYTES = 128 * 2 ** 20;
/** An index grows so far past its limits before it is built again from the newest turns. */
const SLACK = 1.25;
const PAGE = 500;

// A new holder for each update, because lru-cache measures a value only when it is replaced.
const indexes = new LRUCache<string, { index: TurnIndex }>({ maxSize: TOTAL_BYTES });
const updates = new Map<string, Promise<unknown>>();

function isFull(index: TurnIndex, slack = 1): boolean {
	return index.entryCount >= REACH_ENTRIES * slack || index.bytes >= SESSION_BYTES * slack;
}

async function readAll(page: Entry[]): Promise<ReadEntry[]> {
	const entries: ReadEntry[] = [];
	for (const entry of page) entries.push(await paced(() => readEntry(entry)));
	return entries;
}

async function build(session: Session, before: number): Promise<TurnIndex> {
	const index = new TurnIndex();
	let carried: ReadEntry[] = [];
	for (let end: number | undefined = before; end !== undefined && !isFull(index);) {
		const page: Entry[] = await session.before(end, PAGE);
		end = page.length === PAGE ? page[0]?.position : undefined;
		const turns = groupTurns([...(await readAll(page)), ...carried]);
		const cutOff = end !== undefined && turns[0] && !opensWithQuestion(turns[0]);
		carried = (cutOff && turns.shift()?.entries) || [];
		for (const turn of turns.reverse()) if (!isFull(index)) await paced(() => index.add(turn));
	}
	return index;
}

/** Adds what is new. Gives false when the session is no longer the one that was indexed. */
async function extend(index: TurnIndex, session: Session, before: number): Promise<boolean> {
	for (;;) {
		const { last } = index;
		if (!last || isFull(index, SLACK)) return false;
		const page = await session.after(last.position - 1, PAGE);
		const [first, ...newer] = page;
		if (first?.position !== last.position || fingerprint(first) !== last.fingerprint) return false;
		const wanted = newer.filter((entry) => entry.position < before);
		const turns = groupTurns(await readAll(wanted));
		const more = wanted.length === PAGE - 1;
		if (more) turns.pop();
		for (const turn of turns) await paced(() => index.add(turn));
		if (!more) return true;
	}
}

/** The session's index, brought up to date with the turns before a position. */
export function indexOf(session: Session, before: number): Promise<TurnIndex> {
	return inTurn(updates, session.id, async () => {
		const known = indexes.get(session.id)?.index;
		const usable = known && (await extend(known, session, before));
		const index = usable ? known : await build(session, before);
		indexes.set(session.id, { index }, { size: index.bytes + 4000 });
		return index;
	});
}

export function forgetIndex(session: Session): void {
	indexes.delete(session.id);
}
