// The user's messages that the facts model has yet to read. Only their places are stored here, and their
// text is read from there. So the text disappears with its message, however that comes about.
import {
	type Appended,
	type Events,
	type Origin,
	takesBack,
	touches,
} from '../../lifecycle/events';
import { type DefinedDocument, defineMetadata, type OfUser } from '../../lifecycle/kinds';
import { isFromUser, isWordless } from '../../messages/message';
import { keyOf } from '../../scope/keys';
import type { Scope, StoreScope } from '../../scope/scope';
import { userWithId } from '../../scope/user';
import type { DocumentsRead } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { update } from '../../storage/update';
import { isoOf } from '../../text/time';
import { authorsAmong, isOwnWords } from '../../users/access';
import { translateUnread } from './transfer';
import { expiryUnder, type UnreadTurn } from './unread-turn';
import { allWords } from './unread-words';

const MAX_UNREAD = 100;

export interface UnreadState {
	/** Oldest first. */
	turns: UnreadTurn[];
	/** A worker is asking the model until then. */
	busyUntil?: number;
	/** Why the latest call was of no use. */
	failure?: string;
	/** What the user said before this time has expired under User Time to Live. */
	since?: number;
}

/** Formats 2 and 3 had other names for three fields. Format 2 also kept each turn's text, which is dropped. */
type StoredUnread = Omit<UnreadState, 'turns'> & {
	turns?: UnreadTurn[];
	words?: Array<UnreadTurn & { turn?: string; goes?: UnreadTurn['expiry'] }>;
};

function upgrade({ words = [], turns, busyUntil, failure, since }: StoredUnread): UnreadState {
	const older = words.map(({ conversation, turn, at, workflow, goes }) => ({
		conversation,
		saveId: turn,
		at,
		workflow,
		expiry: goes,
	}));
	return { turns: turns ?? older, busyUntil, failure, since };
}

/**
 * Each turn renews the document's lifetime. So where it is missing, either the user is new, or all that
 * they said longer ago than their time to live has expired.
 */
export function unreadIn({ retention, now }: StoreScope, read: DocumentsRead): UnreadState {
	const { userTtlSeconds } = retention;
	const since = userTtlSeconds ? Math.floor(now() - userTtlSeconds * 1000) : undefined;
	return Unread.from(read) ?? { turns: [], since };
}

export function storeUnread(tx: Transaction, unread: UnreadState): void {
	const turns = unread.turns.toSorted((a, b) => a.at - b.at).slice(-MAX_UNREAD);
	tx.set(Unread, { ...unread, turns });
}

export function withTurns(unread: UnreadState, turns: UnreadTurn[]): UnreadState {
	const known = new Set(unread.turns.map(({ saveId }) => saveId));
	const distinct = new Map(turns.map((each) => [each.saveId, each]));
	const added = [...distinct.values()].filter(({ saveId }) => !known.has(saveId));
	return {
		...unread,
		turns: [...unread.turns, ...added],
	};
}

/** Lists a save as unread for each user who has said something in it. */
async function listAsUnread(scope: Scope, appended: Appended): Promise<void> {
	const { store, namespace, session, retention } = scope;
	if (retention.userTtlSeconds === undefined || appended.isHistory) return;
	const spoken = appended.messages.filter(({ message }) => message && !isWordless(message.content));
	for (const id of new Set(authorsAmong(spoken))) {
		const said = spoken.find((message) => isOwnWords(message, id));
		if (!said) continue;
		const unreadTurn: UnreadTurn = {
			conversation: session.storedKey(),
			saveId: appended.saveId,
			at: Math.round(scope.now()),
			workflow: said.workflow,
			expiry: expiryUnder(retention),
		};
		const reading = {
			documents: [Unread],
			loaded: id === scope.user?.id ? appended.loaded.shelf : undefined,
			unlessErasedSince: appended.userGenerations.find((user) => user.id === id)?.generation,
		};
		await update(userWithId(store, namespace, id).shelf, reading, (tx) => {
			storeUnread(tx, withTurns(unreadIn(scope, tx.read), [unreadTurn]));
			tx.renewLifetime(retention.userTtlSeconds);
		});
	}
}

/** This also stops a call that is under way, which stores no fact from a turn that is no longer listed. */
function removeTurns(tx: Transaction, isGone: (turn: Origin) => boolean): void {
	const unread = tx.get(Unread);
	if (unread?.turns.some(isGone))
		storeUnread(tx, { ...unread, turns: unread.turns.filter((turn) => !isGone(turn)) });
}

function removeTakenBack(
	tx: Transaction,
	event: Events['edited' | 'deleted'],
	{ user }: OfUser,
): void {
	removeTurns(tx, (turn) => takesBack(event, user.id, turn));
}

/** A turn of which only the reply was forgotten is still read. */
function removeForgotten(
	tx: Transaction,
	{ rewrite }: Events['forgotten'],
	{ user }: OfUser,
): void {
	if (!rewrite) return;
	const own = rewrite.replaced.filter(({ before }) => isOwnWords(before, user.id));
	const saveIds = new Set(own.map(({ before }) => before.saveId));
	removeTurns(tx, (turn) => touches({ conversation: rewrite.conversation, saveIds }, turn));
}

/** What a visitor said before they signed in is read like anything else of theirs. */
function addLinkedTurns(
	tx: Transaction,
	event: Events['conversationLinked'],
	{ scope, user }: OfUser,
): void {
	const { retention } = scope;
	if (user.id !== event.userId || retention.userTtlSeconds === undefined) return;
	const turns = event.replaced
		.filter(({ after }) => after.saveId && isFromUser(after.message))
		.map(({ after: { saveId, at = scope.now(), workflow } }) => ({
			conversation: event.conversation,
			saveId,
			at,
			workflow,
			expiry: expiryUnder(retention),
		}));
	if (turns.length === 0) return;
	storeUnread(tx, withTurns(unreadIn(scope, tx.read), turns));
	tx.renewLifetime(retention.userTtlSeconds);
}

function mergeUnread(tx: Transaction, oldShelf: Page, { scope }: OfUser): void {
	const theirs = Unread.from(oldShelf);
	if (!theirs) return;
	// The later of the two, so that nothing comes back that had expired under either key.
	const since = Math.max(tx.get(Unread)?.since ?? 0, theirs.since ?? 0) || undefined;
	storeUnread(tx, withTurns({ ...unreadIn(scope, tx.read), since }, theirs.turns));
}

export const Unread: DefinedDocument<UnreadState | undefined> = defineMetadata<
	UnreadState | undefined
>({
	name: 'unread',
	home: 'user',
	empty: () => undefined,
	upgrade,
	on: {
		edited: removeTakenBack,
		overridden: removeTakenBack,
		deleted: removeTakenBack,
		forgotten: removeForgotten,
		conversationLinked: addLinkedTurns,
	},
	merge: mergeUnread,
	// A second import must not list the turns again that have been read since the first.
	transfer: { translate: translateUnread, join: (own) => own },
	afterAppend: { run: listAsUnread, failure: 'no facts will be learned from it' },
	async exported(read, { scope, user }) {
		const unread = await allWords(scope, user, unreadIn(scope, read).turns);
		return {
			unread: unread.map(({ conversation, text, at }) => ({
				key: keyOf(conversation, scope.namespace),
				text,
				at: isoOf(at),
			})),
		};
	},
});
