import type { Document, Entry, EntryRange, NewEntry } from '../contract';
import { expire } from '../local/commit';
import { isExpired, type LocalRecord, type State } from '../local/record';
import { bytesOfText, type CacheItem } from './cache';

const DOCUMENT_OVERHEAD_BYTES = 400;
/** What a record's state and its place in a directory take on the heap. */
const STATE_OVERHEAD_BYTES = 500;

export interface Listings {
	list(directory: string, at: number): void;
	unlist(): void;
}

export function bytesOfEntries(entries: NewEntry[]): number {
	return entries.reduce((total, { raw }) => total + bytesOfText(raw), 0);
}

export class InProcessRecord implements LocalRecord, CacheItem {
	private current?: State;
	private texts: string[] = [];
	/** The position of the first text. */
	private base = 1;
	private entryBytes = 0;
	private documents?: Map<string, Document>;

	constructor(private readonly listings: Listings) {}

	get bytes(): number {
		let total = STATE_OVERHEAD_BYTES + this.entryBytes + (this.current?.commits.length ?? 0);
		for (const { value } of this.documents?.values() ?? []) {
			total += value.length + DOCUMENT_OVERHEAD_BYTES;
		}
		return total;
	}

	get expiresAt(): number {
		return Math.max(this.current?.expiresAt ?? Infinity, this.current?.marksUntil ?? 0);
	}

	state(): State | undefined {
		return this.current;
	}

	setState(state: State): void {
		this.current = state;
	}

	*entries(from: number, before: number, end: EntryRange['end']): Generator<Entry> {
		for (let count = 0; count < before - from; count++) {
			const position = end === 'oldest' ? from + count : before - 1 - count;
			const raw = this.texts[position - this.base];
			if (raw !== undefined) yield { position: BigInt(position), raw };
		}
	}

	addEntries(position: number, entries: NewEntry[]): void {
		if (this.texts.length === 0) this.base = position;
		for (const { raw } of entries) this.texts.push(raw);
		this.entryBytes += bytesOfEntries(entries);
	}

	replaceEntries(entries: Entry[]): void {
		for (const { position, raw } of entries) {
			const index = Number(position) - this.base;
			this.entryBytes += bytesOfText(raw) - bytesOfText(this.texts[index] ?? '');
			this.texts[index] = raw;
		}
	}

	dropEntries(from: number, before: number): void {
		const start = Math.max(from - this.base, 0);
		const gone = this.texts.splice(start, before - this.base - start);
		for (const raw of gone) this.entryBytes -= bytesOfText(raw);
		if (start === 0) this.base += gone.length;
	}

	document(name: string): Document | undefined {
		return this.documents?.get(name);
	}

	documentHeaders(): Iterable<[string, Document]> {
		return this.documents ?? [];
	}

	putDocument(name: string, document: Document): void {
		(this.documents ??= new Map()).set(name, document);
	}

	removeDocument(name: string): void {
		this.documents?.delete(name);
	}

	list(directory: string, at: number): void {
		this.listings.list(directory, at);
	}

	unlist(): void {
		this.listings.unlist();
	}

	dropped(): void {
		this.unlist();
	}

	purge(now: number): number {
		let due = expire(this, now)?.expiresAt ?? Infinity;
		for (const [name, document] of this.documentHeaders()) {
			if (isExpired(document, now)) this.removeDocument(name);
			else due = Math.min(due, document.expiresAt ?? Infinity);
		}
		return due;
	}

	/** Evicts the oldest entries of a session that fills the whole store, but never the newest `keep`. */
	shrinkTo(room: number, keep: number): void {
		let excess = this.bytes - room;
		if (excess <= 0 || !this.current) return;
		let count = 0;
		while (excess > 0 && count < this.texts.length - keep) {
			excess -= bytesOfText(this.texts[count++] ?? '');
		}
		this.dropEntries(this.base, this.base + count);
		this.current.first += count;
	}
}
