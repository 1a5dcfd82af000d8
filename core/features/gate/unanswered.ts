// How messages get from the gate into the history without an answer: in the commit that takes them out.
import { appendIn, type NewMessage } from '../../conversation/append';
import { isFromUser, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { firstPage } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { updatePausedLists } from '../hand-off/paused-lists';
import { Gate, type GateMessage, type GateState, type Lease, updateGate } from './state';
import { asNewMessage, gateTokenOf, joinedText } from './ticket';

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
	const firstArrival = Math.min(...messages.map(({ at }) => at));
	const stored = entries
		.filter(({ execution }) => execution !== undefined && executions.includes(execution))
		.filter((entry) => isFromUser(entry.message) && gateTokenOf(entry) === undefined)
		.filter(({ at = 0 }) => at >= firstArrival)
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

/** Takes the messages out of these leases, for the history. An answer that still comes is stored without them. */
export async function takeUnanswered(scope: Scope, state: GateState, leases: Lease[]) {
	const unanswered: GateMessage[] = [];
	for (const lease of leases.filter(({ messages }) => messages.length > 0)) {
		unanswered.push(
			...(lease.isTakenUp ? lease.messages : await notStoredByBranch(scope, state, lease)),
		);
		lease.messages = [];
		state.recorded = [...state.recorded, lease.token].slice(-MAX_RECORDED);
	}
	return unanswered;
}

/** Removes the leases that nobody renews any more, and gives their messages. */
export async function takeLapsed(tx: Transaction, scope: Scope): Promise<GateMessage[]> {
	const lapsed = tx.get(Gate).leases.filter(({ until }) => until <= tx.now);
	if (lapsed.length === 0) return [];
	const state = tx.edit(Gate);
	const unanswered = await takeUnanswered(scope, state, lapsed);
	state.leases = state.leases.filter((lease) => !lapsed.includes(lease));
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

/** Stores the messages of executions that have died, without waiting for the customer's next one. */
export async function recordLapsed(scope: Scope): Promise<void> {
	await updateGate(scope, {}, async (tx) => {
		const isLapsed = ({ until, messages }: Lease) => until <= tx.now && messages.length > 0;
		if (!tx.get(Gate).leases.some(isLapsed)) return;
		await storeInHistory(tx, scope, await takeLapsed(tx, scope));
		tx.afterCommit(() => updatePausedLists(scope));
	});
}
