// What an execution keeps of the burst that it is to answer, and whose words those are.
import type { NewMessage } from '../../conversation/append';
import { withFields } from '../../conversation/delivery';
import { erasedSince, type TurnStart } from '../../conversation/turn-start';
import { type AttachedFile, withFiles } from '../../messages/attached-files';
import type { MessageRecord } from '../../messages/codec';
import { plainMessage } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import type { Page } from '../../storage/paging';
import type { GateMessage, GateState } from './state';

const GATE_TOKEN = 'session_memory_gate';

/** Plain JSON. */
export interface Ticket {
	token: string;
	generation: string;
	messages: GateMessage[];
	/** When it left the gate. */
	at?: number;
	/** The same moment, on the clock that dates its execution's messages. */
	leftAt?: number;
	/** The user of the item that it left with, or null for an anonymous one. */
	speaker?: string | null;
	/** An agent has stored its turn. */
	isAnswered?: true;
	/** The execution that stored it. A Retry is another execution with the same ticket. */
	answeredIn?: string;
	/** The failed executions that had it before this Retry. */
	retryOf?: string[];
	/** The stored turn has tool calls and no reply, so a Retry answers it again. */
	wasInterrupted?: boolean;
	/** Its turn was refused, because the conversation or one of its writers had been erased. */
	isErased?: true;
	/** Where an execution has several bursts, the agent's input items that were made of this one, if known. */
	items?: number[];
	/** The agent's prompt stands for only the message at this index, so the others are stored beside it. -1 is none. */
	promptedBy?: number;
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
export async function notErased<Message extends GateMessage>(
	scope: Scope,
	ticket: Ticket & { messages: Message[] },
	read: Page,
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
export function attributedMessages(
	{ user }: Scope,
	ticket: Ticket,
	messages = ticket.messages,
): GateMessage[] {
	const { speaker = ticket.messages.at(-1)?.user } = ticket;
	const isSpeakers = (said: GateMessage) => (said.user ?? null) === (speaker ?? null);
	return messages.map((said) => (user && isSpeakers(said) ? { ...said, user: user.id } : said));
}

export function asNewMessage({
	token,
	text,
	at,
	user,
	uploads,
	receivedIn,
}: GateMessage): NewMessage {
	const additional_kwargs = { [GATE_TOKEN]: token };
	const record = withFiles({ ...plainMessage('human', text), additional_kwargs }, uploads);
	return { record, at, user: user ?? null, receivedIn };
}

/** Gives an agent's prompt the ID of the messages that it stands for, so that a Retry finds it in the history. */
export function asQuestionOf(messages: GateMessage[], prompt: MessageRecord): MessageRecord {
	return withFields(prompt, { [GATE_TOKEN]: messages.at(-1)?.token });
}

/** The ID that an entry had at the gate, if the gate stored it. */
export function gateTokenOf({ message }: ReadEntry): unknown {
	return message?.additional_kwargs[GATE_TOKEN];
}

export function uploadsIn(messages: GateMessage[]): AttachedFile[] {
	return messages.flatMap(({ uploads = [] }) => uploads);
}

export function executionsOf(messages: Array<Pick<GateMessage, 'receivedIn'>>): string[] {
	return messages.flatMap(({ receivedIn = [] }) => receivedIn);
}

/** A burst's texts as the workflow gets them, in `chatInput`. */
export function joinedText(messages: GateMessage[]): string {
	return messages.map(({ text }) => text).join('\n');
}

/** Those of a ticket's messages that the history lacks. */
export function unrecorded(
	{ recorded }: GateState,
	{ token }: Ticket,
	messages: GateMessage[],
): GateMessage[] {
	return recorded.includes(token) ? [] : messages.filter(({ isRecorded }) => !isRecorded);
}

/** The executions that may have stored the reply to these bursts: this one, and one that it retries. */
export function executionsBehind({ execution }: Scope, tickets: Ticket[]) {
	return [execution, ...tickets.map(({ answeredIn }) => answeredIn)];
}

/**
 * Whether an entry is one of these bursts' messages. An agent that resumes where it was interrupted also has
 * the tool calls of that turn.
 */
export function isPartOf(tickets: Ticket[], entry: ReadEntry, isResumed: boolean): boolean {
	const token = gateTokenOf(entry);
	return tickets.some(
		({ messages, wasInterrupted, answeredIn }) =>
			(token !== undefined && messages.some((said) => said.token === token)) ||
			(isResumed && wasInterrupted && answeredIn !== undefined && entry.execution === answeredIn),
	);
}
