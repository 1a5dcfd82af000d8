// A colleague takes a conversation over, and hands it back.
import { commitOf } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import { isoOf } from '../../text/time';
import type { Scope } from '../../scope/scope';
import { endOfPause, PAUSE, type Pause, pauseChanges } from './pause';
import { listTimesIn, readHeadWithPause, updatePausedLists } from './paused-lists';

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
export async function pause(scope: Scope, seconds: number, about?: Pause): Promise<number> {
	const { session, retention } = scope;
	const before = await readHeadWithPause(session);
	// A conversation that is about to expire would take its pause with it.
	const lifetime = { ttlSeconds: retention.ttlSeconds || undefined };
	await session.commit(commitOf(pauseChanges(scope, before, seconds, about), lifetime));
	return await afterPausing(scope, before, seconds);
}

export async function resume(scope: Scope): Promise<void> {
	const { session } = scope;
	const before = await listTimesIn(session, await readHeadWithPause(session));
	await session.commit(commitOf({ remove: [PAUSE] }));
	if (before.paused !== undefined) await updatePausedLists(scope, before);
}
