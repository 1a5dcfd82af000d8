// The part of recall that every trim and edit needs. It loads no stemmer.
import type { DocumentChanges } from '../documents';
import type { Position, Session, Snapshot } from '../stores/contract';
import { passagesIn } from './block';
import {
	type Listing,
	listingOf,
	MANIFEST,
	manifestIn,
	replacing,
	type Segment,
	segmentIn,
	segmentOf,
} from './segments';

/**
 * What takes the terms and vectors of deleted entries out of the index, in the same commit.
 * `snapshot` is a read that asked for MANIFEST.
 */
export async function indexChanges(
	session: Session,
	snapshot: Pick<Snapshot, 'documents' | 'limitation'>,
	{ dropBefore, dropFrom }: { dropBefore?: Position; dropFrom?: Position },
): Promise<DocumentChanges> {
	if (snapshot.limitation) return {};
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
		const segment = segmentOf(kept);
		added.push(segment);
		listings.push(listingOf(segment));
	}
	// Even an unchanged list gets a new version, which stops a writer who has read the deleted entries.
	return replacing(stored, listings, added).changes;
}
