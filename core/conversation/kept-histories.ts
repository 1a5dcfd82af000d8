// Anthropic refuses a run whose history changes between its tool rounds. So the first round's views
// are kept for the later ones: in this process, and in the store when the run may go on in another.
import {
	commitOf,
	CONFLICT,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../documents';
import type { Message } from '../messages/message';
import type { CacheKind } from '../runtime';
import type { Scope } from '../scope';

/** By run, a history for each of its loads. */
type Histories = Record<string, Message[][]>;

export const ROUNDS = 'rounds';

const HELD: CacheKind<Histories> = { maxBytes: 64 * 2 ** 20 };
const MAX_RUNS_HELD = 50;
const MAX_RUNS_STORED = 5;
const MAX_STORED_BYTES = 2 * 2 ** 20;
const STORED_FOR_MS = 7 * 86_400_000;

function withRun(
	all: Histories | undefined,
	runId: string,
	most: number,
	own?: Message[][],
): Histories {
	const others = Object.entries(all ?? {}).filter(([id]) => id !== runId);
	return Object.fromEntries([...others.slice(1 - most), ...(own ? [[runId, own] as const] : [])]);
}

function hold({ runtime, session }: Scope, runId: string, own?: Message[][]): void {
	const cache = runtime.cache(HELD);
	const all = withRun(cache.get(session.id), runId, MAX_RUNS_HELD, own);
	if (Object.keys(all).length === 0) cache.delete(session.id);
	else cache.set(session.id, all, JSON.stringify(all).length * 2);
}

async function store({ session }: Scope, runId: string, generation?: string, own?: Message[][]) {
	await untilCommitted(async () => {
		const read = await session.read({ documents: [ROUNDS] });
		if (read.limitation || wasErasedSince(generation, read)) return;
		const all = withRun(jsonIn<Histories>(read, ROUNDS), runId, MAX_RUNS_STORED, own);
		const document = jsonDocument(all, { expiresAt: read.now + STORED_FOR_MS });
		if (document.value.length > MAX_STORED_BYTES) return;
		const change =
			Object.keys(all).length > 0 ? { put: { [ROUNDS]: document } } : { remove: [ROUNDS] };
		const expect = { revision: read.revision, documents: versionsIn(read, ROUNDS) };
		return (await session.commit(commitOf({ expect, ...change }))) ? undefined : CONFLICT;
	});
}

export interface RunOfRounds {
	id: string;
	mayWait: boolean;
	/** The session's, when the run first loaded it. */
	generation?: string;
}

export async function keepHistories(
	scope: Scope,
	run: RunOfRounds,
	own: Message[][],
): Promise<void> {
	hold(scope, run.id, own);
	if (run.mayWait) await store(scope, run.id, run.generation, own);
}

export async function keptHistories(
	scope: Scope,
	run: RunOfRounds,
): Promise<Message[][] | undefined> {
	const held = scope.runtime.cache(HELD).get(scope.session.id)?.[run.id];
	if (held || !run.mayWait) return held;
	return jsonIn<Histories>(await scope.session.read({ documents: [ROUNDS] }), ROUNDS)?.[run.id];
}

export async function releaseHistories(scope: Scope, run: RunOfRounds): Promise<void> {
	hold(scope, run.id);
	if (run.mayWait) await store(scope, run.id, run.generation);
}
