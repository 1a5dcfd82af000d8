// A router and the agent behind it are both given the user's message, which was said only once.
import type { MessageRecord } from '../messages/codec';
import { isFromUser, textOf } from '../messages/message';
import { normalize } from '../messages/normalize';
import type { Scope } from '../scope/scope';
import { firstPage } from '../storage/paging';
import type { Run } from './run';

/** More than the earlier agent's turn is likely to have. */
const SEARCHED_ENTRIES = 60;

/** The turn without its question, if another agent of this execution has just stored that. */
export async function withoutRepeatedQuestion(
	scope: Scope,
	run: Run,
	turn: MessageRecord[],
): Promise<MessageRecord[]> {
	const question = turn[0] && normalize(turn[0]);
	if (!isFromUser(question)) return turn;
	const text = textOf(question.content);
	const earlierAgent = run.claimQuestion?.(scope.session.id, text);
	if (earlierAgent === undefined) return turn;

	// The workflow may have deleted the earlier agent's turn, or another turn may have followed it.
	const reading = { firstPage: SEARCHED_ENTRIES, resultChars: 0 };
	const { entries } = await firstPage(scope.session, 'newest', reading);
	const stored = entries.findLast(({ message }) => isFromUser(message));
	const isSame =
		stored?.message &&
		stored.execution === scope.execution &&
		stored.user === scope.user?.id &&
		textOf(stored.message.content) === text;
	if (!isSame) return turn;
	scope.observer.warn(
		`"${earlierAgent}" has already answered this message, so the message is stored once, with both answers. If that agent only sorts messages, give it its own memory node, and set Store This Agent's Turns to "No, Only Read" there.`,
	);
	return turn.slice(1);
}
