// How a feature declares what it stores, and what each event does to it. core/kinds.ts lists them all.
import type { Scope, StoreScope } from '../scope/scope';
import type { User } from '../scope/user';
import type { InventoryStep, Position } from '../storage/contract';
import {
	type AnyDocument,
	type DocumentFormat,
	type DocumentsRead,
	DocumentType,
} from '../storage/documents';
import type { Page } from '../storage/paging';
import type { Transaction } from '../storage/transaction';
import type { JsonObject } from '../util/json';
import type { Appended, EventName, Events } from './events';

/** Stands in the place of a rule, to show that the event was thought of. */
export const UNAFFECTED = 'unaffected';

/** Adds to the event's commit. It may give how many items it removed, for the operation's output. */
type Rule<Event, Context> = (
	tx: Transaction,
	event: Event,
	context: Context,
) => number | void | Promise<number | void>;

type Rules<Names extends EventName, Context> = {
	[Name in Names]: Rule<Events[Name], Context> | typeof UNAFFECTED;
};

/** Turns what points into one store into what means the same in an export, and that into the next store's. */
export interface References {
	conversation(storedKey: string): string;
	/** The place just before this position. */
	position(position: Position): Position;
	workflow(id: string | undefined): string | undefined;
}

/** How Export All and Import treat a kind's first document. All its documents are otherwise copied as they are. */
export interface Transfer<Value = unknown> {
	/** For a value that names a conversation, a position or a workflow. */
	translate?(value: NonNullable<Value>, to: References): Value;
	/** Where the target has the document too. Without this or a `merge`, it only gains the fields and items that it lacks. */
	join?(this: void, own: NonNullable<Value>, imported: NonNullable<Value>): Value;
	/** For a conversation's document that a directory must know of. It may run again. */
	afterImport?(scope: Scope): Promise<void>;
	/** The documents under its prefix are made again when they are missing. */
	isPrefixDerived?: true;
}

/** 'none' is for data that is derived again, or that means nothing in another store. */
interface Transferred<Value = unknown> {
	transfer?: Transfer<Value> | 'none';
}

interface Kind extends Transferred {
	name: string;
	/** The documents that are read for its rules and its export. */
	documents: AnyDocument[];
	/** How the names of its other documents start, where those are made at run time. */
	prefix?: string;
	/** How the name of its directory starts. */
	directory?: string;
}

/** Data in a conversation, so the store removes it when that is deleted or expires. */
export interface ConversationKind extends Kind {
	home: 'conversation';
	on: Partial<Rules<EventName, Scope>>;
	/** The users whose words are on their way into the history. */
	pendingUsers?: (read: Page) => string[];
	/** Its own text that a model is given. Forgetting looks for repeats in it. */
	textForModel?: (read: DocumentsRead) => string | undefined;
	/** Max Stored Turns may delete the turns before this position without losing what they said. */
	coversUpTo?: (read: Page) => Position | undefined;
	/** Follows each save. If it fails, the save stands, and `failure` completes "The turn was stored, but". */
	afterAppend?: AfterAppend;
	/** Its fields of a conversation in Export User. */
	exported?: (read: Page, context: ExportedConversation) => JsonObject | Promise<JsonObject>;
}

export interface AfterAppend {
	run(scope: Scope, appended: Appended): Promise<void>;
	failure: string;
}

export interface ExportedConversation {
	scope: Scope;
	user: User;
	/** No other user has written in it. */
	isTheirs: boolean;
}

export interface OfUser {
	scope: StoreScope;
	user: User;
}

/** Data on a user's shelf, which is emptied when they are erased. Its `userErased` rule is for other users' erasures. */
export interface UserKind extends Kind {
	home: 'user';
	on: Partial<Rules<EventName, OfUser>>;
	/** Takes over the data on the shelf of a key that is merged into this one. Without it, that data is deleted. */
	merge?: Rule<Page, OfUser>;
	/** How many items it has, for Erase User's output. */
	count?: (read: Page) => number;
	afterAppend?: AfterAppend;
	exported?: (read: Page, context: OfUser) => JsonObject | Promise<JsonObject>;
}

export interface KeyPair {
	from: string;
	into: string;
}

/** Data in a store of its own, under a Session Key or a User Key. Each rule gives how many items it reached. */
export interface KeyedKind extends Kind {
	home: 'key';
	erase: Record<'deleted' | 'userErased', (scope: StoreScope, keys: string[]) => Promise<number>>;
	move: Record<
		'conversationLinked' | 'userMerged',
		(scope: StoreScope, keys: KeyPair) => Promise<number>
	>;
	exported: (scope: StoreScope, key: string) => Promise<JsonObject>;
	backup: KeyedBackup;
}

/** A key that has data. It is plain JSON, and any further fields are the kind's own. */
export interface KeyWithData {
	key: string;
	/** It may as well be another key, followed by another namespace. */
	isAmbiguous: boolean;
}

/** How Export All and Import reach data in a store of its own. */
export interface KeyedBackup {
	inventory(scope: StoreScope, cursor?: string): Promise<InventoryStep<KeyWithData>>;
	/** A key's data in bounded parts. `from` is the `place` of the part to start with. */
	parts(
		scope: StoreScope,
		listed: KeyWithData,
		from?: string,
	): AsyncGenerator<{ data: JsonObject; place?: string }>;
	/** Adds what the key lacks, and gives how many items that was. */
	restore(scope: StoreScope, key: string, data: JsonObject): Promise<number>;
}

/** Data that belongs to a whole namespace and holds nobody's words, so no event concerns it. */
export interface NamespaceKind extends Kind {
	home: 'namespace';
}

export type DataKind = ConversationKind | UserKind | KeyedKind | NamespaceKind;

type Declared<Own extends Kind> = Omit<Own, 'name' | 'documents' | 'transfer'> & {
	/** Other documents of the same kind, which this one's rules look after. */
	companions?: AnyDocument[];
};

/** Data that holds someone's words does not compile until it says what every event does to it. */
export type ConversationRules = Rules<Exclude<EventName, 'deleted'>, Scope>;
export type UserRules = Rules<EventName, OfUser>;

type WithWords =
	| (Declared<ConversationKind> & { on: ConversationRules })
	| (Declared<UserKind> & { on: UserRules });

type WithoutWords =
	| (Omit<Declared<ConversationKind>, 'on'> & Partial<Pick<ConversationKind, 'on'>>)
	| (Omit<Declared<UserKind>, 'on'> & Partial<Pick<UserKind, 'on'>>)
	| Declared<NamespaceKind>;

export type DefinedDocument<Value> = DocumentType<Value> & { kind: DataKind };

function define<Value>(
	definition: DocumentFormat<Value> & Transferred<Value> & WithoutWords,
): DefinedDocument<Value> {
	const type = new DocumentType(definition);
	const kind = { on: {}, ...definition, documents: [type, ...(definition.companions ?? [])] };
	return Object.assign(type, { kind });
}

/** Declares a document that holds people's words, or anything made from them. */
export function defineDocument<Value>(
	definition: DocumentFormat<Value> & Transferred<Value> & WithWords,
): DefinedDocument<Value> {
	return define(definition);
}

/** Declares a document that holds nobody's words. It needs rules only for the events that concern it. */
export function defineMetadata<Value>(
	definition: DocumentFormat<Value> & Transferred<Value> & WithoutWords,
): DefinedDocument<Value> {
	return define(definition);
}

export function kindsAt<Home extends DataKind['home']>(scope: StoreScope, home: Home) {
	return scope.kinds.filter((kind) => kind.home === home) as Array<
		Extract<DataKind, { home: Home }>
	>;
}
