import { COLUMN, sourceIn } from '../../../recall-index/block';
import { similarities, type Vector } from '../../../recall-index/vectors';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** Among fewer passages than this, none can stand out by much. */
const CROWD = 50;
/** So few may all be on the question's topic, and all fit. */
const HANDFUL = 6;
const SHARPNESS = 1.5;

/**
 * How far each passage stands out from the others, since every model has its own range of cosines.
 * NaN for one without a vector.
 */
function standingOut(corpus: Corpus, question: Vector): Scores {
	const cosines = new Float32Array(corpus.rows).fill(NaN);
	for (const { vectors, firstRow } of corpus.blocks) {
		if (vectors) cosines.set(similarities(vectors, question), firstRow);
	}
	let [count, sum, squares] = [0, 0, 0];
	for (const cosine of cosines) {
		if (Number.isNaN(cosine)) continue;
		count++;
		sum += cosine;
		squares += cosine * cosine;
	}
	const mean = sum / count;
	const deviation = Math.sqrt(Math.max(squares / count - mean * mean, 0));
	const bar = count <= HANDFUL ? 0 : mean + deviation * Math.min(count / CROWD, 1);
	return cosines.map((cosine) => Math.max(cosine - bar, 0) ** SHARPNESS);
}

/** For the rows that are `shown`. `coverage` is the share of users' passages that have a vector. */
export function byMeaning(corpus: Corpus, question: Vector, shown: Scores) {
	const scores = standingOut(corpus, question);
	const lacking: number[] = [];
	const ofUsers = { all: 0, lacking: 0 };
	for (let row = 0; row < corpus.rows; row++) {
		const lacks = Number.isNaN(scores[row]);
		if (lacks || !shown[row]) scores[row] = 0;
		if (!shown[row]) continue;
		if (lacks) lacking.push(row);
		if (sourceIn(corpus.cell(row, COLUMN.shape)) !== 'user') continue;
		ofUsers.all++;
		if (lacks) ofUsers.lacking++;
	}
	return { scores, lacking, coverage: 1 - ofUsers.lacking / (ofUsers.all || 1) };
}
