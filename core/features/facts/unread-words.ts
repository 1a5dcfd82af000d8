// Reads the words of a user's unread turns from their conversations.
import { textOf } from '../../messages/message';
import { cutToChars } from '../../messages/tokens';
import type { ReadEntry } from '../../messages/turns';
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Position, Session } from '../../storage/contract';
import { NO_TEXT, pageAt, pagesOf, readEntries } from '../../storage/paging';
import { isOwnWords, lineSaidTo } from '../../users/access';
import { Authors } from '../../users/authors';
import { type Quoted, quotedFrom } from '../../view/quoted';
import type { UnreadTurn } from './unread-turn';

const MAX_WORDS_CHARS = 2000;
/** A turn starts with at most so many of the user's messages. */
const MAX_IN_A_TURN = 20;
const WORDS_ONLY = { ...NO_TEXT, textChars: MAX_WORDS_CHARS, textOnly: true };
/** Enough for the few turns between two calls of the model, with their tool calls. */
const NEWEST = { end: 'newest', limit: 60, maxBytes: 2 ** 19, brief: true } as const;
/** Enough for a reply, with the question and the tool calls before it. */
const JUST_BEFORE = { ...NEWEST, limit: 8, maxBytes: 2 ** 16 };

/** An unread turn with the user's words, as its conversation has them now. */
export interface Words extends UnreadTurn {
	text: string;
	position: Position;
	/** What the bot or a colleague had just said to them. It is never a source. */
	before?: string;
	quoted: Quoted[];
}

function wordsAmong(entries: ReadEntry[], user: User, turn: UnreadTurn): Words | undefined {
	const own = entries.filter((entry) => entry.saveId === turn.saveId && isOwnWords(entry, user.id));
	const text = own.map(({ message }) => textOf(message?.content ?? '')).join('\n');
	const quoted = own.map((entry) => quotedFrom(turn.conversation, entry));
	return (
		own[0] && {
			...turn,
			text: cutToChars(text, MAX_WORDS_CHARS),
			position: own[0].position,
			quoted,
		}
	);
}

/** The words of those turns that are near the end of their conversations, in one round trip. */
export async function recentWords(scope: StoreScope, user: User, turns: UnreadTurn[]) {
	const keys = [...new Set(turns.map(({ conversation }) => conversation))];
	if (keys.length === 0) return [];
	const reads = keys.map((storedKey) => ({ storedKey, query: { entries: NEWEST } }));
	const found = new Map<UnreadTurn, Words>();
	for (const [index, { entries }] of (await scope.store.readMany(reads)).entries()) {
		const page = await readEntries(entries, WORDS_ONLY);
		for (const turn of turns.filter(({ conversation }) => conversation === keys[index])) {
			const words = wordsAmong(page, user, turn);
			if (words) found.set(turn, words);
		}
	}
	return turns.flatMap((turn) => found.get(turn) ?? []);
}

/** The entries of those turns that say where they are. */
async function entriesNear(session: Session, turns: UnreadTurn[]): Promise<ReadEntry[]> {
	const placed = turns.filter(({ near }) => near !== undefined);
	const saveIds = new Set(placed.map(({ saveId }) => saveId));
	const positions = placed.flatMap(({ near = '' }) =>
		Array.from({ length: MAX_IN_A_TURN }, (_, n) => BigInt(near) + BigInt(n)),
	);
	if (positions.length === 0) return [];
	const { entries } = await pageAt(session, [...new Set(positions)], WORDS_ONLY);
	return entries.filter(({ saveId }) => saveIds.has(saveId));
}

/** The words of those turns that are still stored, however far back. */
export async function allWords(scope: StoreScope, user: User, turns: UnreadTurn[]) {
	const found: ReadEntry[] = [];
	for (const storedKey of new Set(turns.map(({ conversation }) => conversation))) {
		const wanted = turns.filter(({ conversation }) => conversation === storedKey);
		const missing = new Set(wanted.map(({ saveId }) => saveId));
		const nearby = await entriesNear(scope.store.sessionAt(storedKey), wanted);
		found.push(...nearby);
		for (const { saveId } of nearby) missing.delete(saveId);
		if (missing.size === 0) continue;
		const sought = new Set(missing);
		const reading = { ...WORDS_ONLY, firstPage: NEWEST.limit };
		for await (const { entries } of pagesOf(scope.store.sessionAt(storedKey), 'newest', reading)) {
			found.unshift(...entries.filter(({ saveId }) => sought.has(saveId)));
			// The page's oldest save may continue on the next page.
			for (const { saveId } of entries) if (saveId !== entries[0]?.saveId) missing.delete(saveId);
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
			query: { entries: { ...JUST_BEFORE, before }, documents: [Authors.name] },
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
