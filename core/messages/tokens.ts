import { hash } from 'node:crypto';

import { LRUCache } from 'lru-cache';
import type { Tiktoken } from 'tiktoken';

import { paced } from '../util/timing';
import { callsOf, isMedia, type Message } from './message';
import { CUT_NOTICE } from './notices';

/** What OpenAI bills for a 1024 × 1024 image. */
export const MEDIA_TOKENS = 765;
const MESSAGE_OVERHEAD = 4;
/** Leaves room for a call's ID to be renamed after it was counted. */
const CALL_OVERHEAD = 9;
/** tiktoken is quadratic in the length of a word, so it never sees more than this. */
const CHUNK_CHARS = 1000;

/** In fewer tokens, the notice of a cut would leave no room for the text. */
const LEAST_TOKENS_FOR_NOTICE = 10;

/**
 * A long line, or the short ones before it. These are counted apart, so that a text which is put together from
 * counted lines is not counted again. No token spans such a line break.
 */
const LINES = /^.*?\n(?=[^\s/])(?:(?<=.{100})|(?=[^\n]{100}))/s;

// The keys are digests, so the cache holds no text and need not be emptied when a conversation is deleted.
const counts = new LRUCache<string, number>({ max: 50_000 });
let tokenizer: Promise<Tiktoken> | undefined;

async function countChunk(chunk: string): Promise<number> {
	const key = await paced(() => hash('sha1', chunk, 'base64'));
	const known = counts.get(key);
	if (known !== undefined) return known;
	tokenizer ??= import('tiktoken').then((tiktoken) => tiktoken.get_encoding('o200k_base'));
	const encoding = await tokenizer;
	// `encode` would throw on text such as <|endoftext|>.
	const count = await paced(() => encoding.encode_ordinary(chunk).length);
	counts.set(key, count);
	return count;
}

function onCharacter(text: string, index: number): number {
	return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

function afterCharacter(text: string, index: number): number {
	return index + (index - onCharacter(text, index));
}

/** Splits where counts add up exactly. A split in a word costs one spare token. */
function* chunksOf(text: string): Generator<{ chunk: string; spare: number }> {
	let start = 0;
	for (;;) {
		const window = text.slice(start, start + CHUNK_CHARS);
		const lines = LINES.exec(window);
		if (!lines && text.length - start <= CHUNK_CHARS) break;
		const between = (lines ?? /^.*\S(?= \S)/s.exec(window))?.[0].length;
		const end = onCharacter(text, start + (between ?? CHUNK_CHARS));
		yield { chunk: text.slice(start, end), spare: between ? 0 : 1 };
		start = end;
	}
	if (start < text.length) yield { chunk: text.slice(start), spare: 0 };
}

/** Counts `o200k_base` tokens, and stops early once past `ceiling`. */
export async function countTokens(text: string, ceiling = Infinity): Promise<number> {
	let total = 0;
	for (const { chunk, spare } of chunksOf(text)) {
		if (total > ceiling) break;
		total += (await countChunk(chunk)) + spare;
	}
	return total;
}

/** The longest piece of one end of a text that fits. */
async function endWithin(text: string, end: 'start' | 'finish', tokens: number): Promise<string> {
	const piece = (length: number) =>
		end === 'start'
			? text.slice(0, onCharacter(text, length))
			: text.slice(afterCharacter(text, text.length - length));
	const fits = async (length: number) => (await countTokens(piece(length), tokens)) <= tokens;
	let fitting = 0;
	let tooLong = Math.max(tokens, 1) * 4;
	while (tooLong <= text.length && (await fits(tooLong))) {
		fitting = tooLong;
		tooLong *= 2;
	}
	tooLong = Math.min(tooLong, text.length + 1);
	// Within a hundredth is near enough, and spares a long text most of the counting.
	while (tooLong - fitting > Math.max(1, fitting / 100)) {
		const middle = (fitting + tooLong) >> 1;
		if (await fits(middle)) fitting = middle;
		else tooLong = middle;
	}
	return piece(fitting);
}

/** Gives the text, or as much of both its ends as fits, with a notice between them. */
export async function cutToTokens(
	text: string,
	tokens: number,
	cutNotice = CUT_NOTICE,
): Promise<string> {
	// A token is at least one byte.
	if (text.length <= tokens && Buffer.byteLength(text) <= tokens) return text;
	if ((await countTokens(text, tokens)) <= tokens) return text;
	const notice = tokens < LEAST_TOKENS_FOR_NOTICE ? '…' : cutNotice;
	// Pieces can count differently once joined, so the whole is counted too.
	for (let room = tokens - (await countChunk(notice)); room > 0; room -= 2) {
		const start = await endWithin(text, 'start', Math.ceil(room / 2));
		const left = room - (await countTokens(start));
		const cut = start + notice + (await endWithin(text.slice(start.length), 'finish', left));
		if ((await countTokens(cut)) <= tokens) return cut;
	}
	return '…';
}

/** Like `cutToTokens`, but by characters. The result is a copy, so the long text can be garbage-collected. */
export function cutToChars(text: string, chars: number): string {
	if (text.length <= chars) return text;
	const start = text.slice(0, onCharacter(text, chars >> 1));
	const finish = text.slice(afterCharacter(text, text.length - (chars >> 1)));
	return structuredClone(start + CUT_NOTICE + finish);
}

function* costsOf(message: Message): Generator<string | number> {
	yield MESSAGE_OVERHEAD;
	const { content, additional_kwargs, tool_call_id } = message;
	if (typeof content === 'string') yield content;
	for (const block of typeof content === 'string' ? [] : content) {
		const text = block.text ?? block.thinking;
		if (isMedia(block)) yield MEDIA_TOKENS;
		else yield typeof text === 'string' ? text : JSON.stringify(block);
		yield 1;
	}
	for (const call of callsOf(message)) yield* [JSON.stringify(call), CALL_OVERHEAD];
	if (tool_call_id !== undefined) yield* [tool_call_id, message.name ?? '', CALL_OVERHEAD];
	const reasoning = additional_kwargs.reasoning_content;
	if (typeof reasoning === 'string') yield reasoning;
}

/** Counts all that a provider is sent for these messages, and stops early once past `ceiling`. */
export async function countMessages(messages: Message[], ceiling = Infinity): Promise<number> {
	let total = 0;
	for (const message of messages) {
		for (const cost of costsOf(message)) {
			if (total > ceiling) return total;
			total += typeof cost === 'number' ? cost : await countTokens(cost, ceiling - total);
		}
	}
	return total;
}
