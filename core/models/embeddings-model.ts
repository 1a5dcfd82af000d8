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
/** A fixed text that goes with every batch. Its vector shows which model really answered. */
export const PROBE = 'Which model reads this sentence?';
const TOO_LONG =
	/too (?:long|large|many (?:input )?tokens)|(?:context|sequence|input|token)s?[ _](?:length|window|size|limit)|must have less than|max(?:imum)?\b.{0,30}\b(?:length|tokens)/i;
const LEAST_CHARS = 20;
/** Calls spent on failures of unclear cause. Enough to find one refused text in a full batch. */
const MAX_CALLS_IN_DOUBT = 20;

/** The model answered, but with nothing that can be used for any text. */
class UselessAnswer extends Error {}

/** `unclear` may be the text or the service, as when a client hides the failure behind empty vectors. */
function faultOf(error: unknown): 'length' | 'text' | 'service' | 'unclear' {
	const { status } = asObject(error);
	if (status === 429 || error instanceof UselessAnswer) return 'service';
	if (status === 413 || TOO_LONG.test(messageOf(error))) return 'length';
	if (status === 400 || status === 422) return 'text';
	return typeof status === 'number' || error instanceof TimeoutError ? 'service' : 'unclear';
}

/** Asks again with half the text for as long as the model says that it is too long. */
async function shortenedUntilTaken<Answer>(
	text: string,
	ask: (text: string) => Promise<Answer>,
): Promise<Answer> {
	try {
		return await ask(text);
	} catch (error) {
		if (faultOf(error) !== 'length' || text.length <= LEAST_CHARS) throw error;
		return await shortenedUntilTaken(text.slice(0, text.length / 2).toWellFormed(), ask);
	}
}

interface Calls {
	embed: (texts: string[]) => Promise<number[][]>;
	/** Fails when the model does not embed even a harmless text. */
	checkService: () => Promise<unknown>;
}

/**
 * For each text a vector, null if the model refuses it, or undefined if that is left for another time.
 * A batch that fails is halved until the text at fault is found. It throws when the service fails.
 */
async function embedEach(
	texts: string[],
	{ embed, checkService }: Calls,
): Promise<Array<number[] | null | undefined>> {
	let callsInDoubt = 0;
	let isChecked = false;

	async function alone(text: string, fault: ReturnType<typeof faultOf>) {
		// A failure may have been a passing one, so a text counts as refused only at the second.
		if (fault !== 'length') await checkService();
		const again = fault === 'length' ? text.slice(0, text.length / 2).toWellFormed() : text;
		return await shortenedUntilTaken(again, (each) => embed([each])).catch((error: unknown) => {
			if (faultOf(error) === 'service') throw error;
			return [null];
		});
	}

	async function some(part: string[]): Promise<Array<number[] | null | undefined>> {
		if (callsInDoubt > MAX_CALLS_IN_DOUBT) return part.map(() => undefined);
		try {
			return await embed(part);
		} catch (error) {
			const fault = faultOf(error);
			if (fault === 'service') throw error;
			if (fault === 'unclear') callsInDoubt += 2;
			if (part.length === 1) return await alone(part[0] ?? '', fault);
			// Providers answer 400 to a wrong key or an empty account too.
			if (!isChecked) await checkService();
			isChecked = true;
			const half = Math.ceil(part.length / 2);
			return [...(await some(part.slice(0, half))), ...(await some(part.slice(half)))];
		}
	}

	return await some(texts);
}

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

/** The signature is left at 0, as the probe text does not go with a question. */
export async function questionVector(embedder: Embedder, question: string): Promise<Vector> {
	const asking = shortenedUntilTaken(storable(question), (text) => embedder.embedQuestion(text));
	const numbers = numbersIn(await withTimeout(asking, QUESTION_WAIT_MS));
	if (isZero(numbers)) throw indistinct();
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
