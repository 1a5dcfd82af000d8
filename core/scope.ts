import type { Embedder } from './embedder';
import type { Observer } from './observer';
import type { Runtime } from './runtime';
import type { Session, Store } from './stores/contract';
import type { User } from './user/user';

/** How much the model is shown of past tool calls. */
export interface ViewPolicy {
	toolMessages: 'keep' | 'shorten' | 'drop';
	toolResultTokens: number;
}

export interface Retention {
	/** 0 keeps the session for ever. */
	ttlSeconds: number;
	/** 0 keeps all. */
	maxTurns: number;
	/** Only turns that the summary covers may be deleted. */
	foldedOnly: boolean;
	/** Of the user's facts. Missing when the memory learns none. */
	userTtlSeconds?: number;
}

/** What a memory works within, apart from any one conversation. */
export interface StoreScope {
	store: Store;
	/** '' for none. */
	namespace: string;
	/** Who is speaking. Missing for an anonymous visitor. */
	user?: User;
	/** Tells this execution's turns from others. */
	execution?: string;
	/** Set when recall goes by meaning too. */
	embedder?: Embedder;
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
}
