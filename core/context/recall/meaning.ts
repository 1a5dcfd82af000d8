// Asks the embeddings model, and checks what it answers.
import type { Embedder } from '../../embedder';
import { messageOf } from '../../errors';
import { asArray } from '../../json';
import { storable } from '../../messages/codec';
import type { Block } from '../../recall-index/block';
import { type Model, quantized, type Vector } from '../../recall-index/vectors';
import { withTimeout } from '../../timing';
import { hashOf } from './language/hash';

const QUESTION_WAIT_MS = 2000;
const BATCH_WAIT_MS = 45_000;
const MAX_DIMENSIONS = 8192;
/** Embedded with every batch, so that a vector is marked by the model that really made it. */
export const PROBE = 'Which model reads this sentence?';

function numbersIn(answer: unknown): number[] {
	const numbers: unknown[] = answer instanceof Float32Array ? [...answer] : asArray(answer);
	if (numbers.length === 0 || numbers.length > MAX_DIMENSIONS || !numbers.every(Number.isFinite)) {
		throw new Error(`it gave something other than a vector of up to ${MAX_DIMENSIONS} numbers`);
	}
	return numbers as number[];
}

async function nameOf(embedder: Embedder, numbers: number[]): Promise<number> {
	return hashOf(`${await embedder.describe()} ${numbers.length}`);
}

/** On which side of each of 32 fixed planes a vector lies. */
function signatureOf(numbers: number[]): number {
	const sums = new Float64Array(32);
	for (const [dimension, number] of numbers.entries()) {
		const signs = hashOf(`dimension ${dimension} of the planes`);
		sums.forEach((sum, bit) => (sums[bit] = sum + ((signs >>> bit) & 1 ? number : -number)));
	}
	return sums.reduce((bits, sum, bit) => (sum > 0 ? bits | (1 << bit) : bits), 0) >>> 0;
}

/** Its model's signature is not known yet. */
export async function questionVector(
	embedder: Embedder,
	question: string,
): Promise<{ vector?: Vector; failure?: string }> {
	try {
		const answer = await withTimeout(embedder.embedQuestion(storable(question)), QUESTION_WAIT_MS);
		const numbers = numbersIn(answer);
		return { vector: quantized(numbers, { name: await nameOf(embedder, numbers), signature: 0 }) };
	} catch (error) {
		return { failure: messageOf(error) };
	}
}

export async function passageVectors(embedder: Embedder, texts: string[]) {
	const asked = [...texts.map(storable), PROBE];
	const answers = asArray(await withTimeout(embedder.embedPassages(asked), BATCH_WAIT_MS));
	const each = answers.map(numbersIn);
	const probe = each.pop();
	if (
		!probe ||
		each.length !== texts.length ||
		each.some(({ length }) => length !== probe.length)
	) {
		throw new Error('it did not give one vector of the same length for each text');
	}
	const model: Model = { name: await nameOf(embedder, probe), signature: signatureOf(probe) };
	return { model, vectors: each.map((numbers) => quantized(numbers, model)) };
}

/** The model of this name that made the newest vectors. */
export function latestModel(blocks: Block[], name: number): Model | undefined {
	return blocks.findLast(({ vectors }) => vectors?.model.name === name)?.vectors?.model;
}
