// Shortens the results of earlier tool calls for a model.
import { isMedia, type Message, textOf } from '../messages/message';
import { CUT_NOTICE } from '../messages/notices';
import { isShortenedJson, JsonResult } from '../messages/shorten-json';
import { countTokens, cutToTokens } from '../messages/tokens';
import { paced } from '../util/timing';

/** A question often refers to what a tool has just returned, so the results of this many turns stay whole. */
export const RECENT_TURNS = 2;
/** The most that the results of one of those turns take together. */
export const RECENT_RESULT_TOKENS = 10_000;

const CUT_RESULT_NOTICE = ' … [cut short. If this tool only reads, call it again for the rest.] … ';
/** In fewer tokens, the longer notice would take most of the room. */
const LEAST_TOKENS_FOR_ADVICE = 60;
/** A first guess, which is on the high side for JSON. */
const CHARS_PER_TOKEN = 5;

/** The longest text that `write` gives within a number of tokens. */
async function writtenWithin(tokens: number, write: (maxChars: number) => string | undefined) {
	let chars = tokens * CHARS_PER_TOKEN;
	for (;;) {
		const text = await paced(() => write(chars));
		if (text === undefined) return undefined;
		const size = await countTokens(text);
		if (size <= tokens) return text;
		chars = Math.floor((text.length * tokens) / size);
	}
}

async function shortenText(text: string, tokens: number, maxTokens: number): Promise<string> {
	if ((await countTokens(text, tokens)) <= tokens) return text;
	const json = await paced(() => JsonResult.parse(text));
	const shortened =
		json &&
		((await writtenWithin(tokens, (chars) => json.withAllItems(chars))) ??
			(await writtenWithin(maxTokens, (chars) => json.essentials(chars))));
	if (!shortened)
		return await cutToTokens(
			text,
			tokens,
			tokens < LEAST_TOKENS_FOR_ADVICE ? CUT_NOTICE : CUT_RESULT_NOTICE,
		);
	// The note can cost more than was saved.
	const size = await countTokens(shortened);
	return (await countTokens(text, size)) <= size ? text : shortened;
}

/** A result within `tokens`. A list may take up to `maxTokens`, where it would otherwise lose items. */
export async function shortenResult(
	result: Message,
	tokens: number,
	maxTokens = tokens,
): Promise<Message> {
	const text = textOf(result.content);
	const shortened = await shortenText(text, tokens, maxTokens);
	const hasMedia = typeof result.content !== 'string' && result.content.some(isMedia);
	return shortened === text && !hasMedia ? result : { ...result, content: shortened };
}

export async function shortenResults(
	messages: Message[],
	tokens: number,
	maxTokens = tokens,
): Promise<Message[]> {
	const shortened: Message[] = [];
	for (const message of messages)
		shortened.push(
			message.type === 'tool' ? await shortenResult(message, tokens, maxTokens) : message,
		);
	return shortened;
}

/** The size to which the longer results must be shortened, for all of them together to fit `room`. */
export async function tokensForEachResult(messages: Message[], room: number): Promise<number> {
	const sizes: number[] = [];
	for (const { type, content } of messages)
		if (type === 'tool') sizes.push(await countTokens(textOf(content), room));
	let left = room;
	for (const [done, size] of sizes.sort((a, b) => a - b).entries()) {
		const share = Math.floor(left / (sizes.length - done));
		if (size > share) return share;
		left -= size;
	}
	return room;
}

/** The names of the tools whose results were shortened, one for each result. */
export function shortenedToolsIn(messages: Message[]): string[] {
	return messages.flatMap(({ type, content, name = '' }) => {
		if (type !== 'tool') return [];
		const text = textOf(content);
		const isCut = text.includes(CUT_RESULT_NOTICE) || text.includes(CUT_NOTICE);
		return isCut || isShortenedJson(text) ? name : [];
	});
}
