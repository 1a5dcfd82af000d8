import type { Vector } from '../../../models/vectors';
import type { Period } from '../../../text/dates';
import { askedTerms } from '../../../text/terms';
import { byMeaning } from './by-meaning';
import { byRelatedWords } from './by-related-words';
import { byWords } from './by-words';
import { type Corpus, NEIGHBOURS } from './corpus';
import { withNewestFirst } from './newest';
import { addTo, bestRows, blend, highest, product, type Scores } from './scores';
import { lowerRepliesElsewhere, speakerWeight } from './speakers';
import { worthTheirRoom } from './worth';

export interface Question {
	text: string;
	periods: Period[];
	/** One of the periods is still going on, as "today" is. */
	isAboutNow: boolean;
	vector?: Vector;
}

export interface Wanted {
	count: number;
	mayShow(row: number): boolean;
	/** For a search: leaves out the passages that only stand beside a match or resemble one. */
	matchesOnly?: boolean;
	/** The total size of the hits to read, in characters. */
	maxSize?: number;
}

export interface Ranking {
	/** The rows to quote, best first. */
	rows: number[];
	/** Those of them that match the question, and do not just stand beside a match. */
	matches: number[];
}

/**
 * A passage's score is raised by these shares of the best score in its own exchange and in the
 * neighbouring ones.
 */
const AROUND = {
	own: 0.3,
	earlier: 0.3,
	twoEarlier: 0.15,
	later: 0.2,
	laterForReply: 0.5,
	twoLater: 0.1,
};
/** Scores are divided by a cost that grows with size. Below the least size, shorter is not better. */
const COST = { leastSize: 120, overhead: 100, power: 0.7 };
/** A passage with less than this share of the best score is left out, even with tokens to spare. */
const LEAST_SHARE = 0.1;
const RELATED = { hits: 3, weight: 0.6 };
/** This many pieces of long replies are ranked first, if they match better than every other passage. */
const CLEAR_BEST = { byWords: 3, byMeaning: 1 };
/** Once this share of the user's passages is embedded, the nearest by meaning takes second place. */
const MIN_COVERAGE = 0.5;
/** How many passages may be included as context without matching the question themselves. */
const CONTEXT = { atLeast: 3, forEachMatch: 2 };

/** Adds the neighbours' scores, as an answer often stands beside the words that name its topic. */
function scoresPerCost(corpus: Corpus, own: Scores, matchesOnly?: boolean): Scores {
	const { exchanges, rows } = corpus;
	const best = new Float32Array((exchanges.at(-1) ?? 0) + NEIGHBOURS + 1);
	const of = (exchange: number) => best[exchange] ?? 0;
	for (let row = 0; row < rows; row++) {
		const at = exchanges[row] ?? 0;
		best[at] = Math.max(of(at), own[row] ?? 0);
	}
	const perCost = new Float32Array(rows);
	const costs: number[] = [];
	const least = matchesOnly ? 0 : highest(own) * LEAST_SHARE;
	for (let row = 0; row < rows; row++) {
		if (matchesOnly && !own[row]) continue;
		const at = exchanges[row] ?? 0;
		const isUsers = corpus.sourceAt(row) === 'user';
		const before = AROUND.earlier * of(at - 1) + AROUND.twoEarlier * of(at - 2);
		const after =
			(isUsers ? AROUND.later : AROUND.laterForReply) * of(at + 1) + AROUND.twoLater * of(at + 2);
		const size = Math.max(corpus.sizeAt(row), COST.leastSize);
		const cost = (costs[size] ??= (size + COST.overhead) ** COST.power);
		const score = (own[row] ?? 0) + AROUND.own * of(at) + before + after;
		if (score >= least) perCost[row] = score / cost;
	}
	return perCost;
}

/** Every token is paid for, so a question with few matches gets few passages. */
function withLimitedContext(rows: number[], isMatch: (row: number) => boolean): number[] {
	let left = CONTEXT.atLeast + CONTEXT.forEachMatch * rows.filter(isMatch).length;
	return rows.filter((row) => isMatch(row) || left-- > 0);
}

export function rank(corpus: Corpus, question: Question, wanted: Wanted): Ranking {
	const weights = new Float32Array(corpus.rows);
	const shown = new Float32Array(corpus.rows);
	const fullWeight = new Float32Array(corpus.rows);
	for (let row = 0; row < corpus.rows; row++) {
		if (corpus.sizeAt(row) === 0 || !wanted.mayShow(row)) continue;
		weights[row] = speakerWeight(corpus, row);
		shown[row] = 1;
		fullWeight[row] = Number(weights[row] === 1);
	}
	const clearBest = (scores: Scores, count: number) => {
		const threshold = highest(product(scores, fullWeight));
		return bestRows(scores, count).filter((row) => (scores[row] ?? 0) > threshold);
	};

	const match = byWords(corpus, askedTerms(question.text, corpus.languages));
	const direct = product(match.scores, shown);
	const hits = bestRows(product(direct, weights), RELATED.hits);
	const top = [...clearBest(direct, CLEAR_BEST.byWords), ...hits];
	const own = new Float32Array(corpus.rows);
	blend(own, direct, 1);
	if (!wanted.matchesOnly)
		blend(own, product(byRelatedWords(corpus, hits, direct), shown), RELATED.weight);
	const meaning = question.vector && byMeaning(corpus, question.vector, shown);
	if (meaning) {
		const { scores: near, lacking, coverage } = meaning;
		// While few passages have a vector, the nearest of them may not be near at all.
		blend(own, near, coverage);
		// Where a vector is missing, the words count in its place.
		const scale = coverage / (highest(direct) || 1);
		for (const row of lacking) addTo(own, row, (direct[row] ?? 0) * scale);
		const nearest = [
			...clearBest(near, CLEAR_BEST.byMeaning),
			...bestRows(product(near, weights), 1),
		];
		top.splice(coverage >= MIN_COVERAGE ? 1 : top.length, 0, ...nearest);
	}

	const perCost = product(scoresPerCost(corpus, own, wanted.matchesOnly), weights);
	if (!wanted.matchesOnly) lowerRepliesElsewhere(corpus, perCost);
	const ranked = bestRows(perCost, wanted.count);
	if (wanted.matchesOnly) {
		const rows = [...new Set([...top, ...ranked])];
		return { rows, matches: rows };
	}
	const isMatch = (row: number) => !!(direct[row] || meaning?.isMatch(row));
	const best = withLimitedContext([...new Set([...top, ...ranked])], isMatch);
	const worth = worthTheirRoom(corpus, best, perCost, wanted.maxSize);
	const kept = best.filter((row) => top.includes(row) || worth.has(row));
	const rows = [...new Set(withNewestFirst(corpus, kept, match, fullWeight))];
	return { rows, matches: rows.filter(isMatch) };
}
