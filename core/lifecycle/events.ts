// All that can happen to stored words. Each kind of data in the registry says what each does to it.
import type { Position } from '../storage/contract';

/** Where something was said. Every copy of someone's words carries this. */
export interface Origin {
	/** The conversation's stored key. */
	conversation: string;
	/** The ID of the save. Messages that other programs wrote have none. */
	turn?: string;
}

export type TurnIds = ReadonlySet<string | undefined>;

interface InConversation {
	conversation: string;
}

/** The messages from some position on are written again, with some of them changed or left out. */
export interface Rewrite extends InConversation {
	/** The first message that changes. Past the end when none does. */
	from: Position;
	/** The saves of the messages that change. */
	turns: TurnIds;
	/** By user, the saves in which a message of their own is deleted. */
	takenBack: ReadonlyMap<string, TurnIds>;
	leavesNoMessage: boolean;
}

export interface ForgottenFact {
	id: string;
	text: string;
}

export interface Events {
	/** Max Stored Turns deletes the oldest turns. */
	trimmed: InConversation & { before: Position; turns: TurnIds };
	/** A conversation's time to live ends. The store does that alone, so no code of ours runs. */
	expired: never;
	/** Replace Reply, Undo and Delete Last N. */
	edited: Rewrite;
	/** All messages are replaced, and the conversation goes on. */
	overridden: InConversation & { leavesNoMessage: boolean };
	deleted: InConversation;
	/** Comes for each conversation that the facts are from, and last for the user alone. */
	forgotten: {
		facts: ForgottenFact[];
		/** The run whose agent asked for it. */
		byRun?: string;
		rewrite?: Rewrite & { someAreNotStored: boolean };
	};
	/** In a conversation that others have written in too. One that was theirs alone is deleted. */
	userErased: Rewrite & { userId: string; hasWritten: boolean };
	/** An anonymous visitor's conversation becomes a user's. `said` has the saves of their messages. */
	conversationLinked: Rewrite & {
		userId: string;
		said: Array<{ turn?: string; at: number; workflow?: string }>;
	};
	/** Comes for each conversation of the old key. Its shelf moves after those. */
	userMerged: Rewrite & { fromId: string; into: { id: string; generation: string } };
}

export type EventName = keyof Events;

/** Whether words from this origin are among those that an event removes or changes. */
export function touches(event: InConversation & { turns?: TurnIds }, origin: Origin): boolean {
	return origin.conversation === event.conversation && (event.turns?.has(origin.turn) ?? true);
}

/** Whether an event deletes what a user said there, and not only the reply to it. */
export function takesBack(event: InConversation | Rewrite, userId: string, origin: Origin) {
	const turns = 'takenBack' in event ? (event.takenBack.get(userId) ?? new Set()) : undefined;
	return touches({ conversation: event.conversation, turns }, origin);
}
