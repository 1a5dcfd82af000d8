// Stores an agent's turn and takes its messages out of the gate, in one commit. So whether a message
// was answered never depends on what else the history holds.
import {
	appendIn,
	type AppendOptions,
	NEWEST_ENTRY,
	type NewMessage,
} from '../../conversation/append';
import { RECENT_ENTRIES } from '../../conversation/recent';
import { rewrite } from '../../conversation/rewrite';
import { withFiles } from '../../messages/attached-files';
import type { MessageRecord } from '../../messages/codec';
import { KIND } from '../../messages/message';
import { inPlaceOf, type ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import { firstPage } from '../../storage/paging';
import { MARKS_LAST_MS } from '../../storage/rules';
import { Transaction } from '../../storage/transaction';
import { Authors } from '../../users/authors';
import { asObject } from '../../util/json';
import { KeptFiles } from '../files/stored';
import { asLateReply, isAnsweredElsewhere, isTakenUpAgain } from './answered';
import { clearFailure, markFailed } from './failure';
import { inTurn } from './lease';
import { Gate, type GateMessage, updateGate } from './state';
import {
	asNewMessage,
	asQuestionOf,
	attributedMessages,
	executionsOf,
	gateTokenOf,
	startOf,
	type Ticket,
	unrecorded,
	uploadsIn,
} from './ticket';
import { noteRecorded } from './unanswered';

/** The bursts that a turn answers. */
export interface Pairing {
	tickets: Ticket[];
	/** Only the order says so, and the turn's prompt may be another burst's. */
	isGuess: boolean;
}

/** Finds the bursts that the agent's input item was made of, or else takes the oldest one that is open. */
export function burstsAnsweredBy(item: number | undefined, bursts: Ticket[]): Pairing {
	if (bursts.length <= 1) return { tickets: bursts, isGuess: false };
	if (item !== undefined && bursts.every(({ items }) => items))
		return { tickets: bursts.filter(({ items }) => items?.includes(item)), isGuess: false };
	const oldest = bursts.find(({ isAnswered }) => !isAnswered);
	if (!oldest) return { tickets: bursts.slice(0, 1), isGuess: false };
	// The question about an attachment may be its transcription, which nothing else would store.
	const hasAttachment = bursts.some(({ messages }) => messages.some((said) => said.attachment));
	return { tickets: [oldest], isGuess: !hasAttachment };
}

interface Prompt {
	isOwnPrompt: boolean;
	promptedBy: number | undefined;
	/** A failed execution has these messages too. */
	mayBeRetried: boolean;
}

/**
 * The turn with its authors. Where it answers several people, some of its messages are stored already,
 * or its prompt may be another burst's, the `missing` ones take the place of that prompt.
 */
function attributed(
	turn: MessageRecord[],
	messages: GateMessage[],
	missing: GateMessage[],
	{ isOwnPrompt, promptedBy, mayBeRetried }: Prompt,
): NewMessage[] {
	const authors = [...new Set(messages.map(({ user }) => user))];
	const whose =
		authors.length === 1
			? { user: authors[0] ?? null }
			: { user: null, users: authors.flatMap((id) => id ?? []) };
	const keepsPrompt = isOwnPrompt && authors.length === 1 && missing.length === messages.length;
	return turn.flatMap((record, index) => {
		if (index > 0 || record.type !== 'human') return { record, ...whose };
		if (!keepsPrompt) return missing.map(asNewMessage);
		const prompt = (of: GateMessage[]) => ({
			record: withFiles(mayBeRetried ? asQuestionOf(of, record) : record, uploadsIn(of)),
			receivedIn: executionsOf(of),
			...whose,
		});
		if (promptedBy === undefined) return prompt(messages);
		return messages.map((said, at) => (at === promptedBy ? prompt([said]) : asNewMessage(said)));
	});
}

/** Replaces a message that was stored as only a label, such as a voice note, with what the agent was asked. */
async function replaceWithQuestion(
	scope: Scope,
	messages: GateMessage[],
	question: MessageRecord,
): Promise<void> {
	const isOne = (entry: ReadEntry) =>
		messages.some(({ token }) => token !== undefined && token === gateTokenOf(entry));
	await rewrite(scope, 'edited', async () => {
		const { entries } = await firstPage(scope.session, 'newest', { firstPage: 100 });
		const first = entries.find(isOne);
		if (!first) return undefined;
		const from = first.position;
		const record = withFiles(asQuestionOf(messages, question), uploadsIn(messages));
		const entry = inPlaceOf(first, record, scope.store.layout);
		return {
			from,
			change: (other) => (other.position === from ? entry : isOne(other) ? null : undefined),
			// The files of the deleted messages now belong to the question.
			event: (rewritten) => ({ ...rewritten, deletedFiles: [] }),
		};
	});
}

/**
 * A store forgets an erasure after a day, so it refuses older turns. A Retry may come later than that. That
 * the conversation still knows the burst and its writers shows that none of them was erased.
 */
function isStillKnown(tx: Transaction, ticket: Ticket): boolean {
	const { recorded, leases } = tx.get(Gate);
	const lease = leases.find(({ token }) => token === ticket.token);
	const known = [...(lease?.users ?? []), ...(tx.get(Authors)?.ids ?? [])];
	return (
		ticket.retryOf !== undefined &&
		(lease !== undefined || recorded.includes(ticket.token)) &&
		startOf(ticket).users.every(({ id }) => known.includes(id))
	);
}

/** After a long wait, a turn is also refused if its conversation has merely expired. Its reply still goes out. */
function mayHaveExpired({ retention, now }: Scope, { at = now() }: Ticket): boolean {
	return retention.ttlSeconds > 0 && now() - at >= MARKS_LAST_MS;
}

export interface Answer extends Pairing {
	turn: MessageRecord[];
	/** Gives the messages their last form. The update has read `KeptFiles`. */
	finish(messages: NewMessage[], tx: Transaction): NewMessage[];
}

/** Stores the turn that answers some bursts. Gives its messages, or undefined if something was erased meanwhile. */
export async function appendAnswer(
	scope: Scope,
	answer: Answer,
	options: AppendOptions,
): Promise<NewMessage[] | undefined> {
	const { tickets, isGuess } = answer;
	const isLate = tickets.some(isTakenUpAgain);
	const turn = answer.turn.map((record) =>
		isLate && record === answer.turn.at(-1) ? asLateReply(record, tickets) : record,
	);
	const messages = tickets.flatMap((ticket) => attributedMessages(scope, ticket));
	const promptedBy = tickets.length === 1 ? tickets[0]?.promptedBy : undefined;
	const isOwn = (token: string) => tickets.some((ticket) => ticket.token === token);
	const wasInterrupted = asObject(turn.at(-1)?.additional_kwargs)[KIND] === 'interrupted';
	const mayBeRetried = wasInterrupted || isLate;
	const store = async (tx: Transaction) => {
		const starts = tickets.every((ticket) => isStillKnown(tx, ticket))
			? options.starts?.map(({ generation, users }) => ({ generation, users }))
			: options.starts;
		const state = tx.edit(Gate);
		const missing = tickets.flatMap((ticket) =>
			unrecorded(state, ticket, attributedMessages(scope, ticket)),
		);
		for (const lease of state.leases.filter(({ token }) => isOwn(token))) {
			lease.messages = [];
			lease.answeredIn = scope.execution;
		}
		if (mayBeRetried) for (const ticket of tickets) noteRecorded(state, ticket);
		// The reply gate will hold a second answer back, so that cannot end a newer message's failure.
		const isSecondAnswer = tickets.every((ticket) => isAnsweredElsewhere(tx, scope, ticket));
		if (wasInterrupted) markFailed(tx, scope);
		else if (!isSecondAnswer) clearFailure(tx);
		const prompt = { isOwnPrompt: !isGuess, promptedBy, mayBeRetried };
		const stored = answer.finish(attributed(turn, messages, missing, prompt), tx);
		await appendIn(tx, scope, stored, { ...options, starts });
		return { stored, missing };
	};
	const { result } = await inTurn(scope, () =>
		updateGate(
			scope,
			{ documents: [KeptFiles], entries: isLate ? RECENT_ENTRIES : NEWEST_ENTRY },
			store,
		),
	);
	if (!result) {
		for (const ticket of tickets) if (!mayHaveExpired(scope, ticket)) ticket.isErased = true;
		return undefined;
	}

	for (const ticket of tickets)
		Object.assign(ticket, { isAnswered: true, answeredIn: scope.execution, wasInterrupted });
	const hasOneAuthor = new Set(messages.map(({ user }) => user)).size === 1;
	const wasStoredRaw = result.missing.length === 0 && messages.some(({ attachment }) => attachment);
	const replaced = messages.filter((_, at) => promptedBy === undefined || at === promptedBy);
	if (wasStoredRaw && hasOneAuthor && turn[0]?.type === 'human')
		await replaceWithQuestion(scope, replaced, turn[0]);
	return result.stored;
}
