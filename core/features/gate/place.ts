// Where a message goes among those that wait: a new one, an edit, or one that comes a second time.
import type { Transaction } from '../../storage/transaction';
import { Pause } from '../hand-off/pause';
import { Failure } from './failure';
import { type Arrival, Gate, type GateState } from './state';
import { executionsOf } from './ticket';
import { attendedSince, openBurst, SILENT_MS, takeWaitingOver } from './waiters';

/** Stored as part of the writer's own text. So it is no notice, which would be escaped there. */
export const EDITED = '[Changed an earlier message to:]';

function isInLease({ leases }: GateState, { id }: Arrival): boolean {
	return id !== undefined && leases.some(({ ids = [] }) => ids.includes(id));
}

function addToBurst(state: GateState, message: Arrival): Arrival {
	state.burst.push(message);
	state.waiter = message.token;
	return message;
}

export function placeNew(tx: Transaction, message: Arrival): Arrival {
	return addToBurst(tx.edit(Gate), message);
}

export function asCorrection(edit: Arrival): Arrival {
	return { ...edit, text: `${EDITED} ${edit.text}` };
}

/**
 * An edit replaces its original if that still waits. It joins the burst if the original has no answer yet,
 * or a colleague has the chat. Any other edit gives undefined, and is stored without an answer.
 */
export function placeEdit(tx: Transaction, edit: Arrival): Arrival | undefined {
	const state = tx.edit(Gate);
	const isSame = ({ id }: { id?: string }) => id === edit.id;
	const original = openBurst(state).find(
		(said) => isSame(said) && said.user === edit.user && !said.isRecorded,
	);
	if (original) {
		const { sentAt, files, uploads } = original;
		const said = { ...edit, sentAt, files: edit.files ?? files, uploads: edit.uploads ?? uploads };
		said.receivedIn = executionsOf([original, edit]);
		state.burst[state.burst.indexOf(original)] = said;
		state.waiter = said.token;
		return said;
	}
	const isUnanswered =
		isInLease(state, edit) || state.burst.some(isSame) || tx.get(Failure)?.unanswered.some(isSame);
	return isUnanswered || tx.has(Pause) ? addToBurst(state, asCorrection(edit)) : undefined;
}

/**
 * Takes a known message up again if nobody is handling it. It keeps the token that the history may know it
 * by. Gives undefined for a duplicate.
 */
export function placeAgain(tx: Transaction, message: Arrival): Arrival | undefined {
	const state = tx.get(Gate);
	const isSame = ({ id }: { id?: string }) => id === message.id;
	const waiting = state.burst.findLast(isSame);
	if (waiting) {
		const isAttended = attendedSince(state, tx.now - SILENT_MS).includes(waiting);
		if (isAttended && waiting.token !== message.token) return undefined;
		takeWaitingOver(tx.edit(Gate), waiting, tx.now);
		return waiting;
	}
	const failed = tx.get(Failure)?.unanswered.findLast(isSame);
	if (!failed?.token || isInLease(state, message)) return undefined;
	if (failed.mayBeHandled && failed.token !== message.token) return undefined;
	return addToBurst(tx.edit(Gate), { ...message, token: failed.token, isRecorded: true });
}
