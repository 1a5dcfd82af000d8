// Reads the indexes of a user's other conversations, many in each round trip, and caches the user's own
// passages of each.
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Listed, Position, Snapshot } from '../../storage/contract';
import { PAGE_BYTES } from '../../storage/paging';
import { TimeoutError, withTimeout } from '../../util/timing';
import { withAddressees } from './addressees';
import { idHash } from './passages';
import { openIndex, saveIndex, SEGMENT_OVERHEAD } from './session-index';
import { blockOf, bytesOf, type Passage, passagesIn, ROW } from './stored/block';
import { type Listing, MANIFEST, manifestIn, type Segment, segmentIn } from './stored/segments';
import { conversationsToSearch, type Extract, EXTRACTS, type Extracts } from './user-conversations';

/** A user's newest conversations are searched, up to this size in all. */
const MAX_USER_BYTES = 20 * 2 ** 20;
const MAX_EXTRACT_BYTES = 256 * 2 ** 10;
const MANIFESTS_PER_READ = 128;
const OPENED_TOGETHER = 4;
const CATCH_UP_WAIT_MS = 2000;
/** A conversation is listed before its first turn is stored, so an empty one is checked for this long. */
const ARRIVAL_MS = 60_000;
const MANIFEST_AND_NEWEST = {
	documents: [MANIFEST],
	entries: { end: 'newest', limit: 1, maxBytes: 1, brief: true } as const,
};

/** A conversation, with the segments that its extract can be made from. Undefined if it needs indexing first. */
interface Wanted {
	listed: Listed;
	listings?: Listing[];
	/** The index has older segments than these. */
	hasOlder?: boolean;
}

function extractOf(segments: Segment[], user: User, { at }: Listed): Extract {
	const own = idHash(user.id);
	const newestFirst: Passage[] = [];
	let bytes = 0;
	for (const block of withAddressees(segments.map(({ block }) => block)).reverse()) {
		for (const passage of passagesIn(block).reverse()) {
			if (passage.user !== own) continue;
			bytes += ROW * 4 + passage.terms.byteLength + (passage.vector?.values.length ?? 0);
			if (bytes > MAX_EXTRACT_BYTES)
				return { at, block: blockOf(newestFirst.reverse()), isPartial: true };
			newestFirst.push(passage);
		}
	}
	const block = newestFirst.length > 0 ? blockOf(newestFirst.reverse()) : undefined;
	return { at, block, isPartial: false };
}

/** Brings one conversation's index up to date and stores it, so that the next worker only has to read it. */
async function indexAndExtract(scope: StoreScope, user: User, listed: Listed, wrong?: Position[]) {
	const other = { session: scope.store.sessionAt(listed.storedKey), runtime: scope.runtime };
	const index = await openIndex(other, wrong);
	if (index.unsaved > 0) await saveIndex(other, index);
	return extractOf(index.segments, user, listed);
}

/** Chooses the newest segments that fill an extract, if the stored index reaches the newest entry. */
function segmentsWanted(listed: Listed, head: Snapshot): Wanted {
	const [newest] = head.entries;
	if (!newest) return { listed, listings: [] };
	const { readable, listings } = manifestIn(head);
	if (!readable || listings.at(-1)?.last !== String(newest.position)) return { listed };
	let bytes = 0;
	const oldest = listings.findLastIndex(
		(listing) => (bytes += listing.bytes) > MAX_EXTRACT_BYTES * 1.1,
	);
	return { listed, listings: listings.slice(Math.max(oldest, 0)), hasOlder: oldest > 0 };
}

/** Takes conversations from the front of the queue, until their segments fill one read. */
function takeBatch(queue: Wanted[]): Wanted[] {
	let bytes = 0;
	const last = queue.findIndex(({ listings = [] }) => {
		for (const listing of listings) bytes += listing.bytes;
		return bytes > PAGE_BYTES;
	});
	return queue.splice(0, last < 0 ? Infinity : last + 1);
}

/** Reads the segments of several conversations in one round trip. Returns those that need more than that. */
async function readBatch({ store }: StoreScope, user: User, batch: Wanted[], extracts: Extracts) {
	const stored = batch.filter(({ listings }) => listings?.length);
	// Only equal queries share a round trip. Segment names are random, so each conversation finds only its own.
	const documents = stored.flatMap(({ listings = [] }) => listings.map(({ name }) => name));
	const reads = stored.map(({ listed }) => ({ storedKey: listed.storedKey, query: { documents } }));
	const snapshots = reads.length > 0 ? await store.readMany(reads) : [];
	const unfinished: Listed[] = [];
	for (const wanted of batch) {
		const { listed, listings, hasOlder } = wanted;
		const snapshot = snapshots[stored.indexOf(wanted)];
		const segments = listings?.flatMap(({ name }) => (snapshot && segmentIn(snapshot, name)) ?? []);
		const extract =
			segments && segments.length === listings?.length && extractOf(segments, user, listed);
		// In a group chat, the newest segments may be mostly other people's.
		if (extract && (extract.isPartial || !hasOlder)) extracts.set(listed.storedKey, extract);
		else unfinished.push(listed);
	}
	return unfinished;
}

function sizeOf(extract: Extract | undefined): number {
	return extract?.block ? bytesOf(extract.block) + SEGMENT_OVERHEAD : 200;
}

function chunks<Item>(items: Item[], size: number): Item[][] {
	const count = Math.ceil(items.length / size);
	return Array.from({ length: count }, (_, at) => items.slice(at * size, (at + 1) * size));
}

function cachedExtracts({ runtime }: StoreScope, user: User): Extracts {
	const cached = runtime.cache(EXTRACTS).get(user.shelf.id);
	if (cached) return cached;
	const empty: Extracts = new Map();
	runtime.cache(EXTRACTS).set(user.shelf.id, empty);
	return empty;
}

function updateCacheSize({ runtime }: StoreScope, user: User, extracts: Extracts): void {
	const cache = runtime.cache(EXTRACTS);
	const bytes = [...extracts.values()].reduce((sum, extract) => sum + sizeOf(extract), 0);
	// If an erasure has emptied the cache meanwhile, the extracts must not be put back.
	if (cache.get(user.shelf.id) === extracts) cache.set(user.shelf.id, extracts, bytes);
}

function isCurrent(extract: Extract | undefined, { at }: Listed, now: number): boolean {
	return extract?.at === at && (extract.block !== undefined || now - at > ARRIVAL_MS);
}

/** The newest conversations whose extracts fit in the user's limit. */
function withinLimit(listed: Listed[], extracts: Extracts): Listed[] {
	let bytes = 0;
	const firstOver = listed.findIndex(
		({ storedKey }) => (bytes += sizeOf(extracts.get(storedKey))) > MAX_USER_BYTES,
	);
	return firstOver < 0 ? listed : listed.slice(0, firstOver + 1);
}

async function refresh(scope: StoreScope, user: User, all: Listed[], extracts: Extracts) {
	const searched = () => new Set(withinLimit(all, extracts).map(({ storedKey }) => storedKey));
	const stale = all.filter(
		(listed) => !isCurrent(extracts.get(listed.storedKey), listed, scope.now()),
	);
	for (const page of chunks(stale, MANIFESTS_PER_READ)) {
		if (!searched().has(page[0]?.storedKey ?? '')) break;
		const heads = await scope.store.readMany(
			page.map(({ storedKey }) => ({ storedKey, query: MANIFEST_AND_NEWEST })),
		);
		const queue = page.map((listed, at) => segmentsWanted(listed, heads[at] as Snapshot));
		while (queue[0] && searched().has(queue[0].listed.storedKey)) {
			const unfinished = await readBatch(scope, user, takeBatch(queue), extracts);
			for (const some of chunks(unfinished, OPENED_TOGETHER)) {
				await Promise.all(
					some.map(async (listed) =>
						extracts.set(listed.storedKey, await indexAndExtract(scope, user, listed)),
					),
				);
			}
		}
	}
	const kept = searched();
	for (const storedKey of extracts.keys()) if (!kept.has(storedKey)) extracts.delete(storedKey);
	updateCacheSize(scope, user, extracts);
}

interface Selection {
	/** The stored key of the present conversation. */
	except?: string;
	since?: number;
	/** The user's conversations, if the caller has already listed them. */
	conversations?: Listed[];
}

/** The extracts of the user's conversations that were active since a time, newest first. */
export async function extractsOf(
	scope: StoreScope,
	user: User,
	{ except, since = 0, conversations }: Selection,
) {
	const all = conversations ?? (await conversationsToSearch(user));
	const others = all.filter(({ storedKey, at }) => storedKey !== except && at >= since);
	if (others.length === 0) return [];
	const extracts = cachedExtracts(scope, user);
	const refreshing = scope.runtime.oneAtATime(user.shelf.id, 'extracting', () =>
		refresh(scope, user, others, extracts),
	);
	await withTimeout(refreshing, CATCH_UP_WAIT_MS).catch((error: unknown) => {
		if (!(error instanceof TimeoutError)) throw error;
		scope.observer.warn(
			`Recall has read ${extracts.size} of this user's ${others.length} other conversations so far, and goes on with the rest.`,
		);
	});
	return others.flatMap((listed) => {
		const extract = extracts.get(listed.storedKey);
		return extract?.block ? { listed, block: extract.block, isPartial: extract.isPartial } : [];
	});
}

/** Makes an extract again, after its conversation got vectors or proved to have changed. */
export async function renewExtract(
	scope: StoreScope,
	user: User,
	listed: Listed,
	wrong?: Position[],
) {
	const extracts = cachedExtracts(scope, user);
	extracts.set(listed.storedKey, await indexAndExtract(scope, user, listed, wrong));
	updateCacheSize(scope, user, extracts);
}
