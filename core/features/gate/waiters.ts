// Which executions wait for the messages at the gate, and whether they are still alive. A backlog is
// several bursts in a row. Each full one has the execution of its last message as its waiter.
import type { Arrival, GateState } from './state';

/** A waiting execution shows this often that it is alive. */
export const HEARTBEAT_MS = 2000;
/** After so long without a heartbeat, a redelivery takes the waiting over, and no reply is held back for it. */
export const SILENT_MS = 4000;
/** After so long, the messages go into the history as unanswered, and later bursts stop waiting for them. */
export const ABANDONED_MS = 12_000;

/** The token of the message whose execution waits for the last burst. */
export function waiterOf({ burst, waiter }: GateState): string | undefined {
	return (burst.find(({ token }) => token === waiter) ?? burst.at(-1))?.token;
}

export function lastHeartbeat({ at, heartbeatAt = at }: Arrival): number {
	return heartbeatAt;
}

/** The messages after the last full burst. */
export function openBurst({ burst }: GateState): Arrival[] {
	return burst.slice(burst.findLastIndex(({ fillsBurst }) => fillsBurst) + 1);
}

/** How many messages, from the first on, leave with this one's execution. 0 if that waits no longer. */
export function countWaitedFor(state: GateState, token: string): number {
	const index = state.burst.findIndex((said) => said.token === token);
	if (state.burst[index]?.fillsBurst) return index + 1;
	return waiterOf(state) === token ? state.burst.length : 0;
}

/** The messages that an execution with a heartbeat since this time will take out of the gate. */
export function attendedSince(state: GateState, since: number): Arrival[] {
	const waiter = waiterOf(state);
	const counts = state.burst
		.filter((said) => (said.fillsBurst || said.token === waiter) && lastHeartbeat(said) > since)
		.map(({ token }) => countWaitedFor(state, token));
	return state.burst.slice(0, Math.max(0, ...counts));
}

/** Makes this message's execution the one that waits, for it and for all that came after it. */
export function takeWaitingOver(state: GateState, said: Arrival, now: number): void {
	for (const later of state.burst.slice(state.burst.indexOf(said))) later.fillsBurst = undefined;
	said.heartbeatAt = now;
	state.waiter = said.token;
}
