// One turn at a time: a burst that leaves Ready holds a lease, which its execution renews and then ends.
import { noteEnded, noteWaiting, WAITING_RUNS } from '../../conversation/waiting-runs';
import { commitOf, CONFLICT, untilCommitted } from '../../storage/documents';
import type { Scope } from '../../scope/scope';
import { commitGate, takeUnanswered } from './commit';
import { GATE, gateChanges, gateIn, type Lease, type GateMessage } from './state';
import { notErased, type Ticket, unrecorded, attributedMessages } from './ticket';
import { wake } from './wake';

/** With the polling interval added, an execution that has died holds up the next message for under 15 s. */
export const LEASE_MS = 12_000;
export const RENEW_MS = 3000;

function without(leases: Lease[], { token }: Ticket): Lease[] {
	return leases.filter((lease) => lease.token !== token);
}

function usersAmong(messages: GateMessage[]): string[] {
	return [...new Set(messages.flatMap(({ user }) => user ?? []))];
}

/** An agent takes the burst up. The lease is taken anew if the execution was put to wait on its way. */
export async function beginAnswer(scope: Scope, ticket: Ticket): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE] });
		const messages = attributedMessages(scope, ticket, await notErased(scope, ticket, snapshot));
		if (messages.length === 0) return true;
		const state = gateIn(snapshot);
		const lease: Lease = {
			...state.leases.find(({ token }) => token === ticket.token),
			token: ticket.token,
			until: snapshot.now + LEASE_MS,
			messages: unrecorded(state, ticket, messages),
			isTakenUp: true,
		};
		const leases = [...without(state.leases, ticket), lease];
		return (await commitGate(scope, [], gateChanges(snapshot, { ...state, leases }))) || CONFLICT;
	});
}

/** The scope's execution is a sub-workflow's, so what it stores counts as stored by the one that called it. */
export async function joinLeasesOf(scope: Scope, parent: string): Promise<void> {
	const { execution } = scope;
	if (execution === undefined) return;
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE] });
		const state = gateIn(snapshot);
		const leases = state.leases.filter(
			({ executions = [] }) => executions.includes(parent) && !executions.includes(execution),
		);
		if (leases.length === 0) return true;
		for (const lease of leases) lease.executions?.push(execution);
		return (await commitGate(scope, [], gateChanges(snapshot, state))) || CONFLICT;
	});
}

export async function renewLease(scope: Scope, ticket: Ticket): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE] });
		const state = gateIn(snapshot);
		const lease = state.leases.find(({ token }) => token === ticket.token);
		if (!lease) return true;
		lease.until = snapshot.now + LEASE_MS;
		return (await commitGate(scope, [], gateChanges(snapshot, state))) || CONFLICT;
	});
}

/**
 * Lets the next burst through. Messages without a stored turn go into the history as unanswered, unless
 * the run is only `suspended` and may yet store them, or is `over` and had no agent take them up.
 */
export async function endLease(
	scope: Scope,
	ticket: Ticket,
	run: 'over' | 'failed' | 'suspended' = 'over',
): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE, WAITING_RUNS] });
		const state = gateIn(snapshot);
		const lease = state.leases.find(({ token }) => token === ticket.token);
		const waiting =
			run === 'suspended' && !ticket.isAnswered ? await notErased(scope, ticket, snapshot) : [];
		const note =
			waiting.length > 0
				? noteWaiting(snapshot, { id: ticket.token, users: usersAmong(waiting) })
				: noteEnded(snapshot, ticket.token);
		if (!lease && !note) return true;
		const isOwed = run === 'failed' || (run === 'over' && lease?.isTakenUp);
		const unanswered = await takeUnanswered(scope, state, lease && isOwed ? [lease] : []);
		const changes = gateChanges(snapshot, { ...state, leases: without(state.leases, ticket) });
		return (await commitGate(scope, unanswered, commitOf(changes, note))) || CONFLICT;
	});
	wake(scope);
}
