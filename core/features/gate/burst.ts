// When a burst is due, and how it leaves the gate.
import { randomUUID } from 'node:crypto';

import { commitOf, CONFLICT, type DocumentChanges } from '../../storage/documents';
import type { Scope } from '../../scope/scope';
import type { Snapshot } from '../../storage/contract';
import { commitGate, takeLapsed } from './commit';
import { LEASE_MS } from './lease';
import { PAUSE, pausedUntil } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { type Arrival, gateChanges, type GateMessage, type GateState } from './state';
import { startOf, type Ticket } from './ticket';

const MAX_BURST_MESSAGES = 50;
const MAX_BURST_BYTES = 2 ** 20;

export interface WaitTimes {
	quietMs: number;
	maxWaitMs: number;
}

export function isFull(burst: Arrival[]): boolean {
	return (
		burst.length >= MAX_BURST_MESSAGES ||
		Buffer.byteLength(JSON.stringify(burst)) >= MAX_BURST_BYTES
	);
}

export function dueAt(burst: Arrival[], { quietMs, maxWaitMs }: WaitTimes): number {
	const last = Math.max(0, ...burst.map(({ at }) => at));
	// Messages whose execution died long ago must not cut the next burst short.
	const start = burst.findLastIndex(({ at }, n) => at - (burst[n - 1]?.at ?? 0) > maxWaitMs);
	return Math.min(last + quietMs, (burst[start]?.at ?? last) + maxWaitMs);
}

/** By the sender's times if every message has one, and otherwise as they arrived. */
export function inOrder(burst: Arrival[]): Arrival[] {
	if (burst.some(({ sentAt }) => sentAt === undefined)) return burst;
	return burst.toSorted((a, b) => (a.sentAt ?? 0) - (b.sentAt ?? 0));
}

export type Departure =
	| { exit: 'ready'; burst: Arrival[]; ticket: Ticket }
	| { exit: 'paused'; burst: Arrival[]; until: number }
	| { exit: 'skipped'; reason: 'duplicate' | 'merged' | 'deleted' | 'edited' };

function withoutFields({
	token,
	text,
	at,
	user,
	userGeneration,
	attachment,
	isRecorded,
}: GateMessage): GateMessage {
	return { token, text, at, user, userGeneration, attachment, isRecorded };
}

/** Takes the burst out of the gate: into the history under a pause, and otherwise to be answered. */
export async function release(
	scope: Scope,
	snapshot: Snapshot,
	state: GateState,
	also: { changes?: DocumentChanges; forHistory?: GateMessage[] } = {},
): Promise<Departure | typeof CONFLICT> {
	const { now, generation } = snapshot;
	const until = pausedUntil(snapshot);
	const burst = inOrder(state.burst);
	const [token, speaker] = [randomUUID(), scope.user?.id ?? null];
	const ticket = { token, generation, messages: burst.map(withoutFields), at: now, speaker };
	const messages = ticket.messages.filter(({ isRecorded }) => !isRecorded);
	const forHistory = [...(await takeLapsed(scope, state, now)), ...(also.forHistory ?? [])];
	if (until === undefined) {
		const users = startOf(ticket).users.map(({ id }) => id);
		const ids = burst.flatMap(({ id }) => id ?? []);
		const executions = scope.execution === undefined ? [] : [scope.execution];
		state.leases.push({ token, until: now + LEASE_MS, executions, users, ids, messages });
	} else {
		forHistory.push(...messages);
	}
	const after = { ...state, burst: [], waiter: undefined, releasedAt: now };
	const changes = commitOf(gateChanges(snapshot, after, PAUSE), also.changes);
	if (!(await commitGate(scope, forHistory, changes))) return CONFLICT;
	if (until === undefined) return { exit: 'ready', burst, ticket };
	await updatePausedLists(scope);
	return { exit: 'paused', burst, until };
}
