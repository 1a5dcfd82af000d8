// The execution that brings a message takes over the waiting for the whole burst, and the one that
// waited until then leaves. So nobody has to find out whether that one is still alive.
import { CONFLICT, untilCommitted, wasErasedSince } from '../../storage/documents';
import type { Scope } from '../../scope/scope';
import type { Snapshot } from '../../storage/contract';
import type { Waiter } from './arrive';
import { type Departure, dueAt, release, type WaitTimes } from './burst';
import { commitGate } from './commit';
import { PAUSE, pausedUntil } from '../hand-off/pause';
import { GATE, gateChanges, gateIn, type GateState, waiterOf } from './state';
import { notErased, type Ticket } from './ticket';
import { wakeableSleep } from './wake';

const POLL_MS = 300;

export interface WaitOptions extends WaitTimes {
	/** The bursts that this execution holds. They cannot end while it waits. */
	own?: () => Ticket[];
}

/** When the burst may leave. In a pause it waits only for unstored turns, to keep the history in order. */
function leavesAt(snapshot: Snapshot, { burst, leases }: GateState, waiting: WaitOptions): number {
	const isPaused = pausedUntil(snapshot) !== undefined;
	const own = waiting.own?.().map(({ token }) => token) ?? [];
	const holding = leases.filter(
		({ token, messages }) => !own.includes(token) && (!isPaused || messages.length > 0),
	);
	return Math.max(isPaused ? 0 : dueAt(burst, waiting), ...holding.map(({ until }) => until));
}

/** Restores the waiting messages if the conversation expired while they waited. */
async function putBack(scope: Scope, snapshot: Snapshot, state: GateState, waiter: Waiter) {
	const present = new Set(state.burst.map(({ token }) => token));
	const lost = waiter.burst.filter(({ token }) => !present.has(token));
	const burst = [
		...(await notErased(scope, { ...waiter, messages: lost }, snapshot)),
		...state.burst,
	];
	const restored = { ...state, burst, waiter: waiterOf(state) ?? waiter.token };
	const isBack = await commitGate(scope, [], gateChanges(snapshot, restored));
	if (isBack) waiter.epoch = state.epoch;
}

/** Waits until the burst leaves with this execution, or a later message has taken it over. */
export async function awaitDeparture(
	scope: Scope,
	waiter: Waiter,
	waiting: WaitOptions,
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
			if (waiterOf(state) !== waiter.token) {
				const own = waiter.burst.filter(({ token }) => token === waiter.token);
				const isWaiting = state.burst.some(({ token }) => token === waiter.token);
				const isAlive =
					isWaiting || (await notErased(scope, { ...waiter, messages: own }, snapshot)).length > 0;
				return { exit: 'skipped', reason: isAlive ? 'merged' : 'deleted' };
			}
			const remainingMs = leavesAt(snapshot, state, waiting) - snapshot.now;
			return remainingMs > 0 ? remainingMs : await release(scope, snapshot, state);
		});
		if (typeof step !== 'number') return step;
		await sleep(Math.min(step, POLL_MS));
	}
}
