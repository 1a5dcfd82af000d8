// All that can happen to stored words. Expiry is no event, because the store sees to it without our code.
import type { Stamp } from '../messages/codec';
import type { Message } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { NewEntry, Position } from '../storage/contract';
import type { Page } from '../storage/paging';

/** Where something was said. Every copy of someone's words carries this. */
export interface Origin {
	/** The conversation's stored key. */
	conversation: string;
	/** The ID of the save. Messages that other programs wrote have none. */
	saveId?: string;
}

export type SaveIds = ReadonlySet<string | undefined>;

interface InConversation {
	conversation: string;
}

/** A message that another took the place of, at the same position. */
export interface Replacement {
	before: ReadEntry;
	after: ReadEntry;
}

/** Some stored messages are changed or deleted. */
export interface Rewrite extends InConversation {
	/** The first message that changes. Past the end when none does. */
	from: Position;
	/** A deletion gives the messages from here on new positions. Past the end when all keep theirs. */
	movedFrom: Position;
	/** The messages that follow the first deleted one, as they are written again. */
	moved: NewEntry[];
	/** The messages before `movedFrom` that were changed in place. */
	replaced: Replacement[];
	/** The saves of the messages that change. */
	saveIds: SaveIds;
	/** By user, the saves in which a message of their own is deleted. */
	takenBack: ReadonlyMap<string, SaveIds>;
	/** The IDs of the deleted messages' files. */
	deletedFiles: string[];
	leavesNoMessage: boolean;
}

/** What one save has just stored. */
export interface Appended {
	/** The ID of the save. */
	saveId: string;
	messages: Array<Stamp & { message?: Message }>;
	/** They were imported or overridden, and are not being said now. */
	isHistory: boolean;
	/** By user, the generation that their shelf had when their words were taken up. */
	userGenerations: Array<{ id: string; generation?: string }>;
	/** What the turn's load read of the conversation and of its user's shelf, if there was a load. */
	loaded: { head?: Page; shelf?: Page };
}

export interface ForgottenFact {
	id: string;
	text: string;
}

export interface Events {
	/** Max Stored Turns deletes the oldest turns. */
	trimmed: InConversation & { before: Position; saveIds: SaveIds; deletedFiles: string[] };
	/** Replace Reply, Undo and Delete Last N. */
	edited: Rewrite;
	/** All messages are replaced, and the conversation goes on. */
	overridden: InConversation & { leavesNoMessage: boolean };
	deleted: InConversation;
	/** Comes for each conversation that the facts are from, and last for the user alone. */
	forgotten: {
		facts: ForgottenFact[];
		/** Whether a text repeats what is forgotten. */
		isRepeatedIn(text: string): boolean;
		rewrite?: Rewrite & { someAreNotStored: boolean };
	};
	/** Comes for a conversation that others have written in too. One that was theirs alone is deleted instead. */
	userErased: Rewrite & { userId: string; hasWritten: boolean };
	/** An anonymous visitor's conversation becomes a user's. */
	conversationLinked: Rewrite & {
		userId: string;
	};
	/** Comes for each conversation of the old key. Its shelf moves after those. */
	userMerged: Rewrite & { fromId: string; into: { id: string; generation: string } };
}

export type EventName = keyof Events;

/** Whether words from this origin are among those that an event removes or changes. */
export function touches(event: InConversation & { saveIds?: SaveIds }, origin: Origin): boolean {
	return origin.conversation === event.conversation && (event.saveIds?.has(origin.saveId) ?? true);
}

/** Whether an event deletes what a user said there, and not only the reply to it. */
export function takesBack(event: InConversation | Rewrite, userId: string, origin: Origin) {
	const saveIds = 'takenBack' in event ? (event.takenBack.get(userId) ?? new Set()) : undefined;
	return touches({ conversation: event.conversation, saveIds }, origin);
}
