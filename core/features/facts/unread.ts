// The user's messages that the facts model has yet to read. Only where they are is noted here, and
// their text is read from there. So it goes when the message does, however that comes about.
import { type DocumentChanges, jsonDocument, jsonIn } from '../../storage/documents';
import { keyOf } from '../../scope/keys';
import { type Events, type Origin, takesBack, touches } from '../../lifecycle/events';
import { GOES, NOT_SHOWN, type OnShelf, type UserKind } from '../../lifecycle/registry';
import { NO_TEXT, pagesOf, readEntries } from '../../storage/paging';
import { textOf } from '../../messages/message';
import { isoOf } from '../../text/time';
import { cutToChars } from '../../messages/tokens';
import type { ReadEntry } from '../../messages/turns';
import type { Retention, StoreScope } from '../../scope/scope';
import type { Position, Snapshot } from '../../storage/contract';
import type { User } from '../../scope/user';
import { isOwnWords, lineSaidTo } from '../../users/access';
import { AUTHORS } from '../../users/authors';
import type { FromWorkflow } from '../../users/workflows';

export const UNREAD = 'unread';

const MAX_UNREAD = 100;
const MAX_WORDS_CHARS = 2000;
const WORDS_ONLY = { ...NO_TEXT, textChars: MAX_WORDS_CHARS, textOnly: true };
/** Enough for the few turns between two calls of the model, with their tool calls. */
const NEWEST = { end: 'newest', limit: 60, maxBytes: 2 ** 19, brief: true } as const;
/** Enough for a reply, with the question and the tool calls before it. */
const JUST_BEFORE = { ...NEWEST, limit: 8, maxBytes: 2 ** 16 };

export interface UnreadTurn extends Origin, FromWorkflow {
	at: number;
	/** Whether its message may expire or be trimmed before the model's next regular call. */
	goes?: 'soon' | 'later';
}

export interface Unread {
	/** Oldest first. */
	words: UnreadTurn[];
	turnsSinceCall: number;
	/** A worker is asking the model until then. */
	busyUntil?: number;
	/** Why the latest call was of no use. */
	failure?: string;
	/** What the user said before this time has expired under User Time to Live. */
	since?: number;
}

/** An unread turn with the user's words, as its conversation has them now. */
export interface Words extends UnreadTurn {
	text: string;
	position: Position;
	/** What the bot or a colleague had just said to them. It is never a source. */
	before?: string;
	/** When its conversation expires. */
	expiresAt?: number;
}

/** Words that can go within so many seconds or turns are read at once, and not in five turns. */
const SOON = { seconds: 7 * 86_400, turns: 5 };

export function whenWordsGo({ ttlSeconds, maxTurns }: Retention): UnreadTurn['goes'] {
	const isSoon = (ttlSeconds || Infinity) <= SOON.seconds || (maxTurns || Infinity) <= SOON.turns;
	return isSoon ? 'soon' : ttlSeconds ? 'later' : undefined;
}

type Read = Pick<Snapshot, 'documents'>;

/**
 * Each turn renews this document's lifetime. So where it is missing, all that the user said longer ago
 * than their time to live has expired, or they are new.
 */
export function unreadIn({ retention, now }: StoreScope, read: Read): Unread {
	const { userTtlSeconds } = retention;
	const since = userTtlSeconds ? Math.floor(now() - userTtlSeconds * 1000) : undefined;
	return jsonIn<Unread>(read, UNREAD) ?? { words: [], turnsSinceCall: 0, since };
}

export function unreadChanges(unread: Unread): DocumentChanges {
	// Format 2 kept the text here, and a worker that still runs on it expects the field.
	const words = unread.words
		.toSorted((a, b) => a.at - b.at)
		.slice(-MAX_UNREAD)
		.map((turn) => ({ ...turn, text: '' }));
	return { put: { [UNREAD]: jsonDocument({ ...unread, words }) } };
}

function wordsAmong(entries: ReadEntry[], user: User, turn: UnreadTurn): Words | undefined {
	const own = entries.filter((entry) => entry.turn === turn.turn && isOwnWords(entry, user.id));
	const text = own.map(({ message }) => textOf(message?.content ?? '')).join('\n');
	return own[0] && { ...turn, text: cutToChars(text, MAX_WORDS_CHARS), position: own[0].position };
}

/** The words of those turns that are near the end of their conversations, in one round trip. */
export async function recentWords(scope: StoreScope, user: User, turns: UnreadTurn[]) {
	const keys = [...new Set(turns.map(({ conversation }) => conversation))];
	if (keys.length === 0) return [];
	const reads = keys.map((storedKey) => ({ storedKey, query: { entries: NEWEST } }));
	const found = new Map<UnreadTurn, Words>();
	for (const [index, { entries, expiresAt }] of (await scope.store.readMany(reads)).entries()) {
		const page = await readEntries(entries, WORDS_ONLY);
		for (const turn of turns.filter(({ conversation }) => conversation === keys[index])) {
			const words = wordsAmong(page, user, turn);
			if (words) found.set(turn, { ...words, expiresAt });
		}
	}
	return turns.flatMap((turn) => found.get(turn) ?? []);
}

/** The words of those turns that are still stored, however far back. */
export async function allWords(scope: StoreScope, user: User, turns: UnreadTurn[]) {
	const found: ReadEntry[] = [];
	for (const storedKey of new Set(turns.map(({ conversation }) => conversation))) {
		const wanted = turns.filter(({ conversation }) => conversation === storedKey);
		const missing = new Set(wanted.map(({ turn }) => turn));
		const reading = { ...WORDS_ONLY, firstPage: NEWEST.limit };
		for await (const { entries } of pagesOf(scope.store.sessionAt(storedKey), 'newest', reading)) {
			found.unshift(...entries.filter((entry) => wanted.some(({ turn }) => turn === entry.turn)));
			// The page's oldest save may go on in the next page.
			for (const { turn } of entries) if (turn !== entries[0]?.turn) missing.delete(turn);
			if (missing.size === 0) break;
		}
	}
	return turns.flatMap((turn) => wordsAmong(found, user, turn) ?? []);
}

/** The same words, each with the message that it may answer, in one round trip. */
export async function withLinesBefore(scope: StoreScope, user: User, words: Words[]) {
	if (words.length === 0) return [];
	const reads = await scope.store.readMany(
		words.map(({ conversation: storedKey, position: before }) => ({
			storedKey,
			query: { entries: { ...JUST_BEFORE, before }, documents: [AUTHORS] },
		})),
	);
	const lines: Array<string | undefined> = [];
	for (const read of reads) {
		const line = lineSaidTo(user.id, {
			...read,
			entries: await readEntries(read.entries, WORDS_ONLY),
		});
		lines.push(line && textOf(line.content));
	}
	return words.map((each, index): Words => ({ ...each, before: lines[index] }));
}

/** This also stops a call that is under way: it stores no fact from a turn that is no longer listed. */
function without({ scope, read }: OnShelf, isGone: (turn: Origin) => boolean) {
	const unread = unreadIn(scope, read);
	const words = unread.words.filter((turn) => !isGone(turn));
	return words.length < unread.words.length ? unreadChanges({ ...unread, words }) : undefined;
}

const WITHOUT_TAKEN_BACK = {
	fate: 'part goes',
	changes: (context: OnShelf, event: Events['edited' | 'deleted']) =>
		without(context, (turn) => takesBack(event, context.user.id, turn)),
} as const;

function withTurns(unread: Unread, turns: UnreadTurn[]): Unread {
	const known = new Set(unread.words.map(({ turn }) => turn));
	const added = [...new Map(turns.map((each) => [each.turn, each])).values()].filter(
		({ turn }) => !known.has(turn),
	);
	const words = [...unread.words, ...added].sort((a, b) => a.at - b.at);
	return { ...unread, words, turnsSinceCall: unread.turnsSinceCall + added.length };
}

/** What a visitor said before they signed in is read like anything else of theirs. */
function withLinkedTurns({ scope, user, read }: OnShelf, event: Events['conversationLinked']) {
	const { userTtlSeconds: ttlSeconds } = scope.retention;
	if (user.id !== event.userId || ttlSeconds === undefined || event.said.length === 0)
		return undefined;
	const { conversation } = event;
	const turns = event.said.map((said) => ({
		...said,
		conversation,
		goes: whenWordsGo(scope.retention),
	}));
	return { ...unreadChanges(withTurns(unreadIn(scope, read), turns)), ttlSeconds };
}

function withThoseOf({ scope, read }: OnShelf, from: Read) {
	if (!from.documents.has(UNREAD)) return undefined;
	const [own, theirs] = [unreadIn(scope, read), unreadIn(scope, from)];
	// The later of the two, so that nothing comes back that had expired under either key.
	const since =
		Math.max((read.documents.has(UNREAD) && own.since) || 0, theirs.since ?? 0) || undefined;
	return unreadChanges(withTurns({ ...own, since }, theirs.words));
}

export const UNREAD_KIND: UserKind = {
	name: 'Unread messages',
	home: 'user',
	holds: 'nobody',
	documents: [UNREAD],
	on: {
		trimmed: NOT_SHOWN,
		expired: NOT_SHOWN,
		edited: WITHOUT_TAKEN_BACK,
		overridden: WITHOUT_TAKEN_BACK,
		deleted: WITHOUT_TAKEN_BACK,
		forgotten: {
			fate: 'part goes',
			changes: (context, { rewrite }) =>
				rewrite && without(context, (turn) => touches(rewrite, turn)),
		},
		userErased: GOES,
		conversationLinked: { fate: 'follows', changes: withLinkedTurns },
		userMerged: { fate: 'follows' },
	},
	moved: withThoseOf,
	exported: async ({ scope, user, read }) => ({
		unread: (await allWords(scope, user, unreadIn(scope, read).words)).map((words) => ({
			key: keyOf(words.conversation, scope.namespace),
			text: words.text,
			at: isoOf(words.at),
		})),
	}),
};
