import { callsOf, type Message, textOf } from '../messages/message';
import { countMessages, countTokens } from '../messages/tokens';
import { SHORT_ID_CHARS, withUniqueCallIds } from '../messages/tool-calls';
import { withoutToolTraffic } from './shown-turn';
import { shortenResult, shortenResults, tokensForEachResult } from './tool-results';

/** A result is first shortened to this, or to the IDs and names of its items if those take more. */
const LEAST_RESULT_TOKENS = 60;
/** A shorter argument may occur in a conversation by chance. */
const LEAST_TELLING_CHARS = 4;

/**
 * A message with tool calls, and their results, in a view that has too little room for everything. It starts as
 * only what the model said beside the calls, and grows as it is given room.
 */
export class ToolRound {
	messages: Message[];
	isLeftOut = true;
	private readonly whole: Message[];

	constructor(whole: Message[]) {
		// A provider's ID of a call takes about 20 tokens, and is sent twice.
		this.whole = withUniqueCallIds(whole, SHORT_ID_CHARS);
		this.messages = withoutToolTraffic(whole);
	}

	/** Whether a result is a list or a record, and so may hold IDs. */
	hasData(): boolean {
		return this.whole.some(
			({ type, content }) => type === 'tool' && /^\s*[[{]\s*[[{"]/.test(textOf(content)),
		);
	}

	/** Whether a call was about something that a text names, such as an order number. */
	isNamedIn(text: string): boolean {
		const values = this.whole.flatMap(callsOf).flatMap(({ args }) => Object.values(args));
		return values.some(
			(value) =>
				typeof value === 'string' && value.length >= LEAST_TELLING_CHARS && text.includes(value),
		);
	}

	/** The calls with short results, in which a list may take up to `listTokens`. */
	async shortForm(listTokens: number): Promise<Message[]> {
		return await shortenResults(this.whole, Math.min(LEAST_RESULT_TOKENS, listTokens), listTokens);
	}

	/** The calls with results that share the room, even if lists lose items. */
	async formWithin(room: number): Promise<Message[]> {
		const bare = this.whole.map((message) =>
			message.type === 'tool' ? { ...message, content: '' } : message,
		);
		const forResults = Math.max(room - (await countMessages(bare, room)), 1);
		return await shortenResults(this.whole, await tokensForEachResult(this.whole, forResults));
	}

	/** Takes a form if the room allows it. Returns the tokens that this took. */
	async show(form: Message[], room: number): Promise<number> {
		const size = await countMessages(this.messages);
		const growth = (await countMessages(form, size + room)) - size;
		if (growth > room) return 0;
		this.messages = [...form];
		this.isLeftOut = false;
		return growth;
	}

	/** Gives spare room to the shortened results. Returns the tokens that they took. */
	async restore(spare: number): Promise<number> {
		if (this.isLeftOut) return 0;
		let taken = 0;
		for (const [at, whole] of this.whole.entries()) {
			const short = this.messages[at];
			if (!short || short === whole || taken >= spare) continue;
			const size = await countTokens(textOf(short.content));
			const fuller = await shortenResult(whole, size + spare - taken);
			const growth = (await countMessages([fuller])) - (await countMessages([short]));
			if (growth <= 0 || growth > spare - taken) continue;
			this.messages[at] = fuller;
			taken += growth;
		}
		return taken;
	}
}

/** A repaired turn as what was said, with its tool rounds in between. */
export function partsOf(messages: Message[]): Array<Message | ToolRound> {
	return messages.flatMap((message, at): Message | ToolRound | [] => {
		if (message.type === 'tool') return [];
		const calls = callsOf(message).length;
		return calls > 0 ? new ToolRound(messages.slice(at, at + calls + 1)) : message;
	});
}
