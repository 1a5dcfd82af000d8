// Opens and saves a conversation's index. It is stored in the conversation's documents, and cached in this
// process.
import type { CacheKind } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import type { Position, Session, Span } from '../../storage/contract';
import { firstPage, type Page, PAGE_BYTES } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { update } from '../../storage/update';
import { indexNewEntries, reindexEntries } from './indexing';
import { SEARCHED } from './passages';
import { type Block, bytesOf, passagesIn, positionAt } from './stored/block';
import {
	listingOf,
	type Manifest,
	MANIFEST,
	ManifestDocument,
	manifestIn,
	readSegments,
	type Segment,
	segmentsOf,
	storeIndex,
} from './stored/segments';

export type IndexScope = Pick<Scope, 'session' | 'runtime'>;

export interface SessionIndex {
	segments: Segment[];
	/** The stored manifest, which may lag behind `segments`. */
	stored: Manifest;
	/** The read that `stored` comes from, without its entries. A save is conditional on it. */
	snapshot: Page;
	/** Roughly how many passages the stored index lacks. Infinity forces a save. */
	unsaved: number;
}

/** Together with the cache of extracts, this makes 128 MB. */
const INDEXES: CacheKind<SessionIndex> = { maxBytes: 96 * 2 ** 20 };
/** The heap memory that a segment takes in addition to its arrays, in bytes. */
export const SEGMENT_OVERHEAD = 1200;
const MAX_READ_ATTEMPTS = 3;
/** The manifest is read with the newest entries, as the index may lack the last turn or two. */
const HEAD = { ...SEARCHED, firstPage: 8, documents: [MANIFEST] };

export function blocksOf(index: SessionIndex | undefined): Block[] {
	return index?.segments.map(({ block }) => block) ?? [];
}

function cacheIndex({ session, runtime }: IndexScope, index: SessionIndex): SessionIndex {
	const bytes = index.segments.reduce(
		(sum, { block }) => sum + bytesOf(block) + SEGMENT_OVERHEAD,
		0,
	);
	if (bytes > 0) runtime.cache(INDEXES).set(session.id, index, bytes);
	else runtime.cache(INDEXES).delete(session.id);
	return index;
}

/** The manifest's segments, up to the first that the store lacks. */
async function listedSegments(session: Session, { listings, readable }: Manifest, held: Segment[]) {
	if (!readable) return [];
	const byName = new Map(held.map((segment) => [segment.name, segment]));
	const missing = listings.filter(({ name }) => !byName.has(name));
	for (const [name, segment] of await readSegments(session, missing)) byName.set(name, segment);
	const gap = listings.findIndex(({ name }) => !byName.has(name));
	return listings.slice(0, gap < 0 ? undefined : gap).flatMap(({ name }) => byName.get(name) ?? []);
}

/** Keeps only what a commit's conditions need, so that the cache holds nobody's words. */
function snapshotOf(read: Page): Page {
	const documents = new Map([...read.documents].filter(([name]) => name === MANIFEST));
	return { ...read, entries: [], documents };
}

async function loadStoredIndex({ session, runtime }: IndexScope, given?: Page) {
	const known = runtime.cache(INDEXES).get(session.id);
	let segments = known?.segments ?? [];
	for (let reading = 1; ; reading++) {
		const head = (reading === 1 && given) || (await firstPage(session, 'newest', HEAD));
		const { revision } = head;
		const stored = manifestIn(head);
		if (known?.stored.version === stored.version && known.snapshot.revision === revision) {
			return { head, known, moved: [] };
		}
		segments = await listedSegments(session, stored, segments);
		// Another worker may have replaced a segment since the manifest was read.
		const isWhole = segments.length === stored.listings.length;
		if (isWhole || reading === MAX_READ_ATTEMPTS) {
			const moved = stored.readable
				? [...(await readSegments(session, stored.moved)).values()]
				: [];
			const unsaved = isWhole && stored.moved.length === 0 ? 0 : Infinity;
			return { head, known: { segments, stored, snapshot: snapshotOf(head), unsaved }, moved };
		}
	}
}

/**
 * Loads the index and adds any newer entries to it. `wrong` lists entries that no longer match their
 * passages, which are indexed again. `loaded` is a recent read of the newest entries and the manifest.
 */
export async function openIndex(scope: IndexScope, wrong: Position[] = [], loaded?: Page) {
	return (await openIndexAndHead(scope, wrong, loaded)).index;
}

/** As `openIndex`, and also returns the newest entries that it read. */
export function openIndexAndHead(
	scope: IndexScope,
	wrong: Position[] = [],
	loaded?: Page,
): Promise<{ index: SessionIndex; head: Page }> {
	const { session, runtime } = scope;
	return runtime.oneAtATime(session.id, 'indexing', async () => {
		const { known, head, moved } = await loadStoredIndex(
			scope,
			wrong.length > 0 ? undefined : loaded,
		);
		const checked =
			wrong.length > 0 ? await reindexEntries(session, known.segments, wrong) : known.segments;
		const { segments, added } = await indexNewEntries(session, checked, head, moved);
		const unsaved = wrong.length > 0 ? Infinity : known.unsaved + added;
		return { index: cacheIndex(scope, { ...known, segments, unsaved }), head };
	});
}

/**
 * A trim normally stops a stale save by changing the manifest. Before the first save there is no manifest,
 * so that save drops the trimmed passages itself, and is conditional on the oldest entry still being
 * stored.
 */
async function dropTrimmedPassages(session: Session, segments: Segment[]) {
	const { entries } = await session.read({ entries: { end: 'oldest', limit: 1, maxBytes: 1 } });
	const [anchor] = entries;
	if (!anchor) return undefined;
	const span: Span = { from: anchor.position, count: 0, anchor };
	const left = segments.flatMap((segment) =>
		positionAt(segment.block.table, 0) >= anchor.position
			? segment
			: segmentsOf(passagesIn(segment.block).filter(({ position }) => position >= anchor.position)),
	);
	return { segments: left, span };
}

/** The first segments, with about a page of new ones among them. */
function nextStep(segments: Segment[], isNew: (segment: Segment) => boolean): Segment[] {
	// An index is only ever extended at its end, so no step may stop before a segment that is stored.
	const earliestEnd = segments.findLastIndex((segment) => !isNew(segment)) + 1;
	let bytes = 0;
	const last = segments.findIndex((segment, at) => {
		bytes += isNew(segment) ? bytesOf(segment.block) : 0;
		return bytes > PAGE_BYTES && at >= earliestEnd;
	});
	return last < 0 ? segments : segments.slice(0, last + 1);
}

/**
 * Adds the next step of a save to an update. Returns the index as it will be after the commit, or
 * undefined if the conversation is empty.
 */
async function saveStepIn(tx: Transaction, scope: IndexScope, index: SessionIndex) {
	const { version, listings } = manifestIn(tx.read);
	const start = version
		? { segments: index.segments, span: undefined }
		: await dropTrimmedPassages(scope.session, index.segments);
	if (!start) return undefined;
	const { segments, span } = start;
	const storedNames = new Set(listings.map(({ name }) => name));
	const isNew = ({ name }: Segment) => !storedNames.has(name);
	const step = nextStep(segments, isNew);
	storeIndex(tx, step.map(listingOf), step.filter(isNew));
	if (span) tx.expect({ span });

	const unsaved = step.length === segments.length ? 0 : Infinity;
	const saved = { ...index, segments, unsaved, snapshot: snapshotOf(tx.read) };
	tx.afterCommit(() => {
		tx.applyTo(saved.snapshot);
		saved.stored = manifestIn(saved.snapshot);
		cacheIndex(scope, saved);
	});
	return saved;
}

/** Stores what the store lacks, in steps of bounded size. Returns false if another writer was first. */
export async function saveIndex(scope: IndexScope, index: SessionIndex): Promise<boolean> {
	const reading = { documents: [ManifestDocument], loaded: index.snapshot };
	const { result: saved } = await update(scope.session, reading, (tx) =>
		tx.read === index.snapshot ? saveStepIn(tx, scope, index) : undefined,
	);
	if (!saved) return false;
	return saved.unsaved === 0 || (await saveIndex(scope, saved));
}

/** Changes the index and stores it. After a conflict, `change` runs again on the newer index. */
export async function updateIndex(
	scope: IndexScope,
	{ opened, wrong }: { opened: SessionIndex; wrong: Position[] },
	change: (segments: Segment[], tx: Transaction) => Segment[],
): Promise<void> {
	const reading = { documents: [ManifestDocument], loaded: opened.snapshot };
	const { result: saved } = await update(scope.session, reading, async (tx) => {
		const isCurrent = tx.read === opened.snapshot && wrong.length === 0;
		const index = isCurrent ? opened : await openIndex(scope, wrong);
		const segments = change(index.segments, tx);
		return segments.length > 0 ? await saveStepIn(tx, scope, { ...index, segments }) : undefined;
	});
	if (saved?.unsaved) await saveIndex(scope, saved);
}
