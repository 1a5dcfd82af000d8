/**
 * The index is a list of blocks, each with the terms of some passages in the order of the log. A
 * block is searched as it is stored, by a scan, so loading one costs no more than reading it.
 */
import type { Position } from '../stores/contract';
import { type Vector, vectorAt, type Vectors, vectorsOf } from './vectors';

const SOURCES = ['user', 'reply', 'tool'] as const;

/** What is remembered of a piece of a message. Its text is not: a hit is read from the store again. */
export interface Passage {
	position: Position;
	/** Which of the entry's pieces it is. */
	piece: number;
	/** How many pieces the entry has. */
	pieces: number;
	source: (typeof SOURCES)[number];
	/** It is a question and nothing else. */
	onlyAsks: boolean;
	/** Of the entry, as it was read. */
	fingerprint: number;
	/** Since 1970, or 0 when that is not known. */
	minute: number;
	/** A hash of whose turn it is, or 0. */
	user: number;
	language: number;
	/** As `sizeOf` gives it. 0 for an entry with nothing to find. */
	size: number;
	terms: Uint32Array;
	vector?: Vector;
}

export type Row = Omit<Passage, 'terms' | 'vector'>;

export interface Block {
	/** A row of numbers for each passage. */
	table: Uint32Array;
	/** The terms of one passage after those of the other. */
	terms: Uint32Array;
	vectors?: Vectors;
}

export const COLUMN = { low: 0, high: 1, fingerprint: 2, minute: 3, user: 4, shape: 5, lengths: 6 };
export const ROW = 7;

export const pieceIn = (shape: number) => shape & 0xff;
export const pieceCountIn = (shape: number) => (shape >>> 8) & 0xff;
export const sourceIn = (shape: number) => SOURCES[(shape >>> 16) & 0xf] ?? 'tool';
export const onlyAsksIn = (shape: number) => ((shape >>> 20) & 1) === 1;
export const languageIn = (shape: number) => shape >>> 24;
export const sizeIn = (lengths: number) => lengths & 0xffff;
export const termCountIn = (lengths: number) => lengths >>> 16;

export function rowsIn(block: Block): number {
	return block.table.length / ROW;
}

export function blockOf(passages: Passage[]): Block {
	const table = new Uint32Array(passages.length * ROW);
	const terms = new Uint32Array(passages.reduce((sum, each) => sum + each.terms.length, 0));
	let offset = 0;
	for (const [row, passage] of passages.entries()) {
		const { position, fingerprint, minute, user, piece, pieces, language } = passage;
		const kind = SOURCES.indexOf(passage.source) | (Number(passage.onlyAsks) << 4);
		const shape = piece | (pieces << 8) | (kind << 16) | (language << 24);
		const lengths = passage.size | (passage.terms.length << 16);
		const halves = [position, position >> 32n].map((half) => Number(BigInt.asUintN(32, half)));
		table.set([...halves, fingerprint, minute, user, shape, lengths], row * ROW);
		terms.set(passage.terms, offset);
		offset += passage.terms.length;
	}
	return { table, terms, vectors: vectorsOf(passages.map(({ vector }) => vector)) };
}

export function positionAt(table: Uint32Array, row: number): Position {
	const [low = 0, high = 0] = table.subarray(row * ROW);
	return BigInt.asIntN(64, (BigInt(high) << 32n) | BigInt(low));
}

export function rowAt(table: Uint32Array, row: number): Row {
	const cell = (column: number) => table[row * ROW + column] ?? 0;
	const shape = cell(COLUMN.shape);
	return {
		position: positionAt(table, row),
		piece: pieceIn(shape),
		pieces: pieceCountIn(shape),
		source: sourceIn(shape),
		onlyAsks: onlyAsksIn(shape),
		language: languageIn(shape),
		fingerprint: cell(COLUMN.fingerprint),
		minute: cell(COLUMN.minute),
		user: cell(COLUMN.user),
		size: sizeIn(cell(COLUMN.lengths)),
	};
}

export function passagesIn(block: Block): Passage[] {
	let offset = 0;
	return Array.from({ length: rowsIn(block) }, (_, row) => {
		const count = termCountIn(block.table[row * ROW + COLUMN.lengths] ?? 0);
		const terms = block.terms.subarray(offset, (offset += count));
		const vector = block.vectors && vectorAt(block.vectors, row);
		return Object.assign(rowAt(block.table, row), { terms, vector });
	});
}

export function bytesOf({ table, terms, vectors }: Block): number {
	const vectorBytes = vectors ? vectors.values.byteLength + vectors.scales.byteLength : 0;
	return table.byteLength + terms.byteLength + vectorBytes;
}
