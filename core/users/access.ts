// Whose words are these, and may this conversation see them? Where that is not known, it may not.
import { isFromUser, isToolTraffic, kindOf, type Message } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope/scope';
import type { Position, Snapshot } from '../storage/contract';
import { NO_TEXT, type Page, pagesOf } from '../storage/paging';
import { update } from '../storage/update';
import { Authors, type AuthorsRecord, noAuthors, withAuthors } from './authors';

type Stamped = Pick<ReadEntry, 'message' | 'user' | 'users' | 'forgotten'>;

/** A colleague's message, a note or a reply makes nobody an author, whatever its User Key. */
export function authorOf({ message, user }: Stamped): string | undefined {
	return message?.type === 'human' ? user : undefined;
}

/** Everyone whose words an entry may hold or repeat. Erasing any of them deletes the entry. */
export function usersOf({ user, users = [] }: Pick<Stamped, 'user' | 'users'>): string[] {
	return user === undefined ? users : [user, ...users];
}

/** What the user wrote themselves, and has not had forgotten. */
export function isOwnWords(entry: Stamped, userId: string): boolean {
	return isFromUser(entry.message) && entry.user === userId && !entry.forgotten;
}

/** The authors that some entries show. */
export function authorsAmong(entries: Stamped[]): string[] {
	return entries.flatMap((entry) => authorOf(entry) ?? entry.users ?? []);
}

/** Works the authors out from the stored messages, at the cost of reading them all. */
export async function scanForAuthors({ session, key }: Scope): Promise<AuthorsRecord> {
	let authors = noAuthors(key);
	for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT))
		authors = withAuthors(authors, authorsAmong(entries));
	return authors;
}

/**
 * Who has written in the conversation. `head` is a read of `Authors` and of some entries from one end.
 * A missing record may have been evicted, so it is then made from the messages.
 */
export async function loadAuthors(scope: Scope, head: Page): Promise<AuthorsRecord> {
	const known =
		Authors.from(head) ?? (head.more ? await scanForAuthors(scope) : noAuthors(scope.key));
	return withAuthors(known, authorsAmong(head.entries));
}

/** Whether nobody but this user has written. */
export function isOnlyBy(authors: AuthorsRecord, userId: string): boolean {
	return !authors.shared && authors.ids.every((id) => id === userId);
}

/** A guest who wrote before any user did is taken to be the visitor who then signed in. */
function hasGuestAfterUser({ ids, anonymousUpTo }: AuthorsRecord, entries: ReadEntry[]): boolean {
	const isAfterSigningIn = (position: Position) =>
		anonymousUpTo === undefined || position > BigInt(anonymousUpTo);
	return (
		ids.length > 0 &&
		entries.some(({ guest, user, position }) => guest && !user && isAfterSigningIn(position))
	);
}

/** Stores a record that had to be made again, unless the conversation has changed since `head` was read. */
async function restoreRecord(scope: Scope, head: Page, authors: AuthorsRecord): Promise<void> {
	await update(scope.session, { documents: [Authors], loaded: head }, (tx) => {
		if (tx.read !== head) return;
		tx.set(Authors, authors);
		tx.afterCommit(() => tx.applyTo(head));
	});
}

export interface Audience {
	/** The users who are writing in the conversation right now, beside the speaker. */
	otherWriters: string[];
	/** The entries that the model is given. */
	inView: ReadEntry[];
}

/**
 * Whether the conversation may be shown what its user said elsewhere. A record of its authors that had
 * to be made again is stored, and put into `head`.
 */
export async function mayShowPrivate(scope: Scope, userId: string, head: Page, audience: Audience) {
	const authors = await loadAuthors(scope, head);
	const recorded = Authors.from(head);
	const isRecordIncomplete = recorded ? recorded.ids.length < authors.ids.length : head.more;
	if (isRecordIncomplete) await restoreRecord(scope, head, authors);
	if (authors.ids.length === 0 && head.entries.some(({ message }) => isFromUser(message))) {
		scope.observer.warn(
			"This conversation began without a User Key, so its earlier messages stay out of the user's facts and other conversations. If they are this user's, run Link Conversation on the Conversations node.",
		);
	}
	const isOnlyUser = isOnlyBy(withAuthors(authors, audience.otherWriters), userId);
	if (isOnlyUser && !hasGuestAfterUser(authors, audience.inView)) return true;
	if (isOnlyUser) {
		scope.observer.warn(
			"Someone without a User Key has written in this conversation after this user, so the model is not shown the user's facts or other conversations while that turn is in view. In group chats, leave the User Key empty for everyone.",
		);
		return false;
	}
	scope.observer.warn(
		"More than one user has written in this conversation, so the model is shown nobody's facts or other conversations. In group chats, leave the User Key empty. If only a colleague's message made it so, run Repair Authors on the Conversations node.",
	);
	return false;
}

/**
 * Whether an entry may be quoted in another conversation of this user. `origin` is a read of `Authors`
 * from its own. In a group even a reply to them may repeat what someone else said.
 */
export function mayQuoteElsewhere(
	entry: Stamped,
	userId: string,
	origin: Pick<Snapshot, 'documents'>,
): boolean {
	if (isOwnWords(entry, userId)) return true;
	const authors = Authors.from(origin);
	return entry.user === userId && !entry.forgotten && !!authors && isOnlyBy(authors, userId);
}

/**
 * The last of these entries, if the bot or a colleague said it to this user alone. `page` is a read of
 * `Authors` too. A message without a User Key is taken to be for whoever wrote before it.
 */
export function lineSaidTo(userId: string, page: Page): Message | undefined {
	const last = page.entries.at(-1);
	const authors = Authors.from(page);
	if (!last?.message || last.forgotten || !authors || !isOnlyBy(authors, userId)) return undefined;
	const { message } = last;
	const isSpoken = message.type === 'ai' && !isToolTraffic(message);
	if (!isSpoken || (kindOf(message) ?? 'operator') !== 'operator') return undefined;
	const asker = page.entries.findLast((entry) => isFromUser(entry.message));
	const isTheirs = asker ? isOwnWords(asker, userId) : last.user === userId || !page.more;
	return isTheirs && usersOf(last).every((id) => id === userId) ? message : undefined;
}
