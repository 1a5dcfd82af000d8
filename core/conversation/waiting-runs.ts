// A store remembers an erasure for a day, and a run may wait much longer for an approval. So a run that
// waits is noted in its conversation. An erasure removes the note, and the run then stores nothing.
import { type DefinedDocument, defineMetadata } from '../lifecycle/kinds';
import { type DocumentsRead, expiresAfter } from '../storage/documents';
import { Transaction } from '../storage/transaction';

const KEPT_MS = 366 * 86_400_000;
const MAX_RUNS = 1000;

export interface WaitingRun {
	id: string;
	/** Whose words it will store. */
	users: string[];
}

function changeUsers(tx: Transaction, change: (id: string) => string | string[]): void {
	for (const run of tx.edit(WaitingRuns)) run.users = run.users.flatMap(change);
}

export const WaitingRuns: DefinedDocument<WaitingRun[]> = defineMetadata<WaitingRun[]>({
	name: 'waitingRuns',
	home: 'conversation',
	transfer: 'none',
	empty: () => [],
	isEmpty: (runs) => runs.length === 0,
	lifetime: expiresAfter(KEPT_MS),
	on: {
		userErased: (tx, { userId }) => changeUsers(tx, (id) => (id === userId ? [] : id)),
		userMerged: (tx, { fromId, into }) => changeUsers(tx, (id) => (id === fromId ? into.id : id)),
	},
	pendingUsers: (read) => WaitingRuns.from(read).flatMap(({ users }) => users),
});

/** When a run last began or ceased to wait. Undefined when none waits. */
export function runsWaitSince({ documents }: DocumentsRead): number | undefined {
	const expiresAt = documents.get(WaitingRuns.name)?.expiresAt;
	return expiresAt && expiresAt - KEPT_MS;
}

export function addWaitingRun(tx: Transaction, run: WaitingRun): void {
	const others = tx.get(WaitingRuns).filter(({ id }) => id !== run.id);
	tx.set(WaitingRuns, [...others, run].slice(-MAX_RUNS));
}

export function removeWaitingRun(tx: Transaction, runId: string): void {
	const runs = tx.get(WaitingRuns);
	const others = runs.filter(({ id }) => id !== runId);
	if (others.length < runs.length) tx.set(WaitingRuns, others);
}
