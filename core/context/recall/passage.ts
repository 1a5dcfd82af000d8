import { paced } from '../../timing';
import { cutToTokens } from '../tokens';
import { wordsOf } from './terms';

const PIECE = /[^]{1,200}(?:\s|$)|[^]{1,200}/gu;
const MAX_SEARCHED_CHARS = 20_000;

function termsOf(text: string): Set<string> {
	const { words, exact } = wordsOf(text);
	return new Set([
		...words.map((word) => word.slice(0, /\d/.test(word) ? undefined : 5)),
		...exact,
	]);
}

/** A turn's text, or, when that is too long, the part that shares the most with the question. */
export async function passageOf(text: string, question: string, tokens: number): Promise<string> {
	const start = await cutToTokens(text, tokens);
	if (start === text) return text;
	const asked = [...termsOf(question)];
	let best = { index: 0, shared: 0 };
	for (const { 0: piece, index } of text.slice(0, MAX_SEARCHED_CHARS).matchAll(PIECE)) {
		const terms = await paced(() => termsOf(piece));
		const shared = asked.filter((term) => terms.has(term)).length;
		if (shared > best.shared) best = { index, shared };
	}
	return best.index === 0 ? start : await cutToTokens(`… ${text.slice(best.index)}`, tokens);
}
