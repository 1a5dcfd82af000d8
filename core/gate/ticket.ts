// What an execution keeps of the burst that it is to answer, and whose words those are.
import type { NewMessage } from '../conversation/append';
import { erasedSince, type TurnStart } from '../conversation/turn-start';
import type { MessageRecord } from '../messages/codec';
import { plainMessage } from '../messages/message';
import type { Scope } from '../scope';
import type { Snapshot } from '../stores/contract';
import type { Said } from './state';

/** Plain JSON. */
export interface Ticket {
	token: string;
	generation: string;
	messages: Said[];
	/** When it left the gate. */
	at?: number;
	/** The user of the item that it left with, or null for an anonymous one. */
	speaker?: string | null;
}

export function startOf({ token, generation, messages, at }: Ticket): TurnStart {
	// Reversed, so that each user's earliest message counts.
	const users = new Map(messages.toReversed().map((said) => [said.user, said.userGeneration]));
	return {
		at,
		generation,
		runId: token,
		users: [...users].flatMap(([id, generation]) => (id === undefined ? [] : { id, generation })),
	};
}

/** Those of a ticket's messages whose conversation and author have not been erased since. */
export async function notErased<Message extends Said>(
	scope: Scope,
	ticket: Ticket & { messages: Message[] },
	read: Snapshot,
): Promise<Message[]> {
	const erased = await erasedSince(scope, startOf(ticket), read);
	if (erased === 'all') return [];
	const messages: Message[] = ticket.messages;
	return messages.filter(({ user }) => user === undefined || !erased.includes(user));
}

/**
 * The messages with their authors as the agent's memory knows them. A node after the gate may have
 * looked up who the speaker is.
 */
export function withAuthors({ user }: Scope, ticket: Ticket, messages = ticket.messages): Said[] {
	const { speaker = ticket.messages.at(-1)?.user } = ticket;
	const isSpeakers = (said: Said) => (said.user ?? null) === (speaker ?? null);
	return messages.map((said) => (user && isSpeakers(said) ? { ...said, user: user.id } : said));
}

export function asNewMessage({ text, at, user }: Said): NewMessage {
	return { record: plainMessage('human', text), at, user: user ?? null };
}

/**
 * An agent's turn, with its authors. Where it answers several people, their messages take the place of
 * its prompt, and what follows belongs to all of them.
 */
export function turnFor(scope: Scope, ticket: Ticket, turn: MessageRecord[]): NewMessage[] {
	const messages = withAuthors(scope, ticket);
	const authors = [...new Set(messages.map(({ user }) => user))];
	if (authors.length === 1) return turn.map((record) => ({ record, user: authors[0] ?? null }));
	const users = authors.flatMap((id) => id ?? []);
	return turn.flatMap((record, index) =>
		index === 0 && record.type === 'human'
			? messages.map(asNewMessage)
			: { record, user: null, users },
	);
}
