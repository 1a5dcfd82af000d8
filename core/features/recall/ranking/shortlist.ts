// Of a user's hundreds of conversations, one quick scan picks those that are worth ranking.
import { similarities, type Vector } from '../../../models/vectors';
import type { Period } from '../../../text/dates';
import { askedTerms } from '../../../text/terms';
import { type Block, COLUMN, languageIn, ROW, termCountIn } from '../stored/block';
import type { Question } from './rank';
import { bestRows } from './scores';

const BITS = 32;
const KEY_SHIFT = 16;

function addShared({ table, terms }: Block, bitsOf: Int32Array, shared: number[]): void {
	for (let at = 0, cell = COLUMN.lengths; cell < table.length; cell += ROW) {
		let bits = 0;
		for (const end = at + termCountIn(table[cell] as number); at < end; at++) {
			bits |= bitsOf[(terms[at] as number) >>> KEY_SHIFT] as number;
		}
		if (bits !== 0) shared.push(bits);
	}
}

/** The words of the question that each passage has, as bits, for each conversation. */
function wordsShared(conversations: Block[][], question: string): number[][] {
	const languages = new Set<number>();
	for (const { table } of conversations.flat()) languages.add(languageIn(table[COLUMN.shape] ?? 0));
	// Only a term's first bits are compared. That is quick, and a rare false match does no harm here.
	const bitsOf = new Int32Array(2 ** (32 - KEY_SHIFT));
	for (const [place, terms] of askedTerms(question, languages).entries()) {
		for (const term of terms) (bitsOf[term >>> KEY_SHIFT] as number) |= 1 << (place % BITS);
	}
	return conversations.map((blocks) => {
		const shared: number[] = [];
		for (const block of blocks) addShared(block, bitsOf, shared);
		return shared;
	});
}

const lowestBit = (bits: number) => 31 - Math.clz32(bits & -bits);

/**
 * Picks the conversations with the best passages, and for each word the newest one that contains it,
 * because facts change.
 */
function withWords(conversations: Block[][], question: string, count: number): number[] {
	const shared = wordsShared(conversations, question);
	const frequencies = new Uint32Array(BITS);
	const newest = new Map<number, number>();
	let matching = 0;
	for (const [conversation, passages] of shared.entries()) {
		let any = 0;
		for (const bits of passages) {
			any |= bits;
			for (let left = bits; left !== 0; left &= left - 1)
				(frequencies[lowestBit(left)] as number)++;
		}
		for (; any !== 0; any &= any - 1) newest.set(lowestBit(any), conversation);
		matching += passages.length;
	}
	const weights = Array.from(frequencies, (frequency) => Math.log(1 + matching / frequency));
	const weightOf = (bits: number): number =>
		bits && (weights[lowestBit(bits)] ?? 0) + weightOf(bits & (bits - 1));
	const scores = Float32Array.from(shared, (passages) =>
		passages.reduce((most, bits) => Math.max(most, weightOf(bits)), 0),
	);
	return [...bestRows(scores, count), ...newest.values()];
}

function nearness(blocks: Block[], vector: Vector): number {
	let most = 0;
	for (const { vectors } of blocks) {
		for (const cosine of vectors ? similarities(vectors, vector) : [])
			if (cosine > most) most = cosine;
	}
	return most;
}

export function overlaps(blocks: Block[], periods: Period[]): boolean {
	const first = blocks[0]?.table[COLUMN.minute] ?? 0;
	const last = blocks.at(-1)?.table.at(COLUMN.minute - ROW) ?? 0;
	return periods.some(([from, before]) => last >= from && first < before);
}

/**
 * Picks up to `count` conversations each by words, by meaning and by date, and keeps them in order, oldest
 * first.
 */
export function shortlist<Conversation extends { blocks: Block[] }>(
	conversations: Conversation[],
	{ text, vector, periods }: Question,
	count: number,
): Conversation[] {
	if (conversations.length <= count * 2) return conversations;
	const all = conversations.map(({ blocks }) => blocks);
	const best = (score: (blocks: Block[]) => number) =>
		bestRows(Float32Array.from(all, score), count);
	const chosen = new Set([
		...withWords(all, text, count),
		...(vector ? best((blocks) => nearness(blocks, vector)) : []),
		...best((blocks) => Number(overlaps(blocks, periods))),
	]);
	return conversations.filter((_, at) => chosen.has(at));
}
