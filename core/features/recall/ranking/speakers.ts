// Weights a passage by its speaker and its length.
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** A long reply covers many topics, and would otherwise outrank the user's own short statement. */
const WEIGHT = { longReply: 0.2, bareQuestion: 0.7, leastElsewhere: 0.5 };
/** A reply of up to this size counts in full. */
const SHORT_REPLY = 400;

/** 1 for a user's statement or a short reply, and less for the rest. */
export function speakerWeight(corpus: Corpus, row: number): number {
	if (corpus.sourceAt(row) === 'user') return corpus.onlyAsks(row) ? WEIGHT.bareQuestion : 1;
	if (corpus.isPartOfLongMessage(row)) return WEIGHT.longReply;
	return Math.min(SHORT_REPLY / corpus.sizeAt(row), 1);
}

/**
 * Many conversations compete for the tokens, and a reply often only repeats the user at greater length. So
 * replies in other conversations are weighted down in proportion to how much longer they are than the
 * user's messages.
 */
export function lowerRepliesElsewhere(corpus: Corpus, scores: Scores): void {
	const replies: number[] = [];
	const sizes = { user: 0, reply: 0, tool: 0 };
	for (let row = 0; row < corpus.ownFrom; row++) {
		const source = corpus.sourceAt(row);
		sizes[source] += corpus.sizeAt(row);
		if (source === 'reply') replies.push(row);
	}
	const share = Math.min(Math.max(sizes.user / (sizes.reply || 1), WEIGHT.leastElsewhere), 1);
	for (const row of replies) scores[row] = (scores[row] ?? 0) * share;
}
