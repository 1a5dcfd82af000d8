// What trims and edits do to the index. It is apart from recall, so that they load no search library.
import type { Rewrite } from '../../../lifecycle/events';
import type { ConversationKind, ConversationRules } from '../../../lifecycle/kinds';
import type { Scope } from '../../../scope/scope';
import { FIRST_POSITION, type Position } from '../../../storage/contract';
import { Transaction } from '../../../storage/transaction';
import { passagesIn } from './block';
import {
	leavingSegmentsOf,
	type Listing,
	listingOf,
	MANIFEST,
	ManifestDocument,
	manifestIn,
	type Segment,
	segmentIn,
	segmentOf,
	storeIndex,
} from './segments';

/** Takes the terms and vectors of deleted entries out of the index, in the same commit. */
async function removePassages(
	tx: Transaction,
	{ session }: Scope,
	{ dropBefore, dropFrom }: { dropBefore?: Position; dropFrom?: Position },
): Promise<void> {
	if (!tx.has(ManifestDocument)) return;
	const stored = manifestIn(tx.read);
	const isTrimmed = (position: Position) => dropBefore !== undefined && position < dropBefore;
	const isUndone = (position: Position) => dropFrom !== undefined && position >= dropFrom;
	const listings: Listing[] = [];
	const added: Segment[] = [];
	for (const listing of stored.readable ? stored.listings : []) {
		const [first, last] = [BigInt(listing.first), BigInt(listing.last)];
		if (isTrimmed(last) || isUndone(first)) continue;
		if (!isTrimmed(first) && !isUndone(last)) {
			listings.push(listing);
			continue;
		}
		const cut = segmentIn(await session.read({ documents: [listing.name] }), listing.name);
		// A later segment would hide the gap, so those go too, and are made again.
		if (!cut) break;
		const kept = passagesIn(cut.block).filter(
			({ position }) => !isTrimmed(position) && !isUndone(position),
		);
		if (kept.length === 0) continue;
		const segments = isTrimmed(first) ? leavingSegmentsOf(kept) : [segmentOf(kept)];
		added.push(...segments);
		listings.push(...segments.map(listingOf));
	}
	// Even an unchanged list gets a new version, which stops a writer who has read the deleted entries.
	storeIndex(tx, listings, added);
}

function removeFromFirstChange(tx: Transaction, { from }: Rewrite, scope: Scope): Promise<void> {
	return removePassages(tx, scope, { dropFrom: from });
}

/** It is not exported, because hashes and vectors of their messages tell a person nothing more. */
export const RECALL_INDEX: ConversationKind = {
	name: 'recall',
	home: 'conversation',
	documents: [ManifestDocument],
	prefix: MANIFEST,
	on: {
		trimmed: (tx, { before }, scope) => removePassages(tx, scope, { dropBefore: before }),
		edited: removeFromFirstChange,
		overridden: (tx, _event, scope) => removePassages(tx, scope, { dropFrom: FIRST_POSITION }),
		forgotten: (tx, { rewrite }, scope) => rewrite && removeFromFirstChange(tx, rewrite, scope),
		userErased: removeFromFirstChange,
		conversationLinked: removeFromFirstChange,
		userMerged: removeFromFirstChange,
	} satisfies ConversationRules,
};
