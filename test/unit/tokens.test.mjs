import { createRequire } from 'node:module';

import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';

import { plainMessage } from '#core/messages/message';
import { CUT_NOTICE } from '#core/messages/notices';
import { countMessages, countTokens, cutToTokens } from '#core/messages/tokens';

const { get_encoding, Tiktoken } = createRequire(import.meta.url)('tiktoken');
const encoding = get_encoding('o200k_base');
const exact = (text) => encoding.encode_ordinary(text).length;
const pieces = fc.constantFrom(
	'word',
	' ',
	'  ',
	'\n',
	'\n\n',
	'/',
	'. ',
	'12345',
	'你好世界',
	'🙂',
	'é',
	'<|endoftext|>',
	'a'.repeat(700),
);
const texts = fc.array(pieces, { maxLength: 60, size: 'max' }).map((parts) => parts.join(''));

afterEach(() => vi.restoreAllMocks());

test('prose is counted exactly', async () => {
	const prose = 'The order, number 48213, ships on Tuesday.\n\nIt  weighs 3.5 kg. '.repeat(200);
	expect(await countTokens(prose)).toBe(exact(prose));
});

test('lines add up exactly, and are not counted again when joined', async () => {
	const piece = fc.constantFrom(
		'word',
		' and ',
		'\n',
		'\n\n',
		'.',
		'/',
		'[1',
		'你好',
		'a word '.repeat(15),
	);
	const paragraphs = fc.array(piece, { maxLength: 40, size: 'max' }).map((parts) => parts.join(''));
	await fc.assert(
		fc.asyncProperty(
			paragraphs,
			async (text) => void expect(await countTokens(text)).toBe(exact(text)),
		),
		{ seed: 4, numRuns: 300 },
	);
	const line = (n) => `Part ${n}:${' word'.repeat(30)}.\n`;
	const parts = [line(1), '[A heading]\n', `${line(2)}\n`, line(3)];
	for (const part of parts) await countTokens(part);
	const encode = vi.spyOn(Tiktoken.prototype, 'encode_ordinary');
	await countTokens(parts.toReversed().join(''));
	expect(encode).not.toHaveBeenCalled();
});

test('nothing is undercounted, and a cut fits', () =>
	fc.assert(
		fc.asyncProperty(texts, fc.integer({ min: 10, max: 300 }), async (text, limit) => {
			expect(await countTokens(text)).toBeGreaterThanOrEqual(exact(text));
			const cut = await cutToTokens(text, limit);
			expect(exact(cut)).toBeLessThanOrEqual(limit);
			const [start, finish = ''] = cut.split(CUT_NOTICE);
			expect(cut.isWellFormed()).toBe(true);
			expect(text.startsWith(start)).toBe(true);
			expect(text.endsWith(finish)).toBe(true);
		}),
		{ seed: 3, numRuns: 100 },
	));

test('the tokenizer gets short pieces, each once, and no more than the ceiling needs', async () => {
	const encode = vi.spyOn(Tiktoken.prototype, 'encode_ordinary');
	const text = Array.from({ length: 300_000 }, (_, n) =>
		String.fromCodePoint(0x4e00 + (n % 7919)),
	).join('');
	expect(await countTokens(text, 5000)).toBeGreaterThan(5000);
	const lengths = encode.mock.calls.map(([piece]) => piece.length);
	expect(lengths).toSatisfy((all) => all.length > 0 && all.length < 6 && Math.max(...all) <= 1000);
	await countTokens(text, 5000);
	expect(encode).toHaveBeenCalledTimes(lengths.length);
});

test('an image costs the same whatever its size', async () => {
	const cost = (bytes) =>
		countMessages([
			plainMessage('human', [
				{ type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(bytes)}` } },
			]),
		]);
	expect(await cost(10)).toBe(770);
	expect(await cost(1e6)).toBe(770);
});
