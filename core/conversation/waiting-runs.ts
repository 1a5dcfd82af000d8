// A store remembers an erasure for a day, and a run may wait for an approval much longer. So a run that
// waits is noted in its conversation, and an erasure takes the note.
import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../storage/documents';
import { type ConversationKind, GOES, type Read, STAYS } from '../lifecycle/registry';

export const WAITING_RUNS = 'waitingRuns';

const KEPT_MS = 366 * 86_400_000;
const MAX_RUNS = 1000;

export interface WaitingRun {
	id: string;
	/** Whose words it will store. */
	users: string[];
}

export function waitingRunsIn(read: Read): WaitingRun[] {
	return jsonIn<WaitingRun[]>(read, WAITING_RUNS) ?? [];
}

/** When a run last began or ceased to wait. Undefined when none waits. */
export function runsWaitSince({ documents }: Read): number | undefined {
	const expiresAt = documents.get(WAITING_RUNS)?.expiresAt;
	return expiresAt && expiresAt - KEPT_MS;
}

function changesTo(read: Read, runs: WaitingRun[]): DocumentChanges {
	const expect = { documents: versionsIn(read, WAITING_RUNS) };
	if (runs.length === 0) return { expect, remove: [WAITING_RUNS] };
	const document = jsonDocument(runs.slice(-MAX_RUNS), { expiresAt: read.now + KEPT_MS });
	return { expect, put: { [WAITING_RUNS]: document } };
}

export function noteWaiting(read: Read, run: WaitingRun): DocumentChanges {
	return changesTo(read, [...waitingRunsIn(read).filter(({ id }) => id !== run.id), run]);
}

/** Gives undefined when the run is not noted. */
export function noteEnded(read: Read, runId: string): DocumentChanges | undefined {
	const runs = waitingRunsIn(read);
	const left = runs.filter(({ id }) => id !== runId);
	return left.length < runs.length ? changesTo(read, left) : undefined;
}

function changingUsers(read: Read, change: (id: string) => string | string[]): DocumentChanges {
	const runs = waitingRunsIn(read).map(({ id, users }) => ({ id, users: users.flatMap(change) }));
	return changesTo(read, runs);
}

export const WAITING_RUNS_KIND: ConversationKind = {
	name: 'Waiting runs',
	home: 'conversation',
	holds: 'nobody',
	documents: [WAITING_RUNS],
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: STAYS,
		overridden: STAYS,
		deleted: GOES,
		forgotten: STAYS,
		userErased: {
			fate: 'part goes',
			changes: ({ read }, { userId }) => changingUsers(read, (id) => (id === userId ? [] : id)),
		},
		conversationLinked: STAYS,
		userMerged: {
			fate: 'follows',
			changes: ({ read }, { fromId, into }) =>
				changingUsers(read, (id) => (id === fromId ? into.id : id)),
		},
	},
	pendingUsers: (read) => waitingRunsIn(read).flatMap(({ users }) => users),
	exported: null,
};
