// Embeds a batch of texts, of which the model may refuse some, or find some too long.
import { messageOf } from '../../errors';
import { asObject } from '../../json';
import { TimeoutError } from '../../timing';

const TOO_LONG =
	/too (?:long|large|many (?:input )?tokens)|(?:context|sequence|input|token)s?[ _](?:length|window|size|limit)|must have less than|max(?:imum)?\b.{0,30}\b(?:length|tokens)/i;
const LEAST_CHARS = 20;
/** Enough to find one refused text in a full batch. */
const MAX_CALLS_IN_DOUBT = 20;

/** The model answered, but with nothing that can be used for any text. */
export class UselessAnswer extends Error {}

/** `unclear` may be the text or the service, as when a client hides the failure behind empty vectors. */
export function faultOf(error: unknown): 'length' | 'text' | 'service' | 'unclear' {
	const { status } = asObject(error);
	if (status === 429 || error instanceof UselessAnswer) return 'service';
	if (status === 413 || TOO_LONG.test(messageOf(error))) return 'length';
	if (status === 400 || status === 422) return 'text';
	return typeof status === 'number' || error instanceof TimeoutError ? 'service' : 'unclear';
}

/** Asks again with half the text for as long as the model says that it is too long. */
export async function shortenedUntilTaken<Answer>(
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

export interface Asking<Vector> {
	embed: (texts: string[]) => Promise<Vector[]>;
	/** Fails when the model does not embed even a harmless text. */
	checkService: () => Promise<unknown>;
}

/**
 * For each text a vector, null if the model refuses it, or undefined if that is left for another time.
 * It throws when the service fails.
 */
export async function embedEach<Vector>(
	texts: string[],
	{ embed, checkService }: Asking<Vector>,
): Promise<Array<Vector | null | undefined>> {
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

	async function some(part: string[]): Promise<Array<Vector | null | undefined>> {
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
