// What the two stores inside this process share. Nobody else writes to them, so their positions
// leave no gaps, and their steps need not wait for anything.
import type { Document, Entry, EntryRange, NewEntry } from '../contract';

export interface State {
	/** The position of the oldest entry. */
	first: number;
	/** The position that the next entry gets. */
	next: number;
	expiresAt?: number;
	/** The marks outlast `expiresAt` until then. */
	marksUntil?: number;
	generation: string;
	revision: string;
	/** The IDs of the latest commits, shortened and joined. */
	commits: string;
}

export type DocumentHeader = Pick<Document, 'covers' | 'expiresAt'>;

/** One session or shelf, for the length of one step. */
export interface LocalRecord {
	state(): State | undefined;
	setState(state: State): void;
	/** From one end of the range, lazily. */
	entries(from: number, before: number, end: EntryRange['end']): Iterable<Entry>;
	addEntries(position: number, entries: NewEntry[]): void;
	/** The entries exist. */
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

/** What is left of the state by now: all of it, only its marks, or nothing. */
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

/** Stops at the first, because a user's shelf may hold thousands. */
export function hasDocument(
	record: LocalRecord,
	counts: (header: DocumentHeader) => boolean = () => true,
): boolean {
	for (const [, header] of record.documentHeaders()) if (counts(header)) return true;
	return false;
}
