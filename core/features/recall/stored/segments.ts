// How blocks lie in a session's documents: one document each, and a manifest that lists them.
import { randomBytes } from 'node:crypto';

import { jsonDocument, jsonIn } from '../../../storage/documents';
import { asArray } from '../../../util/json';
import type { Document, Position, Snapshot } from '../../../storage/contract';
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

export function manifestIn(snapshot: Pick<Snapshot, 'documents'>): Manifest {
	const stored = jsonIn<{ format: number; listings: Listing[] }>(snapshot, MANIFEST);
	return {
		version: snapshot.documents.get(MANIFEST)?.version ?? '',
		listings: asArray(stored?.listings) as Listing[],
		readable: stored?.format === INDEX_FORMAT,
	};
}

export function segmentIn(
	snapshot: Pick<Snapshot, 'documents'>,
	name: string,
): Segment | undefined {
	const document = snapshot.documents.get(name);
	const block = document && decodeBlock(document.value);
	return block && { name, block };
}

/** What turns the stored index into one of these listings, of which `added` are not stored yet. */
export function replacing(stored: Manifest, listings: Listing[], added: Segment[]) {
	const kept = new Set(listings.map(({ name }) => name));
	const manifest = jsonDocument({ format: INDEX_FORMAT, listings });
	const put: Record<string, Document> = { [MANIFEST]: manifest };
	for (const { name, block } of added) put[name] = { value: encodeBlock(block), version: name };
	const remove = stored.listings.map(({ name }) => name).filter((name) => !kept.has(name));
	return {
		changes: { expect: { documents: { [MANIFEST]: stored.version } }, put, remove },
		manifest: { version: manifest.version, listings, readable: true },
	};
}
