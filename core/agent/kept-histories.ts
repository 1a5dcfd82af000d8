// Anthropic refuses a run whose history changes between its tool rounds. So the first round's views
// are kept for the later ones: in this process, or in the store when the run may go on in another.
import {
	commitOf,
	CONFLICT,
	type DocumentChanges,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../storage/documents';
import { type Events, type Origin, type Rewrite, takesBack, touches } from '../lifecycle/events';
import { type ConversationKind, GOES, type Read, type UserKind } from '../lifecycle/registry';
import type { Message } from '../messages/message';
import type { CacheKind } from '../runtime/runtime';
import type { Scope } from '../scope/scope';
import type { Shelf, Snapshot } from '../storage/contract';
import { commitUnlessErased, type TurnStart } from '../conversation/turn-start';
import { noteEnded, noteWaiting, WAITING_RUNS } from '../conversation/waiting-runs';

/** Where all that a view shows came from. */
export interface ViewOrigins {
	turns: Origin[];
	facts: Array<{ id: string; origins: Origin[] }>;
	/** `next` is the position of the first entry that it does not cover. */
	summary?: { conversation: string; next: string };
	/** The soonest that any of it expires. */
	expiresAt?: number;
}

interface Kept {
	/** One for each of the run's loads. */
	histories: Message[][];
	/** Missing in format 2, whose histories therefore go with any event. */
	contents?: ViewOrigins[];
	expiresAt: number;
}

/** A history with anything from outside its conversation lies on its user's shelf, to go with them. */
export type Home = 'conversation' | 'user';

const ROUNDS = 'rounds';
const IN_PROCESS: CacheKind<Record<string, Message[][]>> = { maxBytes: 64 * 2 ** 20 };
const MAX_RUNS_HELD = 50;
const MAX_RUNS_STORED = 5;
const MAX_STORED_BYTES = 2 * 2 ** 20;
const STORED_FOR_MS = 7 * 86_400_000;

function withRun<Run>(all: Record<string, Run> | undefined, id: string, most: number, own?: Run) {
	const others = Object.entries(all ?? {}).filter(([other]) => other !== id);
	return Object.fromEntries(own ? [...others.slice(1 - most), [id, own] as const] : others);
}

function hold({ runtime, session }: Scope, runId: string, own?: Message[][]): void {
	const cache = runtime.cache(IN_PROCESS);
	const all = withRun(cache.get(session.id), runId, MAX_RUNS_HELD, own);
	if (Object.keys(all).length === 0) cache.delete(session.id);
	else cache.set(session.id, all, JSON.stringify(all).length * 2);
}

function runsIn(read: Read): Record<string, Kept> {
	const expiresAt = read.documents.get(ROUNDS)?.expiresAt ?? 0;
	const stored = Object.entries(jsonIn<Record<string, Kept | Message[][]>>(read, ROUNDS) ?? {});
	return Object.fromEntries(
		stored.map(([id, run]) => [id, Array.isArray(run) ? { histories: run, expiresAt } : run]),
	);
}

/** The document lasts no longer than anything in it. */
function changesTo(read: Read, runs: Record<string, Kept>): DocumentChanges {
	const expect = { documents: versionsIn(read, ROUNDS) };
	const deadlines = Object.values(runs).map(({ expiresAt }) => expiresAt);
	if (deadlines.length === 0) return { expect, remove: [ROUNDS] };
	return { expect, put: { [ROUNDS]: jsonDocument(runs, { expiresAt: Math.min(...deadlines) }) } };
}

function without(read: Read, isGone: (run: Kept, id: string) => boolean) {
	const runs = Object.entries(runsIn(read));
	const left = runs.filter(([id, run]) => !isGone(run, id));
	return left.length < runs.length ? changesTo(read, Object.fromEntries(left)) : undefined;
}

async function change(
	holder: Shelf,
	changesFor: (read: Snapshot) => Array<DocumentChanges | undefined>,
): Promise<void> {
	await untilCommitted(async () => {
		const read = await holder.read({ documents: [ROUNDS, WAITING_RUNS] });
		const changes = changesFor(read);
		if (!changes.some(Boolean)) return true;
		const commit = commitOf({ expect: { generation: read.generation } }, ...changes);
		return (await holder.commit(commit)) || CONFLICT;
	});
}

export interface RunOfRounds extends TurnStart {
	runId: string;
	mayWait: boolean;
	/** Where its histories are stored. Missing when they are only in a process. */
	home?: Home;
}

export interface Views {
	histories: Message[][];
	contents: ViewOrigins[];
	/** Whether all that they show is still stored. */
	areCurrent(): Promise<boolean>;
}

function homeFor({ session }: Scope, { histories, contents }: Views): Home | undefined {
	if (Buffer.byteLength(JSON.stringify(histories)) > MAX_STORED_BYTES) return undefined;
	const isOwn = ({ turns, facts }: ViewOrigins) =>
		facts.length === 0 && turns.every(({ conversation }) => conversation === session.storedKey());
	return contents.every(isOwn) ? 'conversation' : 'user';
}

/** Gives what the run must remember to find them again. */
export async function keepHistories(
	scope: Scope,
	run: RunOfRounds,
	views: Views,
): Promise<Pick<RunOfRounds, 'home' | 'isNoted'>> {
	const { session, user, retention } = scope;
	const home = run.mayWait ? (run.home === 'user' ? 'user' : homeFor(scope, views)) : undefined;
	if (!home) hold(scope, run.runId, views.histories);
	if (!run.mayWait) return {};

	const withOwn = (read: Read) => {
		const runs = runsIn(read);
		const contents = [...(runs[run.runId]?.contents ?? []), ...views.contents];
		const deadlines = contents.map(({ expiresAt = Infinity }) => expiresAt);
		const expiresAt = Math.min(read.now + STORED_FOR_MS, ...deadlines);
		const own = { histories: views.histories, contents, expiresAt };
		return changesTo(read, withRun(runs, run.runId, MAX_RUNS_STORED, own));
	};
	const users = run.users.map(({ id }) => id);
	const reading = { starts: [run], documents: [ROUNDS, WAITING_RUNS] };
	const isNoted = await commitUnlessErased(scope, reading, async (head) => ({
		commit: commitOf(
			{ ttlSeconds: retention.ttlSeconds || undefined },
			noteWaiting(head, { id: run.runId, users }),
			home === 'conversation' ? withOwn(head) : undefined,
		),
		newcomers: users,
	}));
	if (!isNoted || !home) return { home, isNoted: isNoted || run.isNoted };

	const holder = home === 'user' && user ? user.shelf : session;
	if (holder !== session) {
		const generation = run.users[0]?.generation;
		await change(holder, (read) => (wasErasedSince(generation, read) ? [] : [withOwn(read)]));
	}
	// An event between the load and now did not find these histories.
	if (!(await views.areCurrent()))
		await change(holder, (read) => [without(read, (_run, id) => id === run.runId)]);
	return { home, isNoted };
}

export async function keptHistories(
	{ runtime, session, user }: Scope,
	{ runId, home, mayWait }: RunOfRounds,
): Promise<Message[][] | undefined> {
	const held = home ? undefined : runtime.cache(IN_PROCESS).get(session.id)?.[runId];
	if (held || !mayWait) return held;
	const holder = home === 'user' && user ? user.shelf : session;
	return runsIn(await holder.read({ documents: [ROUNDS] }))[runId]?.histories;
}

export async function releaseHistories(scope: Scope, run: RunOfRounds): Promise<void> {
	const { runId, home, mayWait } = run;
	const withoutOwn = (read: Read) => without(read, (_run, id) => id === runId);
	hold(scope, runId);
	if (home === 'user' && scope.user) await change(scope.user.shelf, (read) => [withoutOwn(read)]);
	if (mayWait) await change(scope.session, (read) => [withoutOwn(read), noteEnded(read, runId)]);
}

/** A history that shows something which has gone is dropped whole. Its run then gets a new one. */
function droppingWhere<Event extends object>(
	isOutdated: (contents: ViewOrigins, event: Event, userId: string) => boolean,
) {
	return {
		fate: 'part goes',
		changes: ({ read, user }: { read: Read; user?: { id: string } }, event: Event) =>
			without(read, ({ contents }, runId) => {
				// A run that forgets something itself must keep its history until it ends.
				if ('byRun' in event && event.byRun === runId) return false;
				return contents?.some((each) => isOutdated(each, event, user?.id ?? '')) ?? true;
			}),
	} as const;
}

function showsChanged(contents: ViewOrigins, event: Events['deleted'] | Rewrite, userId: string) {
	const { turns, facts, summary } = contents;
	const changesSummary =
		summary?.conversation === event.conversation &&
		(!('from' in event) || event.from < BigInt(summary.next));
	return (
		changesSummary ||
		turns.some((turn) => touches(event, turn)) ||
		facts.some(({ origins }) => origins.some((origin) => takesBack(event, userId, origin)))
	);
}

const COMMON = {
	documents: [ROUNDS],
	on: {
		trimmed: droppingWhere<Events['trimmed']>(({ turns }, event) =>
			turns.some((turn) => touches(event, turn)),
		),
		edited: droppingWhere<Rewrite>(showsChanged),
		overridden: droppingWhere<Events['overridden']>(showsChanged),
		forgotten: droppingWhere<Events['forgotten']>((contents, { facts, rewrite }, userId) =>
			rewrite
				? showsChanged(contents, rewrite, userId) ||
					(rewrite.someAreNotStored && contents.summary?.conversation === rewrite.conversation)
				: contents.facts.some(({ id }) => facts.some((fact) => fact.id === id)),
		),
		// A summary may hold turns of theirs that are no longer stored.
		userErased: droppingWhere<Events['userErased']>(
			(contents, event, userId) =>
				showsChanged(contents, event, userId) ||
				(event.hasWritten && contents.summary?.conversation === event.conversation),
		),
		conversationLinked: droppingWhere<Rewrite>(showsChanged),
		userMerged: droppingWhere<Rewrite>(showsChanged),
	},
	// It only repeats what the export has from its origins.
	exported: null,
};

export const KEPT_IN_CONVERSATION: ConversationKind = {
	...COMMON,
	name: "A waiting run's history",
	home: 'conversation',
	holds: 'anyone',
	on: { ...COMMON.on, expired: GOES, deleted: GOES },
};

export const KEPT_ON_SHELF: UserKind = {
	...COMMON,
	name: "A waiting run's private history",
	home: 'user',
	holds: 'one user',
	on: {
		...COMMON.on,
		expired: GOES,
		deleted: droppingWhere<Events['deleted']>(showsChanged),
		userErased: { ...COMMON.on.userErased, fate: 'goes' },
	},
};
