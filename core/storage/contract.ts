/**
 * What a store must do. It holds opaque entries and documents, and knows no role, turn or summary.
 * Every method is atomic. Expired data reads as absent. Times are ms since 1970 on the
 * store's clock. A store that cannot answer throws a MemoryError.
 */

/**
 * An entry's place in its session's log. Positions increase and may have gaps. A bigint, like Postgres
 * IDs.
 */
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
	/** A token for compare-and-set. The writer chooses a new one for each write. */
	version: string;
	/**
	 * Set for a document that is derived from all the entries before `next`. The store takes a checksum
	 * of those, after the same commit's deletions, and drops the document once that no longer matches.
	 * `irreplaceable` means nothing to the store, which only keeps it.
	 */
	covers?: { next: Position; irreplaceable?: boolean };
	/** A session's document with neither `expiresAt` nor `covers` is deleted when the log becomes empty. */
	expiresAt?: number;
}

export interface EntryRange {
	/** Which end to start from. The result is oldest first either way. */
	end: 'newest' | 'oldest';
	/** Inclusive. */
	from?: Position;
	/** Exclusive. */
	before?: Position;
	/** Reads only the entries at these positions, and skips those that no longer exist. */
	positions?: Position[];
	limit: number;
	/** The read stops once it has this many bytes, so its last entry may exceed the limit. */
	maxBytes: number;
	/** Where an entry's stamp has a short form of the entry (`brief`), returns that as `raw`. */
	brief?: boolean;
}

export interface ReadRequest {
	entries?: EntryRange;
	documents?: string[];
}

/** Tombstones, by which a writer detects that a session was erased or edited since it was read. */
export interface Marks {
	/** Changes with each `erase`. It is '' if there was none, or if the tombstone has expired. */
	generation: string;
	/** Changes with each `erase`, `clear` or `dropFrom`. It is '' if there was none lately. */
	revision: string;
}

export interface Snapshot extends Marks {
	entries: Entry[];
	/** The limit or `maxBytes` ended the read, so the range may hold more. */
	more: boolean;
	documents: Map<string, Document>;
	now: number;
	/** When the session expires. Missing if it never does, or if it has no entry or document. */
	expiresAt?: number;
}

/**
 * The condition that exactly `count` entries are stored from `from` up to `anchor`, and that `anchor`
 * is unchanged.
 */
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

/** An atomic change. Its parts are applied in the order in which they are declared here. */
export interface Commit {
	/** The idempotency key, a UUID. A commit that arrives again changes nothing and counts as done. */
	id: string;
	/**
	 * The commit's preconditions. A generation or revision whose tombstone has expired matches any
	 * value.
	 */
	expect?: Expectation;
	/** Does what `clear` does and starts a new generation, which is remembered for at least a day. */
	erase?: boolean;
	/** Deletes all entries and documents, and removes the session from its directories. */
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
	/**
	 * Restarts the time to live of the entries and documents. 0 means no expiry, and undefined no
	 * change.
	 */
	ttlSeconds?: number;
	/** Sets the session's time in a directory, at no extra round trip. */
	listing?: { directory: string; at: number };
}

/** A log of entries, with named documents that are deleted along with it. */
export interface Session {
	/** Identifies the session across all stores. This process's caches use it as a key. */
	readonly id: string;
	/** The key as it is stored, without a key prefix. It is final only after the first read or commit. */
	storedKey(): string;
	/** One round trip. */
	read(query: ReadRequest): Promise<Snapshot>;
	/** Returns false, and changes nothing, when an expectation fails. An append is one round trip. */
	commit(commit: Commit): Promise<boolean>;
}

/** A group of documents without a log, for data that outlives a session, such as a user's facts. */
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
 * A sorted index of sessions, by a time and then by their keys' bytes. It may list a deleted session
 * until the next sweep.
 */
export interface Directory {
	/**
	 * One page, latest first, starting past `after` and ending at `since`. Its cost depends only on
	 * `limit`.
	 */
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
	/** Where the next step starts. A scan that resumes after `done` finds at least all newer writes. */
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
	/** The namespaces to try first. A store that is too large to search tries only these. */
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

export interface SessionCommit {
	storedKey: string;
	commit: Commit;
}

/** The two things that hold documents. */
export type Holder = 'session' | 'shelf';

/** One bounded step through all that a store holds. It may be empty before the end. */
export interface InventoryStep<Item = string> {
	items: Item[];
	/** Where the next step starts. Missing at the end. */
	cursor?: string;
}

/** About how many items a step of an inventory has. */
export const INVENTORY_STEP = 200;

export interface ScanOptions {
	/** On Redis, also returns the sessions that have documents and no entries, with position 0. */
	withoutEntries?: boolean;
}

export interface Store {
	/** How n8n's own node for this store lays out an entry's JSON. */
	readonly layout: 'flat' | 'nested';
	/** The prefix of every stored key. It is shown in the execution log. */
	readonly prefix?: string;
	/** Any text is a key. */
	session(key: string): Session;
	/**
	 * Opens a session by a stored key from a directory or a scan. It has the same `id` as through
	 * `session`.
	 */
	sessionAt(storedKey: string): Session;
	/**
	 * Reads up to a few hundred sessions, each in a step of its own. Queries that differ only in
	 * their bounds, limits and positions share one round trip.
	 */
	readMany(reads: SessionRead[]): Promise<Snapshot[]>;
	/**
	 * Commits `erase` to each session, in a few round trips for all. Returns how many entries each had,
	 * or undefined for one that was not as expected and is unchanged. If it throws, some may be erased.
	 */
	eraseMany(sessions: SessionErasure[]): Promise<Array<number | undefined>>;
	/**
	 * Commits to each of up to a few hundred different sessions. Commits that add and delete no entries
	 * share a few round trips. If it throws, some may be done.
	 */
	commitMany(commits: SessionCommit[]): Promise<boolean[]>;
	/**
	 * The stored keys of all sessions, or the stored names of all shelves, whoever wrote them. It misses
	 * none that exists throughout. It may repeat one, or name one that is empty.
	 */
	inventory(holder: Holder, cursor?: string): Promise<InventoryStep>;
	/** The names of the documents of a session or a shelf. Some may have expired. */
	documentNames(holder: Holder, storedKey: string): Promise<string[]>;
	/** Any text is a name. */
	shelf(name: string): Shelf;
	directory(name: string): Directory;
	/** The first page of each of these directories. On a server it is one call, except on Redis Cluster. */
	latestIn(directories: string[], limit: number): Promise<Listed[][]>;
	/**
	 * One bounded step of a scan over all sessions, on stores that other programs write to. It may
	 * repeat a session.
	 */
	scan?(cursor?: string, options?: ScanOptions): Promise<ScanStep>;
	/** A cheap search, which may miss, for a session of `key` that has entries. */
	findLookAlike(key: string, namespaces: NamespaceGuesses): Promise<LookAlike | undefined>;
	/** A warning for the administrator, such as that an index could not be built. */
	notice?(): string | undefined;
	/** Asks the server whether it can drop keys to free memory, or has. False if it will not say. */
	mayHaveEvicted?(): Promise<boolean>;
	/** Changes when the server restarts, and so forgets its evictions. '' if it will not say. */
	serverRun?(): Promise<string>;
}
