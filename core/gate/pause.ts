// A pause is a document that expires when the pause does.
import { commitOf, type DocumentChanges, FOR_EVER, jsonDocument, jsonIn } from '../documents';
import { type ConversationKind, GOES, STAYS } from '../lifecycle/registry';
import { isoOf } from '../messages/time';
import type { Scope, StoreScope } from '../scope';
import type { Directory, Snapshot } from '../stores/contract';

export const PAUSE = 'pause';

const DIRECTORY = 'paused ';

/** For a snapshot that was read with the document `PAUSE`. Undefined when the bot may answer. */
export function pausedUntil({ documents }: Pick<Snapshot, 'documents'>): number | undefined {
	return documents.get(PAUSE)?.expiresAt;
}

export interface Pause {
	/** The execution that alone has paused. Its own reply may still go out. */
	execution?: string;
	/** A message from the business's number caused it, which may yet turn out to be an echo. */
	byPhone?: true;
}

export function pauseIn(read: Pick<Snapshot, 'documents'>): Pause | undefined {
	return jsonIn<Pause>(read, PAUSE);
}

export function endOfPause(now: number, seconds: number): number {
	return seconds > 0 ? Math.min(now + Math.ceil(seconds * 1000), FOR_EVER) : FOR_EVER;
}

export function pausingUntil(until: number, pause: Pause = {}): DocumentChanges {
	return { put: { [PAUSE]: jsonDocument(pause, { expiresAt: until }) } };
}

/** Pauses as part of another commit. `before` was read with `PAUSE`, and 0 seconds is until resumed. */
export function pauseChanges({ execution }: Scope, before: Snapshot, seconds: number) {
	const earlier = pauseIn(before);
	const isOwn = !earlier || earlier.execution === execution;
	return pausingUntil(endOfPause(before.now, seconds), isOwn ? { execution } : {});
}

/** Sessions that have been paused. Some may no longer be. */
export function pausedDirectory({ store, namespace }: StoreScope): Directory {
	return store.directory(DIRECTORY + JSON.stringify(namespace));
}

/** Follows a commit with `pauseChanges`. `before` is the conversation as it was read for that. */
export async function afterPausing(
	scope: Scope,
	before: Snapshot,
	seconds: number,
): Promise<number> {
	const { session, retention, observer } = scope;
	// Listed, so that paused conversations are found without a search.
	await pausedDirectory(scope).raise([
		{ storedKey: session.storedKey(), at: Math.round(scope.now()) },
	]);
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

/** Replaces any earlier pause, and gives the time at which this one ends. */
export async function pause(scope: Scope, seconds: number): Promise<number> {
	const { session, retention } = scope;
	const before = await session.read({ documents: [PAUSE] });
	// A conversation that is about to expire would take its pause with it.
	const lifetime = { ttlSeconds: retention.ttlSeconds || undefined };
	await session.commit(commitOf(pauseChanges(scope, before, seconds), lifetime));
	return await afterPausing(scope, before, seconds);
}

export async function resume({ session }: Scope): Promise<void> {
	await session.commit(commitOf({ remove: [PAUSE] }));
}

export const PAUSE_KIND: ConversationKind = {
	name: 'Pause',
	home: 'conversation',
	holds: 'nobody',
	documents: [PAUSE],
	directory: DIRECTORY,
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: STAYS,
		overridden: STAYS,
		deleted: GOES,
		forgotten: STAYS,
		userErased: STAYS,
		conversationLinked: STAYS,
		userMerged: STAYS,
	},
	exported: async ({ read, isTheirs }) =>
		isTheirs ? { pausedUntil: isoOf(pausedUntil(read)) } : {},
};
