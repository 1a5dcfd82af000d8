// A pause is a document that expires when the pause does.
import { type DocumentChanges, FOR_EVER, jsonDocument, jsonIn } from '../../storage/documents';
import { type ConversationKind, type Read, WITH_CONVERSATION } from '../../lifecycle/registry';
import { isoOf } from '../../text/time';
import type { Scope } from '../../scope/scope';
import type { Snapshot } from '../../storage/contract';

export const PAUSE = 'pause';

/** How the names of the directories of paused conversations start. */
export const PAUSED_DIRECTORIES = 'paused ';

/** For a snapshot that was read with the document `PAUSE`. Undefined when the bot may answer. */
export function pausedUntil({ documents }: Pick<Snapshot, 'documents'>): number | undefined {
	return documents.get(PAUSE)?.expiresAt;
}

export interface Pause {
	/** When the bot stopped answering. Format 2 did not note it. */
	since?: number;
	/** When the agent last asked for a colleague. */
	handedOffAt?: number;
	/** The execution that alone has paused. Its own reply may still go out. */
	execution?: string;
	/** A message from the business's number caused it, which may yet turn out to be an echo. */
	byPhone?: true;
}

export function pauseIn(read: Pick<Snapshot, 'documents'>): Pause | undefined {
	return jsonIn<Pause>(read, PAUSE);
}

export function endOfPause(now: number, seconds: number): number {
	return seconds > 0 ? Math.min(now + Math.ceil(seconds * 1000), FOR_EVER) : FOR_EVER;
}

/** `before` was read with `PAUSE`. A pause that follows another one carries its times on. */
export function pausingUntil(before: Read, until: number, pause: Pause = {}): DocumentChanges {
	const { since, handedOffAt } = pauseIn(before) ?? { since: Math.round(before.now) };
	return { put: { [PAUSE]: jsonDocument({ since, handedOffAt, ...pause }, { expiresAt: until }) } };
}

/** Pauses as part of another commit. 0 seconds is until resumed. */
export function pauseChanges({ execution }: Scope, before: Read, seconds: number, pause?: Pause) {
	const earlier = pauseIn(before);
	const isOwn = !earlier || earlier.execution === execution;
	const until = endOfPause(before.now, seconds);
	return pausingUntil(before, until, { ...pause, ...(isOwn && { execution }) });
}

export const PAUSE_KIND: ConversationKind = {
	name: 'Pause',
	home: 'conversation',
	holds: 'nobody',
	documents: [PAUSE],
	directory: PAUSED_DIRECTORIES,
	on: WITH_CONVERSATION,
	exported: async ({ read, isTheirs }) =>
		isTheirs ? { pausedUntil: isoOf(pausedUntil(read)) } : {},
};
