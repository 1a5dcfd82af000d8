import { randomUUID } from 'node:crypto';

import { commitOf, versionsIn } from '../storage/documents';
import { messageOf } from '../util/errors';
import type { Page } from '../storage/paging';
import { encodeEntry, type MessageRecord, type Stamp } from '../messages/codec';
import { isFromUser, isWordless, kindOf, type Message } from '../messages/message';
import { normalize } from '../messages/normalize';
import { activeDirectory, type Scope } from '../scope/scope';
import { pacedMap } from '../util/batches';
import type { Commit } from '../storage/contract';
import { localKey } from '../storage/keys';
import { authorsAmong, authorsOf, isOwnWords, usersOf } from '../users/access';
import { AUTHORS, type Authors, authorsChanges, authorsIn, withAuthors } from '../users/authors';
import { changeKnowledge } from '../features/facts/knowledge';
import { readPerson } from '../users/merged-keys';
import { type UnreadTurn, whenWordsGo } from '../features/facts/unread';
import { userWithId } from '../scope/user';
import { noteUserName } from '../features/hand-off/details';
import { trim } from './retention';
import {
	commitUnlessErased,
	listUnder,
	type Loaded,
	mustBeListedAsWaiting,
	type TurnStart,
} from './turn-start';

export interface NewMessage extends Pick<Stamp, 'users' | 'forgotten'> {
	record: MessageRecord;
	/** Now when missing. Null for a message whose time nobody knows. */
	at?: number | null;
	/** Whose turn it is: the scope's user when missing, and nobody's when null. */
	user?: string | null;
}

export interface Appending extends Loaded {
	/** Nothing is stored if something has been erased since one of these. */
	starts?: TurnStart[];
	ordinal?: number;
	/** The ID of the save, where something names it already. */
	turn?: string;
	/** They are not being said now, so no facts are learned from them. */
	isHistory?: boolean;
	/** An agent has answered them, as opposed to a gate or a colleague storing them. */
	isAgentsTurn?: boolean;
	/** Part of the same commit. The append fails with its expectations. */
	also?: Omit<Commit, 'id' | 'append'>;
}

interface Attributed extends Omit<NewMessage, 'user'>, Pick<Stamp, 'workflow' | 'guest'> {
	message?: Message;
	user?: string;
}

/** Only the bot's own turn can take a time to live away. A colleague's node may simply lack the setting. */
function lifetimeAfter({ retention }: Scope, messages: Attributed[], how: Appending) {
	const has = (type: Message['type']) =>
		messages.some(({ message }) => message?.type === type && !kindOf(message));
	return retention.ttlSeconds || (has('human') && has('ai') && !how.isHistory ? 0 : undefined);
}

async function commitFor(
	scope: Scope,
	turn: string,
	messages: Attributed[],
	how: Appending,
): Promise<Commit> {
	const { store, namespace, execution } = scope;
	const now = Math.round(scope.now());
	const common = { ordinal: how.ordinal, execution, namespace: localKey(namespace) || undefined };
	const append = await pacedMap(messages, ({ record, message: _message, at = now, ...stamp }) =>
		encodeEntry(store.layout, record, { turn, at: at ?? undefined, ...stamp, ...common }),
	);
	const own = {
		append,
		ttlSeconds: lifetimeAfter(scope, messages, how),
		listing: { directory: activeDirectory(namespace), at: append.at(-1)?.at ?? now },
	};
	// A store knows a repeated append by the ID in its stamps.
	return { ...commitOf(own, how.also), id: turn };
}

/** Puts in the place of each key that was merged the one that it leads to. */
async function followMerges(scope: Scope, messages: Attributed[]): Promise<void> {
	for (const id of new Set(messages.flatMap(usersOf))) {
		const { person } = await readPerson(scope, userWithId(scope.store, scope.namespace, id));
		const current = (other: string) => (other === id ? person.id : other);
		for (const message of messages)
			Object.assign(message, {
				user: message.user && current(message.user),
				users: message.users?.map(current),
			});
	}
}

/** The record of authors once these messages are stored. `head` has the newest entry. */
function authorsAfter(
	scope: Scope,
	head: Page,
	before: Authors,
	added: Attributed[],
	how: Appending,
): Authors {
	const authors = withAuthors(before, authorsAmong(added));
	if (how.isAgentsTurn && scope.workflow) authors.workflow = scope.workflow;
	const isSigningIn = before.ids.length === 0 && authors.ids.length > 0;
	if (isSigningIn) authors.anonymousUpTo = head.entries.at(-1)?.position.toString();
	return authors;
}

/** Stores messages and records their authors, in one commit. */
async function commitWithAuthors(scope: Scope, turn: string, given: Attributed[], how: Appending) {
	let written = { users: [] as string[], at: 0 };
	const stored = await commitUnlessErased(scope, { ...how, documents: [AUTHORS] }, async (head) => {
		const recorded = authorsIn(head)?.ids ?? [];
		// A merge takes the old key out of the record, so those in it need no look.
		if (given.flatMap(usersOf).some((id) => !recorded.includes(id)))
			await followMerges(scope, given);
		const authors = authorsAfter(scope, head, await authorsOf(scope, head), given, how);
		for (const message of given) message.workflow = authors.workflow ?? scope.workflow;
		// What a colleague adds is the customer's to erase, if the node's User Key is the customer's.
		const messages = given.map(({ user, ...rest }) =>
			user !== undefined && authors.ids.includes(user) ? { ...rest, user } : rest,
		);
		const commit = await commitFor(scope, turn, messages, how);
		const users = new Set(messages.flatMap((each) => ('user' in each ? each.user : [])));
		written = { users: [...users], at: commit.listing?.at ?? 0 };
		const newcomers = authors.ids.filter((id) => !recorded.includes(id));
		const isNews = newcomers.length > 0 || authors.workflow !== authorsIn(head)?.workflow;
		// The record may have expired with the conversation since the load. The next try then writes it again.
		const stillRecorded = { expect: { documents: versionsIn(head, AUTHORS) } };
		const record = isNews ? authorsChanges(head, authors) : stillRecorded;
		return { commit: { ...commitOf(commit, record), id: turn }, newcomers };
	});
	if (!stored) return false;
	await listUnder(scope, written.users, written.at).catch((error: unknown) =>
		scope.observer.warn(
			`The turn was stored, but not listed as the user's latest: ${messageOf(error)}`,
		),
	);
	return true;
}

/** Lists the turn as unread for each user who has said something in it. */
async function noteUnread(scope: Scope, turn: string, messages: Attributed[], how: Appending) {
	const { store, namespace, session, retention } = scope;
	const unreadTurn: UnreadTurn = {
		conversation: session.storedKey(),
		turn,
		at: Math.round(scope.now()),
		workflow: messages[0]?.workflow,
		goes: whenWordsGo(retention),
	};
	const spoken = messages.filter(({ message }) => message && !isWordless(message.content));
	for (const id of new Set(authorsAmong(spoken))) {
		if (!spoken.some((message) => isOwnWords(message, id))) continue;
		const began = how.starts?.flatMap(({ users }) => users).find((user) => user.id === id);
		await changeKnowledge(
			scope,
			userWithId(store, namespace, id),
			({ unread }) => {
				const words = [...unread.words, unreadTurn];
				return { unread: { ...unread, words, turnsSinceCall: unread.turnsSinceCall + 1 } };
			},
			{
				read: id === scope.user?.id ? how.shelf : undefined,
				generation: began?.generation,
				ttlSeconds: retention.userTtlSeconds,
			},
		);
	}
}

/**
 * Stores messages whole or not at all. Gives false when the conversation or one of their authors was
 * erased meanwhile, or when an expectation of `also` failed.
 */
export async function appendMessages(scope: Scope, given: NewMessage[], how: Appending = {}) {
	const { session, retention, runtime, observer } = scope;
	const { turn = randomUUID() } = how;
	const messages = await pacedMap(given, ({ user = scope.user?.id, ...rest }): Attributed => {
		const message = normalize(rest.record);
		const isGuest = how.isAgentsTurn && scope.identifiesUsers && !user && isFromUser(message);
		const guest = isGuest || undefined;
		return { ...rest, user: user ?? undefined, message, workflow: scope.workflow, guest };
	});
	const [start, ...moreStarts] = how.starts ?? [];
	const isPlain =
		messages.every(({ user, users }) => user === undefined && !users) &&
		moreStarts.length === 0 &&
		!(start && (start.users.length > 0 || mustBeListedAsWaiting(scope, start)));
	const unlessDeleted = { expect: { generation: start?.generation } };
	const stored = isPlain
		? await session.commit({
				...commitOf(unlessDeleted, await commitFor(scope, turn, messages, how)),
				id: turn,
			})
		: await commitWithAuthors(scope, turn, messages, how);
	if (!stored) return false;

	const warning = (what: string) => (error: unknown) =>
		observer.warn(`The turn was stored, but ${what}: ${messageOf(error)}`);
	const lifetime = lifetimeAfter(scope, messages, how);
	if (lifetime !== undefined) runtime.forgetAfter(session.id, lifetime * 1000);
	if (retention.userTtlSeconds !== undefined && !how.isHistory)
		await noteUnread(scope, turn, messages, how).catch(warning('no facts will be learned from it'));
	const isSpeakers = ({ message, user }: Attributed) =>
		isFromUser(message) && user === scope.user?.id;
	if (scope.userName && !how.isHistory && messages.some(isSpeakers))
		await noteUserName(scope, how.head).catch(warning('the User Name was not'));
	if (retention.maxTurns) await trim(scope).catch(warning('older ones were not deleted'));
	return true;
}
