// A user's facts and unread turns together, as far as this memory's workflow may use them.
import type { StoreScope } from '../../scope/scope';
import type { DocumentsRead } from '../../storage/documents';
import { Transaction } from '../../storage/transaction';
import { type FromWorkflow, isWithheld } from '../../users/workflows';
import { Facts, storeFacts } from './document';
import type { Fact } from './fact';
import { storeUnread, Unread, unreadIn, type UnreadState } from './unread';

export interface Knowledge {
	/** In the order in which they were first learned. */
	facts: Fact[];
	unread: UnreadState;
}

export const KNOWLEDGE = [Facts, Unread];

export function knowledgeIn(scope: StoreScope, read: DocumentsRead): Knowledge {
	const isUsable = (item: FromWorkflow) => !isWithheld(scope, item);
	const unread = unreadIn(scope, read);
	return {
		facts: Facts.from(read).filter(isUsable),
		unread: { ...unread, turns: unread.turns.filter(isUsable) },
	};
}

/** What other workflows stored, and this one may neither see nor change. */
function withheldIn(scope: StoreScope, read: DocumentsRead) {
	return {
		facts: Facts.from(read).filter((fact) => isWithheld(scope, fact)),
		turns: unreadIn(scope, read).turns.filter((turn) => isWithheld(scope, turn)),
	};
}

export function hasWithheldKnowledge(scope: StoreScope, read: DocumentsRead): boolean {
	const { facts, turns } = withheldIn(scope, read);
	return facts.length > 0 || turns.length > 0;
}

/** Stores the parts that are given, beside what is withheld. The update must have read `KNOWLEDGE`. */
export function storeKnowledge(
	tx: Transaction,
	scope: StoreScope,
	{ facts, unread }: Partial<Knowledge>,
): void {
	for (const document of KNOWLEDGE) tx.dependOn(document);
	const withheld = withheldIn(scope, tx.read);
	if (facts) storeFacts(tx, [...withheld.facts, ...facts]);
	if (unread) storeUnread(tx, { ...unread, turns: [...withheld.turns, ...unread.turns] });
}
