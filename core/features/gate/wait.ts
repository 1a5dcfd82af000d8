// The execution that brings a message takes over the waiting for the whole burst, and the one that
// waited until then leaves.
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { Pause } from '../hand-off/pause';
import type { Waiter } from './arrive';
import { type Departure, leavesAt, release, type WaitOptions } from './burst';
import { listAsOpen } from './failure';
import { type Arrival, Gate, updateGate } from './state';
import { notErased } from './ticket';
import { countWaitedFor, HEARTBEAT_MS, lastHeartbeat, SILENT_MS, waiterOf } from './waiters';
import { wakeableSleep } from './wake';

const POLL_MS = 300;

/** Restores the waiting messages if the conversation expired while they waited. Gives whether any are left. */
async function putBack(tx: Transaction, scope: Scope, waiter: Waiter): Promise<boolean> {
	const kept = await notErased(scope, { ...waiter, messages: waiter.burst }, tx.read);
	if (!kept.some(({ token }) => token === waiter.token)) return false;
	const state = tx.edit(Gate);
	const present = new Set(state.burst.map(({ token }) => token));
	state.waiter = waiterOf(state) ?? waiter.token;
	state.burst.unshift(...kept.filter(({ token }) => !present.has(token)));
	listAsOpen(tx, scope);
	tx.afterCommit(() => (waiter.epoch = state.epoch));
	return true;
}

/** A wait that ends before it would count as silent needs no heartbeat. */
function beatIfDue(tx: Transaction, own: Arrival, leavingAt: number): void {
	const last = lastHeartbeat(own);
	if (tx.now < last + HEARTBEAT_MS || leavingAt < last + SILENT_MS) return;
	tx.edit(Gate);
	own.heartbeatAt = tx.now;
}

/** Gives the burst's departure, or how many ms to wait before looking again. */
async function tryToLeave(
	tx: Transaction,
	scope: Scope,
	waiter: Waiter,
	waiting: WaitOptions,
): Promise<Departure | number> {
	const state = tx.get(Gate);
	if (state.epoch !== waiter.epoch)
		return (await putBack(tx, scope, waiter)) ? 0 : { exit: 'skipped', reason: 'deleted' };
	const isOwn = ({ token }: Arrival) => token === waiter.token;
	const own = state.burst.find(isOwn);
	const count = countWaitedFor(state, waiter.token);
	if (!own || count === 0) {
		const ticket = { ...waiter, messages: waiter.burst.filter(isOwn) };
		const isAlive = own || (await notErased(scope, ticket, tx.read)).length > 0;
		return { exit: 'skipped', reason: isAlive ? 'merged' : 'deleted' };
	}
	const leavingAt = leavesAt(tx, count, waiting);
	if (leavingAt <= tx.now) return await release(tx, scope, count);
	beatIfDue(tx, own, leavingAt);
	return leavingAt - tx.now;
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
