// A fact may have changed since. So a passage is shown only after the newest ones on its matter.
import { COLUMN, onlyAsksIn } from '../../../recall-index/block';
import type { WordMatch } from './by-words';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** For the first few, a newer passage needs only some of the words that they share with the question. */
const LEADING = 3;
const SOME = 0.4;
/** Further down, only a passage with so much of what the first shares is about the matter at all. */
const ON_THE_MATTER = 0.6;

/** `plain` is 1 for the rows that may be shown and are no part of a long reply. */
export function withNewestFirst(corpus: Corpus, rows: number[], match: WordMatch, plain: Scores) {
	const { shared, weights } = match;
	// Each word counts for something, even where nearly every passage has it.
	const weightOf = (bits: number) =>
		weights.reduce((sum, each, bit) => sum + ((bits >>> bit) & 1) * (1 + each), 0);
	// For each set of shared words, the newest statement that has just those. Newest first.
	const newest = new Map<number, number>();
	for (let row = corpus.rows - 1; row >= 0; row--) {
		const bits = shared[row];
		if (!bits || !plain[row] || newest.has(bits)) continue;
		if (!onlyAsksIn(corpus.cell(row, COLUMN.shape))) newest.set(bits, row);
	}
	const newestLike = (row: number, share: number) => {
		const bits = shared[row] ?? 0;
		const enough = weightOf(bits) * share;
		for (const [its, other] of newest) {
			if ((corpus.exchanges[other] ?? 0) <= (corpus.exchanges[row] ?? 0)) break;
			const common = (its & bits) >>> 0;
			if (common && (common === bits || (share < 1 && weightOf(common) >= enough))) return [other];
		}
		return [];
	};
	const top = Math.max(...rows.slice(0, LEADING).map((row) => weightOf(shared[row] ?? 0)));
	return rows.flatMap((row, place) => {
		if (place < LEADING) return [...newestLike(row, SOME), ...newestLike(row, 1), row];
		const isOnTheMatter = weightOf(shared[row] ?? 0) >= top * ON_THE_MATTER;
		return isOnTheMatter ? [...newestLike(row, 1), row] : row;
	});
}
