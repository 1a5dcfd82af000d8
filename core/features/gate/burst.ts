// When a burst is due, and how it leaves the gate.
import { randomUUID } from 'node:crypto';

import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { Pause } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { LEASE_MS } from './lease';
import { type Arrival, Gate, type GateMessage } from './state';
import { startOf, type Ticket } from './ticket';
import { storeInHistory, takeLapsed } from './unanswered';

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

/** Sorts by the sender's times if every message has one, and otherwise keeps the order of arrival. */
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
	uploads,
	isRecorded,
}: GateMessage): GateMessage {
	return { token, text, at, user, userGeneration, attachment, uploads, isRecorded };
}

/**
 * Takes the burst out of the gate: into the history under a pause, and otherwise to be answered. The update
 * must have read `Pause`. `earlier` are messages that go into the history first.
 */
export async function release(
	tx: Transaction,
	scope: Scope,
	earlier: GateMessage[] = [],
): Promise<Departure> {
	const { now, generation } = tx.read;
	const unanswered = [...(await takeLapsed(tx, scope)), ...earlier];
	const state = tx.edit(Gate);
	const burst = inOrder(state.burst);
	Object.assign(state, { burst: [], waiter: undefined, releasedAt: now });

	const token = randomUUID();
	const speaker = scope.user?.id ?? null;
	const ticket = { token, generation, messages: burst.map(withoutFields), at: now, speaker };
	const messages = ticket.messages.filter(({ isRecorded }) => !isRecorded);
	const pause = tx.get(Pause);
	if (pause) {
		await storeInHistory(tx, scope, [...unanswered, ...messages]);
		tx.afterCommit(() => updatePausedLists(scope));
		return { exit: 'paused', burst, until: pause.until };
	}
	state.leases.push({
		token,
		until: now + LEASE_MS,
		executions: scope.execution === undefined ? [] : [scope.execution],
		users: startOf(ticket).users.map(({ id }) => id),
		ids: burst.flatMap(({ id }) => id ?? []),
		messages,
	});
	await storeInHistory(tx, scope, unanswered);
	return { exit: 'ready', burst, ticket };
}
