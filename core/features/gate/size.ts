// A message that the history cannot take would hold up all that come after it.
import { isOver, SIZE_LIMITS, TooLargeError, withinLimit } from '../../util/size-limits';
import { MAX_MESSAGE_BYTES } from '../../messages/codec';
import { plainMessage } from '../../messages/message';
import { cutToChars } from '../../messages/tokens';
import type { Arrival, GateMessage } from './state';

const KEPT_CHARS = 10_000;

function fitsHistory(text: string): boolean {
	return (
		!isOver(text, SIZE_LIMITS.message) &&
		Buffer.byteLength(JSON.stringify(plainMessage('human', text))) <= MAX_MESSAGE_BYTES
	);
}

export function checkSize({ text, fields }: Pick<Arrival, 'text' | 'fields'>): void {
	if (!fitsHistory(text)) throw new TooLargeError('Text', SIZE_LIMITS.message);
	withinLimit('The item', fields, SIZE_LIMITS.gateFields);
}

/** An earlier release let a message of any size in. The history gets both ends of such a one. */
export function fittedToHistory(said: GateMessage): GateMessage {
	return fitsHistory(said.text) ? said : { ...said, text: cutToChars(said.text, KEPT_CHARS) };
}
