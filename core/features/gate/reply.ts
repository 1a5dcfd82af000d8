// The second gate: whether a reply may still be sent, now that the model has finished.
import { withdrawReply } from '../../conversation/edit';
import { RECENT_ENTRIES } from '../../conversation/recent';
import { removeWaitingRun, WaitingRuns } from '../../conversation/waiting-runs';
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { resultOf } from '../../storage/update';
import { Pause } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { Outgoing, recordOutgoing, sentAmong } from './outgoing';
import { Gate, type GateState, updateGate } from './state';
import type { Ticket } from './ticket';
import { storeInHistory, takeUnanswered } from './unanswered';
import { wake } from './wake';
import { lettersOf } from './wording';

/** With this limit, a customer who never stops typing still gets every third answer. */
const MAX_SUPERSEDED_IN_A_ROW = 2;

export interface Reply {
	/** Its parts, where the workflow has split it. */
	texts: string[];
	/** The bursts that it answers. */
	tickets: Ticket[];
	sendsSuperseded?: boolean;
	/** The customer has seen it already, so it stays in the history. */
	wasStreamed?: boolean;
	/** Replies that this execution stored before then have been sent. */
	since?: number;
}

export type Verdict =
	| { exit: 'ready' }
	| { exit: 'paused'; until?: number }
	| { exit: 'skipped'; reason: 'superseded' };

function hasWrittenAgain({ burst, leases, releasedAt = 0 }: GateState, ticket: Ticket): boolean {
	const isHeld = leases.some(({ token }) => token === ticket.token);
	const isAnswered = (user?: string) => ticket.messages.some((said) => said.user === user);
	return (
		burst.some(({ user }) => isAnswered(user)) || (!isHeld && releasedAt > (ticket.at ?? Infinity))
	);
}

function verdictOn(
	tx: Transaction,
	{ execution }: Scope,
	{ tickets, sendsSuperseded }: Reply,
): Verdict {
	const state = tx.get(Gate);
	const pause = tx.get(Pause);
	const isTakenOver = state.leases.some(
		(lease) => lease.isTakenOver && tickets.some(({ token }) => token === lease.token),
	);
	const isOwnPause = execution !== undefined && pause?.execution === execution;
	if (isTakenOver || (pause && !isOwnPause)) return { exit: 'paused', until: pause?.until };
	// After the agent's own hand-off, no later run would answer in this one's place.
	const mustGo =
		isOwnPause || sendsSuperseded || (state.superseded ?? 0) >= MAX_SUPERSEDED_IN_A_ROW;
	return !mustGo && tickets.some((ticket) => hasWrittenAgain(state, ticket))
		? { exit: 'skipped', reason: 'superseded' }
		: { exit: 'ready' };
}

/** Ends the reply's leases, which lets the next burst through, and records what is about to be sent. */
async function settle(
	tx: Transaction,
	scope: Scope,
	{ texts, tickets }: Reply,
	verdict: Verdict,
): Promise<void> {
	const isSent = verdict.exit === 'ready';
	if (tickets[0]) {
		const state = tx.edit(Gate);
		const leases = state.leases.filter((lease) =>
			tickets.some(({ token }) => token === lease.token),
		);
		if (!isSent) await storeInHistory(tx, scope, await takeUnanswered(scope, state, leases));
		state.leases = state.leases.filter((lease) => !leases.includes(lease));
		state.superseded = verdict.exit === 'skipped' ? (state.superseded ?? 0) + 1 : undefined;
		removeWaitingRun(tx, tickets[0].token);
	}
	const lastStored = lettersOf(sentAmong(tx.read.entries).at(-1)?.text ?? '');
	const isInHistory = (text: string) =>
		tickets.some(({ isAnswered }) => isAnswered) && lettersOf(text) === lastStored;
	if (isSent)
		recordOutgoing(
			tx,
			'given',
			texts.filter((text) => !isInHistory(text)),
		);
}

/** Decides, takes a reply that is held back out of the history, and only then lets the next burst through. */
export async function passReply(scope: Scope, reply: Reply): Promise<Verdict> {
	const reading = { documents: [Pause, Outgoing, WaitingRuns], entries: RECENT_ENTRIES };
	const decided = await updateGate(scope, reading, async (tx) => {
		const verdict = verdictOn(tx, scope, reply);
		if (verdict.exit === 'ready') await settle(tx, scope, reply, verdict);
		return verdict;
	});
	const verdict = resultOf(decided);
	if (verdict.exit !== 'ready') {
		if (!reply.wasStreamed) await withdrawReply(scope, reply.since ?? 0);
		await updateGate(scope, reading, (tx) => settle(tx, scope, reply, verdict));
	}
	wake(scope);
	if (verdict.exit === 'paused') await updatePausedLists(scope);
	return verdict;
}

/** Records words that a gate gives the workflow to send, so that their echo is known. */
export async function noteGiven(scope: Scope, text: string): Promise<void> {
	await updateGate(scope, { documents: [Outgoing] }, (tx) => recordOutgoing(tx, 'given', [text]));
}
