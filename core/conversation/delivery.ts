// What is known of a reply's way to the customer. All of it is in the message's `additional_kwargs`.
import { decodeEntry } from '../messages/codec';
import { isToolTraffic, isUncertain, kindOf, type Message, textOf } from '../messages/message';
import { inPlaceOf, type ReadEntry } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { asObject, type JsonObject } from '../util/json';
import { readRecent } from './recent';
import { rewrite } from './rewrite';

/** The text that people were given, where the model wrote another, such as JSON. */
export const SHOWN_TEXT = 'session_memory_shown';
/** Is true on a message of the bot that no chat window was waiting for. */
export const OUT_OF_TURN = 'session_memory_out_of_turn';

/** Words for the customer, from the bot or from a colleague. */
export function isReply(message: Message | undefined): message is Message {
	if (message?.type !== 'ai' || isToolTraffic(message)) return false;
	return kindOf(message) === undefined || kindOf(message) === 'operator';
}

export function isBotsReply(message: Message | undefined): message is Message {
	return isReply(message) && kindOf(message) === undefined;
}

export function isOutOfTurn(message: Message | undefined): boolean {
	return message?.additional_kwargs[OUT_OF_TURN] === true;
}

/** A reply that answers the customer, as far as anyone knows. A nudge does not. */
export function isAnswer(message: Message | undefined): boolean {
	return isReply(message) && !isUncertain(message) && !isOutOfTurn(message);
}

export function shownTextOf(message: Message): string | undefined {
	const text = message.additional_kwargs[SHOWN_TEXT];
	return typeof text === 'string' ? text : undefined;
}

export function textForPeople(message: Message): string {
	return shownTextOf(message) ?? textOf(message.content);
}

export function withFields<Record extends JsonObject>(record: Record, fields: JsonObject): Record {
	return { ...record, additional_kwargs: { ...asObject(record.additional_kwargs), ...fields } };
}

/** Sets these fields on some recent replies. An undefined value removes its field. */
export async function amendReplies(
	scope: Scope,
	replies: ReadEntry[],
	fields: JsonObject,
): Promise<void> {
	// A deletion may have moved them since they were read, so they are found again by their stamps.
	const isOne = ({ message, saveId, at }: ReadEntry) =>
		isReply(message) && replies.some((reply) => reply.saveId === saveId && reply.at === at);
	await rewrite(scope, 'edited', async () => {
		const { entries } = await readRecent(scope);
		const positions = entries.filter(isOne).map(({ position }) => position);
		if (positions[0] === undefined) return undefined;
		return {
			from: positions[0],
			positions,
			change(entry) {
				const stored = decodeEntry(entry.raw);
				return stored && inPlaceOf(entry, withFields(stored.record, fields), scope.store.layout);
			},
			event: (rewritten) => rewritten,
		};
	});
}
