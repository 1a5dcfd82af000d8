// Typed documents: how a value is read from a stored document, and written to one.
import { randomUUID } from 'node:crypto';

import { tryParse } from '../util/json';
import type { Document, Snapshot } from './contract';

/** An expiry that never comes. Unlike no expiry, it keeps a document when its conversation has no message. */
export const FOR_EVER = Date.UTC(9999, 11, 31);

export type DocumentsRead = Pick<Snapshot, 'documents'>;

/** When the store drops a document by itself. */
export type Lifetime = Pick<Document, 'covers' | 'expiresAt'>;

export interface DocumentFormat<Value> {
	name: string;
	/** The value where nothing is stored. */
	empty(): Value;
	/**
	 * Turns stored JSON of any release into today's value. This is the only place that knows the
	 * document's older shapes. Without it, the JSON is the value.
	 */
	upgrade?(stored: never, document: Document): Value;
	/** For a document that is not stored as JSON. */
	codec?: { decode(document: Document): Value; encode(value: NonNullable<Value>): Buffer };
	/** An empty value is removed from the store instead of being written. So is `undefined`. */
	isEmpty?(value: NonNullable<Value>): boolean;
	/** Without it, the document lasts as long as its conversation has messages. */
	lifetime?(value: NonNullable<Value>, now: number): Lifetime;
}

export class DocumentType<Value> {
	readonly name: string;
	readonly isJson: boolean;

	constructor(private readonly format: DocumentFormat<Value>) {
		this.name = format.name;
		this.isJson = !format.codec;
	}

	/** Decodes the value from a read that included this document. */
	from({ documents }: DocumentsRead): Value {
		const { format } = this;
		const document = documents.get(this.name);
		if (!document) return format.empty();
		if (format.codec) return format.codec.decode(document);
		const stored = tryParse(document.value.toString());
		if (stored === undefined) return format.empty();
		return format.upgrade ? format.upgrade(stored as never, document) : (stored as Value);
	}

	isStoredIn({ documents }: DocumentsRead): boolean {
		return documents.has(this.name);
	}

	/** '' when the document is not stored. */
	versionIn({ documents }: DocumentsRead): string {
		return documents.get(this.name)?.version ?? '';
	}

	/** Gives undefined for a value that is stored by removing the document. */
	encode(value: Value, now: number): Document | undefined {
		const { format } = this;
		if (value === undefined || value === null || format.isEmpty?.(value)) return undefined;
		const bytes = format.codec ? format.codec.encode(value) : Buffer.from(JSON.stringify(value));
		return { value: bytes, version: randomUUID(), ...format.lifetime?.(value, now) };
	}
}

export type AnyDocument = DocumentType<unknown>;

export function namesOf(documents: readonly AnyDocument[]): string[] {
	return [...new Set(documents.map(({ name }) => name))];
}

/** A lifetime that starts again with each write. */
export function expiresAfter(ms: number): (value: unknown, now: number) => Lifetime {
	return (_value, now) => ({ expiresAt: now + ms });
}
