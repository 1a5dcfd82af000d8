// Asks the embeddings model for vectors, and checks its answers. It may refuse a text, or find it too long.
import { storable } from '../messages/codec';
import type { Embedder } from '../runtime/embedder';
import { hashOf } from '../text/hash';
import { messageOf } from '../util/errors';
import { asArray, asObject } from '../util/json';
import { TimeoutError, withTimeout } from '../util/timing';
import { isSameModel, type Model, quantized, refusedBy, type Vector } from './vectors';

/** With the probe this makes 64 texts, which every provider takes in one request. */
export const BATCH = 63;
export const QUESTION_WAIT_MS = 2000;
export const BATCH_WAIT_MS = 45_000;
const MAX_DIMENSIONS = 8192;
/** A fixed text that is sent with every batch. Its vector shows which model really answered. */
export const PROBE = 'Which model reads this sentence?';
const TOO_LONG =
	/too (?:long|large|many (?:input )?tokens)|(?:context|sequence|input|token)s?[ _](?:length|window|size|limit)|must have less than|max(?:imum)?\b.{0,30}\b(?:length|tokens)/i;
const LEAST_CHARS = 20;
/** The most calls to spend on failures of unclear cause. It is enough to find one refused text in a full batch. */
const MAX_UNCLEAR_CALLS = 20;

/** The model answered, but with nothing that can be used for any text. */
class UselessAnswer extends Error {}

/**
 * Classifies a failure. With `unclear`, either the text or the service is at fault, as when a client hides
 * an error behind empty vectors.
 */
function classifyFailure(error: unknown): 'length' | 'text' | 'service' | 'unclear' {
	const { status } = asObject(error);
	if (status === 429 || error instanceof UselessAnswer) return 'service';
	if (status === 413 || TOO_LONG.test(messageOf(error))) return 'length';
	if (status === 400 || status === 422) return 'text';
	return typeof status === 'number' || error instanceof TimeoutError ? 'service' : 'unclear';
}

/** Asks again with half the text for as long as the model says that it is too long. */
async function retryWithShorterText<Answer>(
	text: string,
	ask: (text: string) => Promise<Answer>,
): Promise<Answer> {
	try {
		return await ask(text);
	} catch (error) {
		if (classifyFailure(error) !== 'length' || text.length <= LEAST_CHARS) throw error;
		return await retryWithShorterText(text.slice(0, text.length / 2).toWellFormed(), ask);
	}
}

interface Calls {
	embed: (texts: string[]) => Promise<number[][]>;
	/** Fails when the model does not embed even a harmless text. */
	checkService: () => Promise<unknown>;
}

/**
 * Returns for each text its vector, null if the model refuses it, or undefined if it is postponed. A batch
 * that fails is bisected to find the text at fault. Throws when the service itself fails.
 */
async function embedEach(
	texts: string[],
	{ embed, checkService }: Calls,
): Promise<Array<number[] | null | undefined>> {
	let unclearCalls = 0;
	let isChecked = false;

	async function retryAlone(text: string, fault: ReturnType<typeof classifyFailure>) {
		// The failure may have been transient, so a text counts as refused only after a second attempt.
		if (fault !== 'length') await checkService();
		const again = fault === 'length' ? text.slice(0, text.length / 2).toWellFormed() : text;
		return await retryWithShorterText(again, (each) => embed([each])).catch((error: unknown) => {
			if (classifyFailure(error) === 'service') throw error;
			return [null];
		});
	}

	async function embedPart(part: string[]): Promise<Array<number[] | null | undefined>> {
		if (unclearCalls > MAX_UNCLEAR_CALLS) return part.map(() => undefined);
		try {
			return await embed(part);
		} catch (error) {
			const fault = classifyFailure(error);
			if (fault === 'service') throw error;
			if (fault === 'unclear') unclearCalls += 2;
			if (part.length === 1) return await retryAlone(part[0] ?? '', fault);
			// Providers answer 400 to a wrong key or an empty account too.
			if (!isChecked) await checkService();
			isChecked = true;
			const half = Math.ceil(part.length / 2);
			return [...(await embedPart(part.slice(0, half))), ...(await embedPart(part.slice(half)))];
		}
	}

	return await embedPart(texts);
}

function numbersIn(answer: unknown): number[] {
	const numbers: unknown[] = answer instanceof Float32Array ? [...answer] : asArray(answer);
	if (numbers.length === 0 || numbers.length > MAX_DIMENSIONS || !numbers.every(Number.isFinite)) {
		throw new Error(`it gave something other than a vector of up to ${MAX_DIMENSIONS} numbers`);
	}
	return numbers as number[];
}

/**
 * Some servers ignore the base64 encoding that OpenAI's client asks for, and the client then decodes their
 * vectors as zeros.
 */
function indistinctVectorsError(): UselessAnswer {
	return new UselessAnswer(
		'its vectors are all zeros or all alike, so they cannot tell texts apart. On the embeddings node, add the option Encoding Format and choose Float',
	);
}

const isZero = (numbers: number[]) => numbers.every((number) => number === 0);

async function nameOf(embedder: Embedder, numbers: number[]): Promise<number> {
	return hashOf(`${await embedder.describe()} ${numbers.length}`);
}

/** A locality-sensitive hash (SimHash): each bit says on which side of a fixed hyperplane the vector is. */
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

/** Embeds a question. Its model's signature is left at 0, because the probe text is not sent with a question. */
export async function questionVector(embedder: Embedder, question: string): Promise<Vector> {
	const asking = retryWithShorterText(storable(question), (text) => embedder.embedQuestion(text));
	const numbers = numbersIn(await withTimeout(asking, QUESTION_WAIT_MS));
	if (isZero(numbers)) throw indistinctVectorsError();
	return quantized(numbers, { name: await nameOf(embedder, numbers), signature: 0 });
}

/** One request, for the texts and the probe. */
async function embedWithProbe(embedder: Embedder, texts: string[]) {
	const asked = [...texts.map(storable), PROBE];
	const answers = asArray(await withTimeout(embedder.embedPassages(asked), BATCH_WAIT_MS));
	const each = answers.map(numbersIn);
	const probe = each.pop();
	if (!probe || each.length !== texts.length || each.some(({ length }) => length !== probe.length))
		throw new UselessAnswer('it did not give one vector of the same length for each text');
	if (isZero(probe)) throw indistinctVectorsError();
	return { each, probe };
}

/** Which model answers, at the cost of one short request. */
export async function probeModel(embedder: Embedder) {
	const { probe } = await embedWithProbe(embedder, []);
	return { model: await modelOf(embedder, probe), dimensions: probe.length };
}

/**
 * Embeds a batch of passages. With `hasFailed`, a cheap probe is sent first, so that an outage costs only
 * one request. `known` is a model that has already returned distinct vectors for distinct texts.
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
	if (!isSameModel(known, model) && each.every(isLikeProbe)) throw indistinctVectorsError();
	const vectors = each.map((numbers) => {
		if (numbers === undefined) return undefined;
		return numbers && !isZero(numbers) ? quantized(numbers, model) : refusedBy(model, probe.length);
	});
	return { model, vectors };
}
