// The summary as it is stored, and what becomes of it when the turns under it change.
import type { Events } from '../../lifecycle/events';
import { type DefinedDocument, defineDocument, UNAFFECTED } from '../../lifecycle/kinds';
import { storable } from '../../messages/codec';
import type { Retention, Scope } from '../../scope/scope';
import type { Position } from '../../storage/contract';
import { type DocumentsRead, DocumentType, FOR_EVER } from '../../storage/documents';
import { NO_TEXT } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { update } from '../../storage/update';

export interface StoredSummary {
	text: string;
	/** The position of the first entry that it does not cover. */
	next: Position;
	/** Missing for a summary that format 1 began. Ask `isIrreplaceable`, which allows for that. */
	irreplaceable: boolean | undefined;
}

/**
 * Whether a summary holds something that the stored turns do not, so that it cannot be written again.
 * That is so once turns under it were trimmed, or the owner has set it. Format 1 did not record this, so
 * its summaries are assumed to hold trimmed turns wherever Max Stored Turns is set.
 */
export function isIrreplaceable(
	{ irreplaceable }: StoredSummary,
	{ maxTurns }: Retention,
): boolean {
	return irreplaceable ?? maxTurns > 0;
}

/** The facts that must be taken out of the summary before a model gets it again. */
export const FactsToForget = new DocumentType<string[]>({
	name: 'summaryToForget',
	empty: () => [],
	lifetime: () => ({ expiresAt: FOR_EVER }),
});

function removeSummary(tx: Transaction): void {
	tx.remove(Summary);
	tx.remove(FactsToForget);
}

/** From now on the summary is the only record of the trimmed turns. */
function afterTrim(tx: Transaction, { before }: Events['trimmed']): void {
	const summary = tx.get(Summary);
	if (!summary) return;
	const next = summary.next > before ? summary.next : before;
	tx.set(Summary, { text: summary.text, next, irreplaceable: true });
}

/** A summary that covers a changed turn is written again from the turns, if they are all still stored. */
function afterEdit(tx: Transaction, { from }: Events['edited'], scope: Scope): void {
	const summary = tx.get(Summary);
	if (!summary || from > summary.next) return;
	const coversChange = from < summary.next;
	if (coversChange && !isIrreplaceable(summary, scope.retention)) return removeSummary(tx);
	if (coversChange) {
		scope.observer.warn(
			'The summary was kept, because it also holds turns that are no longer stored. It may still mention what was changed. Set Summary, on the Conversations node, replaces it.',
		);
	}
	tx.set(Summary, { ...summary, next: from });
}

function afterForgetting(tx: Transaction, event: Events['forgotten'], scope: Scope): void {
	const summary = tx.get(Summary);
	const { facts, rewrite } = event;
	if (!summary || !rewrite) return;
	const mayHoldThem = rewrite.from < summary.next || event.isRepeatedIn(summary.text);
	if (!isIrreplaceable(summary, scope.retention)) {
		if (mayHoldThem) removeSummary(tx);
	} else if (mayHoldThem || rewrite.someAreNotStored) {
		const texts = [...tx.get(FactsToForget), ...facts.map(({ text }) => text)];
		tx.set(FactsToForget, [...new Set(texts)]);
	}
}

export const Summary: DefinedDocument<StoredSummary | undefined> = defineDocument<
	StoredSummary | undefined
>({
	name: 'summary',
	companions: [FactsToForget],
	home: 'conversation',
	empty: () => undefined,
	codec: {
		decode: ({ value, covers }) =>
			covers && { text: value.toString(), next: covers.next, irreplaceable: covers.irreplaceable },
		encode: ({ text }) => Buffer.from(text),
	},
	lifetime: ({ next, irreplaceable }) => ({ covers: { next, irreplaceable } }),
	on: {
		trimmed: afterTrim,
		edited: afterEdit,
		overridden: removeSummary,
		forgotten: afterForgetting,
		// It may hold turns of theirs that are no longer stored, so it is removed whichever turns it covers.
		userErased(tx, { hasWritten }) {
			if (hasWritten) removeSummary(tx);
		},
		conversationLinked: UNAFFECTED,
		userMerged: UNAFFECTED,
	},
	textForModel: (read) => Summary.from(read)?.text,
	coversUpTo: (read) => Summary.from(read)?.next,
	exported: (read, { isTheirs }) => ({ summary: (isTheirs && Summary.from(read)?.text) || null }),
});

export const SUMMARY_DOCUMENTS = [Summary, FactsToForget];

/** Gives undefined too while the summary holds something that is to be forgotten. */
export function summaryForModelIn(read: DocumentsRead): StoredSummary | undefined {
	return FactsToForget.isStoredIn(read) ? undefined : Summary.from(read);
}

/**
 * Replaces the summary's text. Where there is none, it stands before all stored turns and covers
 * none of them. Empty text removes it.
 */
export async function setSummary(
	{ session, runtime, retention }: Scope,
	given: string,
): Promise<void> {
	const text = storable(given.trim());
	const entries = { ...NO_TEXT, end: 'oldest', count: 1 } as const;
	await update(session, { documents: SUMMARY_DOCUMENTS, entries }, (tx) => {
		if (!text) return removeSummary(tx);
		const summary = tx.get(Summary);
		const [oldest] = tx.read.entries;
		if (!summary && !oldest) tx.renewLifetime(retention.ttlSeconds || undefined);
		tx.set(Summary, { text, next: summary?.next ?? oldest?.position ?? 1n, irreplaceable: true });
		// The owner's own text needs nothing taken out of it.
		tx.remove(FactsToForget);
	});
	runtime.forget(session.id);
}
