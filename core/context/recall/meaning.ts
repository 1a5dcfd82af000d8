// Asks the embeddings model, and checks what it answers.
import type { Embedder } from '../../embedder';
import { asArray } from '../../json';
import { storable } from '../../messages/codec';
import type { Block } from '../../recall-index/block';
import {
	isSameModel,
	type Model,
	quantized,
	refusedBy,
	type Vector,
} from '../../recall-index/vectors';
import { withTimeout } from '../../timing';
import { hashOf } from './language/hash';
import { embedEach, shortenedUntilTaken, UselessAnswer } from './refusals';

export const QUESTION_WAIT_MS = 2000;
export const BATCH_WAIT_MS = 45_000;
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

/** Some servers ignore the base64 that OpenAI's client asks for, and it then makes zeros of their numbers. */
function indistinct(): UselessAnswer {
	return new UselessAnswer(
		'its vectors are all zeros or all alike, so they cannot tell texts apart. On the embeddings node, add the option Encoding Format and choose Float',
	);
}

const isZero = (numbers: number[]) => numbers.every((number) => number === 0);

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

async function modelOf(embedder: Embedder, probe: number[]): Promise<Model> {
	return { name: await nameOf(embedder, probe), signature: signatureOf(probe) };
}

/** Its model's signature is not known yet. */
export async function questionVector(embedder: Embedder, question: string): Promise<Vector> {
	const asking = shortenedUntilTaken(storable(question), (text) => embedder.embedQuestion(text));
	const numbers = numbersIn(await withTimeout(asking, QUESTION_WAIT_MS));
	if (isZero(numbers)) throw indistinct();
	return quantized(numbers, { name: await nameOf(embedder, numbers), signature: 0 });
}

/** One request. Gives no vector but the probe's for no texts. */
async function embedWithProbe(embedder: Embedder, texts: string[]) {
	const asked = [...texts.map(storable), PROBE];
	const answers = asArray(await withTimeout(embedder.embedPassages(asked), BATCH_WAIT_MS));
	const each = answers.map(numbersIn);
	const probe = each.pop();
	if (!probe || each.length !== texts.length || each.some(({ length }) => length !== probe.length))
		throw new UselessAnswer('it did not give one vector of the same length for each text');
	if (isZero(probe)) throw indistinct();
	return { each, probe };
}

/** Which model answers, at the cost of one short request. */
export async function probeModel(embedder: Embedder) {
	const { probe } = await embedWithProbe(embedder, []);
	return { model: await modelOf(embedder, probe), dimensions: probe.length };
}

/**
 * A vector for each text that could be dealt with. After `hasFailed`, a cheap request goes first, so
 * that an outage costs one. `known` is a model that has already shown that it tells texts apart.
 */
export async function passageVectors(
	embedder: Embedder,
	texts: string[],
	{ hasFailed, known }: { hasFailed: boolean; known?: Model },
) {
	let probe: number[] = [];
	const embed = async (some: string[]) => {
		const answer = await embedWithProbe(embedder, some);
		probe = answer.probe;
		return answer.each;
	};
	if (hasFailed) await embed([]);
	const each = await embedEach(texts, { embed, checkService: () => embed([]) });
	if (each.every((numbers) => numbers === undefined)) throw new Error('it gave empty vectors');
	const model = await modelOf(embedder, probe);
	const isLikeProbe = (numbers?: number[] | null) =>
		numbers?.every((number, at) => number === probe[at]);
	if (!isSameModel(known, model) && each.every(isLikeProbe)) throw indistinct();
	const vectors = each.map((numbers) => {
		if (numbers === undefined) return undefined;
		return numbers && !isZero(numbers) ? quantized(numbers, model) : refusedBy(model, probe.length);
	});
	return { model, vectors };
}

/** The model of this name that made the newest vectors. */
export function latestModel(blocks: Block[], name: number): Model | undefined {
	return blocks.findLast(({ vectors }) => vectors?.model.name === name)?.vectors?.model;
}
