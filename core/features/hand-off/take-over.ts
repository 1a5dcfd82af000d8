// A colleague takes a conversation over, and hands it back.
import type { Scope } from '../../scope/scope';
import type { Page } from '../../storage/paging';
import { resultOf, update } from '../../storage/update';
import { isoOf } from '../../text/time';
import { ConversationDetails, tieAssigneeToPause } from './details';
import { endOfPause, HandedOff, Pause, type PauseDetails, pauseFor } from './pause';
import { listTimesIn, PAUSE_READING, updatePausedLists } from './paused-lists';

const WITH_DETAILS = { ...PAUSE_READING, documents: [Pause, ConversationDetails] };

/** Follows a commit that has paused. `before` is the conversation as it was read for that. */
export async function afterPausing(scope: Scope, before: Page, seconds: number): Promise<number> {
	const { session, retention, observer } = scope;
	await updatePausedLists(scope, await listTimesIn(session, before));
	const until = endOfPause(before.now, seconds);
	const expiresAt = retention.ttlSeconds
		? before.now + retention.ttlSeconds * 1000
		: before.expiresAt;
	if (expiresAt !== undefined && expiresAt < until) {
		observer.warn(
			`The pause ends with the conversation, which expires at ${isoOf(expiresAt)} unless someone writes in it. The bot then answers again. To keep it quiet for longer, raise Session Time to Live on the memory node.`,
		);
	}
	return until;
}

/** Replaces any earlier pause, and gives the time at which this one ends. 0 seconds is until resumed. */
export async function pause(
	scope: Scope,
	seconds: number,
	details?: PauseDetails,
): Promise<number> {
	const updated = await update(scope.session, WITH_DETAILS, (tx) => {
		// A conversation that is about to expire would take its pause with it.
		tx.renewLifetime(scope.retention.ttlSeconds || undefined);
		pauseFor(tx, scope, seconds, details);
		tieAssigneeToPause(tx);
		return tx.read;
	});
	return await afterPausing(scope, resultOf(updated), seconds);
}

/** The assignee is cleared too, or the customer's next wait would look as if someone had it in hand. */
export async function resume(scope: Scope): Promise<void> {
	await update(scope.session, WITH_DETAILS, async (tx) => {
		if (!tx.has(Pause)) return;
		const listed = await listTimesIn(scope.session, tx.read);
		tx.remove(Pause);
		if (tx.get(ConversationDetails).assignee) tx.edit(ConversationDetails).assignee = null;
		if (tx.read.entries.length === 0) tx.remove(HandedOff);
		tx.afterCommit(() => updatePausedLists(scope, listed));
	});
}
