// How messages get from the gate into the history without an answer: in the commit that takes them out.
import { appendMessages, type NewMessage } from '../../conversation/append';
import { commitOf, CONFLICT, type DocumentChanges, untilCommitted } from '../../storage/documents';
import { firstPage } from '../../storage/paging';
import { isFromUser, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { updatePausedLists } from '../hand-off/paused-lists';
import { fittedToHistory } from './size';
import { GATE, gateChanges, gateIn, type GateMessage, type GateState, type Lease } from './state';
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
export async function takeLapsed(
	scope: Scope,
	state: GateState,
	now: number,
): Promise<GateMessage[]> {
	const lapsed = state.leases.filter(({ until }) => until <= now);
	const unanswered = await takeUnanswered(scope, state, lapsed);
	state.leases = state.leases.filter(({ until }) => until > now);
	return unanswered;
}

/** Changes the gate's documents, and in the same step adds the users' messages and others to the history. */
export async function commitGate(
	scope: Scope,
	messages: GateMessage[],
	changes: DocumentChanges,
	others: NewMessage[] = [],
): Promise<boolean> {
	const all = [...messages.map(fittedToHistory).map(asNewMessage), ...others];
	if (all.length > 0) return await appendMessages(scope, all, { also: changes });
	return await scope.session.commit(
		commitOf(changes, { ttlSeconds: scope.retention.ttlSeconds || undefined }),
	);
}

/** Stores the messages of executions that have died, without waiting for the customer's next one. */
export async function recordLapsed(scope: Scope): Promise<void> {
	const hasRecorded = await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE] });
		const state = gateIn(snapshot);
		const unanswered = await takeLapsed(scope, state, snapshot.now);
		if (unanswered.length === 0) return false;
		return (await commitGate(scope, unanswered, gateChanges(snapshot, state))) || CONFLICT;
	});
	if (hasRecorded) await updatePausedLists(scope);
}
