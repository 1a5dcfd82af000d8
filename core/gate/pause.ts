// A pause is a document that expires when the pause does.
import { commitOf, type DocumentChanges, jsonDocument } from '../documents';
import type { Scope, StoreScope } from '../scope';
import type { Directory, Snapshot } from '../stores/contract';

export const PAUSE = 'pause';

const UNTIL_RESUMED = Date.UTC(9999, 11, 31);

/** For a snapshot that was read with the document `PAUSE`. Undefined when the bot may answer. */
export function pausedUntil({ documents }: Pick<Snapshot, 'documents'>): number | undefined {
	return documents.get(PAUSE)?.expiresAt;
}

function endOfPause(now: number, seconds: number): number {
	return seconds > 0 ? Math.min(now + Math.ceil(seconds * 1000), UNTIL_RESUMED) : UNTIL_RESUMED;
}

/** Pauses as part of another commit. `now` is the store's time, and 0 seconds is until resumed. */
export function pauseChanges(now: number, seconds: number): DocumentChanges {
	return { put: { [PAUSE]: jsonDocument({}, { expiresAt: endOfPause(now, seconds) }) } };
}

/** Sessions that have been paused. Some may no longer be. */
export function pausedDirectory({ store, namespace }: StoreScope): Directory {
	return store.directory(`paused ${JSON.stringify(namespace)}`);
}

/** Follows a commit with `pauseChanges`, so that paused conversations are listed without a search. */
export async function listAsPaused(scope: Scope): Promise<void> {
	await pausedDirectory(scope).raise([
		{ storedKey: scope.session.storedKey(), at: Math.round(scope.now()) },
	]);
}

/** Replaces any earlier pause, and gives the time at which this one ends. */
export async function pause(scope: Scope, seconds: number): Promise<number> {
	const { session, retention } = scope;
	const { now } = await session.read({});
	// A conversation that is about to expire would take its pause with it.
	await session.commit(commitOf(pauseChanges(now, seconds), { ttlSeconds: retention.ttlSeconds }));
	await listAsPaused(scope);
	return endOfPause(now, seconds);
}

export async function resume({ session }: Scope): Promise<void> {
	await session.commit(commitOf({ remove: [PAUSE] }));
}
