// The execution that brings a message takes over the waiting for the whole burst, and the one that
// waited until then leaves. So nobody has to find out whether that one is still alive.
import { randomUUID } from 'node:crypto';

import { listUnder } from '../conversation/turn-start';
import {
	commitOf,
	CONFLICT,
	type DocumentChanges,
	untilCommitted,
	wasErasedSince,
} from '../documents';
import type { Scope } from '../scope';
import type { Snapshot } from '../stores/contract';
import { followMerge } from '../user/merged-keys';
import { dueAt, inOrder, isFull, type Patience } from './burst';
import { commitWith, unansweredUnder } from './commit';
import { storableFields } from './fields';
import { LEASE_MS } from './lease';
import { PAUSE, pausedUntil } from './pause';
import { SEEN, seenChanges, wasSeen } from './seen';
import { checkSize } from './size';
import { type Arrival, GATE, gateChanges, gateIn, type GateState } from './state';
import { notErased, startOf, type Ticket } from './ticket';
import { wake, wakeableSleep } from './wake';

const POLL_MS = 300;

export interface Incoming extends Pick<Arrival, 'text' | 'sentAt' | 'fields'> {
	messageId?: string;
	/** The same for each try of one execution's item. */
	token?: string;
}

export type Departure =
	| { exit: 'ready'; burst: Arrival[]; ticket: Ticket }
	| { exit: 'paused'; burst: Arrival[]; until: number }
	| { exit: 'skipped'; reason: 'duplicate' | 'merged' | 'deleted' };

/** A message that is safe in the store, and all that waited before it. */
export interface Waiter extends Pick<GateState, 'epoch' | 'burst'> {
	exit?: undefined;
	token: string;
	generation: string;
}

/** Takes the burst out of the gate: into the history under a pause, and otherwise to be answered. */
async function release(
	scope: Scope,
	snapshot: Snapshot,
	state: GateState,
	also?: DocumentChanges,
): Promise<Departure | typeof CONFLICT> {
	const { now, generation } = snapshot;
	const until = pausedUntil(snapshot);
	const burst = inOrder(state.burst);
	const messages = burst.map(({ text, at, user, userGeneration }) => ({
		text,
		at,
		user,
		userGeneration,
	}));
	const speaker = scope.user?.id ?? null;
	const ticket = { token: randomUUID(), generation, messages, at: now, speaker };
	const users = startOf(ticket).users.map(({ id }) => id);
	const leases = state.leases.filter((lease) => lease.until > now);
	const lapsed = state.leases.filter((lease) => lease.until <= now);
	const forHistory = await unansweredUnder(scope, lapsed);
	if (until === undefined) leases.push({ token: ticket.token, until: now + LEASE_MS, users });
	else forHistory.push(...messages);
	const changes = commitOf(gateChanges(snapshot, { ...state, burst: [], leases }, PAUSE), also);
	if (!(await commitWith(scope, forHistory, changes))) return CONFLICT;
	return until === undefined ? { exit: 'ready', burst, ticket } : { exit: 'paused', burst, until };
}

/** Adds a message to its session's burst. A duplicate, and a burst that is now full, leave at once. */
export async function arrive(scope: Scope, incoming: Incoming): Promise<Departure | Waiter> {
	const { messageId, token = randomUUID(), ...given } = incoming;
	const message = { ...given, fields: storableFields(given.fields), token };
	checkSize(message);
	const documents = [GATE, PAUSE, ...(messageId ? [SEEN] : [])];
	return await untilCommitted<Departure | Waiter>(async () => {
		const snapshot = await scope.session.read({ documents });
		const state = gateIn(snapshot);
		const { epoch, burst } = state;
		const waiter = { token, generation: snapshot.generation, epoch, burst };
		if (burst.some((waiting) => waiting.token === token)) return waiter;
		if (messageId && wasSeen(snapshot, messageId)) return { exit: 'skipped', reason: 'duplicate' };
		const { user } = scope;
		const userGeneration = user && (await followMerge(scope, user)).generation;
		// So that erasing the user finds the message, also in a conversation that has no turn yet.
		if (user) await listUnder(scope, [user.id], snapshot.now);
		const seen = messageId ? seenChanges(snapshot, messageId) : undefined;
		burst.push({ ...message, at: snapshot.now, user: user?.id, userGeneration });
		if (isFull(burst))
			return await release(scope, snapshot, state, seen).finally(() => wake(scope));
		const changes = commitOf(gateChanges(snapshot, state), seen);
		if (!(await commitWith(scope, [], changes))) return CONFLICT;
		wake(scope);
		return waiter;
	});
}

/** When the burst may leave. A pause waits only for an answer under way, to keep the history in order. */
function leavesAt(snapshot: Snapshot, { burst, leases }: GateState, patience: Patience): number {
	const isPaused = pausedUntil(snapshot) !== undefined;
	const holding = isPaused ? leases.filter((lease) => lease.answering) : leases;
	return Math.max(isPaused ? 0 : dueAt(burst, patience), ...holding.map(({ until }) => until));
}

/** For when the conversation expired meanwhile, which is no reason to lose a message. */
async function putBack(scope: Scope, snapshot: Snapshot, state: GateState, waiter: Waiter) {
	const present = new Set(state.burst.map(({ token }) => token));
	const lost = waiter.burst.filter(({ token }) => !present.has(token));
	const burst = [
		...(await notErased(scope, { ...waiter, messages: lost }, snapshot)),
		...state.burst,
	];
	const isBack = await commitWith(scope, [], gateChanges(snapshot, { ...state, burst }));
	if (isBack) waiter.epoch = state.epoch;
}

/** Waits until the burst leaves with this execution, or a later message has taken it over. */
export async function awaitDeparture(
	scope: Scope,
	waiter: Waiter,
	patience: Patience,
	cancelled?: AbortSignal,
): Promise<Departure> {
	for (;;) {
		cancelled?.throwIfAborted();
		const sleep = wakeableSleep(scope);
		const step = await untilCommitted<Departure | number>(async () => {
			const snapshot = await scope.session.read({ documents: [GATE, PAUSE] });
			if (wasErasedSince(waiter.generation, snapshot))
				return { exit: 'skipped', reason: 'deleted' };
			const state = gateIn(snapshot);
			if (state.epoch !== waiter.epoch) {
				await putBack(scope, snapshot, state, waiter);
				return CONFLICT;
			}
			if (state.burst.at(-1)?.token !== waiter.token) {
				const own = waiter.burst.filter(({ token }) => token === waiter.token);
				const isWaiting = state.burst.some(({ token }) => token === waiter.token);
				const isAlive =
					isWaiting || (await notErased(scope, { ...waiter, messages: own }, snapshot)).length > 0;
				return { exit: 'skipped', reason: isAlive ? 'merged' : 'deleted' };
			}
			const remainingMs = leavesAt(snapshot, state, patience) - snapshot.now;
			return remainingMs > 0 ? remainingMs : await release(scope, snapshot, state);
		});
		if (typeof step !== 'number') return step;
		await sleep(Math.min(step, POLL_MS));
	}
}
