// How an index is stored in a conversation: one document for each block, and a manifest that lists them.
import { randomBytes } from 'node:crypto';

import type { Position, Session, Snapshot } from '../../../storage/contract';
import { type DocumentsRead, DocumentType } from '../../../storage/documents';
import { PAGE_BYTES } from '../../../storage/paging';
import type { Transaction } from '../../../storage/transaction';
import {
	type Block,
	blockOf,
	bytesOf,
	decodeBlock,
	encodeBlock,
	type Passage,
	positionAt,
	rowsIn,
} from './block';

export const MANIFEST = 'recall';
/** Increase this when pieces, terms or blocks are computed differently. An index of another format is rebuilt. */
const INDEX_FORMAT = 1;
/** A block with this many passages is full. The limit bounds what one change has to rewrite. */
export const BLOCK_ROWS = 128;
/** The name prefix of a segment that Max Stored Turns is about to delete. */
const ABOUT_TO_BE_TRIMMED = `${MANIFEST}-leaving`;

/** A stored block. Segments are immutable, so a changed block gets a new name. */
export interface Segment {
	name: string;
	block: Block;
}

/** What the manifest says of a segment. */
export interface Listing {
	name: string;
	first: string;
	last: string;
	bytes: number;
}

export interface Manifest {
	/** '' when none is stored. */
	version: string;
	listings: Listing[];
	/** The vectors of entries that an edit has moved, until those are indexed at their new positions. */
	moved: Listing[];
	readable: boolean;
}

const newName = (start: string) => `${start}:${randomBytes(9).toString('base64url')}`;

export function segmentOf(passages: Passage[]): Segment {
	return { name: newName(MANIFEST), block: blockOf(passages) };
}

/** Splits passages into groups, and never separates the passages of one entry. */
function grouped(passages: Passage[], startsGroup: (next: Passage, open: Passage[]) => boolean) {
	const groups: Passage[][] = [];
	for (const passage of passages) {
		const open = groups.at(-1);
		if (open && (passage.piece > 0 || !startsGroup(passage, open))) open.push(passage);
		else groups.push([passage]);
	}
	return groups;
}

export function segmentsOf(passages: Passage[]): Segment[] {
	return grouped(passages, (_next, open) => open.length >= BLOCK_ROWS).map(segmentOf);
}

/** Makes one segment for each turn, so that the next trims only delete segments and rewrite none. */
export function segmentPerTurn(passages: Passage[]): Segment[] {
	return grouped(passages, ({ source }) => source === 'user').map((turn) => ({
		name: newName(ABOUT_TO_BE_TRIMMED),
		block: blockOf(turn),
	}));
}

/**
 * The newest segments, which are merged with new passages and rewritten. Vectors are large, so segments
 * with vectors are merged only once they add up to a full block.
 */
export function segmentsToExtend(segments: Segment[]): Segment[] {
	const isClosed = ({ name, block }: Segment) =>
		rowsIn(block) >= BLOCK_ROWS || name.startsWith(ABOUT_TO_BE_TRIMMED);
	const open = segments.slice(segments.findLastIndex(isClosed) + 1);
	if (open.reduce((rows, { block }) => rows + rowsIn(block), 0) >= BLOCK_ROWS) return open;
	return open.slice(-1).filter(({ block }) => !block.vectors);
}

export function lastPositionIn(block: Block): Position {
	return positionAt(block.table, rowsIn(block) - 1);
}

export function listingOf({ name, block }: Segment): Listing {
	const first = String(positionAt(block.table, 0));
	return { name, first, last: String(lastPositionIn(block)), bytes: bytesOf(block) };
}

interface StoredManifest {
	format: number;
	listings: Listing[];
	moved?: Listing[];
}

/** The list of a conversation's segments. An index of another format is not readable, and is built again. */
export const ManifestDocument = new DocumentType<StoredManifest>({
	name: MANIFEST,
	empty: () => ({ format: 0, listings: [] }),
});

/** A lock that the embedding worker holds, so that no other worker pays for the same passages. */
export const EmbeddingClaim = new DocumentType<object | undefined>({
	name: `${MANIFEST}-claim`,
	empty: () => undefined,
});

export function manifestIn(read: DocumentsRead): Manifest {
	const { format, listings, moved = [] } = ManifestDocument.from(read);
	const version = ManifestDocument.versionIn(read);
	return { version, listings, moved, readable: format === INDEX_FORMAT };
}

export function segmentIn(
	snapshot: Pick<Snapshot, 'documents'>,
	name: string,
): Segment | undefined {
	const document = snapshot.documents.get(name);
	const block = document && decodeBlock(document.value);
	return block && { name, block };
}

/** Reads segments in pages of bounded size. The result has them by name, and lacks those that are not stored. */
export async function readSegments(
	session: Session,
	listings: Listing[],
): Promise<Map<string, Segment>> {
	const found = new Map<string, Segment>();
	const unread = [...listings];
	while (unread.length > 0) {
		let bytes = 0;
		const firstOver = unread.findIndex((listing) => (bytes += listing.bytes) > PAGE_BYTES);
		const page = unread.splice(0, firstOver < 0 ? Infinity : Math.max(firstOver, 1));
		const snapshot = await session.read({ documents: page.map(({ name }) => name) });
		for (const { name } of page) {
			const segment = segmentIn(snapshot, name);
			if (segment) found.set(name, segment);
		}
	}
	return found;
}

/**
 * Replaces the manifest, writes the new segments, and removes those that are no longer listed. Even an
 * unchanged manifest gets a new version, which stops a writer who has read entries that are now deleted.
 */
export function storeIndex(
	tx: Transaction,
	listings: Listing[],
	added: Segment[],
	moved: Segment[] = [],
): void {
	const kept = new Set(listings.map(({ name }) => name));
	const before = tx.get(ManifestDocument);
	for (const { name } of [...before.listings, ...(before.moved ?? [])])
		if (!kept.has(name)) tx.setRaw(name, undefined);
	for (const { name, block } of [...added, ...moved])
		tx.setRaw(name, { value: encodeBlock(block), version: name });
	tx.set(ManifestDocument, {
		format: INDEX_FORMAT,
		listings,
		moved: moved.length > 0 ? moved.map(listingOf) : undefined,
	});
}
