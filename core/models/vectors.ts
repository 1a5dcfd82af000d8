/** Tells one embeddings model from another. */
export interface Model {
	/** A hash of its settings and its number of dimensions. */
	name: number;
	/**
	 * A 32-bit SimHash of the model's vector for a fixed text. It detects a server that swaps models under
	 * one name.
	 */
	signature: number;
}

/** Rounding errors flip one or two bits of the signature, while a different model flips about half of them. */
const MAX_FLIPPED_SIGNS = 5;

export function isSameModel(one: Model | undefined, other: Model): boolean {
	if (one?.name !== other.name) return false;
	let flipped = 0;
	for (let bits = one.signature ^ other.signature; bits !== 0; bits &= bits - 1) flipped++;
	return flipped <= MAX_FLIPPED_SIGNS;
}

/** A unit vector, quantised to one byte for each dimension. `values` times `scale` has the length 1. */
export interface Vector {
	model: Model;
	scale: number;
	values: Int8Array;
}

/** The vectors of a block's passages, all of one model. A passage without one yet has the scale 0. */
export interface Vectors {
	model: Model;
	scales: Float32Array;
	values: Int8Array;
}

/** The scale for a passage that the model refused, which is not sent again. */
const REFUSED = -1;

export function refusedBy(model: Model, dimensions: number): Vector {
	return { model, scale: REFUSED, values: new Int8Array(dimensions) };
}

export function quantized(numbers: number[], model: Model): Vector {
	const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0) || 1;
	const values = Int8Array.from(numbers, (number) => Math.round((number / largest) * 127));
	const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) || 1;
	return { model, scale: 1 / length, values };
}

function dimensionsOf({ scales, values }: Vectors): number {
	return values.length / scales.length;
}

/** Packs vectors into one array. Those of another model than the last vector's are dropped. */
export function vectorsOf(each: Array<Vector | undefined>): Vectors | undefined {
	const last = each.findLast((vector) => vector);
	if (!last) return undefined;
	const dimensions = last.values.length;
	const scales = new Float32Array(each.length);
	const values = new Int8Array(each.length * dimensions);
	for (const [row, vector] of each.entries()) {
		if (!vector || !isSameModel(vector.model, last.model)) continue;
		scales[row] = vector.scale;
		values.set(vector.values, row * dimensions);
	}
	return { model: last.model, scales, values };
}

export function vectorAt(vectors: Vectors, row: number): Vector | undefined {
	const scale = vectors.scales[row];
	if (!scale) return undefined;
	const dimensions = dimensionsOf(vectors);
	const values = vectors.values.subarray(row * dimensions, (row + 1) * dimensions);
	return { model: vectors.model, scale, values };
}

/** The cosine of each vector with one other, and NaN where there is none of the same model. */
export function similarities(vectors: Vectors, to: Vector): Float32Array {
	const { scales, values } = vectors;
	const other = to.values;
	const cosines = new Float32Array(scales.length).fill(NaN);
	if (!isSameModel(vectors.model, to.model)) return cosines;
	for (let row = 0; row < scales.length; row++) {
		const scale = scales[row];
		if (!scale || scale === REFUSED) continue;
		const start = row * other.length;
		let sum = 0;
		for (let at = 0; at < other.length; at++) {
			sum += (values[start + at] as number) * (other[at] as number);
		}
		cosines[row] = sum * scale * to.scale;
	}
	return cosines;
}
