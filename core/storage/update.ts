// The one way to change what is stored: optimistic concurrency, with the retries inside.
import { setTimeout as sleep } from 'node:timers/promises';

import { MemoryError } from '../util/errors';
import type { EntryRange, Session, Shelf, Snapshot } from './contract';
import { type AnyDocument, namesOf } from './documents';
import { firstPage, type Page, type TextLimits } from './paging';
import { Transaction } from './transaction';

const GIVE_UP_MS = 20_000;
const LONGEST_BACKOFF_MS = 50;

export interface Reading {
	documents: readonly AnyDocument[];
	/** Messages from one end of a conversation, read in the same round trip. */
	entries?: TextLimits & { end: EntryRange['end']; count: number };
	/** An earlier read of the same things. The first attempt uses it, which saves a round trip. */
	loaded?: Page;
	/** The outcome is 'erased' if the conversation or user was erased since it had this generation. */
	unlessErasedSince?: string;
}

export type Updated<Result> =
	{ outcome: 'done'; result: Result } | { outcome: 'erased'; result?: undefined };

/** A store forgets a generation after a while, and only an erasure starts a new one. */
export function wasErasedSince(
	generation: string | undefined,
	read: Pick<Snapshot, 'generation'>,
): boolean {
	return generation !== undefined && read.generation !== '' && read.generation !== generation;
}

/** Reads what an update would, in one round trip. */
export async function readFrom(holder: Session | Shelf, reading: Reading): Promise<Page> {
	const documents = namesOf(reading.documents);
	if (!reading.entries || !('storedKey' in holder))
		return { ...(await holder.read({ documents })), entries: [] };
	const { end, count, ...limits } = reading.entries;
	return await firstPage(holder, end, { ...limits, firstPage: count, documents });
}

/**
 * Reads, runs `change`, and commits on the condition that nothing it used has changed since. After a
 * conflict it starts again, so `change` may run several times. What must happen only once belongs in
 * `tx.afterCommit`.
 */
export async function update<Result>(
	holder: Session | Shelf,
	reading: Reading,
	change: (tx: Transaction) => Result | Promise<Result>,
): Promise<Updated<Result>> {
	const start = performance.now();
	const names = new Set(namesOf(reading.documents));
	for (let conflicts = 0; performance.now() - start < GIVE_UP_MS; conflicts++) {
		const loaded = conflicts === 0 ? reading.loaded : undefined;
		const read = loaded ?? (await readFrom(holder, reading));
		if (wasErasedSince(reading.unlessErasedSince, read)) return { outcome: 'erased' };

		const tx = new Transaction(read, names, reading.entries !== undefined);
		const result = await change(tx);
		if (tx.isErased) return { outcome: 'erased' };

		const commit = tx.toCommit();
		if (!commit || (await holder.commit(commit))) {
			await tx.runAfterCommit();
			return { outcome: 'done', result };
		}
		// An earlier read that is out of date says nothing about contention.
		if (!loaded) await sleep(Math.random() * Math.min(2 ** conflicts, LONGEST_BACKOFF_MS));
	}
	throw new MemoryError(
		'Too many executions are changing this conversation at once',
		'Nothing was changed. Try again.',
	);
}

/** The result of an update that set no condition on erasures, and so cannot end as 'erased'. */
export function resultOf<Result>(updated: Updated<Result>): Result {
	if (updated.outcome === 'done') return updated.result;
	throw new MemoryError(
		'The conversation or its user was deleted meanwhile',
		'Nothing was changed.',
	);
}
