// The protocol between the inbox page and its node. Both compile against these types.
import type { GivenDetails } from '../../core/features/hand-off/details';
import type { ListQuery } from '../../core/operations/list';
import type { Overview } from '../../core/operations/overview';
import type { Delivery, StaffReply } from '../../core/operations/reply';
import type { ConversationView, Person, Transcript } from '../../core/operations/view';

export type { ConversationView, Delivery, Overview, Person, Transcript };

/** The settings that are embedded in the page's HTML. */
export interface Setup {
	token: string;
	title: string;
	timeZone: string;
	readOnly: boolean;
	maxTextChars: number;
}

export interface Filters extends Pick<ListQuery, 'state' | 'status' | 'assignee'> {
	tags?: string;
	text?: string;
}

type Chat<More = unknown> = { key: string } & More;
type Action<Given, Result = void> = { given: Given; result: Result };

/** The actions that a read-only inbox allows. */
export interface ReadActions {
	waiting: Action<
		{ isRefresh: boolean },
		{ conversations: Overview[]; hasMore: boolean; failed: Overview[] }
	>;
	list: Action<
		Filters & Pick<ListQuery, 'cursor' | 'isRefresh'>,
		{ conversations: Overview[]; nextCursor: string | null }
	>;
	conversation: Action<
		Chat<{ from?: string; older?: boolean; knownVersion?: string }>,
		{ view: ConversationView; person?: Person; transcript?: Transcript }
	>;
}

export interface WriteActions {
	takeOver: Action<Chat<{ author: string }>>;
	handBack: Action<Chat>;
	reply: Action<Chat<StaffReply>>;
	delivery: Action<Chat<{ id: string }>, Delivery | undefined>;
	note: Action<Chat<{ text: string; author: string }>>;
	setDetails: Action<Chat<{ details: GivenDetails }>>;
	setFact: Action<Chat<{ id?: string; text: string }>>;
	deleteFact: Action<Chat<{ id: string }>>;
	export: Action<Chat<{ userKey: string | null }>, object>;
	erase: Action<Chat<{ userKey: string | null }>>;
}

export type Actions = ReadActions & WriteActions;

/** An error says what went wrong and what to do. The token is for the next request. */
export type Answer<Result> =
	{ error: string } | { result: Result; warnings: string[]; token: string };
