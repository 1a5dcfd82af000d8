// One turn at a time: a burst that leaves Ready holds a lease, which its agent renews and then ends.
import { noteEnded, noteWaiting, WAITING } from '../conversation/waiting-runs';
import { commitOf, CONFLICT, untilCommitted } from '../documents';
import type { Scope } from '../scope';
import { commitWith, unansweredUnder } from './commit';
import { GATE, gateChanges, gateIn, type Lease, type Said } from './state';
import { notErased, type Ticket, withAuthors } from './ticket';
import { wake } from './wake';

/** With a poll on top, an execution that has died holds up the next message for under 15 s. */
export const LEASE_MS = 12_000;
export const RENEW_MS = 3000;

const LAST_ENTRY = { end: 'newest', limit: 1, maxBytes: 1, brief: true } as const;

function without(leases: Lease[], { token }: Ticket): Lease[] {
	return leases.filter((lease) => lease.token !== token);
}

function usersAmong(messages: Said[]): string[] {
	return [...new Set(messages.flatMap(({ user }) => user ?? []))];
}

/** An agent takes the burst up. The lease is taken anew if the way to the agent outlasted it. */
export async function beginAnswer(scope: Scope, ticket: Ticket): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE], entries: LAST_ENTRY });
		const messages = withAuthors(scope, ticket, await notErased(scope, ticket, snapshot));
		if (messages.length === 0) return true;
		const state = gateIn(snapshot);
		const from = String((snapshot.entries[0]?.position ?? -1n) + 1n);
		const lease = {
			token: ticket.token,
			until: snapshot.now + LEASE_MS,
			answering: { from, messages },
		};
		const leases = [...without(state.leases, ticket), lease];
		return (await commitWith(scope, [], gateChanges(snapshot, { ...state, leases }))) || CONFLICT;
	});
}

export async function renewLease(scope: Scope, ticket: Ticket): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE] });
		const state = gateIn(snapshot);
		const lease = state.leases.find(({ token }) => token === ticket.token);
		if (!lease) return true;
		lease.until = snapshot.now + LEASE_MS;
		return (await commitWith(scope, [], gateChanges(snapshot, state))) || CONFLICT;
	});
}

/**
 * Lets the next burst through. Messages that an agent took up and left without a stored turn go into
 * the history as unanswered, unless its run is only `suspended` and may yet store them.
 */
export async function endLease(
	scope: Scope,
	ticket: Ticket,
	run: 'over' | 'suspended' = 'over',
): Promise<void> {
	await untilCommitted(async () => {
		const snapshot = await scope.session.read({ documents: [GATE, WAITING] });
		const state = gateIn(snapshot);
		const lease = state.leases.find(({ token }) => token === ticket.token);
		const waiting = run === 'suspended' ? await notErased(scope, ticket, snapshot) : [];
		const note =
			waiting.length > 0
				? noteWaiting(snapshot, { id: ticket.token, users: usersAmong(waiting) })
				: noteEnded(snapshot, ticket.token);
		if (!lease && !note) return true;
		const unanswered = lease && run === 'over' ? await unansweredUnder(scope, [lease]) : [];
		const changes = gateChanges(snapshot, { ...state, leases: without(state.leases, ticket) });
		return (await commitWith(scope, unanswered, commitOf(changes, note))) || CONFLICT;
	});
	wake(scope);
}
