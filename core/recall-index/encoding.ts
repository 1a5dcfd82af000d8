// A block as bytes: four numbers, then its table, its terms, and the scales and values of its vectors.
import { type Block, ROW } from './block';

const HEADER = 4;

export function encodeBlock({ table, terms, vectors }: Block): Buffer {
	const { name = 0, signature = 0 } = vectors?.model ?? {};
	const header = Uint32Array.of(table.length / ROW, terms.length, name, signature);
	const arrays = [header, table, terms, ...(vectors ? [vectors.scales, vectors.values] : [])];
	return Buffer.concat(
		arrays.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength)),
	);
}

/** Gives undefined for bytes that are no block. */
export function decodeBlock(bytes: Buffer): Block | undefined {
	if (bytes.length < HEADER * 4) return undefined;
	// A copy, because a driver's buffer may be unaligned, or part of a far larger one.
	const { buffer } = new Uint8Array(bytes);
	const [rows = 0, termCount = 0, name = 0, signature = 0] = new Uint32Array(buffer, 0, HEADER);
	const termsStart = (HEADER + rows * ROW) * 4;
	const scalesStart = termsStart + termCount * 4;
	if (rows === 0 || scalesStart > bytes.length) return undefined;
	const table = new Uint32Array(buffer, HEADER * 4, rows * ROW);
	const terms = new Uint32Array(buffer, termsStart, termCount);
	if (scalesStart === bytes.length) return { table, terms };
	const valuesStart = scalesStart + rows * 4;
	if (valuesStart >= bytes.length || (bytes.length - valuesStart) % rows !== 0) return undefined;
	const scales = new Float32Array(buffer, scalesStart, rows);
	const values = new Int8Array(buffer, valuesStart);
	return { table, terms, vectors: { model: { name, signature }, scales, values } };
}
