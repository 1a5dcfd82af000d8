// Facts change, so a match is preceded by the newest passage that matches the same words of the question.
import type { WordMatch } from './by-words';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** For the top rows, a newer passage that has only some of their matching words is taken too. */
const TOP_ROWS = 3;
const SOME_WORDS = 0.4;
/**
 * A lower row gets a newer passage only if its matching words weigh at least this share of the top rows'
 * words.
 */
const SAME_TOPIC = 0.6;

/** `fullWeight` is 1 for the rows that may be shown and are a statement or a short reply. */
export function withNewestFirst(
	corpus: Corpus,
	rows: number[],
	match: WordMatch,
	fullWeight: Scores,
) {
	const { shared, weights } = match;
	// Each word counts for something, even where nearly every passage has it.
	const weightOf = (bits: number) =>
		weights.reduce((sum, each, bit) => sum + ((bits >>> bit) & 1) * (1 + each), 0);
	// For each set of shared words, the newest statement that has just those. Newest first.
	const newest = new Map<number, number>();
	for (let row = corpus.rows - 1; row >= 0; row--) {
		const bits = shared[row];
		if (!bits || !fullWeight[row] || newest.has(bits)) continue;
		if (!corpus.onlyAsks(row)) newest.set(bits, row);
	}
	const newerWithSameWords = (row: number, share: number) => {
		const bits = shared[row] ?? 0;
		const enough = weightOf(bits) * share;
		for (const [its, other] of newest) {
			if ((corpus.exchanges[other] ?? 0) <= (corpus.exchanges[row] ?? 0)) break;
			const common = (its & bits) >>> 0;
			if (common && (common === bits || (share < 1 && weightOf(common) >= enough))) return [other];
		}
		return [];
	};
	const top = Math.max(...rows.slice(0, TOP_ROWS).map((row) => weightOf(shared[row] ?? 0)));
	return rows.flatMap((row, place) => {
		if (place < TOP_ROWS)
			return [...newerWithSameWords(row, SOME_WORDS), ...newerWithSameWords(row, 1), row];
		const isOnTopic = weightOf(shared[row] ?? 0) >= top * SAME_TOPIC;
		return isOnTopic ? [...newerWithSameWords(row, 1), row] : row;
	});
}
