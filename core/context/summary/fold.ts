import { replaceSummary, SUMMARY, type Summary, summaryIn } from '../../conversation/summary';
import { commitOf, CONFLICT, untilCommitted } from '../../documents';
import { withoutMarks } from '../../messages/marks';
import { cutToTokens } from '../../messages/tokens';
import type { Scope } from '../../scope';
import { answerWithin, type AskModel } from '../chat-model';
import { nextPiece, type PiecePlan } from './piece';
import { summaryInput } from './prompt';

export interface Summarizer {
	ask: AskModel;
	instructions: string;
	timeoutMs: number;
}

export interface FoldPlan extends Omit<PiecePlan, 'from'> {
	previous?: Summary;
	/** The session's, when `previous` was read. */
	revision: string;
	summaryTokens: number;
}

export interface Folded {
	summary: string;
	foldedTurns: number;
}

/** Folds one piece into the summary. Gives undefined when the session changed meanwhile. */
export async function foldPiece(
	scope: Scope,
	{ ask, instructions, timeoutMs }: Summarizer,
	plan: FoldPlan,
): Promise<Folded | undefined> {
	const { session } = scope;
	const { previous, revision, summaryTokens: tokens } = plan;
	const piece = await nextPiece(scope, { ...plan, from: previous?.next });
	if (!piece) return undefined;
	const following = { end: 'oldest', limit: 1, maxBytes: 1 } as const;
	const [anchor] = (await session.read({ entries: { ...following, positions: [piece.next] } }))
		.entries;
	if (!anchor) return undefined;

	const input = summaryInput(previous?.text, piece.text, { tokens, dated: plan.dated });
	const answer = await answerWithin(ask, { instructions, input }, timeoutMs);
	const text = await cutToTokens(withoutMarks(answer), tokens);
	const span = { from: previous?.next, count: piece.entries, anchor };

	// A trim writes the summary again as it is, and that need not cost this one its call.
	let current = previous;
	const stored = await untilCommitted(async () => {
		const written = { text, next: piece.next, irreplaceable: current?.irreplaceable ?? false };
		const commit = commitOf({ expect: { revision, span } }, replaceSummary(current, written));
		if (await session.commit(commit)) return true;
		const now = summaryIn(await session.read({ documents: [SUMMARY] }));
		const isSame = now?.text === previous?.text && now?.next === previous?.next;
		if (!isSame || now?.version === current?.version) return false;
		current = now;
		return CONFLICT;
	});
	return stored ? { summary: text, foldedTurns: piece.turns } : undefined;
}
