// The parts of the contract that are the same in every store.
import {
	type Document,
	type EntryRange,
	type Expectation,
	INVENTORY_STEP,
	type InventoryStep,
	type Marks,
	type Position,
} from './contract';
import type { StoredVariable, VariableQuery } from './variables';

/** How long the tombstones (generation and revision) of an erased or emptied session are kept. */
export const MARKS_LAST_MS = 86_400_000;

/** Whether a read has come to its limit or to its byte bound. */
export function reachesLimit(
	{ limit, maxBytes }: EntryRange,
	count: number,
	bytes: number,
): boolean {
	return count > 0 && (count >= limit || bytes >= maxBytes);
}

export interface CurrentState extends Marks {
	newest: Position | null;
	/** '' for a document that is absent. */
	versionOf(name: string): string;
}

/** Checks an expectation except for its span, which each store checks against its entries. */
export function meetsExpectation(current: CurrentState, expect: Expectation): boolean {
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
	/** A string, because JSON has no Infinity and Lua would round a number. */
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

/** A step of an inventory that goes through its items in order. A full step may have another after it. */
export function inventoryStep<Item>(
	items: Item[],
	cursorAfter: (last: Item) => string,
): InventoryStep<Item> {
	const last = items[INVENTORY_STEP - 1];
	return { items, cursor: last === undefined ? undefined : cursorAfter(last) };
}

/** The variables that a query asks for. */
export function variablesAskedFor(
	variables: StoredVariable[],
	{ names, withFiles }: VariableQuery,
): StoredVariable[] {
	return variables
		.filter(({ name }) => names?.includes(name) ?? true)
		.map((variable) => (withFiles ? variable : { ...variable, file: undefined }));
}
