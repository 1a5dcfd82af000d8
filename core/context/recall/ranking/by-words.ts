import type { Term } from '../language/terms';
import type { Corpus } from './corpus';
import { findWords } from './postings';
import { addTo, type Scores } from './scores';

export interface WordMatch {
	scores: Scores;
	/** For each row, a bit for each of the question's rarest words that it has. */
	shared: Uint32Array;
	/** What the word of each bit weighs. */
	weights: number[];
}

const BM25 = { k: 1, b: 0.65, floor: 0.2 };
/** What a word of the same family is worth, beside the word itself. */
const FAMILY_SHARE = 0.4;
const RARITY_POWER = 1.2;
const COVERAGE_POWER = 0.25;
const PHRASE_BONUS = 0.3;
const BITS = 32;

/** BM25, with a bonus for having more of the words, and for having them side by side. */
export function byWords(corpus: Corpus, asked: Term[][]): WordMatch {
	const { postings, phrases } = findWords(corpus, asked);
	const words = postings
		.filter(({ rows }) => rows.length > 0)
		.map(({ rows, counts }) => {
			const spread = counts.reduce((sum, count) => sum + (count ? 1 : FAMILY_SHARE), 0);
			const rarity = Math.log(1 + (corpus.rows - spread + 0.5) / (spread + 0.5));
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
