import { MAX_MESSAGE_BYTES } from '../../messages/codec';
import { plainMessage } from '../../messages/message';
import type { JsonObject } from '../../util/json';
import { isOver, SIZE_LIMITS, TooLargeError, withinLimit } from '../../util/size-limits';
// A message that the history cannot take would hold up all that come after it, so the gate refuses it.

/** JSON spends at most six bytes on a character, so a text under this length needs no measuring. */
const SURELY_FITS_CHARS = MAX_MESSAGE_BYTES / 8;
/** Room for the gate's ID, which is stored with the message. */
const TOKEN_BYTES = 200;

export function fitsHistory(text: string): boolean {
	if (text.length < SURELY_FITS_CHARS) return true;
	return (
		!isOver(text, SIZE_LIMITS.message) &&
		Buffer.byteLength(JSON.stringify(plainMessage('human', text))) <=
			MAX_MESSAGE_BYTES - TOKEN_BYTES
	);
}

export function checkSize({ text, fields }: { text: string; fields: JsonObject }): void {
	if (!fitsHistory(text)) throw new TooLargeError('Text', SIZE_LIMITS.message);
	withinLimit('The item', fields, SIZE_LIMITS.gateFields);
}
