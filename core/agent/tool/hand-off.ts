import { appendMessages } from '../../conversation/append';
import { pause } from '../../features/hand-off/take-over';
import { recordOf } from '../../operations/transcript';
import type { Scope } from '../../scope/scope';
import type { TurnNotes } from './turn-notes';

/** Pauses the bot until Resume, and leaves the reason as a note. */
export async function handOff(scope: Scope, reason: string, notes: TurnNotes): Promise<string> {
	await pause(scope, 0, { handedOffAt: Math.round(scope.now()) });
	notes.handOffReason = reason;
	// The reason is quoted, because the model reads notes too, and a customer may have dictated this one.
	const why = reason ? ` Its reason: ${JSON.stringify(reason)}` : '';
	const text = `The assistant handed this conversation to a colleague.${why}`;
	const record = recordOf({ role: 'note', author: null, text });
	// Where the agent's memory stores this turn, the note comes after it.
	if (notes.start) notes.handOff = record;
	else await appendMessages(scope, [{ record }]);
	return 'A colleague will take over. Tell the user so now. You will not get their next messages.';
}
