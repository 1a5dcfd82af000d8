// Reads numbers that are written in words, or partly so, as in "5 mil".
import { type Lexicon, LEXICONS } from './lexicons';

export interface Spelled {
	value: number;
	start: number;
	end: number;
}

const TOKEN = /\d+(?:[.,]\d\d?(?!\d))?|\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{M}])+|[^\s-]/gu;
const CONNECTORS = new Set(['and', 'e', 'y', 'et', 'und', 'en', '零']);
/** As in "quatre-vingt-dix-sept". */
const MAX_WORDS = 4;
const MAX_COMPOUND_CHARS = 80;

const isScale = (value: number) => /^100+$/.test(String(value));

/** The parts of a word such as "zweihundertdrei", if it has no others. */
function partsOf(word: string, lexicon: Lexicon): number[] | undefined {
	const from: Array<number[] | undefined> = [];
	from[word.length] = [];
	for (let start = word.length - 1; start >= 0; start--) {
		for (let end = word.length; end > start && !from[start]; end--) {
			const rest = from[end];
			if (!rest) continue;
			const part = word.slice(start, end);
			const value = lexicon.get(part);
			if (value !== undefined) from[start] = [value, ...rest];
			else if (part === 'und') from[start] = rest;
		}
	}
	return from[0]?.some((value) => value >= 100) ? from[0] : undefined;
}

/** The values that begin at a token, and how many tokens they take. */
function valuesAt(words: string[], at: number, lexicon: Lexicon): [number[], number] {
	const [word = '', next = ''] = words.slice(at, at + 2);
	if (/^\d/.test(word))
		return [isScale(lexicon.get(next) ?? 0) ? [Number(word.replace(',', '.'))] : [], 1];
	for (let count = Math.min(MAX_WORDS, words.length - at); count > 0; count--) {
		const value = lexicon.get(words.slice(at, at + count).join(''));
		if (value !== undefined) return [[value], count];
	}
	return [(word.length <= MAX_COMPOUND_CHARS && partsOf(word, lexicon)) || [], 1];
}

/** The number that one more word makes of it, or undefined if that word begins another. */
function continued(sum: number, value: number): number | undefined {
	if (sum === 0 || value === 0) return undefined;
	if (isScale(value)) {
		const count = sum % value;
		const higher = sum - count;
		return higher % (value * 10) === 0 ? Math.round(higher + (count || 1) * value) : undefined;
	}
	const place = 10 ** String(Math.trunc(value)).length;
	return sum % place === 0 ? sum + value : undefined;
}

function readWith(lexicon: Lexicon, tokens: RegExpExecArray[]): Spelled[] {
	const words = tokens.map(([word]) => word);
	const found: Spelled[] = [];
	let open: Spelled | undefined;
	for (let at = 0; at < words.length;) {
		if (open && CONNECTORS.has(words[at] ?? '')) at++;
		const [values, count] = valuesAt(words, at, lexicon);
		const [start, last] = [tokens[at]?.index ?? 0, tokens[at + count - 1]];
		const end = last ? last.index + last[0].length : start;
		if (values.length === 0) open = undefined;
		for (const value of values) {
			const sum = open && continued(open.value, value);
			if (open && sum !== undefined) Object.assign(open, { value: sum, end });
			else found.push((open = { value, start, end }));
		}
		at += count;
	}
	return found;
}

/** What each language makes of a simplified text. A short one does not tell which it is in. */
export function spelledIn(text: string): Spelled[][] {
	const tokens = [...text.matchAll(TOKEN)];
	return LEXICONS.map((lexicon) => readWith(lexicon, tokens));
}
