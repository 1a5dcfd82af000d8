import { createHash } from 'node:crypto';

import { LRUCache } from 'lru-cache';
import type { Tiktoken } from 'tiktoken';

import { callsOf, isMedia, type Message } from '../history/message';
import { paced } from '../timing';

/** What OpenAI bills for a 1024 × 1024 image. */
const MEDIA_TOKENS = 765;
const MESSAGE_OVERHEAD = 4;
/** Leaves room for a call's ID to be renamed after it was counted. */
const CALL_OVERHEAD = 9;
/** tiktoken is quadratic in the length of a word, so it never sees more than this. */
const CHUNK_CHARS = 1000;

/** Paragraphs are counted apart, so that text put together from counted ones is not counted again. */
const PARAGRAPH = /^.{100,}?\n\n(?=[^\s/])/s;

const CUT_MARK = '… [cut short]';

const counts = new LRUCache<string, number>({ max: 50_000 });
let tokenizer: Promise<Tiktoken> | undefined;

async function countChunk(chunk: string): Promise<number> {
	const key = await paced(() => createHash('sha1').update(chunk).digest('base64'));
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

/** Splits where counts add up exactly. A split in a word costs one spare token. */
function* chunksOf(text: string): Generator<{ chunk: string; spare: number }> {
	let start = 0;
	for (;;) {
		const window = text.slice(start, start + CHUNK_CHARS);
		const paragraph = PARAGRAPH.exec(window);
		if (!paragraph && text.length - start <= CHUNK_CHARS) break;
		const between = (paragraph ?? /^.*\S(?= \S)/s.exec(window))?.[0].length;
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

async function longestStart(chunk: string, tokens: number): Promise<string> {
	let [fits, tooLong] = [0, chunk.length];
	while (tooLong - fits > 1) {
		const middle = (fits + tooLong) >> 1;
		if ((await countChunk(chunk.slice(0, middle))) <= tokens) fits = middle;
		else tooLong = middle;
	}
	return chunk.slice(0, onCharacter(chunk, fits));
}

/** Gives the text, or as much of its start as fits with a visible mark. */
export async function cutToTokens(text: string, tokens: number): Promise<string> {
	// A token is at least one byte.
	if (text.length <= tokens && Buffer.byteLength(text) <= tokens) return text;
	if ((await countTokens(text, tokens)) <= tokens) return text;
	let room = tokens - (await countChunk(CUT_MARK)) - 2;
	let kept = '';
	for (const { chunk, spare } of chunksOf(text)) {
		const cost = (await countChunk(chunk)) + spare;
		if (cost > room) {
			kept += await longestStart(chunk, room);
			break;
		}
		kept += chunk;
		room -= cost;
	}
	return kept + CUT_MARK;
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
