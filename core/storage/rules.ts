// The parts of the contract that are the same in every store.
import type { Document, EntryRange, Expectation, Marks, Position } from './contract';

/** How long a session that was erased or emptied keeps its generation and revision. */
export const MARKS_LAST_MS = 86_400_000;

/** Whether a read has come to its limit or to its byte bound. */
export function endsRead({ limit, maxBytes }: EntryRange, count: number, bytes: number): boolean {
	return count > 0 && (count >= limit || bytes >= maxBytes);
}

export interface CurrentState extends Marks {
	newest: Position | null;
	/** '' for a document that is absent. */
	versionOf(name: string): string;
}

/** Checks all of an expectation but its span, which takes a look at the entries. */
export function meets(current: CurrentState, expect: Expectation): boolean {
	const matches = (mark: keyof Marks) =>
		expect[mark] === undefined || current[mark] === '' || current[mark] === expect[mark];
	return (
		matches('generation') &&
		matches('revision') &&
		(expect.newest === undefined || expect.newest === current.newest) &&
		Object.entries(expect.documents ?? {}).every(
			([name, version]) => current.versionOf(name) === version,
		)
	);
}

/** What a server keeps as JSON beside a document's value. */
export interface Validity {
	irreplaceable?: boolean;
	/** As text, which can say Infinity and which Lua does not round. */
	expiresAt?: string;
}

export function validityOf({ covers, expiresAt }: Document): Validity {
	return { irreplaceable: covers?.irreplaceable, expiresAt: expiresAt?.toString() };
}

export function documentOf(
	value: Buffer,
	stored: Validity & { version: string; next?: string | number | null },
): Document {
	const { version, next = null, irreplaceable, expiresAt } = stored;
	const document: Document = { value, version };
	if (next !== null) document.covers = { next: BigInt(next), irreplaceable };
	if (expiresAt) document.expiresAt = Number(expiresAt);
	return document;
}
