// Which conversations are paused, and which of those wait for a colleague. The messages and the pause
// decide that. Two directories follow them, so that a page of either needs no search.
import { randomUUID } from 'node:crypto';

import { isFromUser, isUncertain, kindOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import type { Session } from '../../storage/contract';
import { entriesBackFrom, NO_TEXT, type Page } from '../../storage/paging';
import { readFrom } from '../../storage/update';
import { messageOf } from '../../util/errors';
import { Pause, PAUSED_DIRECTORIES } from './pause';

/** A directory gives the latest time first. Times are subtracted from this, so the longest wait is first. */
const FAR_FUTURE = 8e12;

/** On a colleague's reply, the time of the last message that they had seen. Later ones are not answered by it. */
export const SEEN_UNTIL = 'session_memory_seen_until';

const ORDERS = { paused: 'by activity', waiting: 'and waiting' };

export type ListName = keyof typeof ORDERS;

/** The time that a conversation should have in each directory, if it belongs there. */
export type ListTimes = Partial<Record<ListName, number>>;

export function directoryName(list: ListName, namespace: string): string {
	return `${PAUSED_DIRECTORIES}${ORDERS[list]} ${JSON.stringify(namespace)}`;
}

export function waitingSinceOf({ waiting }: ListTimes): number | undefined {
	return waiting === undefined ? undefined : FAR_FUTURE - waiting;
}

/** What `listTimesIn` needs read. */
export const PAUSE_READING = {
	documents: [Pause],
	entries: { ...NO_TEXT, end: 'newest', count: 8 },
} as const;

/**
 * A wait begins with the hand-off, or with the first message that no colleague has answered, and never
 * before the pause. `page` has the newest entries and `Pause`.
 */
export async function listTimesIn(session: Session, page: Page): Promise<ListTimes> {
	const pause = Pause.from(page);
	if (!pause) return {};
	const { since } = pause;
	let { handedOffAt = Infinity } = pause;
	let askedAt = Infinity;
	let answeredUntil = -Infinity;
	for await (const { message, at = since } of entriesBackFrom(session, page)) {
		if (message && kindOf(message) === 'operator' && !isUncertain(message)) {
			if (at >= handedOffAt) handedOffAt = Infinity;
			const seenUntil = message.additional_kwargs[SEEN_UNTIL];
			answeredUntil = Math.max(answeredUntil, typeof seenUntil === 'number' ? seenUntil : at);
		}
		if (at <= answeredUntil) break;
		if (isFromUser(message)) askedAt = Math.max(at, since);
		if (askedAt === since) break;
	}
	const waitingSince = Math.min(askedAt, handedOffAt);
	return {
		paused: Math.round(page.entries.at(-1)?.at ?? since),
		waiting: waitingSince < Infinity ? FAR_FUTURE - Math.round(waitingSince) : undefined,
	};
}

/** `listed` has the times under which it may stand in the directories now. */
export async function putInDirectories(scope: Scope, listed: ListTimes): Promise<void> {
	const { store, session, namespace } = scope;
	const page = await readFrom(session, PAUSE_READING);
	const listTimes = await listTimesIn(session, page);
	let hasRemoved = false;
	for (const list of ['paused', 'waiting'] as const) {
		const directory = directoryName(list, namespace);
		const at = listTimes[list];
		const old = listed[list];
		if (at !== undefined) {
			const expect = { generation: page.generation };
			await session.commit({ id: randomUUID(), expect, listing: { directory, at } });
		} else if (old !== undefined) {
			await store.directory(directory).remove([{ storedKey: session.storedKey(), at: old }]);
			hasRemoved = true;
		}
	}
	// Someone may have paused it again since the read, under the very time that was just removed.
	if (hasRemoved) await putInDirectories(scope, {});
}

/** Follows a change to a conversation that may be paused. That change stands even if this fails. */
export async function updatePausedLists(scope: Scope, before: ListTimes = {}): Promise<void> {
	await putInDirectories(scope, before).catch((error: unknown) =>
		scope.observer.warn(
			`This conversation may be missing from the paused and waiting ones until its next message: ${messageOf(error)}`,
		),
	);
}
