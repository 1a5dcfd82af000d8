// The summary as it is stored, and what becomes of it when the turns under it change.
import { randomUUID } from 'node:crypto';

import {
	commitOf,
	type DocumentChanges,
	FOR_EVER,
	jsonDocument,
	jsonIn,
} from '../../storage/documents';
import type { Events } from '../../lifecycle/events';
import { type ConversationKind, GOES, type InConversation } from '../../lifecycle/registry';
import type { Retention } from '../../scope/scope';
import { FORMAT_1_DOCUMENT, type Position, type Snapshot } from '../../storage/contract';

export const SUMMARY = FORMAT_1_DOCUMENT;

/** The facts that must be taken out of the summary before a model gets it again. */
export const TO_FORGET = 'summaryToForget';
export const SUMMARY_DOCUMENTS = [SUMMARY, TO_FORGET];

export interface Summary {
	text: string;
	version: string;
	/** The position of the first entry that it does not cover. */
	next: Position;
	/** Missing for a summary that format 1 began. Ask `isIrreplaceable`, which allows for that. */
	irreplaceable: boolean | undefined;
}

export function summaryIn({ documents }: Pick<Snapshot, 'documents'>): Summary | undefined {
	const { value, version = '', covers } = documents.get(SUMMARY) ?? {};
	return (
		covers && {
			text: value?.toString() ?? '',
			version,
			next: covers.next,
			irreplaceable: covers.irreplaceable,
		}
	);
}

/**
 * Whether a summary holds something that the stored turns do not, so that it cannot be written again.
 * That is so once turns under it were trimmed, or the owner has set it. Every format after the first
 * stores the answer, as true or false. Format 1 stored neither, so its summaries are assumed to hold
 * trimmed turns wherever Max Stored Turns is set.
 */
export function isIrreplaceable({ irreplaceable }: Summary, { maxTurns }: Retention): boolean {
	return irreplaceable ?? maxTurns > 0;
}

export function factsToForgetIn(read: Pick<Snapshot, 'documents'>): string[] {
	return jsonIn<string[]>(read, TO_FORGET) ?? [];
}

/** Missing too while it holds something forgotten. */
export function summaryForModelIn(read: Pick<Snapshot, 'documents'>): Summary | undefined {
	return read.documents.has(TO_FORGET) ? undefined : summaryIn(read);
}

/** Puts a summary in the place of the one that was read. Without one, it only expects that one. */
export function replaceSummary(
	read: Summary | undefined,
	written?: Omit<Summary, 'version'>,
): DocumentChanges {
	const expect = { documents: { [SUMMARY]: read?.version ?? '' } };
	if (!written) return { expect };
	const { text, next, irreplaceable } = written;
	const document = {
		value: Buffer.from(text),
		version: randomUUID(),
		covers: { next, irreplaceable },
	};
	return { expect, put: { [SUMMARY]: document } };
}

const DROPPED: DocumentChanges = { remove: SUMMARY_DOCUMENTS };

/** One that covers a changed turn is written again from the turns, if they are all still stored. */
function afterRewrite(context: InConversation, from: Position): DocumentChanges | undefined {
	const summary = summaryIn(context.read);
	if (!summary || from > summary.next) return undefined;
	if (from < summary.next && !isIrreplaceable(summary, context.scope.retention)) return DROPPED;
	return replaceSummary(summary, { ...summary, next: from });
}

function afterEdit(context: InConversation, { from }: Events['edited']) {
	const summary = summaryIn(context.read);
	if (summary && from < summary.next && isIrreplaceable(summary, context.scope.retention)) {
		context.scope.observer.warn(
			'The summary was kept, because it also holds turns that are no longer stored. It may still mention what was changed. Set Summary, on the Conversations node, replaces it.',
		);
	}
	return afterRewrite(context, from);
}

function afterForgetting(context: InConversation, { facts, rewrite }: Events['forgotten']) {
	const summary = summaryIn(context.read);
	if (!summary || !rewrite) return undefined;
	const changes = afterRewrite(context, rewrite.from);
	const mayHoldThem = rewrite.from < summary.next || rewrite.someAreNotStored;
	if (!mayHoldThem || !isIrreplaceable(summary, context.scope.retention)) return changes;
	const texts = new Set([...factsToForgetIn(context.read), ...facts.map(({ text }) => text)]);
	const document = jsonDocument([...texts], { expiresAt: FOR_EVER });
	return commitOf(changes, { put: { [TO_FORGET]: document } });
}

/**
 * Linking or merging changes no words, but gives turns new positions. An irreplaceable summary takes
 * those turns in again, and any other is written again from them.
 */
const AFTER_REASSIGNING = {
	fate: 'stays',
	changes: (context: InConversation, { from }: { from: Position }) => afterRewrite(context, from),
} as const;

export const SUMMARY_KIND: ConversationKind = {
	name: 'Summary',
	home: 'conversation',
	holds: 'anyone',
	documents: SUMMARY_DOCUMENTS,
	on: {
		trimmed: {
			fate: 'stays',
			// From now on it is the only record of those turns.
			changes({ read }, { before }) {
				const summary = summaryIn(read);
				if (!summary) return undefined;
				const next = summary.next > before ? summary.next : before;
				return replaceSummary(summary, { text: summary.text, next, irreplaceable: true });
			},
		},
		expired: GOES,
		edited: { fate: 'part goes', changes: afterEdit },
		overridden: { fate: 'goes', changes: () => DROPPED },
		deleted: GOES,
		forgotten: { fate: 'part goes', changes: afterForgetting },
		// It may hold turns of theirs that are no longer stored.
		userErased: {
			fate: 'goes',
			changes: (_context, { hasWritten }) => (hasWritten ? DROPPED : undefined),
		},
		conversationLinked: AFTER_REASSIGNING,
		userMerged: AFTER_REASSIGNING,
	},
	exported: async ({ read, isTheirs }) => ({
		summary: (isTheirs && summaryIn(read)?.text) || null,
	}),
};
