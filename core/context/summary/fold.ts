import { randomUUID } from 'node:crypto';

import { storable } from '../../history/codec';
import { groupTurns, readEntry, type Turn } from '../../history/turns';
import { MAX_TURN_ENTRIES, type Session, type Summary } from '../../stores/contract';
import { withTimeout } from '../../timing';
import { showTurn, type ViewPolicy } from '../shown-turn';
import { countTokens, cutToTokens } from '../tokens';
import { transcriptOf } from '../transcript';
import { type Summarize, summaryInput } from './prompt';

export interface FoldPlan {
	previous?: Summary;
	/** Turns from this position on stay word for word. */
	keepFrom: number;
	pieceTokens: number;
	askedTokens: number;
	maxSummaryTokens: number;
	policy: ViewPolicy;
	instructions: string;
	timeoutMs: number;
	summarize: Summarize;
}

export interface Folded {
	summary: string;
	foldedTurns: number;
}

const PIECE_ENTRIES = MAX_TURN_ENTRIES * 5;

/** The oldest unfolded turns that fit into one call, and the turn after them. */
async function nextPiece(session: Session, plan: FoldPlan) {
	const from = plan.previous ? plan.previous.next - 1 : 0;
	const turns = groupTurns((await session.after(from, PIECE_ENTRIES)).map(readEntry));
	const piece: Turn[] = [];
	const lines: string[] = [];
	let room = plan.pieceTokens;
	// The last turn read may be incomplete, and the summary needs a turn after it to hold on to.
	for (const turn of turns.slice(0, -1)) {
		if (turn.position >= plan.keepFrom) break;
		const text = transcriptOf((await showTurn(turn, plan.policy)).messages);
		room -= await countTokens(text, room);
		if (room < 0 && piece.length > 0) break;
		piece.push(turn);
		lines.push(await cutToTokens(text, plan.pieceTokens));
	}
	return { piece, text: lines.join('\n'), following: turns[piece.length] };
}

async function writeSummary(plan: FoldPlan, lines: string): Promise<string> {
	const stop = new AbortController();
	const input = summaryInput(plan.previous?.text, lines, plan.askedTokens);
	const call = plan.summarize({ instructions: plan.instructions, input, signal: stop.signal });
	const reply = await withTimeout(call, plan.timeoutMs).catch((error: unknown) => {
		stop.abort();
		throw error;
	});
	if (!reply.trim()) throw new Error('it returned no text');
	return await cutToTokens(storable(reply.trim()), plan.maxSummaryTokens);
}

/** Folds one piece into the summary. Gives undefined when the session changed meanwhile. */
export async function fold(session: Session, plan: FoldPlan): Promise<Folded | undefined> {
	const { piece, text, following } = await nextPiece(session, plan);
	if (piece.length === 0 || !following) return undefined;
	const summary = await writeSummary(plan, text);
	const saved = await session.saveSummary({
		id: randomUUID(),
		text: summary,
		replaces: plan.previous?.id,
		folded: piece.flatMap((turn) => turn.entries).length,
		anchor: following.entries[0],
	});
	return saved ? { summary, foldedTurns: piece.length } : undefined;
}
