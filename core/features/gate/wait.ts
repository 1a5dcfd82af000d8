// The execution that brings a message takes over the waiting for the whole burst, and the one that
// waited until then leaves. So nobody has to find out whether that one is still alive.
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { Pause } from '../hand-off/pause';
import type { Waiter } from './arrive';
import { type Departure, dueAt, release, type WaitTimes } from './burst';
import { type Arrival, Gate, updateGate, waiterOf } from './state';
import { notErased, type Ticket } from './ticket';
import { wakeableSleep } from './wake';

const POLL_MS = 300;

export interface WaitOptions extends WaitTimes {
	/** The bursts that this execution holds. They cannot end while it waits. */
	own?: () => Ticket[];
}

/** When the burst may leave. In a pause it waits only for unstored turns, to keep the history in order. */
function leavesAt(tx: Transaction, waiting: WaitOptions): number {
	const { burst, leases } = tx.get(Gate);
	const isPaused = tx.has(Pause);
	const own = waiting.own?.().map(({ token }) => token) ?? [];
	const holding = leases.filter(
		({ token, messages }) => !own.includes(token) && (!isPaused || messages.length > 0),
	);
	return Math.max(isPaused ? 0 : dueAt(burst, waiting), ...holding.map(({ until }) => until));
}

/** Restores the waiting messages if the conversation expired while they waited. */
async function putBack(tx: Transaction, scope: Scope, waiter: Waiter): Promise<void> {
	const state = tx.edit(Gate);
	const present = new Set(state.burst.map(({ token }) => token));
	const lost = waiter.burst.filter(({ token }) => !present.has(token));
	state.waiter = waiterOf(state) ?? waiter.token;
	state.burst.unshift(...(await notErased(scope, { ...waiter, messages: lost }, tx.read)));
	tx.afterCommit(() => (waiter.epoch = state.epoch));
}

/** Gives the burst's departure, or how many ms to wait before looking again. */
async function tryToLeave(
	tx: Transaction,
	scope: Scope,
	waiter: Waiter,
	waiting: WaitOptions,
): Promise<Departure | number> {
	const state = tx.get(Gate);
	if (state.epoch !== waiter.epoch) {
		await putBack(tx, scope, waiter);
		return 0;
	}
	if (waiterOf(state) !== waiter.token) {
		const isOwn = ({ token }: Arrival) => token === waiter.token;
		const own = { ...waiter, messages: waiter.burst.filter(isOwn) };
		const isAlive = state.burst.some(isOwn) || (await notErased(scope, own, tx.read)).length > 0;
		return { exit: 'skipped', reason: isAlive ? 'merged' : 'deleted' };
	}
	const remainingMs = leavesAt(tx, waiting) - tx.now;
	return remainingMs > 0 ? remainingMs : await release(tx, scope);
}

/** Waits until the burst leaves with this execution, or a later message has taken it over. */
export async function awaitDeparture(
	scope: Scope,
	waiter: Waiter,
	waiting: WaitOptions,
	cancelled?: AbortSignal,
): Promise<Departure> {
	const reading = { documents: [Pause], unlessErasedSince: waiter.generation };
	for (;;) {
		cancelled?.throwIfAborted();
		const sleep = wakeableSleep(scope);
		const step = await updateGate(scope, reading, (tx) => tryToLeave(tx, scope, waiter, waiting));
		if (step.outcome === 'erased') return { exit: 'skipped', reason: 'deleted' };
		if (typeof step.result !== 'number') return step.result;
		await sleep(Math.min(step.result, POLL_MS));
	}
}
