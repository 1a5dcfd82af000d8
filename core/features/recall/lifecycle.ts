// What trims and edits do to the index, in their own commit. Only the affected segments are read and written.
import { listUnder } from '../../conversation/turn-start';
import type { Appended, Rewrite } from '../../lifecycle/events';
import {
	type ConversationKind,
	type ConversationRules,
	type OfUser,
	UNAFFECTED,
	type UserKind,
	type UserRules,
} from '../../lifecycle/kinds';
import { kindOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import type { Position } from '../../storage/contract';
import type { Transaction } from '../../storage/transaction';
import { readFrom } from '../../storage/update';
import { Authors } from '../../users/authors';
import { type Passage, passagesIn } from './stored/block';
import { COPY_PREFIX, copyName, removeCopiesOnce } from './stored/copy';
import {
	type Listing,
	listingOf,
	MANIFEST,
	ManifestDocument,
	manifestIn,
	readSegments,
	type Segment,
	segmentOf,
	segmentPerTurn,
	segmentsOf,
	storeIndex,
} from './stored/segments';
import { EXTRACTS } from './user-conversations';

function readableListings(tx: Transaction): Listing[] {
	const { readable, listings } = manifestIn(tx.read);
	return readable ? listings : [];
}

/** Applies `change` to each affected segment. Returns the new list, and the segments that have to be written. */
async function replaceSegments(
	listings: Listing[],
	affected: Map<string, Segment | undefined>,
	change: (passages: Passage[]) => Segment[] | Promise<Segment[]>,
) {
	const kept: Listing[] = [];
	const added: Segment[] = [];
	for (const listing of listings) {
		if (!affected.has(listing.name)) {
			kept.push(listing);
			continue;
		}
		const segment = affected.get(listing.name);
		// Later segments would hide the gap that a missing one leaves, so they are dropped and rebuilt too.
		if (!segment) break;
		const replacements = await change(passagesIn(segment.block));
		added.push(...replacements);
		kept.push(...replacements.map(listingOf));
	}
	return { kept, added };
}

/** Maps each listing's name to its segment, or to undefined if the store has lost it. */
async function readAffected({ session }: Scope, listings: Listing[]) {
	const segments = await readSegments(session, listings);
	return new Map(listings.map(({ name }) => [name, segments.get(name)]));
}

async function removeTrimmed(
	tx: Transaction,
	{ before }: { before: Position },
	scope: Scope,
): Promise<void> {
	await removeCopiesOnce(scope, tx.read);
	if (!tx.has(ManifestDocument)) return;
	const remaining = readableListings(tx).filter(({ last }) => BigInt(last) >= before);
	const affected = await readAffected(
		scope,
		remaining.filter(({ first }) => BigInt(first) < before),
	);
	const { kept, added } = await replaceSegments(remaining, affected, (passages) =>
		segmentPerTurn(passages.filter(({ position }) => position >= before)),
	);
	storeIndex(tx, kept, added);
}

async function applyRewrite(
	tx: Transaction,
	{ replaced, movedFrom, moved }: Rewrite,
	scope: Scope,
): Promise<void> {
	if (!tx.has(ManifestDocument)) return;
	const replacements = new Map(replaced.map((each) => [each.after.position, each]));
	const replacedPositions = [...replacements.keys()];
	const isAffected = (listing: Listing) => {
		const first = BigInt(listing.first);
		const last = BigInt(listing.last);
		return (
			last >= movedFrom ||
			replacedPositions.some((position) => position >= first && position <= last)
		);
	};
	// If nothing moves, the segments after the first deletion are dropped without being read.
	const listings = readableListings(tx).filter(
		({ first }) => moved.length > 0 || BigInt(first) < movedFrom,
	);
	const affected = await readAffected(scope, listings.filter(isAffected));

	// The search libraries are loaded only for a conversation that has an index.
	const { movedVectors, withReplacements } = await import('./edited-passages');
	const displaced: Passage[] = [];
	const { kept, added } = await replaceSegments(listings, affected, async (passages) => {
		displaced.push(...passages.filter(({ position }) => position >= movedFrom));
		const inPlace = passages.filter(({ position }) => position < movedFrom);
		return inPlace.length > 0 ? [segmentOf(await withReplacements(inPlace, replacements))] : [];
	});
	storeIndex(tx, kept, added, segmentsOf(await movedVectors(displaced, moved)));
}

/**
 * Workers notice that a conversation has changed by its time in its user's list. A colleague's message
 * without a User Key does not set that time by itself.
 */
async function listUnderAddressee(scope: Scope, { messages }: Appended): Promise<void> {
	const isFromColleague = ({ message, user }: Appended['messages'][number]) =>
		user === undefined && message && kindOf(message) === 'operator';
	if (!messages.some(isFromColleague)) return;
	const authors = Authors.from(await readFrom(scope.session, { documents: [Authors] }));
	if (authors && !authors.shared) await listUnder(scope, authors.ids, Math.round(scope.now()));
}

/** The index is not exported, because hashes and vectors of their messages tell a person nothing more. */
export const RECALL_INDEX: ConversationKind = {
	name: 'recall',
	home: 'conversation',
	documents: [ManifestDocument, Authors],
	afterAppend: { run: listUnderAddressee, failure: 'Recall may miss it in other conversations' },
	prefix: MANIFEST,
	transfer: 'none',
	on: {
		trimmed: removeTrimmed,
		edited: applyRewrite,
		overridden(tx) {
			if (tx.has(ManifestDocument)) storeIndex(tx, [], []);
		},
		forgotten: (tx, { rewrite }, scope) => rewrite && applyRewrite(tx, rewrite, scope),
		userErased: applyRewrite,
		conversationLinked: applyRewrite,
		userMerged: applyRewrite,
	} satisfies ConversationRules,
};

function dropExtractAndCopy(
	tx: Transaction,
	{ conversation }: { conversation: string },
	{ scope, user }: OfUser,
): void {
	scope.runtime.cache(EXTRACTS).get(user.shelf.id)?.delete(conversation);
	tx.setRaw(copyName(conversation), undefined);
}

/** What is derived from a conversation's index for one user: the cached extract, and an older format's copy. */
export const RECALL_COPIES: UserKind = {
	name: 'recallCopies',
	home: 'user',
	documents: [],
	prefix: COPY_PREFIX,
	transfer: 'none',
	on: {
		// A trim follows most saves, and must not cost a round trip to the shelf. See `removeCopiesOnce`.
		trimmed: UNAFFECTED,
		edited: dropExtractAndCopy,
		overridden: dropExtractAndCopy,
		deleted: dropExtractAndCopy,
		forgotten: (tx, { rewrite }, context) => rewrite && dropExtractAndCopy(tx, rewrite, context),
		userErased: dropExtractAndCopy,
		conversationLinked: dropExtractAndCopy,
		userMerged: dropExtractAndCopy,
	} satisfies UserRules,
};
