import type { NewTurn } from '../history/codec';

/** A run of this many entries counts as a turn even when no user message ends it. */
export const MAX_TURN_ENTRIES = 200;

export interface Entry {
	/** Above 0, and growing with each message of a session. It may leave gaps. */
	position: number;
	/** As stored. It need not be a message, or even JSON. */
	raw: string;
	/** When it was written, if the store knows (ms since 1970). */
	at?: number;
}

export interface Summary {
	id: string;
	text: string;
	/** The position of the first entry that the summary does not cover. */
	next: number;
}

export interface SummaryUpdate {
	id: string;
	text: string;
	/** The ID of the summary that this one builds on. */
	replaces: string | undefined;
	/** How many entries it covers beyond that one. */
	folded: number;
	/** The entry after them. The summary lives only as long as this entry does. */
	anchor: Entry;
}

export interface Retention {
	/** 0 keeps the session for ever. */
	ttlSeconds: number;
	maxTurns?: number;
	foldedOnly?: boolean;
}

/**
 * One conversation in a store. Each method is one atomic step, lists are oldest first, an expired
 * session is empty, and a store that cannot answer throws a MemoryError.
 */
export interface Session {
	/** Tells this session from all others, on any store, in this process's caches. */
	readonly id: string;
	/** The key as it stands in the store. */
	storedKey(): string;
	/** The newest entries, and on request the summary, if all that it covers is still stored. */
	tail(limit: number, withSummary?: boolean): Promise<{ entries: Entry[]; summary?: Summary }>;
	before(position: number, limit: number): Promise<Entry[]>;
	after(position: number, limit: number): Promise<Entry[]>;
	/** The entries that still exist at these positions. */
	at(positions: number[]): Promise<Entry[]>;
	/** Stores a turn once, however often it is sent, and restarts the session's lifetime. */
	append(turn: NewTurn, ttlSeconds: number): Promise<void>;
	/** Deletes all but the newest turns. `foldedOnly` spares what the summary does not cover. */
	trim(turns: number, foldedOnly: boolean): Promise<void>;
	/** Compare-and-set. Gives false when the summary or the entries are not as they were read. */
	saveSummary(update: SummaryUpdate): Promise<boolean>;
	clear(): Promise<void>;
}

/** A session that may be the same conversation under another spelling of its key. */
export interface LookAlike {
	/** '' for none. */
	namespace: string;
	/** Set when it lacks the store's key prefix. */
	unprefixed?: boolean;
}

export interface ChatStore {
	session(key: string): Session;
	/** A cheap search, which may miss, for `key` under these namespaces or others. */
	findLookAlike?(key: string, likelyNamespaces: string[]): Promise<LookAlike | undefined>;
	/** What the operator should know, such as an index that could not be built. */
	notice?(): string | undefined;
}

export interface StoredVariable {
	name: string;
	/** JSON text. The store does not look into it. */
	data: string;
	file?: Buffer;
	/** ms since 1970. */
	expiresAt?: number;
}

export interface VariableQuery {
	/** All when missing. */
	names?: string[];
	withFiles?: boolean;
}

export interface VariableSnapshot {
	/** Changes with every commit; '' when the owner has nothing. */
	version: string;
	/** Of all the owner's variables, not only of those asked for. */
	count: number;
	variables: StoredVariable[];
}

export interface VariableCommit {
	expectedVersion: string;
	version: string;
	put: StoredVariable[];
	remove: string[];
}

export type Scope = 'conversation' | 'user';

/** The variables of one owner. Reads and commits restart the idle period; expired ones are absent. */
export interface VariableBag {
	readonly id: string;
	read(query: VariableQuery): Promise<VariableSnapshot>;
	/** Compare-and-set. Gives false, and changes nothing, when the version has moved on. */
	commit(change: VariableCommit): Promise<boolean>;
	clear(): Promise<void>;
}

export interface VariableStore {
	bag(scope: Scope, key: string, idleSeconds: number): VariableBag;
}
