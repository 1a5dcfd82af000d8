// A session's index: stored in its documents, with this process's cache in front.
import { firstPage, type Page, PAGE_BYTES } from '../../log';
import { type Block, bytesOf } from '../../recall-index/block';
import {
	type Manifest,
	MANIFEST,
	manifestIn,
	type Segment,
	segmentIn,
} from '../../recall-index/segments';
import type { CacheKind } from '../../runtime';
import type { Scope } from '../../scope';
import type { Position, Session } from '../../stores/contract';
import { whatToGrant } from '../../stores/rights';
import { extended, repaired } from './indexing';
import { SEARCHED } from './passages';

export type IndexScope = Pick<Scope, 'session' | 'runtime'>;

export interface SessionIndex {
	segments: Segment[];
	/** What the store holds of them. */
	stored: Manifest;
	revision: string;
	/** About how many passages the store lacks, or has wrong. */
	unsaved: number;
	/** Why the store cannot keep an index. */
	unstorable?: string;
}

/** With the cache of users' other conversations, 128 MB. */
const INDEXES: CacheKind<SessionIndex> = { maxBytes: 96 * 2 ** 20 };
/** What the objects around a block's bytes take on the heap. */
export const SEGMENT_OVERHEAD = 1200;
const MAX_READINGS = 3;
/** With the manifest come enough entries for a turn or two that the index may lack. */
const HEAD = { ...SEARCHED, firstPage: 8, documents: [MANIFEST] };

export function blocksOf(index: SessionIndex | undefined): Block[] {
	return index?.segments.map(({ block }) => block) ?? [];
}

export function remember({ session, runtime }: IndexScope, index: SessionIndex): SessionIndex {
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
		const unstorable = whatToGrant(head);
		const stored = manifestIn(head);
		if (known?.stored.version === stored.version && known.revision === revision) {
			return { head, known: { ...known, unstorable } };
		}
		segments = await listedSegments(session, stored, segments);
		// Another worker may have replaced a segment since the manifest was read.
		const isWhole = segments.length === stored.listings.length;
		if (isWhole || reading === MAX_READINGS) {
			const unsaved = isWhole ? 0 : Infinity;
			return { head, known: { segments, stored, revision, unstorable, unsaved } };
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
		const sound =
			wrong.length > 0 ? await repaired(session, known.segments, wrong) : known.segments;
		const { segments, added } = await extended(session, sound, head);
		const unsaved = wrong.length > 0 ? Infinity : known.unsaved + added;
		return { index: remember(scope, { ...known, segments, unsaved }), head };
	});
}
