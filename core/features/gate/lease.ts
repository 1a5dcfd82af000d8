// One turn at a time: a burst that leaves Ready holds a lease, which its execution renews and then ends.
import { RECENT_ENTRIES } from '../../conversation/recent';
import { addWaitingRun, removeWaitingRun, WaitingRuns } from '../../conversation/waiting-runs';
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { clearFailure, clearFailureOf, listAsOpen } from './failure';
import { Gate, type GateState, type Lease, updateGate } from './state';
import { attributedMessages, executionsBehind, notErased, type Ticket, unrecorded } from './ticket';
import { storeInHistory, takeFailed } from './unanswered';
import { markRepliesUncertain } from './uncertain';
import { wake } from './wake';

/** With the polling interval added, an execution that has died holds up the next message for under 15 s. */
export const LEASE_MS = 12_000;
export const RENEW_MS = 3000;

/** As many replies as a reply gate looks back over. */
const MAX_STOPPED = RECENT_ENTRIES.count;

function leaseOf({ leases }: GateState, { token }: Ticket): Lease | undefined {
	return leases.find((lease) => lease.token === token);
}

/** An agent takes its burst up while it is already loading. This keeps the later steps from overtaking that. */
export function inTurn<Result>(
	{ runtime, session }: Scope,
	step: () => Promise<Result>,
): Promise<Result> {
	return runtime.oneAtATime(session.id, 'lease', step);
}

/** An agent takes the burst up. The lease is taken anew if the execution was put to wait on its way, or is a Retry. */
export async function beginAnswer(scope: Scope, ticket: Ticket): Promise<void> {
	const takeUp = async (tx: Transaction) => {
		const held = leaseOf(tx.get(Gate), ticket);
		const stored = held?.messages ?? (await notErased(scope, ticket, tx.read));
		if (!held && stored.length === 0) return;
		const state = tx.edit(Gate);
		const messages = unrecorded(state, ticket, attributedMessages(scope, ticket, stored));
		const lease: Lease = {
			...held,
			token: ticket.token,
			until: tx.now + LEASE_MS,
			messages,
			isTakenUp: true,
		};
		if (!held) listAsOpen(tx, scope);
		// An earlier Retry has stored a reply, and has not brought it to the reply gate.
		const { answeredIn } = lease;
		if (answeredIn !== undefined && answeredIn !== scope.execution)
			tx.afterCommit(() => markRepliesUncertain(scope, [answeredIn]));
		state.leases = [...state.leases.filter((other) => other !== held), lease];
	};
	await inTurn(scope, () => updateGate(scope, {}, takeUp));
}

/** The scope's execution is a sub-workflow's, so what it stores counts as stored by the one that called it. */
export async function joinLeasesOf(scope: Scope, parent: string): Promise<void> {
	const { execution } = scope;
	if (execution === undefined) return;
	const isToJoin = ({ executions = [] }: Lease) =>
		executions.includes(parent) && !executions.includes(execution);
	await updateGate(scope, {}, (tx) => {
		if (!tx.get(Gate).leases.some(isToJoin)) return;
		for (const lease of tx.edit(Gate).leases.filter(isToJoin)) lease.executions?.push(execution);
	});
}

export async function renewLease(scope: Scope, ticket: Ticket): Promise<void> {
	await updateGate(scope, {}, (tx) => {
		const lease = leaseOf(tx.get(Gate), ticket) && leaseOf(tx.edit(Gate), ticket);
		if (lease) lease.until = tx.now + LEASE_MS;
	});
}

/**
 * Lets the next burst through. Messages without a stored turn go into the history as unanswered, unless
 * the run is only `suspended` and may yet store them, or is `over` and had no agent take them up.
 * With `agentFinished`, the run goes on, and no reply gate lies ahead of it.
 */
export async function endLease(
	scope: Scope,
	ticket: Ticket,
	run: 'agentFinished' | 'over' | 'failed' | 'suspended' = 'agentFinished',
): Promise<void> {
	const end = async (tx: Transaction) => {
		const isWaiting = run === 'suspended' && !ticket.isAnswered;
		const waiting = isWaiting ? await notErased(scope, ticket, tx.read) : [];
		const users = [...new Set(waiting.flatMap(({ user }) => user ?? []))];
		if (waiting.length > 0) addWaitingRun(tx, { id: ticket.token, users });
		else removeWaitingRun(tx, ticket.token);

		const lease = leaseOf(tx.get(Gate), ticket);
		if (!lease) return;
		const state = tx.edit(Gate);
		if (run !== 'agentFinished' && lease.answeredIn !== undefined) {
			const stopped = [...(state.stoppedBeforeReplyGate ?? []), lease.answeredIn];
			state.stoppedBeforeReplyGate = stopped.slice(-MAX_STOPPED);
		}
		const isOver = run === 'over' || run === 'agentFinished';
		if (run === 'failed' || (isOver && lease.isTakenUp)) {
			const mayBeHandled = lease.isTakenUp ? undefined : true;
			await storeInHistory(tx, scope, await takeFailed(tx, scope, lease, mayBeHandled));
		} else if (isOver) {
			const hadSubWorkflowsAgent = (lease.executions?.length ?? 0) > 1;
			if (hadSubWorkflowsAgent) clearFailure(tx);
			else clearFailureOf(tx, ticket.messages);
		}
		state.leases = state.leases.filter((other) => other !== lease);
	};
	await inTurn(scope, () => updateGate(scope, { documents: [WaitingRuns] }, end));
	wake(scope);
}

/**
 * Follows an execution that failed after its reply was ready, perhaps in sending it. An agent's reply is
 * marked as uncertain. A burst that had another reply, such as a menu, goes into the history as unanswered.
 */
export async function recordFailedSend(scope: Scope, tickets: Ticket[]): Promise<void> {
	for (const ticket of tickets.filter(({ isAnswered }) => !isAnswered)) {
		await updateGate(scope, {}, async (tx) => {
			const messages = unrecorded(tx.get(Gate), ticket, await notErased(scope, ticket, tx.read));
			if (messages.length === 0) return;
			const executions = scope.execution === undefined ? [] : [scope.execution];
			const lease = {
				token: ticket.token,
				until: tx.now,
				leftAt: ticket.leftAt,
				executions,
				messages,
			};
			await storeInHistory(tx, scope, await takeFailed(tx, scope, lease, true));
		});
	}
	await markRepliesUncertain(scope, executionsBehind(scope, tickets));
}
