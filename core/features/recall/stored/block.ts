/**
 * The index is a list of blocks, each with the terms of some passages in the order of the log. A
 * block is searched as it is stored, by a scan, so loading one costs no more than reading it.
 */
import {
	type Model,
	type Vector,
	vectorAt,
	type Vectors,
	vectorsOf,
} from '../../../models/vectors';
import type { Position } from '../../../storage/contract';

const SOURCES = ['user', 'reply', 'tool'] as const;

/**
 * What the index stores about one piece of a message. The text itself is not stored, so a hit is read from
 * its entry.
 */
export interface Passage {
	position: Position;
	/** Which of the entry's pieces it is. */
	piece: number;
	/** How many pieces the entry has. */
	pieces: number;
	source: (typeof SOURCES)[number];
	/** The piece consists of a single question. */
	onlyAsks: boolean;
	/** A hash of the entry, which shows whether it has changed since. */
	fingerprint: number;
	/** When it was said, in minutes since 1970, or 0 if that is unknown. */
	minute: number;
	/** A hash of the ID of the user whose turn it is, or 0. */
	user: number;
	/** A hash of the workflow that stored it, or 0. */
	workflow: number;
	language: number;
	/** The text's size according to `sizeOf`, or 0 for an entry without searchable text. */
	size: number;
	terms: Uint32Array;
	vector?: Vector;
}

export type Row = Omit<Passage, 'terms' | 'vector'>;

export interface Block {
	/** A row of numbers for each passage. */
	table: Uint32Array;
	/** The terms of all passages, concatenated in row order. */
	terms: Uint32Array;
	vectors?: Vectors;
}

/** The columns of a row. `low` and `high` are the halves of the position. `shape` and `lengths` are bit fields. */
export const COLUMN = {
	low: 0,
	high: 1,
	fingerprint: 2,
	minute: 3,
	user: 4,
	shape: 5,
	lengths: 6,
	workflow: 7,
};
export const ROW = 8;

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
		table.set([...halves, fingerprint, minute, user, shape, lengths, passage.workflow], row * ROW);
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
		workflow: cell(COLUMN.workflow),
		size: sizeIn(cell(COLUMN.lengths)),
	};
}

/** The hashes of the workflows that stored a block's passages. */
export function workflowsIn({ table }: Block): number[] {
	const workflows = new Set<number>();
	for (let cell = COLUMN.workflow; cell < table.length; cell += ROW)
		workflows.add(table[cell] ?? 0);
	return [...workflows];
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

/**
 * The header's length in 32-bit numbers. It is followed by the table, the terms, and the vectors' scales
 * and values.
 */
const HEADER = 4;
/** A flag in the header's row count. Blocks of formats 2 and 3 have neither this flag nor the workflow column. */
const HAS_WORKFLOWS = 2 ** 31;

function withWorkflowColumn(older: Uint32Array, rows: number): Uint32Array {
	const width = COLUMN.workflow;
	const table = new Uint32Array(rows * ROW);
	for (let row = 0; row < rows; row++)
		table.set(older.subarray(row * width, (row + 1) * width), row * ROW);
	return table;
}

export function encodeBlock({ table, terms, vectors }: Block): Buffer {
	const { name = 0, signature = 0 } = vectors?.model ?? {};
	const header = Uint32Array.of(HAS_WORKFLOWS + table.length / ROW, terms.length, name, signature);
	const arrays = [header, table, terms, ...(vectors ? [vectors.scales, vectors.values] : [])];
	return Buffer.concat(
		arrays.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength)),
	);
}

/** Returns undefined if the bytes are not a valid block. */
export function decodeBlock(bytes: Buffer): Block | undefined {
	if (bytes.length < HEADER * 4) return undefined;
	// A copy, because a driver's buffer may be unaligned, or part of a far larger one.
	const { buffer } = new Uint8Array(bytes);
	const [count = 0, termCount = 0, name = 0, signature = 0] = new Uint32Array(buffer, 0, HEADER);
	const rows = count % HAS_WORKFLOWS;
	const width = count >= HAS_WORKFLOWS ? ROW : COLUMN.workflow;
	const termsStart = (HEADER + rows * width) * 4;
	const scalesStart = termsStart + termCount * 4;
	if (rows === 0 || scalesStart > bytes.length) return undefined;
	const stored = new Uint32Array(buffer, HEADER * 4, rows * width);
	const table = width === ROW ? stored : withWorkflowColumn(stored, rows);
	const terms = new Uint32Array(buffer, termsStart, termCount);
	if (scalesStart === bytes.length) return { table, terms };
	const valuesStart = scalesStart + rows * 4;
	if (valuesStart >= bytes.length || (bytes.length - valuesStart) % rows !== 0) return undefined;
	const scales = new Float32Array(buffer, scalesStart, rows);
	const values = new Int8Array(buffer, valuesStart);
	return { table, terms, vectors: { model: { name, signature }, scales, values } };
}

/** The model of this name that made the newest vectors. */
export function latestModel(blocks: Block[], name: number): Model | undefined {
	return blocks.findLast(({ vectors }) => vectors?.model.name === name)?.vectors?.model;
}
