// Adds those of an item's messages that a conversation lacks, each in its place.
import { NEWEST_ENTRY } from '../../conversation/append';
import { listUnder } from '../../conversation/turn-start';
import { applyInConversation, documentsFor } from '../../lifecycle/apply';
import type { ReadEntry } from '../../messages/turns';
import type { CacheKind } from '../../runtime/runtime';
import { activeDirectory, type Scope } from '../../scope/scope';
import { FIRST_POSITION, type NewEntry, type Position } from '../../storage/contract';
import { NO_TEXT, OLDEST_ENTRY, PAGE_ENTRIES, pagesOf, readEntries } from '../../storage/paging';
import type { Transaction } from '../../storage/transaction';
import { resultOf, update } from '../../storage/update';
import { authorsAmong, usersOf } from '../../users/access';
import { Authors, withAuthors } from '../../users/authors';
import { MemoryError } from '../../util/errors';
import { saveIdOf } from './entries';
import type { Anchor } from './item';

export interface Incoming {
	entries: Array<NewEntry & { saveId: string }>;
	after?: Anchor;
	/** For a conversation that is new here. */
	ttlSeconds?: number;
}

interface StoredSave {
	count: number;
	first: Position;
	last: Position;
}

/** Where the save before the latest item starts, so that a long conversation is not read anew for each item. */
const LAST_ANCHOR: CacheKind<{ revision: string; position: Position }> = { maxBytes: 2 ** 20 };

/** The time in the directory for a conversation whose last message has none. */
const UNDATED = 1;

/** Reads on until it has met all the messages, or the end. */
async function findSaves({ session }: Scope, { entries, after }: Incoming, from?: Position) {
	const lacking = new Map(after && [[after.saveId, after.count]]);
	for (const { saveId } of entries) lacking.set(saveId, (lacking.get(saveId) ?? 0) + 1);
	const saves = new Map<string, StoredSave>();
	/** The last of the conversation's own first messages that are older than the item's. */
	let lastOlder = FIRST_POSITION;
	let isOlder = true;
	for await (const page of pagesOf(session, 'oldest', { from })) {
		for (const entry of page.entries.filter(({ message }) => message)) {
			const { position, at = Infinity } = entry;
			isOlder &&= at < (entries[0]?.at ?? -Infinity);
			if (isOlder) lastOlder = position;
			const saveId = saveIdOf(entry);
			const lacks = lacking.get(saveId);
			if (lacks === undefined) continue;
			const { count = 0, first = position } = saves.get(saveId) ?? {};
			saves.set(saveId, { count: count + 1, first, last: position });
			if (lacks > 1) lacking.set(saveId, lacks - 1);
			else lacking.delete(saveId);
		}
		if (lacking.size === 0) break;
	}
	return { saves, lastOlder };
}

/** The item's saves that the conversation has, and the position that its first message follows. */
export async function locate(scope: Scope, incoming: Incoming, revision: string) {
	const { after } = incoming;
	if (!after) {
		const { saves, lastOlder } = await findSaves(scope, incoming);
		return { saves, start: lastOlder };
	}
	const cache = scope.runtime.cache(LAST_ANCHOR);
	const hint = cache.get(scope.session.id);
	for (const from of hint?.revision === revision ? [hint.position, undefined] : [undefined]) {
		const { saves } = await findSaves(scope, incoming, from);
		const anchor = saves.get(after.saveId);
		if (!anchor) continue;
		cache.set(scope.session.id, { revision, position: anchor.first });
		return { saves, start: anchor.last };
	}
	throw new MemoryError(
		'This item goes on from an earlier one of the same conversation, which has not been imported',
		'Import all the items of Export All, in their order. Nothing of this item was imported.',
	);
}

/** The messages that are missing, by the position that they follow. */
async function gapsIn(scope: Scope, incoming: Incoming, revision: string) {
	const { saves, start } = await locate(scope, incoming, revision);
	const { after, entries } = incoming;
	const seen = new Map(after && [[after.saveId, after.count]]);
	const gaps = new Map<Position, NewEntry[]>();
	let previous = start;
	for (const { saveId, ...entry } of entries) {
		const stored = saves.get(saveId);
		const before = seen.get(saveId) ?? 0;
		seen.set(saveId, before + 1);
		previous = stored?.last ?? previous;
		if (before >= (stored?.count ?? 0)) gaps.set(previous, [...(gaps.get(previous) ?? []), entry]);
	}
	return gaps;
}

/** No store can insert, so the messages after the first gap are written again. Gives all that it writes. */
async function fillGaps(tx: Transaction, scope: Scope, gaps: Map<Position, NewEntry[]>) {
	const firstGap = [...gaps.keys()].reduce((a, b) => (a < b ? a : b));
	const later: ReadEntry[] = [];
	if (firstGap < (tx.read.entries.at(-1)?.position ?? FIRST_POSITION)) {
		for await (const { entries } of pagesOf(scope.session, 'oldest', { from: firstGap + 1n }))
			later.push(...entries);
	}
	const append = [
		...(gaps.get(firstGap) ?? []),
		...later.flatMap(({ position, raw, at }) => [{ raw, at }, ...(gaps.get(position) ?? [])]),
	];
	tx.changeLog({ append });
	const [first] = later;
	if (!first) return append;

	tx.changeLog({ dropFrom: first.position });
	tx.expect({ span: { from: first.position, count: 0, anchor: first } });
	const event = {
		conversation: scope.session.storedKey(),
		from: first.position,
		movedFrom: first.position,
		moved: append,
		replaced: [],
		saveIds: new Set<string>(),
		takenBack: new Map(),
		deletedFiles: [],
		leavesNoMessage: false,
	};
	await applyInConversation(tx, scope, { name: 'edited', event }, later.flatMap(usersOf));
	return append;
}

/** Gives how many messages it added. */
export async function importEntries(scope: Scope, incoming: Incoming): Promise<number> {
	const reading = { documents: [Authors, ...documentsFor(scope, 'edited')], entries: NEWEST_ENTRY };
	const updated = await update(scope.session, reading, async (tx) => {
		const gaps = await gapsIn(scope, incoming, tx.read.revision);
		if (gaps.size === 0) return 0;
		const newest = tx.read.entries.at(-1)?.position ?? null;
		tx.expect({ newest });
		if (newest === null) tx.renewLifetime(incoming.ttlSeconds);
		const written = await fillGaps(tx, scope, gaps);
		const at = Math.round(written.at(-1)?.at ?? UNDATED);
		tx.changeLog({ listing: { directory: activeDirectory(scope.namespace), at } });

		const added = await readEntries(
			[...gaps.values()].flat().map((entry) => ({ ...entry, position: 0n })),
			NO_TEXT,
		);
		const authors = tx.get(Authors);
		if (authors) tx.set(Authors, withAuthors(authors, authorsAmong(added)));
		// Before the commit, so that an erasure finds the conversation even if the import is cut off.
		await listUnder(scope, [...new Set(added.flatMap(usersOf))], at);
		return added.length;
	});
	return resultOf(updated);
}

/** The position of the message that is so many before the end of an export. */
export async function positionFromEnd(
	scope: Scope,
	end: Anchor | undefined,
	count: number,
	revision: string,
) {
	if (!end) {
		const { entries } = await scope.session.read({ entries: OLDEST_ENTRY });
		return entries[0]?.position ?? 1n;
	}
	const { start: last } = await locate(scope, { entries: [], after: end }, revision);
	let position = last + 1n;
	let left = count;
	const reading = { ...NO_TEXT, before: position, firstPage: Math.min(count + 1, PAGE_ENTRIES) };
	for await (const { entries } of pagesOf(scope.session, 'newest', reading)) {
		for (const entry of entries.filter(({ message }) => message).reverse()) {
			if (left-- === 0) return position;
			position = entry.position;
		}
	}
	return position;
}
