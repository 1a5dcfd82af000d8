import { similarities, type Vector } from '../../../recall-index/vectors';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** Among fewer passages than this, none can stand out by much. */
const CROWD = 50;
/** So few may all be on the question's topic, and all fit. */
const HANDFUL = 6;
const SHARPNESS = 1.5;

/** How far each passage stands out from the others, since every model has its own range of cosines. */
export function byMeaning(corpus: Corpus, question: Vector): Scores {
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
	return cosines.map((cosine) => (cosine > bar ? (cosine - bar) ** SHARPNESS : 0));
}
