// The record that the in-process and SQLite stores have in common. No other program writes to them, so
// their positions
// have no gaps, and all access is synchronous.
import type { Document, Entry, EntryRange, NewEntry } from '../contract';

export interface State {
	/** The position of the oldest entry. */
	first: number;
	/** The position that the next entry gets. */
	next: number;
	expiresAt?: number;
	/** The generation and revision are kept until this time, even after `expiresAt`. */
	marksUntil?: number;
	generation: string;
	revision: string;
	/** The shortened IDs of the latest commits, which make a repeated commit idempotent. */
	commits: string;
}

export type DocumentHeader = Pick<Document, 'covers' | 'expiresAt'>;

/** One session or shelf. It is valid for a single read or commit. */
export interface LocalRecord {
	state(): State | undefined;
	setState(state: State): void;
	/** Iterates lazily, starting from the given end of the range. */
	entries(from: number, before: number, end: EntryRange['end']): Iterable<Entry>;
	addEntries(position: number, entries: NewEntry[]): void;
	/** The caller has checked that an entry exists at each position. */
	replaceEntries(entries: Entry[]): void;
	dropEntries(from: number, before: number): void;
	document(name: string): Document | undefined;
	documentHeaders(): Iterable<[name: string, header: DocumentHeader]>;
	putDocument(name: string, document: Document): void;
	removeDocument(name: string): void;
	list(directory: string, at: number): void;
	unlist(): void;
}

export function isExpired({ expiresAt = Infinity }: { expiresAt?: number }, now: number): boolean {
	return expiresAt <= now;
}

/** The state after expiry is applied: all of it, only its tombstones, or nothing. */
export function liveState(record: LocalRecord, now: number): State | undefined {
	const state = record.state();
	if (!state || !isExpired(state, now)) return state;
	const { marksUntil = 0, next } = state;
	return marksUntil > now ? { ...state, first: next, expiresAt: marksUntil } : undefined;
}

export function liveDocument(record: LocalRecord, name: string, now: number): Document | undefined {
	const document = record.document(name);
	return document && !isExpired(document, now) && !isExpired(record.state() ?? {}, now)
		? document
		: undefined;
}

/** Stops at the first match, because a user's shelf may hold thousands of documents. */
export function hasDocument(
	record: LocalRecord,
	counts: (header: DocumentHeader) => boolean = () => true,
): boolean {
	for (const [, header] of record.documentHeaders()) if (counts(header)) return true;
	return false;
}
