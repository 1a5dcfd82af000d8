import { familyOf, type Term } from '../../../text/terms';
import type { Corpus } from './corpus';
import { addTo, type Scores } from './scores';
import { TermTable, UNKNOWN } from './term-table';

export interface WordMatch {
	scores: Scores;
	/** For each row, a bit for each of the question's rarest words that it has. */
	shared: Uint32Array;
	/** For each of those bits, the weight of its word. */
	weights: number[];
}

const BM25 = { k: 1, b: 0.65, floor: 0.2 };
/** The weight of a word that only starts with the same letters, where an exact match weighs 1. */
const FAMILY_SHARE = 0.4;
const RARITY_POWER = 1.2;
const COVERAGE_POWER = 0.25;
const PHRASE_BONUS = 0.3;
const BITS = 32;

/** Where one word occurs. */
interface Postings {
	rows: number[];
	/** The term frequency in each of those rows, or 0 if the row only has a word with the same first letters. */
	counts: number[];
}

interface Sought extends Postings {
	terms: Term[];
	/** The word's index in the question. */
	place: number;
}

/**
 * Finds the question's words in one scan of all terms. `phrases` lists a row each time it has two of them
 * in the question's order.
 */
function findWords(corpus: Corpus, words: Term[][]) {
	const postings = words.map((terms, place): Sought => ({ terms, place, rows: [], counts: [] }));
	const table = new TermTable();
	const families: Sought[][] = [];
	for (const word of postings) {
		for (const family of new Set(word.terms.map(familyOf))) {
			(families[table.add(family)] ??= []).push(word);
		}
	}

	const phrases: number[] = [];
	for (const { terms, firstRow } of corpus.blocks) {
		let row = firstRow - 1;
		let rowEnd = 0;
		let previousAt = -1;
		let previousPlace = -1;
		for (let at = 0; at < terms.length; at++) {
			const term = terms[at] as number;
			const family = table.numberOf(familyOf(term));
			if (family === UNKNOWN) continue;
			while (at >= rowEnd) {
				rowEnd += corpus.termCounts[++row] ?? Infinity;
				previousAt = -2;
			}
			for (const word of families[family] ?? []) {
				const count = word.terms.includes(term) ? 1 : 0;
				const last = word.rows.length - 1;
				if (last >= 0 && word.rows[last] === row) {
					word.counts[last] = (word.counts[last] ?? 0) + count;
				} else {
					word.rows.push(row);
					word.counts.push(count);
				}
				if (count === 0) continue;
				if (previousAt === at - 1 && previousPlace === word.place - 1) phrases.push(row);
				previousAt = at;
				previousPlace = word.place;
			}
		}
	}
	return { postings: postings as Postings[], phrases };
}

/** BM25, with a bonus for having more of the words, and for having them side by side. */
export function byWords(corpus: Corpus, asked: Term[][]): WordMatch {
	const { postings, phrases } = findWords(corpus, asked);
	const words = postings
		.filter(({ rows }) => rows.length > 0)
		.map(({ rows, counts }) => {
			const frequency = counts.reduce((sum, count) => sum + (count ? 1 : FAMILY_SHARE), 0);
			const rarity = Math.log(1 + (corpus.rows - frequency + 0.5) / (frequency + 0.5));
			return { rows, counts, weight: rarity ** RARITY_POWER };
		})
		.sort((one, other) => other.weight - one.weight);

	const { k, b, floor } = BM25;
	const scores = new Float32Array(corpus.rows);
	const matched = new Float32Array(corpus.rows);
	const shared = new Uint32Array(corpus.rows);
	for (const [place, { rows, counts, weight }] of words.entries()) {
		rows.forEach((row, at) => {
			const count = counts[at] || 1;
			const length = 1 - b + (b * (corpus.termCounts[row] ?? 0)) / corpus.meanTermCount;
			const strength = floor + (count * (k + 1)) / (count + k * length);
			addTo(scores, row, weight * strength * (counts[at] ? 1 : FAMILY_SHARE));
			if (!counts[at]) return;
			addTo(matched, row, 1);
			if (place < BITS) shared[row] = (shared[row] ?? 0) | (1 << place);
		});
	}
	for (const row of new Set(phrases)) addTo(scores, row, (scores[row] ?? 0) * PHRASE_BONUS);
	const coverage = words.map((_, place) => (place + 1) ** COVERAGE_POWER);
	for (let row = 0; row < corpus.rows; row++) {
		const count = matched[row] ?? 0;
		if (count > 1) scores[row] = (scores[row] ?? 0) * (coverage[count - 1] ?? 1);
	}
	return { scores, shared, weights: words.slice(0, BITS).map(({ weight }) => weight) };
}
