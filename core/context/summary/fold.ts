import {
	factsToForgetIn,
	replaceSummary,
	SUMMARY,
	SUMMARY_DOCUMENTS,
	type Summary,
	summaryIn,
	TO_FORGET,
} from '../../conversation/summary';
import { commitOf, CONFLICT, untilCommitted, versionsIn } from '../../documents';
import { MemoryError } from '../../errors';
import { withoutMarks } from '../../messages/marks';
import { countTokens, cutToTokens } from '../../messages/tokens';
import type { Scope } from '../../scope';
import { type EntryRange, LAST_POSITION } from '../../stores/contract';
import { answerWithin, type OwnModel, roomForInput } from '../chat-model';
import { type FoldPiece, nextPiece, type PiecePlan } from './piece';
import { FORGETTING_PROMPT, forgettingInput, summaryInput } from './prompt';

export interface Summarizer extends OwnModel {
	instructions: string;
	/** Makes a call, and notes whether it failed. */
	attempt<Result>(call: () => Promise<Result>): Promise<Result>;
}

/** Less than this holds no turn. */
const LEAST_PIECE_TOKENS = 150;
/** In a small context, the old summary and the new one each get this share, and the turns the rest. */
const SUMMARY_SHARE = 0.25;

/** The plan, with sizes that the model can read and write in one call. */
async function fitted(summarizer: Summarizer, plan: FoldPlan): Promise<FoldPlan> {
	const room = await roomForInput(summarizer, summarizer.instructions, 0);
	if (room === Infinity) return plan;
	const summaryTokens = Math.min(
		plan.summaryTokens,
		Math.max(Math.floor(room * SUMMARY_SHARE), 20),
	);
	const around = summaryInput(plan.previous?.text, '', {
		tokens: summaryTokens,
		dated: plan.dated,
	});
	const left = room - summaryTokens - (await countTokens(around));
	if (left >= LEAST_PIECE_TOKENS)
		return { ...plan, summaryTokens, tokens: Math.min(plan.tokens, left) };
	throw new MemoryError(
		`the model's context of ${summarizer.contextTokens} tokens leaves no room beside the summary so far`,
		"Raise the model's context, and Reading Limit of the Memory's Model with it.",
	);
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

/** The piece, with the expectation that its entries stay as they are. */
async function readPiece(scope: Scope, plan: PiecePlan) {
	const piece = await nextPiece(scope, plan);
	if (!piece) return undefined;
	const entries: EntryRange = { end: 'oldest', limit: 1, maxBytes: 1, positions: [piece.next] };
	const anchor = piece.following ?? (await scope.session.read({ entries })).entries[0];
	return anchor && { ...piece, span: { from: plan.from, count: piece.entries, anchor } };
}

function isSamePiece(one: FoldPiece, other: FoldPiece): boolean {
	return one.text === other.text && one.saves === other.saves && one.entries === other.entries;
}

/** Folds one piece into the summary. Gives undefined when that or the piece changed meanwhile. */
export async function foldPiece(
	scope: Scope,
	summarizer: Summarizer,
	wanted: FoldPlan,
): Promise<Folded | undefined> {
	const { session } = scope;
	const plan = await fitted(summarizer, wanted);
	const { previous, summaryTokens: tokens } = plan;
	const folded = await readPiece(scope, { ...plan, from: previous?.next });
	if (!folded) return undefined;
	const input = summaryInput(previous?.text, folded.text, { tokens, dated: plan.dated });
	const answer = await summarizer.attempt(() =>
		answerWithin(summarizer, { purpose: 'summary', instructions: summarizer.instructions, input }),
	);
	const text = await cutToTokens(withoutMarks(answer), tokens);

	// A trim, or an edit of later turns, need not cost this summary its call.
	let [current, revision, piece] = [previous, plan.revision, folded];
	const stored = await untilCommitted(async () => {
		const written = { text, next: piece.next, irreplaceable: current?.irreplaceable ?? false };
		const expect = { revision, span: piece.span };
		if (await session.commit(commitOf({ expect }, replaceSummary(current, written)))) return true;
		const read = await session.read({ documents: [SUMMARY] });
		const now = summaryIn(read);
		const isUnexplained = now?.version === current?.version && read.revision === revision;
		if (isUnexplained || now?.text !== previous?.text) return false;
		const same = { from: now?.next, keepFrom: LAST_POSITION, entries: folded.entries };
		const again = await readPiece(scope, { ...plan, ...same });
		if (!again || !isSamePiece(again, folded)) return false;
		[current, revision, piece] = [now, read.revision, again];
		return CONFLICT;
	});
	return stored ? { summary: text, foldedTurns: folded.turns } : undefined;
}

/** Has the model take forgotten facts out of a summary that cannot be written again from its turns. */
export async function takeOutForgotten(
	{ session }: Scope,
	summarizer: Summarizer,
): Promise<Folded | undefined> {
	const before = await session.read({ documents: SUMMARY_DOCUMENTS });
	const previous = summaryIn(before);
	if (!previous) return undefined;
	const input = forgettingInput(previous.text, factsToForgetIn(before));
	const text = withoutMarks(
		await summarizer.attempt(() =>
			answerWithin(summarizer, { purpose: 'summary', instructions: FORGETTING_PROMPT, input }),
		),
	);
	return await untilCommitted(async () => {
		const read = await session.read({ documents: SUMMARY_DOCUMENTS });
		const now = summaryIn(read);
		const wishes = versionsIn(before, TO_FORGET);
		if (now?.text !== previous.text || versionsIn(read, TO_FORGET)[TO_FORGET] !== wishes[TO_FORGET])
			return undefined;
		const own = { expect: { revision: read.revision, documents: wishes }, remove: [TO_FORGET] };
		const commit = commitOf(own, replaceSummary(now, { ...now, text }));
		return (await session.commit(commit)) ? { summary: text, foldedTurns: 0 } : CONFLICT;
	});
}
