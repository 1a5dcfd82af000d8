// Changes a user's facts and unread messages together, atomically across workers.
import {
	commitOf,
	CONFLICT,
	type DocumentsRead,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../../storage/documents';
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { type Fact, FACTS, factsChanges, factsIn } from './document';
import { UNREAD, type Unread, unreadChanges, unreadIn } from './unread';
import { type FromWorkflow, isWithheld } from '../../users/workflows';

export interface Knowledge {
	/** In the order in which they were first learned. */
	facts: Fact[];
	unread: Unread;
}

export const KNOWLEDGE = [FACTS, UNREAD];

/** What this memory may use of the user's facts and unread messages. */
export function knowledgeIn(scope: StoreScope, read: DocumentsRead): Knowledge {
	const isUsable = (item: FromWorkflow) => !isWithheld(scope, item);
	const unread = unreadIn(scope, read);
	return {
		facts: factsIn(read).filter(isUsable),
		unread: { ...unread, words: unread.words.filter(isUsable) },
	};
}

/** What other workflows stored, and this one may neither see nor change. */
function withheldIn(scope: StoreScope, read: DocumentsRead) {
	return {
		facts: factsIn(read).filter((fact) => isWithheld(scope, fact)),
		words: unreadIn(scope, read).words.filter((turn) => isWithheld(scope, turn)),
	};
}

export function hasWithheldKnowledge(scope: StoreScope, read: DocumentsRead): boolean {
	const { facts, words } = withheldIn(scope, read);
	return facts.length > 0 || words.length > 0;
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
		const withheld = withheldIn(scope, read);
		const changes = [
			facts && factsChanges([...withheld.facts, ...facts], read),
			unread && unreadChanges({ ...unread, words: [...withheld.words, ...unread.words] }),
		];
		return (await shelf.commit(commitOf({ expect, ttlSeconds }, ...changes))) || CONFLICT;
	});
}
