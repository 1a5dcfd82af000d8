// The protocol between the inbox page and its node. Both compile against these types.
import type { GivenDetails } from '../../core/features/hand-off/details';
import type { ListQuery } from '../../core/operations/list';
import type { Overview } from '../../core/operations/overview';
import type { Delivery, StaffReply } from '../../core/operations/reply';
import type { Row, ShownRow } from '../../core/operations/rows';
import type { ConversationView, Person, Transcript } from '../../core/operations/view';

export type { ConversationView, Delivery, Overview, Person, Row, Transcript };

/** The settings that are embedded in the page's HTML. */
export interface Setup {
	token: string;
	/** The key with which the page encrypts the drafts that it keeps in its tab, in hex. */
	draftKey: string;
	title: string;
	readOnly: boolean;
	canErase: boolean;
	maxTextChars: number;
}

export interface Filters extends Pick<ListQuery, 'state' | 'status' | 'assignee'> {
	tags?: string;
	text?: string;
}

export interface ServedFile {
	/** The content as base64. */
	data: string;
	/** Set for a picture or a sound that is safe to show. */
	inlineType?: string;
}

/** Why a reply was not sent. It goes out once the colleague has confirmed it. */
export interface Clash {
	colleague: string;
	reason: 'answered' | 'assigned';
}

type Chat<More = unknown> = { key: string } & More;
type Action<Given, Result = void> = { given: Given; result: Result };

/** The actions that a read-only inbox allows. */
export interface ReadActions {
	/** The mark differs whenever the other actions may give something new. */
	changes: Action<object, { mark: string }>;
	waiting: Action<
		{ isRefresh: boolean },
		{ conversations: Row[]; hasMore: boolean; failed: Row[] }
	>;
	list: Action<
		Filters & Pick<ListQuery, 'cursor' | 'isRefresh' | 'since'> & { pages?: number },
		{ conversations: Row[]; nextCursor: string | null; readAt: number }
	>;
	rows: Action<Filters & { shown: ShownRow[] }, Row[]>;
	/** Like every action on a conversation, it fails with status 404 once that is gone. */
	exists: Action<Chat>;
	file: Action<Chat<{ id: string }>, ServedFile>;
	conversation: Action<
		Chat<{ from?: string; older?: boolean; knownVersion?: string }>,
		{ view: ConversationView; person?: Person; transcript?: Transcript }
	>;
}

export interface WriteActions {
	takeOver: Action<Chat<{ author: string }>>;
	/** Unless it is confirmed, it does nothing while the customer waits for an answer. */
	handBack: Action<Chat<{ isConfirmed?: boolean }>, { isUnanswered: boolean }>;
	reply: Action<
		Chat<StaffReply & { seenUntil?: number; isConfirmed?: boolean }>,
		Clash | undefined
	>;
	delivery: Action<Chat<{ id: string }>, Delivery | undefined>;
	/** Dismisses the warning about one reply, or without an ID the conversation's Failed mark. */
	dismiss: Action<Chat<{ id?: string }>>;
	note: Action<Chat<StaffReply>>;
	setDetails: Action<Chat<{ details: GivenDetails; tagsBefore?: string[] }>>;
	setFact: Action<Chat<{ id?: string; text: string }>>;
	deleteFact: Action<Chat<{ id: string }>>;
	export: Action<Chat<{ userKey: string | null; withNotes: boolean }>, object>;
	erase: Action<Chat<{ userKey: string | null }>>;
}

export type Actions = ReadActions & WriteActions;

/** An error says what went wrong and what to do. The token is for the next request. */
export type Answer<Result> =
	{ error: string } | { result: Result; warnings: string[]; token: string };
