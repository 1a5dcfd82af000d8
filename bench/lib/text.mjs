import { get_encoding } from 'tiktoken';

import { ai, human } from '../../scripts/lib/turns.mjs';
import { randomFrom } from './measure.mjs';

const encoding = get_encoding('o200k_base');
const random = randomFrom(1);

// The tokenizer's words, commonest first. Drawn by Zipf's law, they stand in for prose.
const WORDS = Array.from({ length: 100_000 }, (_, id) =>
	Buffer.from(encoding.decode_single_token_bytes(id)).toString(),
).filter((token) => /^ [a-z]{2,}$/.test(token));

const word = () => WORDS[Math.floor(WORDS.length ** random()) - 1];

export const countTokens = (text) => encoding.encode_ordinary(text).length;

/** Each call gives new text, so that no cache flatters anyone. */
export function textOfTokens(tokens) {
	return Array.from({ length: tokens }, word).join('').slice(1);
}

export function message(characters = 200) {
	let text = '';
	while (text.length <= characters) text += word();
	return text.slice(1, characters + 1);
}

export function chinese(characters) {
	const character = () => String.fromCodePoint(0x4e00 + Math.floor(3000 ** random()));
	return Array.from({ length: characters }, character).join('');
}

export const exchange = () => [human(message()), ai(message())];
