// Changes a user's facts and unread messages together, atomically across workers.
import {
	commitOf,
	CONFLICT,
	type DocumentsRead,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../documents';
import type { StoreScope } from '../scope';
import type { User } from '../users';
import { type Fact, FACTS, factsChanges, factsIn } from './facts';
import { UNREAD, type Unread, unreadChanges, unreadIn } from './unread';

export interface Knowledge {
	/** In the order in which they were first learned. */
	facts: Fact[];
	unread: Unread;
}

export const KNOWLEDGE = [FACTS, UNREAD];

export function knowledgeIn(scope: StoreScope, read: DocumentsRead): Knowledge {
	return { facts: factsIn(read), unread: unreadIn(scope, read) };
}

export interface Change {
	/** The shelf as it was read a moment ago, which saves reading it. */
	read?: DocumentsRead;
	/** Nothing is changed when the user was erased since the shelf had this generation. */
	generation?: string;
	ttlSeconds?: number;
}

/** `change` gives the parts that it changes. */
export async function changeKnowledge(
	scope: StoreScope,
	{ shelf }: User,
	change: (known: Knowledge) => Partial<Knowledge>,
	{ read: given, generation, ttlSeconds }: Change = {},
): Promise<void> {
	let known = given;
	await untilCommitted(async () => {
		const read = known ?? (await shelf.read({ documents: KNOWLEDGE }));
		known = undefined;
		if (wasErasedSince(generation, read)) return true;
		const { facts, unread } = change(knowledgeIn(scope, read));
		if (!facts && !unread) return true;
		const expect = { generation: read.generation, documents: versionsIn(read, ...KNOWLEDGE) };
		const changes = [facts && factsChanges(facts, read), unread && unreadChanges(unread)];
		return (await shelf.commit(commitOf({ expect, ttlSeconds }, ...changes))) || CONFLICT;
	});
}
