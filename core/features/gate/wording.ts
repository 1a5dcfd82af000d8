// Whether a message that came back from a platform is, or is a part of, a text that went out. On the
// way, workflows split replies, turn Markdown into the platform's markup, and sign them.
import { keyDigest } from '../../storage/keys';
import { asSeen } from '../../text/as-seen';

/** No platform sends more in one message, or in a few. */
const MAX_CHARS = 20_000;
/** A match of this many letters in a row is no coincidence. */
export const DISTINCTIVE_LETTERS = 20;
const MAX_SIGNATURE_CHARS = 30;

const LINK = /\[([^[\]]*)\]\(([^()\s]*)\)/g;
const MARKUP = /<\/?[a-z][^<>]*>|&[a-z]+;|^[ \t]*\d+[.)] |[([]\d+\/\d+[)\]]/gim;
const SENTENCE_END = /\n|(?<=[.!?:][*_~"”)]{0,3})\s|(?<=[。！？।؟])/;

/**
 * A text's sentences, each as the number of its letters and their digest. It gives no words away. A sentence
 * without letters, such as ":)", has the digest of its signs.
 */
export type Fingerprint = Array<[letters: number, digest: string]>;

/** What is compared of a message: its letters, or its signs if it has no letters. */
export interface Reading {
	letters: string;
	signs?: string;
}

function signsOf(text: string): string {
	return text.slice(0, MAX_CHARS).replace(/\s/g, '');
}

export function lettersOf(text: string): string {
	const plain = text.slice(0, MAX_CHARS).replace(MARKUP, ' ');
	return asSeen(plain).replace(/[\p{P}\s~`>|]/gu, '');
}

function digestOf(letters: string): string {
	return keyDigest(letters).toString('base64url', 0, 6);
}

export function fingerprintOf(text: string): Fingerprint {
	const plain = text.slice(0, MAX_CHARS).replace(MARKUP, ' ');
	return plain
		.split(SENTENCE_END)
		.filter(signsOf)
		.map((sentence) => {
			const letters = lettersOf(sentence);
			return [letters.length, digestOf(letters || signsOf(sentence))];
		});
}

/** The text as it is, and with its links as the address alone or the label alone. */
export function waysToSend(text: string): string[] {
	const start = text.slice(0, MAX_CHARS);
	return [...new Set([start, start.replace(LINK, '$2'), start.replace(LINK, '$1')])];
}

/** A message's letters, and those without a short first or last line, such as "*Shop bot:*". */
export function waysToRead(text: string): Reading[] {
	const lines = text.trim().split('\n');
	const isSignature = (line = '') =>
		lines.length > 1 && /^[*_~–—-]|:$/.test(line.trim()) && line.length <= MAX_SIGNATURE_CHARS;
	const readings = [
		lines,
		isSignature(lines[0]) ? lines.slice(1) : [],
		isSignature(lines.at(-1)) ? lines.slice(0, -1) : [],
	];
	const found = readings.map((each) => lettersOf(each.join('\n'))).filter(Boolean);
	return found.length > 0
		? found.map((letters) => ({ letters }))
		: [{ letters: '', signs: signsOf(text) }];
}

/** How often the letters are whole sentences in a row of that text. */
export function timesIn(sentences: Fingerprint, { letters, signs }: Reading): number {
	if (signs !== undefined)
		return sentences.filter(([, digest]) => digest === digestOf(signs)).length;
	const fingerprint = sentences.filter(([length]) => length > 0);
	const isFrom = (first: number) => {
		let done = 0;
		for (let index = first; done < letters.length; index++) {
			const [length = Infinity, digest] = fingerprint[index] ?? [];
			if (done + length > letters.length) return false;
			if (digestOf(letters.slice(done, (done += length))) !== digest) return false;
		}
		return true;
	};
	return [...fingerprint.keys()].filter(isFrom).length;
}

/** How often a message with these readings can have come of sending the text. */
export function timesSent(text: string, readings: Reading[]): number {
	const times = waysToSend(text).flatMap((sent) => {
		const fingerprint = fingerprintOf(sent);
		const all = lettersOf(sent);
		// A platform's length limit cuts anywhere.
		const isCut = (letters: string) =>
			letters.length >= DISTINCTIVE_LETTERS && all.includes(letters);
		return readings.map((each) => timesIn(fingerprint, each) || Number(isCut(each.letters)));
	});
	return Math.max(0, ...times);
}
