import { similarities, type Vector } from '../../../models/vectors';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** With fewer passages than this, the threshold is lowered, because no score can then be far above the mean. */
const MANY = 50;
/** With this many passages or fewer there is no threshold, because they may all be on the question's topic. */
const HANDFUL = 6;
const SHARPNESS = 1.5;
/** A passage is a match if its cosine is this share of the way from the mean to 1. */
const MATCH = 0.25;

/**
 * Standardises the cosines, because every model has its own range of them. A passage without a vector gets
 * NaN.
 */
function standingOut(corpus: Corpus, question: Vector) {
	const cosines = new Float32Array(corpus.rows).fill(NaN);
	for (const { vectors, firstRow } of corpus.blocks) {
		if (vectors) cosines.set(similarities(vectors, question), firstRow);
	}
	let count = 0;
	let sum = 0;
	let squares = 0;
	for (const cosine of cosines) {
		if (Number.isNaN(cosine)) continue;
		count++;
		sum += cosine;
		squares += cosine * cosine;
	}
	const mean = sum / count;
	const deviation = Math.sqrt(Math.max(squares / count - mean * mean, 0));
	const threshold = count <= HANDFUL ? 0 : mean + deviation * Math.min(count / MANY, 1);
	const leastOfMatch = mean + (1 - mean) * MATCH;
	return {
		scores: cosines.map((cosine) => Math.max(cosine - threshold, 0) ** SHARPNESS),
		isMatch: (row: number) => (cosines[row] ?? 0) >= leastOfMatch,
	};
}

/**
 * Scores the rows for which `shown` is 1. `lacking` marks those without a vector, and `coverage` is the
 * share of the users' own passages that have one.
 */
export function byMeaning(corpus: Corpus, question: Vector, shown: Scores) {
	const { scores, isMatch } = standingOut(corpus, question);
	const lacking: number[] = [];
	const ofUsers = { all: 0, lacking: 0 };
	for (let row = 0; row < corpus.rows; row++) {
		const lacks = Number.isNaN(scores[row]);
		if (lacks || !shown[row]) scores[row] = 0;
		if (!shown[row]) continue;
		if (lacks) lacking.push(row);
		if (corpus.sourceAt(row) !== 'user') continue;
		ofUsers.all++;
		if (lacks) ofUsers.lacking++;
	}
	return { scores, isMatch, lacking, coverage: 1 - ofUsers.lacking / (ofUsers.all || 1) };
}
