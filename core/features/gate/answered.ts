// A failed message can be taken up several times: by each Retry, by a redelivery, and by the next turn.
// Only the first answer that goes out is wanted.
import { isBotsReply, isOutOfTurn, withFields } from '../../conversation/delivery';
import type { MessageRecord } from '../../messages/codec';
import { isUncertain } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import type { Transaction } from '../../storage/transaction';
import { usersOf } from '../../users/access';
import { Gate } from './state';
import { gateTokenOf, type Ticket } from './ticket';

/** On a late reply, the IDs of the messages that it was written for. Others may lie between them and it. */
const REPLY_TO = 'session_memory_reply_to';

/** Whether another execution has had all of the burst's messages before. */
export function isTakenUpAgain({ retryOf, messages }: Ticket): boolean {
	return retryOf !== undefined || messages.every(({ isRecorded }) => isRecorded);
}

function tokensOf({ messages }: Ticket): unknown[] {
	return messages.flatMap(({ token }) => token ?? []);
}

export function asLateReply(reply: MessageRecord, tickets: Ticket[]): MessageRecord {
	return withFields(reply, { [REPLY_TO]: tickets.flatMap(tokensOf) });
}

function writtenFor({ message }: ReadEntry): unknown[] | undefined {
	const tokens = message?.additional_kwargs[REPLY_TO];
	return Array.isArray(tokens) ? tokens : undefined;
}

/** Whether the entry is a reply of the bot that has gone out, as far as anyone knows. A nudge is none. */
export function hasGoneOut(tx: Transaction, entry: ReadEntry): boolean {
	const { message, execution } = entry;
	const { leases, stoppedBeforeReplyGate = [] } = tx.get(Gate);
	const unsent = [...leases.map(({ answeredIn }) => answeredIn), ...stoppedBeforeReplyGate];
	const isBeforeReplyGate = execution !== undefined && unsent.includes(execution);
	const isNudge = isOutOfTurn(message) && !writtenFor(entry);
	return isBotsReply(message) && !isUncertain(message) && !isNudge && !isBeforeReplyGate;
}

/**
 * Whether another execution has answered the burst, or a later message of the same writer. The update must have
 * read `RECENT_ENTRIES`.
 */
export function isAnsweredElsewhere(tx: Transaction, scope: Scope, ticket: Ticket): boolean {
	if (!isTakenUpAgain(ticket)) return false;
	const { entries } = tx.read;
	const own = tokensOf(ticket);
	const question = entries.findLast((entry) => own.includes(gateTokenOf(entry)));
	const later = question
		? entries.slice(entries.indexOf(question) + 1)
		: entries.filter(({ at = 0 }) => at >= (ticket.leftAt ?? Infinity));
	const ownOrLater = [...own, ...later.map(gateTokenOf)];
	return later.some(
		(entry) =>
			entry.execution !== scope.execution &&
			hasGoneOut(tx, entry) &&
			(question?.user === undefined || usersOf(entry).includes(question.user)) &&
			(writtenFor(entry)?.some((token) => ownOrLater.includes(token)) ?? true),
	);
}
