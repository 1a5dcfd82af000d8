import { randomUUID } from 'node:crypto';

import { commitOf, CONFLICT, type DocumentChanges } from '../documents';
import type { Scope } from '../scope';
import type { Snapshot } from '../stores/contract';
import { inOrder } from './burst';
import { commitWith, takeLapsed } from './commit';
import { LEASE_MS } from './lease';
import { PAUSE, pausedUntil } from './pause';
import { type Arrival, gateChanges, type GateState, type Said } from './state';
import { startOf, type Ticket } from './ticket';
import { relist } from './waiting';

export type Departure =
	| { exit: 'ready'; burst: Arrival[]; ticket: Ticket }
	| { exit: 'paused'; burst: Arrival[]; until: number }
	| { exit: 'skipped'; reason: 'duplicate' | 'merged' | 'deleted' | 'edited' };

export function saidOf({ text, at, user, userGeneration, attachment, isRecorded }: Said): Said {
	return { text, at, user, userGeneration, attachment, isRecorded };
}

/** Takes the burst out of the gate: into the history under a pause, and otherwise to be answered. */
export async function release(
	scope: Scope,
	snapshot: Snapshot,
	state: GateState,
	also: { changes?: DocumentChanges; forHistory?: Said[] } = {},
): Promise<Departure | typeof CONFLICT> {
	const { now, generation } = snapshot;
	const until = pausedUntil(snapshot);
	const burst = inOrder(state.burst);
	const [token, speaker] = [randomUUID(), scope.user?.id ?? null];
	const ticket = { token, generation, messages: burst.map(saidOf), at: now, speaker };
	const messages = ticket.messages.filter(({ isRecorded }) => !isRecorded);
	const forHistory = [...(await takeLapsed(scope, state, now)), ...(also.forHistory ?? [])];
	if (until === undefined) {
		const users = startOf(ticket).users.map(({ id }) => id);
		const ids = burst.flatMap(({ id }) => id ?? []);
		state.leases.push({ token, until: now + LEASE_MS, users, ids, messages });
	} else {
		forHistory.push(...messages);
	}
	const after = { ...state, burst: [], waiter: undefined, releasedAt: now };
	const changes = commitOf(gateChanges(snapshot, after, PAUSE), also.changes);
	if (!(await commitWith(scope, forHistory, changes))) return CONFLICT;
	if (until === undefined) return { exit: 'ready', burst, ticket };
	await relist(scope);
	return { exit: 'paused', burst, until };
}
