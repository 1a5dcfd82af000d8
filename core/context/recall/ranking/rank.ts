import { COLUMN, sizeIn, sourceIn } from '../../../recall-index/block';
import type { Vector } from '../../../recall-index/vectors';
import type { Period } from '../language/dates';
import { askedTerms } from '../language/terms';
import { byLikeness } from './by-likeness';
import { byMeaning } from './by-meaning';
import { byWords } from './by-words';
import { type Corpus, NEIGHBOURS } from './corpus';
import { withNewestFirst } from './newest';
import { addTo, bestRows, blend, highest, product, type Scores } from './scores';
import { lowerRepliesElsewhere, voiceOf } from './voices';

export interface Question {
	text: string;
	periods: Period[];
	vector?: Vector;
}

export interface Wanted {
	count: number;
	mayShow(row: number): boolean;
	/** Leaves out what is only near a match. */
	matchesOnly?: boolean;
}

/** What a passage gets of the best score in its own exchange, in those before and in those after. */
const AROUND = {
	own: 0.3,
	earlier: 0.3,
	twoEarlier: 0.15,
	later: 0.2,
	laterForReply: 0.5,
	twoLater: 0.1,
};
/** A short passage leaves room for more. Below the least size, it says less too. */
const COST = { leastSize: 120, overhead: 100, power: 0.7 };
/** A passage with less than so much of the best score is not worth its tokens, even with room to spare. */
const LEAST_SHARE = 0.1;
const LIKENESS = { hits: 3, weight: 0.6 };
/** A passage of the named days is worth so much more, and so much of the best even without a word. */
const DATED = { factor: 1, floor: 0.3 };
const CLEAR_BEST = { byWords: 3, byMeaning: 1 };
/** With so many of the user's passages embedded, the nearest goes before all but the best by words. */
const MOSTLY = 0.5;

/** The less of the conversation falls in the periods, the more they say. */
function liftPeriods(corpus: Corpus, scores: Scores, periods: Period[]): void {
	const within: number[] = [];
	for (let row = 0; periods.length > 0 && row < corpus.rows; row++) {
		const minute = corpus.cell(row, COLUMN.minute);
		if (periods.some(([from, before]) => minute >= from && minute < before)) within.push(row);
	}
	// Never quite 0, since the periods may be all that was asked for.
	const rarity = 1 - within.length / (corpus.rows + 1);
	const floor = (highest(scores) || 1) * DATED.floor;
	for (const row of within)
		addTo(scores, row, ((scores[row] ?? 0) * DATED.factor + floor) * rarity);
}

/** An answer often stands beside the words that name its topic. */
function worthOf(corpus: Corpus, own: Scores, matchesOnly?: boolean): Scores {
	const { exchanges, rows } = corpus;
	const best = new Float32Array((exchanges.at(-1) ?? 0) + NEIGHBOURS + 1);
	const of = (exchange: number) => best[exchange] ?? 0;
	for (let row = 0; row < rows; row++) {
		const at = exchanges[row] ?? 0;
		best[at] = Math.max(of(at), own[row] ?? 0);
	}
	const worth = new Float32Array(rows);
	const costs: number[] = [];
	const least = matchesOnly ? 0 : highest(own) * LEAST_SHARE;
	for (let row = 0; row < rows; row++) {
		if (matchesOnly && !own[row]) continue;
		const at = exchanges[row] ?? 0;
		const isUsers = sourceIn(corpus.cell(row, COLUMN.shape)) === 'user';
		const before = AROUND.earlier * of(at - 1) + AROUND.twoEarlier * of(at - 2);
		const after =
			(isUsers ? AROUND.later : AROUND.laterForReply) * of(at + 1) + AROUND.twoLater * of(at + 2);
		const size = Math.max(sizeIn(corpus.cell(row, COLUMN.lengths)), COST.leastSize);
		const cost = (costs[size] ??= (size + COST.overhead) ** COST.power);
		const score = (own[row] ?? 0) + AROUND.own * of(at) + before + after;
		if (score >= least) worth[row] = score / cost;
	}
	return worth;
}

/** The rows to show, in the order in which they get room. */
export function rank(corpus: Corpus, question: Question, wanted: Wanted): number[] {
	const voices = new Float32Array(corpus.rows);
	const shown = new Float32Array(corpus.rows);
	const plain = new Float32Array(corpus.rows);
	for (let row = 0; row < corpus.rows; row++) {
		if (sizeIn(corpus.cell(row, COLUMN.lengths)) === 0 || !wanted.mayShow(row)) continue;
		voices[row] = voiceOf(corpus, row);
		shown[row] = 1;
		plain[row] = Number(voices[row] === 1);
	}
	// The pieces of long replies that match better than anything else does.
	const clearBest = (scores: Scores, count: number) => {
		const bar = highest(product(scores, plain));
		return bestRows(scores, count).filter((row) => (scores[row] ?? 0) > bar);
	};

	const match = byWords(corpus, askedTerms(question.text, corpus.languages));
	liftPeriods(corpus, match.scores, question.periods);
	const direct = product(match.scores, shown);
	const hits = bestRows(product(direct, voices), LIKENESS.hits);
	const leading = [...clearBest(direct, CLEAR_BEST.byWords), ...hits];
	const own = new Float32Array(corpus.rows);
	blend(own, direct, 1);
	if (!wanted.matchesOnly)
		blend(own, product(byLikeness(corpus, hits, direct), shown), LIKENESS.weight);
	if (question.vector) {
		const { scores: meant, lacking, coverage } = byMeaning(corpus, question.vector, shown);
		// The nearest of a few vectors may be far from the nearest of all.
		blend(own, meant, coverage);
		// Where a vector is missing, the words count in its place.
		const scale = coverage / (highest(direct) || 1);
		for (const row of lacking) addTo(own, row, (direct[row] ?? 0) * scale);
		const nearest = [
			...clearBest(meant, CLEAR_BEST.byMeaning),
			...bestRows(product(meant, voices), 1),
		];
		leading.splice(coverage >= MOSTLY ? 1 : leading.length, 0, ...nearest);
	}

	const worth = product(worthOf(corpus, own, wanted.matchesOnly), voices);
	if (!wanted.matchesOnly) lowerRepliesElsewhere(corpus, worth);
	const rows = [...new Set([...leading, ...bestRows(worth, wanted.count)])];
	if (wanted.matchesOnly) return rows;
	// A question about a day asks first for what was said then.
	const dated = question.periods.length > 0 ? rows.slice(0, 1) : [];
	return [...new Set([...dated, ...withNewestFirst(corpus, rows, match, plain)])];
}
