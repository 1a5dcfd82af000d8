// Finds the model's quotes in the user's messages.
import { asSeen } from '../../text/as-seen';
import { wordsIn } from '../../text/content-words';
import type { Words } from './unread-words';

/** Counted in UTF-8 bytes, so that two Chinese characters are enough and two Latin letters are not. */
const MIN_PART_BYTES = 3;

/** Models change case, spacing and the style of quotation marks when they copy. */
export function comparable(text: string): string {
	return asSeen(text)
		.replace(/[‘’`´]/g, "'")
		.replace(/[“”„«»]/g, '"')
		.replace(/^[\s"'.…]+|[\s"'.,!。…]+$/g, '');
}

/** "Yes" may have been said to several questions. The fact tells which one is meant, and otherwise the latest is. */
function closestTo(fact: string, messages: Words[]): Words | undefined {
	const words = wordsIn(fact);
	const shared = ({ text, before = '' }: Words) =>
		[...wordsIn(`${before} ${text}`)].filter((word) => words.has(word)).length;
	return messages.length > 1
		? messages.toSorted((a, b) => shared(a) - shared(b)).at(-1)
		: messages[0];
}

/** The message that a quote is from. A whole message counts however short it is. */
export function messageWith(quote: string, read: Words[], fact = ''): Words | undefined {
	const wanted = comparable(quote);
	if (!wanted) return undefined;
	// Messages that were answered together are the lines of one.
	const isWhole = ({ text }: Words) => text.split('\n').some((line) => comparable(line) === wanted);
	if (Buffer.byteLength(wanted) < MIN_PART_BYTES) return closestTo(fact, read.filter(isWhole));
	const having = read.filter(({ text }) => comparable(text).includes(wanted));
	const spaced = (text: string) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, ' ').trim()} `;
	// "Yes" is a part of "yesterday" too.
	const asWords = having.filter(({ text }) => spaced(comparable(text)).includes(spaced(wanted)));
	return closestTo(fact, asWords.length > 0 ? asWords : having);
}

/** Whether two quotes from a message share any of it. */
export function overlap({ text }: Words, first: string, second: string): boolean {
	const whole = comparable(text);
	const one = comparable(first);
	const other = comparable(second);
	const start = whole.indexOf(one);
	const otherStart = whole.indexOf(other);
	if (start < 0 || otherStart < 0) return false;
	return start < otherStart + other.length && otherStart < start + one.length;
}
