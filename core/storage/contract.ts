/**
 * What a store must do. It holds opaque entries and documents, and knows no role, turn or summary.
 * Every method is one atomic step. What has expired is absent. Times are ms since 1970 on the
 * store's clock. A store that cannot answer throws a MemoryError.
 */

/** Grows along a session's log, and may leave gaps. A bigint, as Postgres IDs are. */
export type Position = bigint;

/** Below every entry's position. As `dropFrom`, it deletes all entries. */
export const FIRST_POSITION: Position = -(2n ** 63n - 1n);
/** Above every entry's position. As `dropFrom`, it deletes nothing and still changes `revision`. */
export const LAST_POSITION: Position = 2n ** 63n - 1n;

export interface Entry {
	position: Position;
	/** As stored, whoever wrote it. It need not be JSON. */
	raw: string;
	/** When it was written, if the store knows. */
	at?: number;
}

export interface NewEntry {
	raw: string;
	at?: number;
}

/** The one field that this package adds to an entry's JSON. */
export const STAMP = 'session_memory';

export interface Document {
	value: Buffer;
	/** Chosen by the writer, and new with each write. */
	version: string;
	/**
	 * Set for a document that is derived from all the entries before `next`. The store takes a checksum
	 * of those, after the same commit's deletions, and drops the document once that no longer matches.
	 * `irreplaceable` means nothing to the store, which only keeps it.
	 */
	covers?: { next: Position; irreplaceable?: boolean };
	/** A session's document that has neither this nor `covers` goes when the log is empty. */
	expiresAt?: number;
}

export interface EntryRange {
	/** Which end to start from. The result is oldest first either way. */
	end: 'newest' | 'oldest';
	/** Inclusive. */
	from?: Position;
	/** Exclusive. */
	before?: Position;
	/** Only those that still exist at these positions. */
	positions?: Position[];
	limit: number;
	/** No further entry is taken once this much has been read, so the last one may pass it. */
	maxBytes: number;
	/** For an entry whose stamp has the text `brief`, gives that text as `raw`. */
	brief?: boolean;
}

export interface ReadRequest {
	entries?: EntryRange;
	documents?: string[];
}

/** They let a writer find out that a session was erased or edited since it was read. */
export interface Marks {
	/** Changes with each commit that has `erase`. '' when there was none, or it is forgotten. */
	generation: string;
	/** Likewise for each commit that has `erase`, `clear` or `dropFrom`. */
	revision: string;
}

export interface Snapshot extends Marks {
	entries: Entry[];
	/** The limit or `maxBytes` ended the read, so the range may hold more. */
	more: boolean;
	documents: Map<string, Document>;
	now: number;
	/** When it ends by its `ttlSeconds`. Missing if it never does, or has no entry or document. */
	expiresAt?: number;
}

/** Exactly `count` entries lie from `from` up to `anchor`, and `anchor` is as it was read. */
export interface Span {
	/** The start of the log when missing. */
	from?: Position;
	count: number;
	anchor: Entry;
}

export interface Expectation extends Partial<Marks> {
	/** By name, the version that each document must have. '' for absent. */
	documents?: Record<string, string>;
	span?: Span;
	/** The position of the newest entry, or null for an empty log. */
	newest?: Position | null;
}

/** Its parts apply in the order in which they stand here. */
export interface Commit {
	/** A UUID. A commit that arrives again, however late, changes nothing and counts as done. */
	id: string;
	/** A generation or revision that the store has forgotten matches any that is expected. */
	expect?: Expectation;
	/** As `clear`, and starts a generation, which is remembered for a day at least. */
	erase?: boolean;
	/** Deletes all entries and documents, and ends the listing. */
	clear?: boolean;
	/** Deletes the entries before this position. The others keep theirs. */
	dropBefore?: Position;
	/** Deletes the entries from this position on. Later ones may reuse their positions. */
	dropFrom?: Position;
	/**
	 * Puts these in the place of the entries at the same positions, at a cost that does not grow with the
	 * entries after them. A document that covers them stays. It comes with `dropFrom`, which changes `revision`.
	 */
	replace?: Entry[];
	append?: NewEntry[];
	remove?: string[];
	put?: Record<string, Document>;
	/** Restarts the lifetime of the entries and documents. 0 is for ever. Unchanged when missing. */
	ttlSeconds?: number;
	/** Sets the session's time in a directory, at no extra round trip. */
	listing?: { directory: string; at: number };
}

/** A log of entries, with named documents that die with it. */
export interface Session {
	/** Tells this session from all others, on any store, in this process's caches. */
	readonly id: string;
	/** The key as it stands in the store, without a key prefix. Exact after the first call. */
	storedKey(): string;
	/** One round trip. */
	read(query: ReadRequest): Promise<Snapshot>;
	/** Gives false, and changes nothing, when an expectation fails. A plain append is one round trip. */
	commit(commit: Commit): Promise<boolean>;
}

/** Documents with no log, for what outlasts a session. */
export interface Shelf {
	readonly id: string;
	read(query: Pick<ReadRequest, 'documents'>): Promise<Snapshot>;
	commit(
		commit: Pick<Commit, 'id' | 'expect' | 'erase' | 'clear' | 'remove' | 'put' | 'ttlSeconds'>,
	): Promise<boolean>;
}

export interface Listed {
	storedKey: string;
	at: number;
}

/**
 * Sessions in order of a time, and then of their keys' bytes. It may name a session that has gone,
 * until a sweep finds that.
 */
export interface Directory {
	/** The latest first, from just past `after`, and none before `since`. Its cost is that of a page. */
	page(query: { after?: Listed; since?: number; limit: number }): Promise<Listed[]>;
	/** Adds sessions. One that is there already keeps the later of the two times. */
	raise(sessions: Listed[]): Promise<void>;
	/** Removes each session, unless its time has changed. */
	remove(sessions: Listed[]): Promise<void>;
}

export type Pages = Pick<Directory, 'page'>;

export interface ScanStep {
	/** With the position of the newest entry, and its time if its stamp or the store knows. */
	sessions: Array<{ storedKey: string; position: Position; at?: number }>;
	/** Where the next step starts. After `done`, that finds at least what has been written since. */
	cursor: string;
	done: boolean;
}

/** A session that may be the same conversation under another spelling of its key. */
export interface LookAlike {
	/** '' for none. */
	namespace: string;
	/** Set when it lacks the store's key prefix. */
	unprefixed?: boolean;
}

export interface NamespaceGuesses {
	/** Looked at first, and also where the store is too large to look at others. */
	likely: string[];
	except?: string[];
}

export interface SessionRead {
	storedKey: string;
	query: ReadRequest;
}

export interface SessionErasure {
	storedKey: string;
	/** By name, the version that each document must have. '' for absent. */
	expect?: Record<string, string>;
}

export interface ScanOptions {
	/** On Redis, also gives the sessions that have documents and no entries, with position 0. */
	withoutEntries?: boolean;
}

export interface Store {
	/** How n8n's own node for this store lays out an entry's JSON. */
	readonly layout: 'flat' | 'nested';
	/** What stands before every stored key, for the log. */
	readonly prefix?: string;
	/** Any text is a key. */
	session(key: string): Session;
	/** By a key that a directory or a scan gave. Its `id` is that of the same session by its key. */
	sessionAt(storedKey: string): Session;
	/**
	 * Reads up to a few hundred sessions, each in a step of its own. Queries that differ only in
	 * their bounds, limits and positions share one round trip.
	 */
	readMany(reads: SessionRead[]): Promise<Snapshot[]>;
	/**
	 * Commits `erase` to each session, in a few round trips for all. Gives how many entries each had,
	 * or undefined for one that was not as expected and is unchanged. If it throws, some may be erased.
	 */
	eraseMany(sessions: SessionErasure[]): Promise<Array<number | undefined>>;
	/** Any text is a name. */
	shelf(name: string): Shelf;
	directory(name: string): Directory;
	/** Where others write too: one bounded step over all sessions. It may give a session twice. */
	scan?(cursor?: string, options?: ScanOptions): Promise<ScanStep>;
	/** A cheap search, which may miss, for a session of `key` that has entries. */
	findLookAlike(key: string, namespaces: NamespaceGuesses): Promise<LookAlike | undefined>;
	/** What the operator should know, such as an index that could not be built. */
	notice?(): string | undefined;
	/** Asks the server whether it can drop keys to free memory, or has. False if it will not say. */
	mayHaveEvicted?(): Promise<boolean>;
}
