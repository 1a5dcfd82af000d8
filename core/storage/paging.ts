// Reads a session in pages that are bounded by count and by bytes.
import { BRIEF_CHARS, BRIEF_FROM_CHARS } from '../messages/codec';
import { mapText, textOf } from '../messages/message';
import { cutToChars } from '../messages/tokens';
import {
	groupTurns,
	type ReadEntry,
	readEntry,
	type Turn,
	TurnBoundaries,
} from '../messages/turns';
import {
	type Entry,
	type EntryRange,
	FIRST_POSITION,
	type Position,
	type Session,
	type Snapshot,
	type Store,
} from './contract';
import { paced } from '../util/timing';
import { shortenToChars } from '../messages/shorten-json';

export const PAGE_BYTES = 2 * 2 ** 20;
export const PAGE_ENTRIES = 1000;
/** A page under this size is parsed in one go, which holds the event loop for under a millisecond. */
const SMALL_PAGE_CHARS = 50_000;
const READ_TOGETHER = 200;

/** How many characters of a text the reader needs. A longer text is cut in the middle. */
export interface TextLimits {
	resultChars?: number;
	textChars?: number;
	/** The reader shortens tool results itself, so only huge ones are shortened here. */
	shortensResults?: boolean;
	/** A large message's attachments become their labels. */
	textOnly?: boolean;
}

/** For a reader that looks at roles and stamps, and at no text. */
export const NO_TEXT: TextLimits = { resultChars: 0, textChars: 0 };

/** For a read that needs only to know where the log starts. */
export const OLDEST_ENTRY = { end: 'oldest', limit: 1, maxBytes: 1, brief: true } as const;

export interface ReadOptions extends TextLimits {
	from?: Position;
	before?: Position;
	/** How many entries the first page has. Later pages are larger. */
	firstPage?: number;
	/** Documents to read in the same round trip as the first page. */
	documents?: string[];
	/** The first page, where it has been read already. */
	first?: Snapshot;
}

export interface Page extends Omit<Snapshot, 'entries'> {
	entries: ReadEntry[];
}

function charsNeeded({ message }: ReadEntry, limits: TextLimits): number {
	const { resultChars = Infinity, textChars = Infinity } = limits;
	if (message?.type !== 'tool') return textChars;
	return Math.max(Math.min(resultChars, textChars), limits.shortensResults ? BRIEF_FROM_CHARS : 0);
}

/** Shortens a long entry. Its `raw` is dropped, so that the full text can be garbage-collected. */
export function abridged(entry: ReadEntry, limits: TextLimits): ReadEntry {
	const { message, raw } = entry;
	const chars = charsNeeded(entry, limits);
	if (raw.length <= chars * 2) return entry;
	// A huge result is shortened as its brief was, so that it reads the same with and without one.
	const isLikeBrief = (text: string) =>
		message?.type === 'tool' && text.length >= BRIEF_FROM_CHARS && chars >= BRIEF_CHARS;
	const whole = message && (limits.textOnly ? textOf(message.content) : message.content);
	const content =
		whole &&
		mapText(whole, (text) =>
			isLikeBrief(text) ? shortenToChars(text, chars) : cutToChars(text, chars),
		);
	return { ...entry, raw: '', message: message && { ...message, content: content ?? '' } };
}

export async function readEntries(stored: Entry[], limits: TextLimits = {}): Promise<ReadEntry[]> {
	const read = (entry: Entry) => abridged(readEntry(entry), limits);
	const chars = stored.reduce((total, { raw }) => total + raw.length, 0);
	if (chars < SMALL_PAGE_CHARS) return stored.map(read);
	const entries: ReadEntry[] = [];
	for (const entry of stored) entries.push(await paced(() => read(entry)));
	return entries;
}

function takesBriefs({ resultChars = Infinity }: TextLimits): boolean {
	return resultChars <= BRIEF_CHARS;
}

/** Pages from one end of a range to the other. Each is oldest first, and the first may be empty. */
export async function* pagesOf(
	session: Session,
	end: EntryRange['end'],
	options: ReadOptions = {},
): AsyncGenerator<Page, void> {
	let { from, before, documents, first: given, firstPage: limit = PAGE_ENTRIES } = options;
	const brief = takesBriefs(options);
	for (;;) {
		const range = { end, from, before, limit, maxBytes: PAGE_BYTES, brief };
		const snapshot = given ?? (await session.read({ entries: range, documents }));
		const first = snapshot.entries[0];
		const last = snapshot.entries.at(-1);
		yield { ...snapshot, entries: await readEntries(snapshot.entries, options) };
		if (!snapshot.more || !first || !last) return;
		if (end === 'newest') before = first.position;
		else from = last.position + 1n;
		documents = undefined;
		given = undefined;
		limit = Math.min(Math.max(limit * 2, 32), PAGE_ENTRIES);
	}
}

export async function firstPage(session: Session, end: EntryRange['end'], options: ReadOptions) {
	return (await pagesOf(session, end, options).next()).value as Page;
}

/** Newest first: the entries of a page that was read from the newest end, and then all before it. */
export async function* entriesBackFrom(session: Session, page: Page): AsyncGenerator<ReadEntry> {
	yield* page.entries.toReversed();
	const before = page.entries[0]?.position;
	if (!page.more || before === undefined) return;
	for await (const { entries } of pagesOf(session, 'newest', { ...NO_TEXT, before, firstPage: 32 }))
		yield* entries.toReversed();
}

/**
 * The position of the first entry that matches. Without a match it is that of the newest entry,
 * because a match may still be appended.
 */
export async function firstMatching(session: Session, matches: (entry: ReadEntry) => boolean) {
	let position = FIRST_POSITION;
	for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT)) {
		const first = entries.find(matches);
		position = (first ?? entries.at(-1))?.position ?? position;
		if (first) break;
	}
	return position;
}

/** Whole turns, oldest first. `from` must be the start of one. */
export async function* turnsForward(
	session: Session,
	options?: ReadOptions,
): AsyncGenerator<Turn, void> {
	const boundaries = new TurnBoundaries();
	let open: Turn | undefined;
	for await (const page of pagesOf(session, 'oldest', options)) {
		for (const entry of page.entries) {
			if (boundaries.startsTurn(entry)) {
				if (open) yield open;
				open = { position: entry.position, entries: [entry] };
			} else {
				open?.entries.push(entry);
			}
		}
	}
	if (open) yield open;
}

/** Whole turns, newest first. */
export async function* turnsBackward(
	session: Session,
	options?: ReadOptions,
): AsyncGenerator<Turn, void> {
	let carried: ReadEntry[] = [];
	for await (const page of pagesOf(session, 'newest', options)) {
		const turns = groupTurns([...page.entries, ...carried]);
		// The oldest turn of a page may begin on the next one.
		carried = (page.more && turns.shift()?.entries) || [];
		yield* turns.reverse();
	}
}

/** The entries that still exist at some positions, oldest first, with the first read's documents. */
export async function pageAt(session: Session, positions: Position[], options: ReadOptions = {}) {
	let found: Page | undefined;
	let wanted = positions;
	do {
		const range = { positions: wanted, limit: wanted.length, brief: takesBriefs(options) };
		const read = await session.read({
			entries: { ...range, end: 'oldest', maxBytes: PAGE_BYTES },
			documents: found ? undefined : options.documents,
		});
		found ??= { ...read, entries: [] };
		for (const entry of await readEntries(read.entries, options)) found.entries.push(entry);
		const last = read.more ? read.entries.at(-1)?.position : undefined;
		wanted = last === undefined ? [] : wanted.filter((position) => position > last);
	} while (wanted.length > 0);
	return found;
}

/** `pageAt` for many sessions in one round trip. Only a session with large entries takes more. */
export async function pagesAt(
	store: Store,
	wanted: Array<[Session, Position[]]>,
	options: ReadOptions,
) {
	const pages = new Map<Session, Page>();
	for (let start = 0; start < wanted.length; start += READ_TOGETHER) {
		const some = wanted.slice(start, start + READ_TOGETHER);
		const maxBytes = Math.ceil(PAGE_BYTES / some.length);
		const range = { end: 'oldest', maxBytes, brief: takesBriefs(options) } as const;
		const snapshots = await store.readMany(
			some.map(([session, positions]) => ({
				storedKey: session.storedKey(),
				query: {
					entries: { ...range, positions, limit: positions.length },
					documents: options.documents,
				},
			})),
		);
		for (const [at, [session, positions]] of some.entries()) {
			const read = snapshots[at] as Snapshot;
			const entries = await readEntries(read.entries, options);
			const last = read.more ? entries.at(-1)?.position : undefined;
			const rest = positions.filter((position) => last !== undefined && position > last);
			if (rest.length > 0) entries.push(...(await pageAt(session, rest, options)).entries);
			pages.set(session, { ...read, entries });
		}
	}
	return pages;
}
