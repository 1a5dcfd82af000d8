// What trims and edits do to the index. It is apart from recall, so that they load no search library.
import type { DocumentChanges } from '../../../storage/documents';
import { type ConversationKind, GOES, type InConversation } from '../../../lifecycle/registry';
import { FIRST_POSITION, type Position } from '../../../storage/contract';
import { hasFullRights } from '../../../storage/rights';
import { passagesIn } from './block';
import {
	leavingSegmentsOf,
	type Listing,
	listingOf,
	MANIFEST,
	manifestIn,
	replacing,
	type Segment,
	segmentIn,
	segmentOf,
} from './segments';

/** What takes the terms and vectors of deleted entries out of the index, in the same commit. */
async function indexChanges(
	{ scope: { session }, read: snapshot }: InConversation,
	{ dropBefore, dropFrom }: { dropBefore?: Position; dropFrom?: Position },
): Promise<DocumentChanges> {
	if (!hasFullRights(snapshot)) return {};
	const stored = manifestIn(snapshot);
	if (!stored.version) return { expect: { documents: { [MANIFEST]: '' } } };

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
	return replacing(stored, listings, added).changes;
}

const FROM_FIRST_CHANGE = {
	fate: 'part goes',
	changes: (context: InConversation, { from }: { from: Position }) =>
		indexChanges(context, { dropFrom: from }),
} as const;

export const RECALL_INDEX: ConversationKind = {
	name: 'Recall index',
	home: 'conversation',
	holds: 'anyone',
	documents: [MANIFEST],
	prefix: MANIFEST,
	on: {
		trimmed: {
			fate: 'part goes',
			changes: (context, { before }) => indexChanges(context, { dropBefore: before }),
		},
		expired: GOES,
		edited: FROM_FIRST_CHANGE,
		overridden: {
			fate: 'goes',
			changes: (context) => indexChanges(context, { dropFrom: FIRST_POSITION }),
		},
		deleted: GOES,
		forgotten: {
			fate: 'part goes',
			changes: (context, { rewrite }) => rewrite && FROM_FIRST_CHANGE.changes(context, rewrite),
		},
		userErased: FROM_FIRST_CHANGE,
		conversationLinked: FROM_FIRST_CHANGE,
		userMerged: FROM_FIRST_CHANGE,
	},
	// Hashes and vectors of the messages, which tell a person nothing more.
	exported: null,
};
