// How messages get from the gate into the history without an answer: in the commit that takes them out.
import { appendMessages, type NewMessage } from '../conversation/append';
import { commitOf, CONFLICT, type DocumentChanges, untilCommitted } from '../documents';
import { firstPage } from '../log';
import { textOf } from '../messages/message';
import type { Scope } from '../scope';
import { updatePausedLists } from './paused-lists';
import { fittedToHistory } from './size';
import { GATE, gateChanges, gateIn, type GateMessage, type GateState, type Lease } from './state';
import { asNewMessage } from './ticket';

/** Far more runs than ever overlap in one conversation. */
const MAX_RECORDED = 100;

/** Whether a branch of the workflow has stored them itself, as with Append or a sub-workflow's agent. */
async function wereStoredByOthers({ session }: Scope, messages: GateMessage[]): Promise<boolean> {
	const { entries } = await firstPage(session, 'newest', { firstPage: 20, resultChars: 0 });
	return messages.every((said) =>
		entries.some(
			({ message, at = 0 }) =>
				message?.type === 'human' && at >= said.at && textOf(message.content).includes(said.text),
		),
	);
}

/** Takes the messages out of these leases, for the history. An answer that still comes is stored without them. */
export async function takeUnanswered(scope: Scope, state: GateState, leases: Lease[]) {
	const unanswered: GateMessage[] = [];
	for (const lease of leases.filter(({ messages }) => messages.length > 0)) {
		if (lease.isTakenUp ?? !(await wereStoredByOthers(scope, lease.messages)))
			unanswered.push(...lease.messages);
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
	state.leases = state.leases.filter(({ until }) => until > now);
	return await takeUnanswered(scope, state, lapsed);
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
