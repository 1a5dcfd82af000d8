// Opens and saves a session's index. It is stored in the session's documents, and cached in this process.
import type { CacheKind } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import type { Document, Position, Session, Span } from '../../storage/contract';
import { firstPage, type Page, PAGE_BYTES } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { extended, repaired } from './indexing';
import { SEARCHED } from './passages';
import { type Block, bytesOf, passagesIn, positionAt } from './stored/block';
import {
	INDEX_FORMAT,
	listingOf,
	type Manifest,
	MANIFEST,
	ManifestDocument,
	manifestIn,
	type Segment,
	segmentIn,
	segmentsOf,
	storeIndex,
} from './stored/segments';

export type IndexScope = Pick<Scope, 'session' | 'runtime'>;

export interface SessionIndex {
	segments: Segment[];
	/** What the store holds of them. */
	stored: Manifest;
	revision: string;
	/** About how many passages the store lacks, or has wrong. */
	unsaved: number;
}

/** Together with the cache of copies, this makes 128 MB. */
const INDEXES: CacheKind<SessionIndex> = { maxBytes: 96 * 2 ** 20 };
/** What the objects around a block's bytes take on the heap. */
export const SEGMENT_OVERHEAD = 1200;
const MAX_READINGS = 3;
/** The manifest is read with the newest entries, as the index may lack the last turn or two. */
const HEAD = { ...SEARCHED, firstPage: 8, documents: [MANIFEST] };

export function blocksOf(index: SessionIndex | undefined): Block[] {
	return index?.segments.map(({ block }) => block) ?? [];
}

function remember({ session, runtime }: IndexScope, index: SessionIndex): SessionIndex {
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
	const byName = new Map<string, Segment | undefined>(held.map((each) => [each.name, each]));
	const wanted = listings.filter(({ name }) => !byName.has(name));
	while (wanted.length > 0) {
		let bytes = 0;
		const over = wanted.findIndex((listing) => (bytes += listing.bytes) > PAGE_BYTES);
		const documents = wanted.splice(0, over < 0 ? Infinity : over || 1).map(({ name }) => name);
		const snapshot = await session.read({ documents });
		for (const name of documents) byName.set(name, segmentIn(snapshot, name));
	}
	const gap = listings.findIndex(({ name }) => !byName.get(name));
	return listings.slice(0, gap < 0 ? undefined : gap).flatMap(({ name }) => byName.get(name) ?? []);
}

async function lastKnown({ session, runtime }: IndexScope, given?: Page) {
	const known = runtime.cache(INDEXES).get(session.id);
	let segments = known?.segments ?? [];
	for (let reading = 1; ; reading++) {
		const head = (reading === 1 && given) || (await firstPage(session, 'newest', HEAD));
		const { revision } = head;
		const stored = manifestIn(head);
		if (known?.stored.version === stored.version && known.revision === revision) {
			return { head, known };
		}
		segments = await listedSegments(session, stored, segments);
		// Another worker may have replaced a segment since the manifest was read.
		const isWhole = segments.length === stored.listings.length;
		if (isWhole || reading === MAX_READINGS) {
			const unsaved = isWhole ? 0 : Infinity;
			return { head, known: { segments, stored, revision, unsaved } };
		}
	}
}

/**
 * The index, up to date with the log. `wrong` names entries that were not as it had them. `loaded` is a
 * read of the newest entries and the manifest from a moment ago.
 */
export async function openIndex(scope: IndexScope, wrong: Position[] = [], loaded?: Page) {
	return (await openIndexAndHead(scope, wrong, loaded)).index;
}

/** The same, with the newest entries that were read for it. */
export function openIndexAndHead(
	scope: IndexScope,
	wrong: Position[] = [],
	loaded?: Page,
): Promise<{ index: SessionIndex; head: Page }> {
	const { session, runtime } = scope;
	return runtime.oneAtATime(session.id, 'indexing', async () => {
		const { known, head } = await lastKnown(scope, wrong.length > 0 ? undefined : loaded);
		const checked =
			wrong.length > 0 ? await repaired(session, known.segments, wrong) : known.segments;
		const { segments, added } = await extended(session, checked, head);
		const unsaved = wrong.length > 0 ? Infinity : known.unsaved + added;
		return { index: remember(scope, { ...known, segments, unsaved }), head };
	});
}

/**
 * A trim stops a stale save by changing the manifest. Before the first save there is none, so that save
 * leaves out what was trimmed, and expects the log's first entry to be still there.
 */
async function untrimmed(session: Session, segments: Segment[]) {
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

/** Commits a change to the index as it was read. Gives its new manifest, or undefined if it has changed since. */
export async function saveStep(
	session: Session,
	{ stored, revision }: Pick<SessionIndex, 'stored' | 'revision'>,
	change: (tx: Transaction) => void,
): Promise<Manifest | undefined> {
	const documents = new Map<string, Document>();
	const manifest = ManifestDocument.encode(
		{ format: stored.readable ? INDEX_FORMAT : 0, listings: stored.listings },
		0,
	);
	if (manifest && stored.version) documents.set(MANIFEST, { ...manifest, version: stored.version });
	const read = { documents, revision } as Page;
	const tx = new Transaction(read, new Set([MANIFEST]), false);
	tx.dependOn(ManifestDocument);
	change(tx);
	const commit = tx.toCommit();
	if (commit && !(await session.commit(commit))) return undefined;
	tx.applyTo(read);
	return manifestIn(read);
}

/** Stores what the store lacks, in steps of bounded size. Gives false when another writer was first. */
export async function saveIndex(
	scope: IndexScope,
	index: SessionIndex,
	withLastStep?: (tx: Transaction) => void,
): Promise<boolean> {
	const { session } = scope;
	let { stored } = index;
	const start = stored.version
		? { segments: index.segments, span: undefined }
		: await untrimmed(session, index.segments);
	if (!start) return false;
	const { segments, span } = start;
	for (let done = false; !done;) {
		const names = new Set(stored.listings.map(({ name }) => name));
		const isNew = ({ name }: Segment) => !names.has(name);
		// An index is only ever extended at its end, so no step may stop before a segment that is stored.
		const stopsFrom = segments.findLastIndex((segment) => !isNew(segment)) + 1;
		let bytes = 0;
		const last = segments.findIndex((segment, at) => {
			bytes += isNew(segment) ? bytesOf(segment.block) : 0;
			return bytes > PAGE_BYTES && at >= stopsFrom;
		});
		const step = last < 0 ? segments : segments.slice(0, last + 1);
		done = step.length === segments.length;
		const saved = await saveStep(session, { stored, revision: index.revision }, (tx) => {
			storeIndex(tx, step.map(listingOf), step.filter(isNew));
			if (!stored.version) tx.expect({ span });
			if (done) withLastStep?.(tx);
		});
		if (!saved) return false;
		stored = saved;
	}
	remember(scope, { ...index, segments, stored, unsaved: 0 });
	return true;
}
