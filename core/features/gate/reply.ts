// The second gate: whether a reply may still be sent, now that the model has finished.
import { amendReplies, OUT_OF_TURN, SHOWN_TEXT, shownTextOf } from '../../conversation/delivery';
import { withdrawReply } from '../../conversation/edit';
import { RECENT_ENTRIES } from '../../conversation/recent';
import { isIntactSince } from '../../conversation/turn-start';
import { removeWaitingRun, WaitingRuns } from '../../conversation/waiting-runs';
import { DELIVERY, isUncertain, kindOf, type Message, textOf } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { resultOf } from '../../storage/update';
import { messageOf } from '../../util/errors';
import { Pause } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { hasGoneOut, isAnsweredElsewhere } from './answered';
import { clearFailure, clearFailureOf } from './failure';
import { endLease } from './lease';
import { Outgoing, recordGiven } from './outgoing';
import { Gate, updateGate } from './state';
import { executionsBehind, startOf, type Ticket } from './ticket';
import { storeInHistory, takeUnanswered } from './unanswered';
import { repliesOf } from './uncertain';
import { attendedSince, SILENT_MS } from './waiters';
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
	/** It is for a chat window that waits no longer, as in a Retry. The visitor gets it with their next message. */
	isOutOfTurn?: boolean;
	/** Replies that this execution stored before then have been sent. */
	since?: number;
}

type StoredReply = ReadEntry & { message: Message };

export type Verdict =
	| { exit: 'ready' }
	| { exit: 'paused'; until?: number }
	| { exit: 'skipped'; reason: 'superseded' | 'duplicate' | 'deleted' };

/** A message that no execution waits for would never be answered in this reply's place. */
function hasWrittenAgain(tx: Transaction, ticket: Ticket): boolean {
	const state = tx.get(Gate);
	const isHeld = state.leases.some(({ token }) => token === ticket.token);
	const isAnswered = (user?: string) => ticket.messages.some((said) => said.user === user);
	return (
		attendedSince(state, tx.now - SILENT_MS).some(({ user }) => isAnswered(user)) ||
		(!isHeld && (state.releasedAt ?? 0) > (ticket.at ?? Infinity))
	);
}

/** Whether the conversation, or someone whom the reply answers, has been erased since the burst left. */
async function wasErased(tx: Transaction, scope: Scope, ticket: Ticket): Promise<boolean> {
	if (ticket.isErased) return true;
	const lease = tx.get(Gate).leases.find(({ token }) => token === ticket.token);
	// An erasure takes its user out of the lease, so an intact one saves reading their shelves.
	if (lease?.users?.length === startOf(ticket).users.length) return false;
	const start = { ...startOf(ticket), at: undefined };
	return !(await isIntactSince(scope, [start], tx.read));
}

/** A Retry takes over the hand-off of its failed execution, unless a colleague has answered since. */
function isPausedBySelf(tx: Transaction, { execution }: Scope, tickets: Ticket[]): boolean {
	const pause = tx.get(Pause);
	const pausedBy = pause?.execution;
	if (!pause || pausedBy === undefined) return false;
	if (pausedBy === execution) return true;
	const hasColleagueAnswered = tx.read.entries.some(
		({ message, at = 0 }) => message && kindOf(message) === 'operator' && at >= pause.since,
	);
	return !hasColleagueAnswered && tickets.some(({ retryOf }) => retryOf?.includes(pausedBy));
}

function verdictOn(tx: Transaction, scope: Scope, { tickets, sendsSuperseded }: Reply): Verdict {
	const state = tx.get(Gate);
	const pause = tx.get(Pause);
	const isTakenOver = state.leases.some(
		(lease) => lease.isTakenOver && tickets.some(({ token }) => token === lease.token),
	);
	const isOwnPause = isPausedBySelf(tx, scope, tickets);
	if (isTakenOver || (pause && !isOwnPause)) return { exit: 'paused', until: pause?.until };
	if (tickets.length > 0 && tickets.every((ticket) => isAnsweredElsewhere(tx, scope, ticket)))
		return { exit: 'skipped', reason: 'duplicate' };
	// After the agent's own hand-off, no later run would answer in this one's place.
	const mustGo =
		isOwnPause || sendsSuperseded || (state.superseded ?? 0) >= MAX_SUPERSEDED_IN_A_ROW;
	return !mustGo && tickets.some((ticket) => hasWrittenAgain(tx, ticket))
		? { exit: 'skipped', reason: 'superseded' }
		: { exit: 'ready' };
}

/** A Retry that starts after the agent has the failed execution's reply. Once that has gone out, it stays in the history. */
function isSentByEarlierRetry(tx: Transaction, { execution }: Scope, tickets: Ticket[]): boolean {
	const answeredIn = tickets.at(-1)?.answeredIn;
	const stored = answeredIn === execution ? [] : repliesOf(tx.read.entries, [answeredIn]);
	return stored.some((entry) => hasGoneOut(tx, entry));
}

/** Ends the reply's leases, which lets the next burst through. */
async function endLeases(tx: Transaction, scope: Scope, tickets: Ticket[], verdict: Verdict) {
	if (!tickets[0]) return;
	const state = tx.edit(Gate);
	const leases = state.leases.filter((lease) => tickets.some(({ token }) => token === lease.token));
	if (verdict.exit !== 'ready')
		await storeInHistory(tx, scope, await takeUnanswered(scope, state, leases));
	state.leases = state.leases.filter((lease) => !leases.includes(lease));
	const passed = executionsBehind(scope, tickets);
	state.stoppedBeforeReplyGate = state.stoppedBeforeReplyGate?.filter((id) => !passed.includes(id));
	if (verdict.exit !== 'skipped') state.superseded = undefined;
	else if (verdict.reason === 'superseded') state.superseded = (state.superseded ?? 0) + 1;
	removeWaitingRun(tx, tickets[0].token);
}

/** What people will have seen of a stored reply, where that differs from it in more than formatting. */
function textToShow({ message, at = 0 }: StoredReply, { texts, since = 0 }: Reply) {
	const earlier = shownTextOf(message);
	// In a loop, the parts of one reply pass one after another.
	const isLaterPart = at < since;
	if (isLaterPart && earlier === undefined) return undefined;
	const text = [...(isLaterPart ? [earlier] : []), ...texts].join('\n\n');
	return lettersOf(text) === lettersOf(textOf(message.content)) ? undefined : text;
}

/** Records what is about to be sent, for its echo and for the people who read the history. */
function recordSending(tx: Transaction, scope: Scope, reply: Reply): void {
	const { texts, tickets } = reply;
	const answered = tickets.flatMap(({ messages }) => messages);
	clearFailureOf(tx, answered);
	const stored = repliesOf(tx.read.entries, executionsBehind(scope, tickets)).slice(-texts.length);
	// The bursts of a backlog each have a reply of their own. Otherwise the texts are parts of one.
	const isOneEach = tickets.length === texts.length && stored.length === texts.length;
	if (!isOneEach) return recordSentAs(tx, scope, reply, stored.at(-1));
	for (const [index, text] of texts.entries())
		recordSentAs(tx, scope, { ...reply, texts: [text] }, stored[index]);
}

/** Records that a stored reply goes out as the reply's texts. */
function recordSentAs(tx: Transaction, scope: Scope, reply: Reply, entry?: ReadEntry): void {
	const { texts, isOutOfTurn } = reply;
	if (!entry?.message) return recordGiven(tx, texts);

	const { message } = entry;
	const shownText = textToShow({ ...entry, message }, reply);
	const isAsStored =
		texts.length === 1 && lettersOf(texts.join()) === lettersOf(textOf(message.content));
	const isOtherText = (entry.at ?? 0) < (reply.since ?? 0) && shownTextOf(message) === undefined;
	if (isOtherText) recordGiven(tx, texts);
	else if (!isAsStored) recordGiven(tx, texts, entry.at);

	// A Retry has got past the failure that made it uncertain.
	if (isUncertain(message)) clearFailure(tx);
	if (shownText === shownTextOf(message) && !isUncertain(message) && !isOutOfTurn) return;
	const fields = {
		[SHOWN_TEXT]: shownText,
		[DELIVERY]: undefined,
		[OUT_OF_TURN]: isOutOfTurn || undefined,
	};
	const warn = (error: unknown) =>
		scope.observer.warn(`The history does not show this reply as it was sent: ${messageOf(error)}`);
	tx.afterCommit(() => amendReplies(scope, [entry], fields).catch(warn));
}

/** Decides, takes a reply that is held back out of the history, and only then lets the next burst through. */
export async function passReply(scope: Scope, reply: Reply): Promise<Verdict> {
	const { tickets } = reply;
	const reading = { documents: [Pause, Outgoing, WaitingRuns], entries: RECENT_ENTRIES };
	let wasSentBefore = false;
	const decided = await updateGate(scope, reading, async (tx): Promise<Verdict> => {
		for (const ticket of tickets)
			if (await wasErased(tx, scope, ticket)) return { exit: 'skipped', reason: 'deleted' };
		const verdict = verdictOn(tx, scope, reply);
		wasSentBefore = isSentByEarlierRetry(tx, scope, tickets);
		if (verdict.exit !== 'ready') return verdict;
		await endLeases(tx, scope, tickets, verdict);
		recordSending(tx, scope, reply);
		return verdict;
	});
	const verdict = resultOf(decided);
	if (verdict.exit === 'skipped' && verdict.reason === 'deleted') {
		// In a group, the others' messages are still owed an answer.
		for (const ticket of tickets) await endLease(scope, ticket, 'failed');
	} else if (verdict.exit !== 'ready') {
		const execution = tickets.at(-1)?.answeredIn ?? scope.execution;
		if (!reply.wasStreamed && !wasSentBefore)
			await withdrawReply({ ...scope, execution }, reply.since ?? 0);
		await updateGate(scope, reading, (tx) => endLeases(tx, scope, tickets, verdict));
	}
	wake(scope);
	if (verdict.exit === 'paused') await updatePausedLists(scope);
	return verdict;
}

/** Records words that a gate gives the workflow to send, so that their echo is known. */
export async function noteGiven(scope: Scope, text: string): Promise<void> {
	await updateGate(scope, { documents: [Outgoing] }, (tx) => recordGiven(tx, [text]));
}
