import type { ModelIds } from '../runtime/backoff';
import type { Embedder } from '../runtime/embedder';
import type { Observer } from '../runtime/observer';
import type { Runtime } from '../runtime/runtime';
import type { Session, Store } from '../storage/contract';
import type { VariableStore } from '../storage/variables';
import { keyOf } from './keys';
import type { User } from './user';

/** How much the model is shown of past tool calls. */
export interface ViewPolicy {
	toolMessages: 'keep' | 'shorten' | 'drop';
	toolResultTokens: number;
}

export interface Retention {
	/** 0 keeps the conversation for ever. */
	ttlSeconds: number;
	/** 0 keeps all. */
	maxTurns: number;
	/** How long uploaded files are stored with their message. 0 stores only their names. */
	fileSeconds: number;
	/** Only turns that the summary covers may be deleted. */
	summarizedOnly: boolean;
	/** How long the user's facts last. Missing when the memory learns none. */
	userTtlSeconds?: number;
}

/** Where the Memory Variables of a conversation or a user may be. */
export interface VariablesPlace {
	store: VariableStore;
	/** Beside a memory without a server, the variables may be in the file or in process. */
	otherStore?: VariableStore;
	namespaces: string[];
}

/** The channel that a message came by, and where a reply to it is sent. */
export interface Route {
	channel: 'telegram' | 'whatsApp' | 'slack' | 'webChat';
	/** The Telegram chat, the WhatsApp recipient or the Slack channel. Nothing can be sent to a web chat. */
	replyTo?: string;
	/** The Telegram topic or the Slack thread. */
	replyThread?: string;
}

/** What a memory works within, apart from any one conversation. */
export interface StoreScope {
	store: Store;
	/** Every kind of data that may be in the store. `kindsAt` gives them with their whole types. */
	kinds: ReadonlyArray<{ home: string }>;
	/** Set for an operation that reaches the variables too. */
	variables?: VariablesPlace;
	/** '' for none. */
	namespace: string;
	/** Who is speaking. Missing for an anonymous visitor. */
	user?: User;
	/** The speaker's name, for the inbox. */
	userName?: string;
	/** Tells this execution's turns from others. */
	execution?: string;
	/** The ID of the bot's workflow. Missing for the owner's nodes, which see what all workflows stored. */
	workflow?: string;
	/** The bot may use what other workflows have stored about its user. */
	sharesUsers?: boolean;
	/** The memory has a User Key, so a speaker for whom that is empty is a guest. */
	identifiesUsers?: boolean;
	/** Set when Recall searches by meaning too. */
	embedder?: Embedder;
	models?: ModelIds;
	runtime: Runtime;
	observer: Observer;
	policy: ViewPolicy;
	retention: Retention;
	timeZone: string;
	/** The store's time, as near as the latest read tells it. */
	now: () => number;
}

/** What a memory works on. */
export interface Scope extends StoreScope {
	session: Session;
	/** The Session Key, without the namespace. */
	key: string;
	/** Set where the memory serves the bot, and the channel is known. */
	route?: Route;
}

/** The same memory, on another of its conversations. */
export function scopeAt(scope: StoreScope, storedKey: string, key?: string): Scope {
	const session = scope.store.sessionAt(storedKey);
	return { ...scope, session, key: key ?? keyOf(storedKey, scope.namespace), route: undefined };
}

export const ACTIVE_DIRECTORY = 'active ';

/** The directory of a namespace's conversations, by last activity. */
export function activeDirectory(namespace: string): string {
	return ACTIVE_DIRECTORY + JSON.stringify(namespace);
}
