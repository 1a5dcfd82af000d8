// Anthropic refuses a run whose history changes between its tool rounds, so the first round's views are
// kept for the later ones. A run that stays in this process keeps them in a cache. A run that may be put to
// wait keeps them in its execution, and checks on resuming that nothing in them has been deleted since.
import { Facts } from '../features/facts/document';
import { SUMMARY_DOCUMENTS, summaryForModelIn } from '../features/summary/document';
import type { DataKind } from '../lifecycle/kinds';
import type { Message } from '../messages/message';
import type { CacheKind } from '../runtime/runtime';
import type { Scope } from '../scope/scope';
import { DocumentType } from '../storage/documents';
import { pagesAt } from '../storage/paging';
import { Transaction } from '../storage/transaction';
import { readFrom } from '../storage/update';
import { groupBy } from '../util/batches';
import { hasMoreCharsThan } from '../util/size-limits';
import { COMPARED_CHARS, digestOf, type Quoted } from '../view/quoted';

/** Where all that one view shows came from. */
export interface Shown {
	quoted: Quoted[];
	factIds: string[];
	hasSummary: boolean;
	/** The conversation's revision when it was read. */
	revision: string;
}

/** Plain JSON, because it may be kept in an execution. */
export interface KeptHistories {
	/** One for each of the run's loads. */
	histories: Message[][];
	shown: Shown[];
}

const MAX_RUNS_CACHED = 50;
/** n8n saves an execution's data whole, so a larger history is kept only in this process. */
const MAX_CHARS_IN_EXECUTION = 2 * 2 ** 20;
/** By the ID of their run. */
const CACHED: CacheKind<Map<string, Message[][]>> = { maxBytes: 64 * 2 ** 20 };

export function fitsInExecution({ histories }: KeptHistories): boolean {
	return !hasMoreCharsThan(histories, MAX_CHARS_IN_EXECUTION);
}

export function cachedHistories(
	{ runtime, session }: Scope,
	runId: string,
): Message[][] | undefined {
	return runtime.cache(CACHED).get(session.id)?.get(runId);
}

/** Undefined removes the run's histories. */
export function cacheHistories(
	{ runtime, session }: Scope,
	runId: string,
	histories: Message[][] | undefined,
): void {
	const cache = runtime.cache(CACHED);
	const others = [...(cache.get(session.id) ?? [])].filter(([id]) => id !== runId);
	const runs = new Map(others.slice(1 - MAX_RUNS_CACHED));
	if (histories) runs.set(runId, histories);
	if (runs.size === 0) cache.delete(session.id);
	else cache.set(session.id, runs, JSON.stringify([...runs.values()]).length * 2);
}

async function areEntriesStored(scope: Scope, quoted: Quoted[], ignoresForgetting: boolean) {
	const wanted = [...groupBy(quoted, ({ conversation }) => conversation)].map(
		([storedKey, entries]) => ({
			session: scope.store.sessionAt(storedKey),
			entries,
		}),
	);
	const pages = await pagesAt(
		scope.store,
		wanted.map(({ session, entries }) => [
			session,
			entries.map(({ position }) => BigInt(position)),
		]),
		{ resultChars: 0, textChars: COMPARED_CHARS * 2, textOnly: true },
	);
	return wanted.every(({ session, entries }) => {
		const found = pages
			.get(session)
			?.entries.filter(({ forgotten }) => ignoresForgetting || !forgotten);
		const digests = new Set(found?.map((entry) => `${entry.position} ${digestOf(entry)}`));
		return entries.every(({ position, digest }) => digests.has(`${position} ${digest}`));
	});
}

async function areFactsStored({ user }: Scope, shown: string[]): Promise<boolean> {
	if (!user || shown.length === 0) return true;
	const stored = Facts.from(await readFrom(user.shelf, { documents: [Facts] }));
	return shown.every((id) => stored.some((fact) => fact.id === id));
}

/** A summary changes with new turns, which does no harm. After an edit it may hold what was deleted. */
async function isSummaryStored({ session }: Scope, views: Shown[]): Promise<boolean> {
	const withSummary = views.filter(({ hasSummary }) => hasSummary);
	if (withSummary.length === 0) return true;
	const read = await readFrom(session, { documents: SUMMARY_DOCUMENTS });
	const isUnedited = ({ revision }: Shown) => read.revision === '' || read.revision === revision;
	return summaryForModelIn(read) !== undefined && withSummary.every(isUnedited);
}

/**
 * Whether all that the histories show is still stored. A run whose own agent has had something forgotten
 * must keep its history until it ends, so for that run only deletions count.
 */
export async function isStillStored(
	scope: Scope,
	{ shown }: KeptHistories,
	hasForgotten: boolean,
): Promise<boolean> {
	const checks = [
		areEntriesStored(
			scope,
			shown.flatMap(({ quoted }) => quoted),
			hasForgotten,
		),
	];
	if (!hasForgotten)
		checks.push(
			areFactsStored(
				scope,
				shown.flatMap(({ factIds }) => factIds),
			),
			isSummaryStored(scope, shown),
		);
	return (await Promise.all(checks)).every(Boolean);
}

/** Formats 2 and 3 kept waiting runs' histories in the store, for up to a week. Nothing reads them now. */
const StoredHistories = new DocumentType<undefined>({ name: 'rounds', empty: () => undefined });
const removeStored = (tx: Transaction) => tx.remove(StoredHistories);

/** Until those expire, whatever deletes words removes them whole. */
export const FORMER_HISTORIES: DataKind[] = (['conversation', 'user'] as const).map((home) => ({
	name: `rounds of a ${home}`,
	home,
	documents: [StoredHistories],
	transfer: 'none',
	on: {
		edited: removeStored,
		overridden: removeStored,
		deleted: removeStored,
		forgotten: removeStored,
		userErased: removeStored,
	},
}));
