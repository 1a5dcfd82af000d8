// The stored record of who has written in a conversation.
import {
	type DocumentChanges,
	FOR_EVER,
	jsonDocument,
	jsonIn,
	versionsIn,
} from '../storage/documents';
import { type ConversationKind, GOES, type InConversation, STAYS } from '../lifecycle/registry';
import type { Snapshot } from '../storage/contract';
import { USER_DIRECTORY } from '../scope/user';

export const AUTHORS = 'users';

export interface Authors {
	ids: string[];
	/** Stays when one of them is erased: a group is still a group. */
	shared: boolean;
	/** One of a group's authors has been erased. */
	hadOthers?: true;
	/** The Session Key, which a stored key does not always give back. */
	key: string;
	/** The workflow whose agent stored a user's turn last. What staff add belongs to it too. */
	workflow?: string;
	/** The position, as text, up to which the conversation was anonymous before a user signed in. */
	anonymousUpTo?: string;
}

type Read = Pick<Snapshot, 'documents'>;

export function authorsIn(read: Read): Authors | undefined {
	return jsonIn<Authors>(read, AUTHORS);
}

export function withAuthors(authors: Authors, more: Iterable<string>): Authors {
	const ids = [...new Set([...authors.ids, ...more])];
	return { ...authors, ids, shared: authors.shared || ids.length > 1 };
}

/** Writes the record, unless it has changed since it was read. */
export function authorsChanges(read: Read, authors: Authors, expiresAt?: number): DocumentChanges {
	return {
		expect: { documents: versionsIn(read, AUTHORS) },
		put: { [AUTHORS]: jsonDocument(authors, { expiresAt }) },
	};
}

/** A summary may outlast the last message, so the record of its authors must too. That takes an expiry. */
function keepWithoutMessages(
	{ read }: InConversation,
	{ leavesNoMessage }: { leavesNoMessage: boolean },
) {
	const authors = authorsIn(read);
	return authors && leavesNoMessage ? authorsChanges(read, authors, FOR_EVER) : undefined;
}

export const AUTHORS_KIND: ConversationKind = {
	name: 'Who has written',
	home: 'conversation',
	holds: 'nobody',
	documents: [AUTHORS],
	directory: USER_DIRECTORY,
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: { fate: 'stays', changes: keepWithoutMessages },
		overridden: { fate: 'stays', changes: keepWithoutMessages },
		deleted: GOES,
		forgotten: STAYS,
		userErased: {
			fate: 'part goes',
			changes({ read }, { userId, leavesNoMessage }) {
				const authors = authorsIn(read);
				if (!authors) return undefined;
				const ids = authors.ids.filter((id) => id !== userId);
				const hadOthers = (authors.shared && ids.length < authors.ids.length) || authors.hadOthers;
				const left = { ...authors, ids, hadOthers };
				return authorsChanges(read, left, leavesNoMessage ? FOR_EVER : undefined);
			},
		},
		conversationLinked: {
			fate: 'follows',
			changes: ({ scope, read }, { userId }) =>
				authorsChanges(
					read,
					withAuthors(authorsIn(read) ?? { ids: [], shared: false, key: scope.key }, [userId]),
				),
		},
		userMerged: {
			fate: 'follows',
			changes({ read }, { fromId, into, leavesNoMessage }) {
				const authors = authorsIn(read);
				if (!authors?.ids.includes(fromId)) return undefined;
				const ids = authors.ids.map((id) => (id === fromId ? into.id : id));
				// One person under two keys only looked like a group.
				const merged = withAuthors(
					{
						...authors,
						ids: [],
						shared: !!authors.hadOthers || (authors.shared && authors.ids.length < 2),
					},
					ids,
				);
				return authorsChanges(read, merged, leavesNoMessage ? FOR_EVER : undefined);
			},
		},
	},
	exported: null,
};
