// How blocks lie in a session's documents: one document each, and a manifest that lists them.
import { randomBytes } from 'node:crypto';

import type { Position, Snapshot } from '../../../storage/contract';
import { type DocumentsRead, DocumentType } from '../../../storage/documents';
import { Transaction } from '../../../storage/transaction';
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
/** Goes up when pieces, terms or blocks are made differently. An index of another format is rebuilt. */
export const INDEX_FORMAT = 1;
/** A block of so many passages is full. It bounds what one change has to write again. */
export const BLOCK_ROWS = 128;
/** Starts the name of a segment that Max Stored Turns is about to delete. */
const LEAVING = `${MANIFEST}-leaving`;

/** A block under a name. It never changes: a changed block gets a new name. */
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
	readable: boolean;
}

const newName = (start: string) => `${start}:${randomBytes(9).toString('base64url')}`;

export function segmentOf(passages: Passage[]): Segment {
	return { name: newName(MANIFEST), block: blockOf(passages) };
}

/** An entry's passages stay together. */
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

/** One for each turn, so that the coming trims delete segments and write none. */
export function leavingSegmentsOf(passages: Passage[]): Segment[] {
	return grouped(passages, ({ source }) => source === 'user').map((turn) => ({
		name: newName(LEAVING),
		block: blockOf(turn),
	}));
}

/**
 * The newest segments that are written again together with new passages. Vectors are large, so segments
 * that have them stay as they are until they fill a block between them.
 */
export function segmentsToExtend(segments: Segment[]): Segment[] {
	const isClosed = ({ name, block }: Segment) =>
		rowsIn(block) >= BLOCK_ROWS || name.startsWith(LEAVING);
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

/** The list of a conversation's segments. An index of another format is not readable, and is built again. */
export const ManifestDocument = new DocumentType<{ format: number; listings: Listing[] }>({
	name: MANIFEST,
	empty: () => ({ format: 0, listings: [] }),
});

export function manifestIn(read: DocumentsRead): Manifest {
	const { format, listings } = ManifestDocument.from(read);
	return { version: ManifestDocument.versionIn(read), listings, readable: format === INDEX_FORMAT };
}

export function segmentIn(
	snapshot: Pick<Snapshot, 'documents'>,
	name: string,
): Segment | undefined {
	const document = snapshot.documents.get(name);
	const block = document && decodeBlock(document.value);
	return block && { name, block };
}

/** Turns the stored index into one of these listings, of which `added` are not stored yet. */
export function storeIndex(tx: Transaction, listings: Listing[], added: Segment[]): void {
	const kept = new Set(listings.map(({ name }) => name));
	for (const { name } of tx.get(ManifestDocument).listings)
		if (!kept.has(name)) tx.setRaw(name, undefined);
	for (const { name, block } of added)
		tx.setRaw(name, { value: encodeBlock(block), version: name });
	tx.set(ManifestDocument, { format: INDEX_FORMAT, listings });
}
