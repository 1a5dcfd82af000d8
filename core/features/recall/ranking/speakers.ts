// How much a passage counts for, by who says it and at what length.
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** A long reply touches on much, and would outrank the few words in which the user said it. */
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
 * Many conversations share the tokens, and a reply often only repeats the user at greater length. So in
 * other conversations, replies count for less by as much as they are wordier than the user.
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
