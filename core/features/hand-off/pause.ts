// A pause is a document that expires when the pause ends.
import { type DefinedDocument, defineMetadata } from '../../lifecycle/kinds';
import type { Scope } from '../../scope/scope';
import { FOR_EVER } from '../../storage/documents';
import { Transaction } from '../../storage/transaction';
import { isoOf } from '../../text/time';

/** How the names of the directories of paused conversations start. */
export const PAUSED_DIRECTORIES = 'paused ';

export interface PauseState {
	until: number;
	/** When the bot stopped answering. */
	since: number;
	/** When the agent last asked for a colleague. */
	handedOffAt?: number;
	/** The execution that alone has paused. Its own reply may still go out. */
	execution?: string;
	/** A message from the business's number caused it, which may yet turn out to be an echo. */
	byPhone?: true;
}

/** The `since` of a pause from format 2, which did not record it, until a migration has worked it out. */
export const UNKNOWN_START = 0;

export const Pause: DefinedDocument<PauseState | undefined> = defineMetadata<
	PauseState | undefined
>({
	name: 'pause',
	home: 'conversation',
	directory: PAUSED_DIRECTORIES,
	empty: () => undefined,
	upgrade: (stored: Partial<PauseState>, { expiresAt = FOR_EVER }) => ({
		since: UNKNOWN_START,
		...stored,
		until: expiresAt,
	}),
	lifetime: ({ until }) => ({ expiresAt: until }),
	exported: (read, { isTheirs }) =>
		isTheirs ? { pausedUntil: isoOf(Pause.from(read)?.until) } : {},
});

/**
 * The conversation has been paused at some time. It is 'byPhone' while the only cause is one message from the
 * business's number, which may yet turn out to be an echo.
 */
export const HandedOff: DefinedDocument<true | 'byPhone' | undefined> = defineMetadata<
	true | 'byPhone' | undefined
>({
	name: 'handedOff',
	home: 'conversation',
	empty: () => undefined,
	// The agent may hand a chat over before its first turn is stored.
	lifetime: () => ({ expiresAt: FOR_EVER }),
	on: {
		userErased(tx, { leavesNoMessage }) {
			if (leavesNoMessage) tx.remove(HandedOff);
		},
	},
});

/** 0 seconds is until resumed. */
export function endOfPause(now: number, seconds: number): number {
	return seconds > 0 ? Math.min(now + Math.ceil(seconds * 1000), FOR_EVER) : FOR_EVER;
}

export type PauseDetails = Pick<PauseState, 'handedOffAt' | 'execution' | 'byPhone'>;

/** A pause that follows another one keeps its start and the time of its hand-off. */
export function pauseUntil(tx: Transaction, until: number, details: PauseDetails = {}): void {
	const { since = Math.round(tx.now), handedOffAt } = tx.get(Pause) ?? {};
	tx.set(Pause, { since, handedOffAt, ...details, until });
}

/** Pauses on behalf of the scope's execution. 0 seconds is until resumed. */
export function pauseFor(
	tx: Transaction,
	{ execution }: Scope,
	seconds: number,
	details?: PauseDetails,
): void {
	tx.set(HandedOff, true);
	const earlier = tx.get(Pause);
	const isAlone = !earlier || earlier.execution === execution;
	pauseUntil(tx, endOfPause(tx.now, seconds), {
		...details,
		execution: isAlone ? execution : undefined,
	});
}
