// How much a passage counts for, by who says it and at what length.
import { COLUMN, onlyAsksIn, pieceCountIn, sizeIn, sourceIn } from '../../../recall-index/block';
import type { Corpus } from './corpus';
import type { Scores } from './scores';

/** A long reply touches on much, and would outrank the few words in which the user said it. */
const VOICE = { longReply: 0.2, bareQuestion: 0.7, fullUpToSize: 400, leastElsewhere: 0.5 };

export function voiceOf(corpus: Corpus, row: number): number {
	const shape = corpus.cell(row, COLUMN.shape);
	if (sourceIn(shape) === 'user') return onlyAsksIn(shape) ? VOICE.bareQuestion : 1;
	if (pieceCountIn(shape) > 1) return VOICE.longReply;
	return Math.min(VOICE.fullUpToSize / sizeIn(corpus.cell(row, COLUMN.lengths)), 1);
}

/**
 * Many conversations share the room, and a reply often only repeats the user at greater length. So in
 * other conversations, replies count for less by as much as they are wordier than the user.
 */
export function lowerRepliesElsewhere(corpus: Corpus, worth: Scores): void {
	const replies: number[] = [];
	const sizes = { user: 0, reply: 0, tool: 0 };
	for (let row = 0; row < corpus.ownFrom; row++) {
		const source = sourceIn(corpus.cell(row, COLUMN.shape));
		sizes[source] += sizeIn(corpus.cell(row, COLUMN.lengths));
		if (source === 'reply') replies.push(row);
	}
	const share = Math.min(Math.max(sizes.user / (sizes.reply || 1), VOICE.leastElsewhere), 1);
	for (const row of replies) worth[row] = (worth[row] ?? 0) * share;
}
