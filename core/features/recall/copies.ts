// Gets the index of each of a user's conversations as a copy: from the cache, from the user's shelf, or
// by making it from the conversation's own index.
import { randomUUID } from 'node:crypto';

import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Listed, Position } from '../../storage/contract';
import { OLDEST_ENTRY } from '../../storage/paging';
import { TimeoutError, withTimeout } from '../../util/timing';
import { idHash } from './passages';
import { openIndex, saveIndex, SEGMENT_OVERHEAD } from './session-index';
import { blockOf, bytesOf, type Passage, passagesIn, positionAt, ROW } from './stored/block';
import { type Copies, COPIES, type Copy, copyName, decodeCopy, encodeCopy } from './stored/copy';
import type { Segment } from './stored/segments';

/** A user's newest conversations are searched, up to either limit. */
const MAX_CONVERSATIONS = 1000;
const MAX_USER_BYTES = 20 * 2 ** 20;
const READ_TOGETHER = 32;
const MADE_TOGETHER = 4;
const CATCH_UP_WAIT_MS = 2000;
/** A conversation is listed before its first turn is stored, so an empty one is checked for this long. */
const ARRIVAL_MS = 60_000;
const MAX_COPY_BYTES = 256 * 2 ** 10;

interface Copying {
	scope: StoreScope;
	user: User;
	/** The shelf's generation, so that nothing is stored after the user was erased. */
	generation: string;
}

function newestOwn(segments: Segment[], user: User, from: Position) {
	const own = idHash(user.id);
	const newestFirst: Passage[] = [];
	let bytes = 0;
	for (const { block } of segments.toReversed()) {
		for (const passage of passagesIn(block).reverse()) {
			if (passage.user !== own || passage.position < from) continue;
			bytes += ROW * 4 + passage.terms.byteLength + (passage.vector?.values.length ?? 0);
			if (bytes > MAX_COPY_BYTES) return { passages: newestFirst.reverse(), isPartial: true };
			newestFirst.push(passage);
		}
	}
	return { passages: newestFirst.reverse(), isPartial: false };
}

async function makeCopy(
	{ scope, user, generation }: Copying,
	{ storedKey, at }: Listed,
	wrong?: Position[],
): Promise<Copy> {
	const other = { session: scope.store.sessionAt(storedKey), runtime: scope.runtime };
	const readStart = () => other.session.read({ entries: OLDEST_ENTRY });
	const name = copyName(storedKey);
	const start = await readStart();
	const from = start.entries[0]?.position;
	const index = from === undefined ? undefined : await openIndex(other, wrong);
	const { passages, isPartial } = newestOwn(index?.segments ?? [], user, from ?? 0n);
	const block = passages.length > 0 ? blockOf(passages) : undefined;
	const copy = { at, block, isPartial };
	// A partial copy sends searches to the conversation's own index, so that is stored too.
	if (index?.unsaved && (isPartial || wrong)) await saveIndex(other, index);

	if (block) {
		const { expiresAt } = start;
		const put = { [name]: { value: encodeCopy(copy, block), version: randomUUID(), expiresAt } };
		await user.shelf.commit({ id: randomUUID(), expect: { generation }, put });
		const { revision, entries } = await readStart();
		const [oldest] = entries;
		const isIntact = oldest && oldest.position <= positionAt(block.table, 0);
		if (isIntact && revision === index?.revision) return copy;
	}
	await user.shelf.commit({ id: randomUUID(), remove: [name] });
	// The conversation changed meanwhile. A time that matches none has the next load copy it again.
	return block ? { ...copy, at: -1 } : copy;
}

const sizeOfCopy = (copy?: Copy) => (copy?.block ? bytesOf(copy.block) + SEGMENT_OVERHEAD : 200);

function chunks<Item>(items: Item[], size: number): Item[][] {
	const count = Math.ceil(items.length / size);
	return Array.from({ length: count }, (_, at) => items.slice(at * size, (at + 1) * size));
}

function heldCopies({ runtime }: StoreScope, user: User): Copies {
	const copies = runtime.cache(COPIES).get(user.shelf.id);
	if (copies) return copies;
	const empty: Copies = new Map();
	runtime.cache(COPIES).set(user.shelf.id, empty);
	return empty;
}

function updateCacheSize({ runtime }: StoreScope, user: User, copies: Copies): void {
	const cache = runtime.cache(COPIES);
	const bytes = [...copies.values()].reduce((sum, copy) => sum + sizeOfCopy(copy), 0);
	// If an erasure has emptied the cache meanwhile, they must not be put back.
	if (cache.get(user.shelf.id) === copies) cache.set(user.shelf.id, copies, bytes);
}

function isCurrent(copy: Copy | undefined, { at }: Listed, now: number): boolean {
	return copy?.at === at && (copy.block !== undefined || now - at > ARRIVAL_MS);
}

async function refreshCopies(scope: StoreScope, user: User, listed: Listed[], copies: Copies) {
	const isStale = (each: Listed) => !isCurrent(copies.get(each.storedKey), each, scope.now());
	const reached = new Set<string>();
	let bytes = 0;
	for (const page of chunks(listed, READ_TOGETHER)) {
		const stale = bytes > MAX_USER_BYTES ? [] : page.filter(isStale);
		if (stale.length > 0) {
			const names = stale.map(({ storedKey }) => copyName(storedKey));
			const { documents, generation } = await user.shelf.read({ documents: names });
			for (const [at, { storedKey }] of stale.entries()) {
				const stored = documents.get(names[at] ?? '');
				const copy = stored && decodeCopy(stored.value);
				if (copy) copies.set(storedKey, copy);
			}
			for (const some of chunks(stale.filter(isStale), MADE_TOGETHER)) {
				const made = some.map(async (each) => {
					copies.set(each.storedKey, await makeCopy({ scope, user, generation }, each));
				});
				await Promise.all(made);
			}
		}
		if (bytes > MAX_USER_BYTES) break;
		for (const { storedKey } of page) {
			reached.add(storedKey);
			bytes += sizeOfCopy(copies.get(storedKey));
		}
	}
	for (const storedKey of copies.keys()) if (!reached.has(storedKey)) copies.delete(storedKey);
	updateCacheSize(scope, user, copies);
}

/** The copies of the user's conversations that were active since a time, newest first. */
export async function copiesOf(
	scope: StoreScope,
	user: User,
	{ except, since }: { except?: string; since?: number },
) {
	const all = await user.conversations.page({ since, limit: MAX_CONVERSATIONS });
	const listed = all.filter(({ storedKey }) => storedKey !== except);
	if (listed.length === 0) return [];
	const copies = heldCopies(scope, user);
	const update = scope.runtime.oneAtATime(user.shelf.id, 'copying', () =>
		refreshCopies(scope, user, listed, copies),
	);
	await withTimeout(update, CATCH_UP_WAIT_MS).catch((error: unknown) => {
		if (!(error instanceof TimeoutError)) throw error;
		scope.observer.warn(
			`Recall has read ${copies.size} of this user's ${listed.length} other conversations so far, and goes on with the rest.`,
		);
	});
	return listed.flatMap((each) => {
		const copy = copies.get(each.storedKey);
		return copy?.block ? { listed: each, block: copy.block, isPartial: copy.isPartial } : [];
	});
}

/** Makes a copy anew, after its conversation got vectors or proved to have changed. */
export async function renewCopy(scope: StoreScope, user: User, listed: Listed, wrong?: Position[]) {
	const copies = heldCopies(scope, user);
	const { generation } = await user.shelf.read({});
	copies.set(listed.storedKey, await makeCopy({ scope, user, generation }, listed, wrong));
	updateCacheSize(scope, user, copies);
}
