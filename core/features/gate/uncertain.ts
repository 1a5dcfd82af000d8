// We never learn whether a channel took a reply. We only learn that something failed after it.
import { amendReplies, isAnswer, isBotsReply, isReply } from '../../conversation/delivery';
import { RECENT_ENTRIES } from '../../conversation/recent';
import { DELIVERY, isUncertain } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import { resultOf, update } from '../../storage/update';
import { Pause } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { Failure, markFailed } from './failure';
import { isFromPhone } from './outgoing';

/** Marks the replies that `choose` picks from the newest messages. Gives whether there were any. */
async function markUncertain(
	scope: Scope,
	choose: (entries: ReadEntry[]) => ReadEntry[],
): Promise<boolean> {
	const reading = { documents: [Failure, Pause], entries: RECENT_ENTRIES };
	// The failure is stored first, so that staff see the chat even if the rest is cut off.
	const updated = await update(scope.session, reading, (tx) => {
		const { entries } = tx.read;
		const replies = choose(entries);
		const last = replies.at(-1);
		if (!last) return false;
		const later = entries.slice(entries.indexOf(last) + 1);
		if (!later.some(({ message }) => isAnswer(message))) markFailed(tx, scope);
		const unmarked = replies.filter(({ message }) => !isUncertain(message));
		if (unmarked.length > 0)
			tx.afterCommit(() => amendReplies(scope, unmarked, { [DELIVERY]: 'uncertain' }));
		if (Pause.isStoredIn(tx.read)) tx.afterCommit(() => updatePausedLists(scope));
		return true;
	});
	return resultOf(updated);
}

/**
 * Marks the last reply that a workflow sent, the bot's or a colleague's, as one that may not have arrived.
 * The conversation then counts as failed. Gives false if it has no recent reply.
 */
export function markLastReplyUncertain(scope: Scope): Promise<boolean> {
	return markUncertain(scope, (entries) =>
		entries.filter((entry) => isReply(entry.message) && !isFromPhone(entry)).slice(-1),
	);
}

/** The bot's replies that these executions have stored. */
export function repliesOf(entries: ReadEntry[], executions: Array<string | undefined>) {
	return entries.filter(
		({ message, execution }) =>
			isBotsReply(message) && execution !== undefined && executions.includes(execution),
	);
}

/** Marks the bot's replies that these executions have stored. */
export function markRepliesUncertain(
	scope: Scope,
	executions: Array<string | undefined>,
): Promise<boolean> {
	return markUncertain(scope, (entries) => repliesOf(entries, executions));
}
