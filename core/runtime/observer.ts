import type { Message } from '../messages/message';
import type { ReadEntry } from '../messages/turns';

export type Action = 'load' | 'save' | 'read' | 'clear' | 'edit' | 'summarize' | 'learn';

export type LeftOut = { fact: string; reason: string };

export interface Report {
	/** What the model was given, or what was stored. */
	messages?: Message[];
	turns?: number;
	/** Those of `messages` that are not the conversation's newest turns. */
	parts?: Partial<Record<'facts' | 'summary' | 'recalled', Message[]>>;
	messageCount?: number;
	/** A later round of a run got the history that its first round did. */
	sameAsFirstRound?: boolean;
	summary?: string;
	foldedTurns?: number;
	recalledTurns?: number;
	/** The facts that the model was shown. */
	facts?: string[];
	/** The facts that did not fit, and the model's proposals that were not stored. */
	factsLeftOut?: LeftOut[];
	dropped?: LeftOut[];
	learned?: string[];
	changed?: string[];
	forgotten?: string[];
}

/** How the core tells its host what it does. */
export interface Observer {
	step<T>(action: Action, work: (report: (facts: Report) => void) => Promise<T>): Promise<T>;
	warn(message: string): void;
}

export function warnOfUnreadable(observer: Observer, entries: ReadEntry[]): void {
	const skipped = entries.filter((entry) => !entry.message).length;
	if (skipped === 0) return;
	observer.warn(
		`Skipped ${skipped} stored ${skipped === 1 ? 'entry' : 'entries'} of this session: not JSON, or without a known message type. Nothing was changed in the store.`,
	);
}
