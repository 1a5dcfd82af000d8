// The kinds of stored data. A feature declares its own beside its code, and core/kinds.ts lists them.
import type { DocumentChanges } from '../storage/documents';
import type { JsonObject } from '../util/json';
import type { Scope, StoreScope } from '../scope/scope';
import type { Snapshot } from '../storage/contract';
import type { User } from '../scope/user';
import type { EventName, Events } from './events';

/** What becomes of a kind of data, in the words of the table in docs/architecture.md. */
export type Fate = 'stays' | 'goes' | 'part goes' | 'not shown' | 'follows';

/** For data on which an event needs no code, because it is not concerned or the store sees to it. */
export const STAYS = { fate: 'stays' } as const;
export const GOES = { fate: 'goes' } as const;
export const NOT_SHOWN = { fate: 'not shown' } as const;

/** For data that holds nobody's words, and belongs to a whole namespace. */
export const ALWAYS_STAYS: Record<EventName, typeof STAYS> = {
	trimmed: STAYS,
	expired: STAYS,
	edited: STAYS,
	overridden: STAYS,
	deleted: STAYS,
	forgotten: STAYS,
	userErased: STAYS,
	conversationLinked: STAYS,
	userMerged: STAYS,
};

/** For data that holds nobody's words, and lasts as long as its conversation. */
export const WITH_CONVERSATION = { ...ALWAYS_STAYS, expired: GOES, deleted: GOES };

export type Read = Pick<Snapshot, 'documents' | 'missingRights' | 'now'>;

export interface Changes extends DocumentChanges {
	/** How many of this kind's items go or move, for an operation's output. */
	removed?: number;
	/** Restarts the lifetime of a shelf. */
	ttlSeconds?: number;
}

interface Effect<Context, Event> {
	fate: Fate;
	changes?: (context: Context, event: Event) => Changes | undefined | Promise<Changes | undefined>;
}

/** A kind that leaves out an event does not compile. */
export type Effects<Context> = { [Name in EventName]: Effect<Context, Events[Name]> };

interface Described {
	name: string;
	/** Whose words it may hold. */
	holds: 'anyone' | 'one user' | 'nobody';
	/** Its documents with fixed names. They are read for its effects and its export. */
	documents: string[];
	/** How the names of its other documents start. */
	prefix?: string;
	/** How the name of its directory starts. */
	directory?: string;
}

export interface InConversation {
	scope: Scope;
	read: Read;
}

/** Lies in a conversation, and so goes when that is deleted or expires. */
export interface ConversationKind extends Described {
	home: 'conversation';
	on: Effects<InConversation> & Record<'deleted' | 'expired', typeof GOES>;
	/** The users whose words are on their way into the history. */
	pendingUsers?: (read: Read) => string[];
	/** Its fields of a conversation in a user's export. Null when it has nothing to tell them. */
	exported:
		((context: InConversation & { user: User; isTheirs: boolean }) => Promise<JsonObject>) | null;
}

export interface OnShelf {
	scope: StoreScope;
	user: User;
	read: Read;
}

/** Lies on a user's shelf, and so goes when that user is erased. Its `userErased` effect runs when someone else is. */
export interface UserKind extends Described {
	home: 'user';
	on: Effects<OnShelf>;
	/** The document that it keeps for each conversation, if any. */
	documentFor?: (conversation: string) => string;
	/** At a merge, takes over this kind's data from the old key's shelf. Without this, that data is deleted. */
	moved?: (into: OnShelf, from: Read) => Changes | undefined;
	/** How many items it has, for Erase User's output. */
	count?: (read: Read) => number;
	exported: ((context: OnShelf) => Promise<JsonObject>) | null;
}

export interface KeyPair {
	from: string;
	into: string;
}

/** Lies outside both, under a Session Key or a User Key, or belongs to the whole namespace. */
export interface KeyedKind extends Described {
	home: 'key' | 'namespace';
	on: Record<
		EventName,
		{
			fate: Fate;
			erase?: (scope: StoreScope, keys: string[]) => Promise<number>;
			move?: (scope: StoreScope, keys: KeyPair) => Promise<number>;
		}
	>;
	exported: ((scope: StoreScope, key: string) => Promise<JsonObject>) | null;
}

export type DataKind = ConversationKind | UserKind | KeyedKind;

export function kindsAt<Home extends DataKind['home']>(scope: StoreScope, ...homes: Home[]) {
	type AtHome<Kind> = Kind extends { home: infer Its } ? (Home extends Its ? Kind : never) : never;
	return scope.kinds.filter((kind) => homes.includes(kind.home as Home)) as Array<AtHome<DataKind>>;
}
