// The fuller the room is, the better a passage has to be, so that weak matches do not use up the tokens.
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** The share of the best score that a passage needs once the room is full, and how soon that is approached. */
const NEEDED = { share: 0.25, power: 0.6, atMost: 0.8 };
/**
 * How many times that share each kind of passage needs. A piece of a long message costs many tokens, and
 * from another conversation the user's own words are worth more than what they were told.
 */
const STRICTNESS = { longMessage: 4, userElsewhere: 0.6, replyElsewhere: 3 };
/** A line's speaker and its gap mark take about as much room as this many characters. */
const LINE_OVERHEAD = 20;

function strictnessOf(corpus: Corpus, row: number): number {
	if (corpus.isPartOfLongMessage(row)) return STRICTNESS.longMessage;
	if (row >= corpus.ownFrom) return 1;
	return corpus.sourceAt(row) === 'user' ? STRICTNESS.userElsewhere : STRICTNESS.replyElsewhere;
}

/** Those of the rows, which are given best first, that are worth their part of `maxSize` characters. */
export function worthTheirRoom(corpus: Corpus, rows: number[], scores: Scores, maxSize = Infinity) {
	const best = Math.max(...rows.map((row) => scores[row] ?? 0));
	const worth = new Set<number>();
	let size = 0;
	for (const row of rows) {
		size += corpus.sizeAt(row) + LINE_OVERHEAD;
		const share = NEEDED.share * (size / maxSize) ** NEEDED.power * strictnessOf(corpus, row);
		// A passage that is nearly as good as the best is always worth its room.
		if ((scores[row] ?? 0) >= best * Math.min(share, NEEDED.atMost)) worth.add(row);
	}
	return worth;
}
