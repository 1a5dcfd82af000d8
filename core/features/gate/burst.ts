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
import { ABANDONED_MS, lastHeartbeat } from './waiters';

const MAX_BURST_MESSAGES = 50;
export const MAX_BURST_BYTES = 2 ** 20;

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

function dueAt(burst: Arrival[], { quietMs, maxWaitMs }: WaitTimes): number {
	const last = Math.max(0, ...burst.map(({ at }) => at));
	// Messages whose execution died long ago must not cut the next burst short.
	const start = burst.findLastIndex(({ at }, n) => at - (burst[n - 1]?.at ?? 0) > maxWaitMs);
	return Math.min(last + quietMs, (burst[start]?.at ?? last) + maxWaitMs);
}

export interface WaitOptions extends WaitTimes {
	/** The bursts that this execution holds. They cannot end while it waits. */
	own?: () => Ticket[];
}

/**
 * When the first `count` messages may leave. In a pause they wait only for unstored turns, to keep the
 * history in order. The update must have read `Pause`.
 */
export function leavesAt(tx: Transaction, count: number, waiting: WaitOptions): number {
	const { burst: all, leases } = tx.get(Gate);
	const burst = all.slice(0, count);
	const isPaused = tx.has(Pause);
	const own = waiting.own?.().map(({ token }) => token) ?? [];
	const holding = leases.filter(
		({ token, messages }) => !own.includes(token) && (!isPaused || messages.length > 0),
	);
	// An earlier burst may be waiting for this execution's own lease, so that takes it along instead.
	const ahead = own.length > 0 ? [] : burst.slice(0, -1).filter(({ fillsBurst }) => fillsBurst);
	return Math.max(
		isPaused || burst.at(-1)?.fillsBurst ? 0 : dueAt(burst, waiting),
		...holding.map(({ until }) => until),
		...ahead.map((said) => lastHeartbeat(said) + ABANDONED_MS),
	);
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
	id,
	text,
	at,
	user,
	userGeneration,
	attachment,
	uploads,
	receivedIn,
	isRecorded,
}: GateMessage): GateMessage {
	return { token, id, text, at, user, userGeneration, attachment, uploads, receivedIn, isRecorded };
}

/**
 * Takes the first `count` messages out of the gate: into the history under a pause, and otherwise to be answered. The update
 * must have read `Pause`. `earlier` are messages that go into the history first.
 */
export async function release(
	tx: Transaction,
	scope: Scope,
	count: number,
	earlier: GateMessage[] = [],
): Promise<Departure> {
	const { now, generation } = tx.read;
	const unanswered = [...(await takeLapsed(tx, scope)), ...earlier];
	const state = tx.edit(Gate);
	const burst = inOrder(state.burst.splice(0, count));
	state.releasedAt = now;
	if (state.burst.length === 0) state.waiter = undefined;

	const token = randomUUID();
	const speaker = scope.user?.id ?? null;
	const ticket = {
		token,
		generation,
		messages: burst.map(withoutFields),
		at: now,
		leftAt: Math.floor(scope.now()),
		speaker,
	};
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
		leftAt: ticket.leftAt,
		executions: scope.execution === undefined ? [] : [scope.execution],
		users: startOf(ticket).users.map(({ id }) => id),
		ids: burst.flatMap(({ id }) => id ?? []),
		messages,
	});
	await storeInHistory(tx, scope, unanswered);
	return { exit: 'ready', burst, ticket };
}
