// The lines beside a hit that may be needed to understand it. Only their text can tell, so they are read
// together with the hits, which spares a round trip.
import type { Corpus } from './ranking/corpus';

const NO_ROW = -1;

/** Only this many of the best hits are worth the tokens of the lines that a pronoun points to. */
const BEST_HITS = 8;
/** The most characters of a line that may depend on the one before it, and of a bare answer. */
const SIZE = { dependent: 110, answer: 30 };

export interface Neighbours {
	/** The rows of what was said just before and after it in its conversation, tool traffic aside. */
	previousRow: number;
	nextRow: number;
}

function spokenBeside(corpus: Corpus, row: number, step: 1 | -1): number {
	const conversation = corpus.conversationAt(row);
	const first = corpus.firstRowOf(conversation);
	const end = corpus.firstRowOf(conversation + 1);
	for (let other = row + step; other >= first && other < end; other += step)
		if (corpus.sourceAt(other) !== 'tool') return other;
	return NO_ROW;
}

export function neighboursOf(corpus: Corpus, row: number): Neighbours {
	return { previousRow: spokenBeside(corpus, row, -1), nextRow: spokenBeside(corpus, row, 1) };
}

function mayNeed(corpus: Corpus, row: number, isAmongBest: boolean): number[] {
	const isShort = (some: number, size: number) => some !== NO_ROW && corpus.sizeAt(some) <= size;
	const { previousRow, nextRow } = neighboursOf(corpus, row);
	const rows = isShort(nextRow, SIZE.answer) ? [nextRow] : [];
	if (isShort(row, isAmongBest ? SIZE.dependent : SIZE.answer)) {
		rows.push(previousRow);
		if (isAmongBest && isShort(previousRow, SIZE.dependent))
			rows.push(spokenBeside(corpus, previousRow, -1));
	}
	return rows.filter((near) => near !== NO_ROW);
}

/** For each of the matches, which are given best first, the rows that it may need. */
export function contextRows(corpus: Corpus, matches: number[], mayShow: (row: number) => boolean) {
	return new Map(
		matches.map((row, place) => [row, mayNeed(corpus, row, place < BEST_HITS).filter(mayShow)]),
	);
}
