import type { Message } from '../history/message';
import type { ShownTurn } from './shown-turn';

export interface View {
	/** Exchanges that come before the recent turns: a summary, recalled excerpts. */
	preamble: Message[][];
	turns: ShownTurn[];
	sessionIsEmpty: boolean;
	summary?: string;
	recalledTurns?: number;
}

/** Decides what the model sees of a session. It knows no store and changes no message. */
export interface Strategy {
	view(question?: string): Promise<View>;
	turnEnded?(): void;
	settle?(): Promise<void>;
}
