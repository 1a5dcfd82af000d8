// How messages get from the gate into the history without an answer: in the commit that takes them out.
import { appendIn, type NewMessage } from '../../conversation/append';
import { isFromUser, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { firstPage } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { messageOf } from '../../util/errors';
import { updatePausedLists } from '../hand-off/paused-lists';
import { markFailed } from './failure';
import {
	type Arrival,
	Gate,
	type GateMessage,
	type GateState,
	type Lease,
	updateGate,
} from './state';
import { asNewMessage, gateTokenOf, joinedText } from './ticket';
import { markRepliesUncertain } from './uncertain';
import { ABANDONED_MS, attendedSince } from './waiters';

/** Far more runs than ever overlap in one conversation. */
const MAX_RECORDED = 100;

/**
 * Those of a lease's messages that its own execution has not stored, as by Append or a sub-workflow's
 * agent. Entries are chosen by the execution's ID. It may have stored other words too, so one counts only
 * if it is a whole message or the whole burst. A reworded message is thus stored twice, and never lost.
 */
async function notStoredByBranch(
	{ session }: Scope,
	state: GateState,
	lease: Lease,
): Promise<GateMessage[]> {
	const { messages, executions = [] } = lease;
	// In a loop, one execution can hold two bursts of the same words, and an entry may be either's.
	const isTwin = (other: Lease) =>
		other !== lease &&
		other.executions?.[0] === executions[0] &&
		other.messages.some(({ text }) => messages.some((said) => said.text === text));
	if (state.leases.some(isTwin)) return messages;
	const { entries } = await firstPage(session, 'newest', { firstPage: 100, resultChars: 0 });
	const since = lease.leftAt ?? Math.min(...messages.map(({ at }) => at));
	const stored = entries
		.filter(({ execution }) => execution !== undefined && executions.includes(execution))
		.filter((entry) => isFromUser(entry.message) && gateTokenOf(entry) === undefined)
		.filter(({ at = 0 }) => at >= since)
		.map(({ message }) => textOf(message?.content ?? '').trim());
	if (stored.includes(joinedText(messages).trim())) return [];
	const missing: GateMessage[] = [];
	for (const said of messages) {
		const index = stored.indexOf(said.text.trim());
		if (index < 0) missing.push(said);
		else stored.splice(index, 1);
	}
	return missing;
}

/** From now on an answer to this burst is stored without its messages, however often it is retried. */
export function noteRecorded(state: GateState, { token }: Pick<Lease, 'token'>): void {
	if (!state.recorded.includes(token))
		state.recorded = [...state.recorded, token].slice(-MAX_RECORDED);
}

/** Takes the messages out of these leases, for the history. An answer that still comes is stored without them. */
export async function takeUnanswered(scope: Scope, state: GateState, leases: Lease[]) {
	const unanswered: GateMessage[] = [];
	for (const lease of leases.filter(({ messages }) => messages.length > 0)) {
		unanswered.push(
			...(lease.isTakenUp ? lease.messages : await notStoredByBranch(scope, state, lease)),
		);
		lease.messages = [];
		noteRecorded(state, lease);
	}
	return unanswered;
}

/** As `takeUnanswered`, for a lease whose execution has failed or died. The conversation has then failed. */
export async function takeFailed(
	tx: Transaction,
	scope: Scope,
	lease: Lease,
	mayBeHandled?: true,
): Promise<GateMessage[]> {
	const failed = lease.messages.map((said) => ({ ...said, mayBeHandled }));
	if (failed.length > 0) markFailed(tx, scope, failed);
	return await takeUnanswered(scope, tx.edit(Gate), [lease]);
}

/** Removes the leases that nobody renews any more, and gives their messages. */
export async function takeLapsed(tx: Transaction, scope: Scope): Promise<GateMessage[]> {
	const lapsed = tx.get(Gate).leases.filter(({ until }) => until <= tx.now);
	if (lapsed.length === 0) return [];
	const unanswered: GateMessage[] = [];
	for (const lease of lapsed) unanswered.push(...(await takeFailed(tx, scope, lease)));
	const state = tx.edit(Gate);
	state.leases = state.leases.filter((lease) => !lapsed.includes(lease));

	const unsent = lapsed.flatMap(({ answeredIn }) => answeredIn ?? []);
	const warn = (error: unknown) =>
		scope.observer.warn(`A reply that may not have been sent was not marked: ${messageOf(error)}`);
	if (unsent.length > 0) tx.afterCommit(() => markRepliesUncertain(scope, unsent).catch(warn));
	return unanswered;
}

/** Adds messages that leave the gate to the history, with any others after them, in the gate's own commit. */
export async function storeInHistory(
	tx: Transaction,
	scope: Scope,
	messages: GateMessage[],
	others: NewMessage[] = [],
): Promise<void> {
	await appendIn(tx, scope, [...messages.map(asNewMessage), ...others]);
}

/** The messages that no execution waits for any more. They must not overtake a turn that is not stored yet. */
function abandonedIn(state: GateState, now: number): Arrival[] {
	if (state.leases.some(({ messages }) => messages.length > 0)) return [];
	const attended = attendedSince(state, now - ABANDONED_MS);
	return state.burst.slice(attended.length).filter(({ isRecorded }) => !isRecorded);
}

/** Whether `recordLapsed` has anything to do. */
export function hasLapsed(state: GateState, now: number): boolean {
	return state.leases.some(({ until }) => until <= now) || abandonedIn(state, now).length > 0;
}

/**
 * Stores the messages of executions that have died, without waiting for the customer's next one. Those that
 * had not left the gate stay there too, for a redelivery or the next message to take up.
 */
export async function recordLapsed(scope: Scope): Promise<void> {
	await updateGate(scope, {}, async (tx) => {
		if (!hasLapsed(tx.get(Gate), tx.now)) return;
		const unanswered = await takeLapsed(tx, scope);
		const abandoned = abandonedIn(tx.edit(Gate), tx.now);
		if (abandoned.length > 0) markFailed(tx, scope, abandoned);
		await storeInHistory(tx, scope, [...unanswered, ...abandoned]);
		for (const said of abandoned) said.isRecorded = true;
		tx.afterCommit(() => updatePausedLists(scope));
	});
}
