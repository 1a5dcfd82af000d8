// The stored record of who has written in a conversation.
import { type DefinedDocument, defineMetadata, type References } from '../lifecycle/kinds';
import { USER_DIRECTORY } from '../scope/user';
import { FIRST_POSITION, type Position } from '../storage/contract';
import { FOR_EVER } from '../storage/documents';
import { Transaction } from '../storage/transaction';

export interface AuthorsRecord {
	ids: string[];
	/** Stays true when one of them is erased, because a group is still a group. */
	shared: boolean;
	/** One of a group's authors has been erased. */
	hadOthers?: true;
	/** The Session Key, which a stored key does not always give back. */
	key: string;
	/** The workflow whose agent stored a user's turn last. What colleagues add belongs to it too. */
	workflow?: string;
	/** The position, as text, up to which the conversation was anonymous before a user signed in. */
	anonymousUpTo?: string;
}

export function noAuthors(key: string): AuthorsRecord {
	return { ids: [], shared: false, key };
}

export function withAuthors(authors: AuthorsRecord, more: Iterable<string>): AuthorsRecord {
	const ids = [...new Set([...authors.ids, ...more])];
	return { ...authors, ids, shared: authors.shared || ids.length > 1 };
}

/**
 * A summary can outlast the last message, and Erase User must still find out whose it is. A store keeps a
 * document in an empty conversation only if it has an expiry, so the record gets one that never comes.
 */
function storeAuthors(tx: Transaction, authors: AuthorsRecord, leavesNoMessage: boolean): void {
	tx.set(Authors, authors, leavesNoMessage ? { expiresAt: FOR_EVER } : undefined);
}

/** Later messages may reuse the positions of deleted ones, and those were not written before the sign-in. */
function afterDeleting(tx: Transaction, from: Position, leavesNoMessage: boolean): void {
	const authors = tx.get(Authors);
	if (!authors) return;
	const { anonymousUpTo } = authors;
	if (anonymousUpTo !== undefined && from <= BigInt(anonymousUpTo))
		storeAuthors(tx, { ...authors, anonymousUpTo: String(from - 1n) }, leavesNoMessage);
	else if (leavesNoMessage) storeAuthors(tx, authors, leavesNoMessage);
}

function translate(authors: AuthorsRecord, to: References): AuthorsRecord {
	const { workflow, anonymousUpTo } = authors;
	return {
		...authors,
		workflow: to.workflow(workflow),
		anonymousUpTo: anonymousUpTo && String(to.position(BigInt(anonymousUpTo) + 1n) - 1n),
	};
}

function join(own: AuthorsRecord, imported: AuthorsRecord): AuthorsRecord {
	return withAuthors({ ...imported, ...own, shared: own.shared || imported.shared }, imported.ids);
}

export const Authors: DefinedDocument<AuthorsRecord | undefined> = defineMetadata<
	AuthorsRecord | undefined
>({
	name: 'users',
	home: 'conversation',
	directory: USER_DIRECTORY,
	empty: () => undefined,
	transfer: { translate, join },
	on: {
		edited: (tx, { movedFrom, leavesNoMessage }) => afterDeleting(tx, movedFrom, leavesNoMessage),
		overridden: (tx, { leavesNoMessage }) => afterDeleting(tx, FIRST_POSITION, leavesNoMessage),
		userErased(tx, { userId, leavesNoMessage }) {
			const authors = tx.get(Authors);
			if (!authors) return;
			const ids = authors.ids.filter((id) => id !== userId);
			const hadOthers = (authors.shared && ids.length < authors.ids.length) || authors.hadOthers;
			storeAuthors(tx, { ...authors, ids, hadOthers }, leavesNoMessage);
		},
		conversationLinked(tx, { userId }, scope) {
			tx.set(Authors, withAuthors(tx.get(Authors) ?? noAuthors(scope.key), [userId]));
		},
		userMerged(tx, { fromId, into, leavesNoMessage }) {
			const authors = tx.get(Authors);
			if (!authors?.ids.includes(fromId)) return;
			const ids = authors.ids.map((id) => (id === fromId ? into.id : id));
			// One person under two keys only looked like a group.
			const shared = !!authors.hadOthers || (authors.shared && authors.ids.length < 2);
			storeAuthors(tx, withAuthors({ ...authors, ids: [], shared }, ids), leavesNoMessage);
		},
	},
});
