// Adds messages to a conversation, whole or not at all.
import { randomUUID } from 'node:crypto';

import type { Appended } from '../lifecycle/events';
import { kindsAt } from '../lifecycle/kinds';
import { encodeEntry, type MessageRecord, type Stamp } from '../messages/codec';
import { isFromUser, kindOf, type Message } from '../messages/message';
import { normalize } from '../messages/normalize';
import { keyForStamp } from '../scope/keys';
import { activeDirectory, type Scope } from '../scope/scope';
import { userWithId } from '../scope/user';
import { localKey } from '../storage/keys';
import { NO_TEXT, type Page } from '../storage/paging';
import { Transaction } from '../storage/transaction';
import { readFrom, update } from '../storage/update';
import { authorsAmong, loadAuthors, usersOf } from '../users/access';
import { Authors, withAuthors } from '../users/authors';
import { readPerson } from '../users/merged-keys';
import { pacedMap } from '../util/batches';
import { messageOf } from '../util/errors';
import { progressOf } from './progress';
import { trim } from './retention';
import { isIntactSince, listUnder, mustBeListedAsWaiting, type TurnStart } from './turn-start';

export interface NewMessage extends Pick<Stamp, 'users' | 'forgotten' | 'saveId' | 'receivedIn'> {
	record: MessageRecord;
	/** Now when missing. Null for a message whose time nobody knows. */
	at?: number | null;
	/** Whose turn it is: the scope's user when missing, and nobody's when null. */
	user?: string | null;
}

export interface AppendOptions {
	/** Nothing is stored if the conversation or one of its writers has been erased since one of these. */
	starts?: TurnStart[];
	/** The turn's number, for a window that moves in steps. */
	ordinal?: number;
	/** The ID of the save, where something names it already. */
	saveId?: string;
	/** They are not being said now, so no facts are learned from them. */
	isHistory?: boolean;
	/** An agent has answered them, as opposed to a gate or a colleague storing them. */
	isAgentsTurn?: boolean;
	/** What the turn's load has read, which saves reading it again. */
	loaded?: Appended['loaded'];
}

/** A message with the stamp that it will get. */
interface Attributed
	extends Omit<NewMessage, 'user'>, Pick<Stamp, 'user' | 'workflow' | 'guest' | 'progress'> {
	message?: Message;
}

/** What an update must read of a conversation, for `appendIn` to need no read of its own. */
export const NEWEST_ENTRY = { ...NO_TEXT, end: 'newest', count: 1 } as const;

/** It reads a few entries, because an edit may have deleted the one that had the latest progress. */
function readNewest({ session }: Scope): Promise<Page> {
	return readFrom(session, { documents: [], entries: { ...NEWEST_ENTRY, count: 8 } });
}

function attribute(scope: Scope, given: NewMessage[], options: AppendOptions) {
	return pacedMap(given, ({ user = scope.user?.id, ...rest }): Attributed => {
		const message = normalize(rest.record);
		const isGuest = options.isAgentsTurn && scope.identifiesUsers && !user && isFromUser(message);
		const guest = isGuest || undefined;
		const others = [...new Set(rest.receivedIn)].filter((id) => id !== scope.execution);
		const receivedIn = others.length > 0 ? others : undefined;
		return {
			...rest,
			user: user ?? undefined,
			message,
			workflow: scope.workflow,
			guest,
			receivedIn,
		};
	});
}

/** Only the bot's own turn can take a time to live away. A colleague's node may simply lack the setting. */
function lifetimeAfter({ retention }: Scope, messages: Attributed[], options: AppendOptions) {
	const has = (type: Message['type']) =>
		messages.some(({ message }) => message?.type === type && !kindOf(message));
	const isBotsTurn = has('human') && has('ai') && !options.isHistory;
	return retention.ttlSeconds || (isBotsTurn ? 0 : undefined);
}

/** Stamps the last message with the progress, if one of these reads of the newest entries tells it. */
function stampProgress(messages: Attributed[], now: number, heads: Array<Page | undefined>): void {
	const last = messages.at(-1);
	if (!last) return;
	const dated = messages.map(({ message, at = now }) => ({ message, at }));
	for (const head of heads)
		last.progress ??= head && progressOf([...head.entries, ...dated], head.more);
}

async function encodeTurn(
	scope: Scope,
	saveId: string,
	messages: Attributed[],
	options: AppendOptions,
	newest: Page | undefined,
) {
	const { store, namespace, execution } = scope;
	const now = Math.round(scope.now());
	stampProgress(messages, now, [newest, options.loaded?.head]);
	const common = {
		saveId,
		ordinal: options.ordinal,
		execution,
		namespace: localKey(namespace) || undefined,
		key: keyForStamp(scope.session, scope.key),
	};
	const append = await pacedMap(messages, ({ record, message: _message, at = now, ...stamp }) =>
		encodeEntry(store.layout, record, { ...common, at: at ?? undefined, ...stamp }),
	);
	return {
		append,
		ttlSeconds: lifetimeAfter(scope, messages, options),
		listing: { directory: activeDirectory(namespace), at: append.at(-1)?.at ?? now },
	};
}

/** Replaces each User Key that was merged with the one that it leads to. */
async function followMerges(scope: Scope, messages: Attributed[]): Promise<void> {
	for (const id of new Set(messages.flatMap(usersOf))) {
		const { person } = await readPerson(scope, userWithId(scope.store, scope.namespace, id));
		const current = (other: string) => (other === id ? person.id : other);
		for (const message of messages) {
			message.user &&= current(message.user);
			message.users &&= message.users.map(current);
		}
	}
}

/** Adds the messages' writers to the record of authors. Gives those who were not in it. */
async function recordAuthors(
	tx: Transaction,
	scope: Scope,
	messages: Attributed[],
	options: AppendOptions,
) {
	const recorded = tx.get(Authors);
	const recordedIds = recorded?.ids ?? [];
	// A merge takes the old key out of the record, so the keys that are in it need no look-up.
	if (messages.flatMap(usersOf).some((id) => !recordedIds.includes(id)))
		await followMerges(scope, messages);

	const needsEntries = recordedIds.length === 0 && !tx.hasReadEntries;
	const head = needsEntries
		? await readFrom(scope.session, { documents: [Authors], entries: NEWEST_ENTRY })
		: tx.read;
	const before = await loadAuthors(scope, head);
	const authors = withAuthors(before, authorsAmong(messages));
	if (options.isAgentsTurn && scope.workflow) authors.workflow = scope.workflow;
	const isSigningIn = before.ids.length === 0 && authors.ids.length > 0;
	if (isSigningIn) authors.anonymousUpTo = head.entries.at(-1)?.position.toString();

	for (const message of messages) {
		message.workflow = authors.workflow ?? scope.workflow;
		// What a colleague adds is the customer's to erase, but only if the node's User Key is the customer's.
		if (message.user !== undefined && !authors.ids.includes(message.user)) message.user = undefined;
	}
	const newcomers = authors.ids.filter((id) => !recordedIds.includes(id));
	if (newcomers.length > 0 || authors.workflow !== recorded?.workflow) tx.set(Authors, authors);
	return newcomers;
}

/** The work that follows a save. It runs side by side, and a failure only warns, because the turn is stored. */
async function afterAppend(
	scope: Scope,
	saveId: string,
	messages: Attributed[],
	options: AppendOptions,
) {
	const { session, retention, runtime, observer } = scope;
	const lifetime = lifetimeAfter(scope, messages, options);
	if (lifetime !== undefined) runtime.forgetAfter(session.id, lifetime * 1000);
	const appended: Appended = {
		saveId,
		messages: messages.map(({ at, ...rest }) => ({ ...rest, at: at ?? undefined })),
		isHistory: !!options.isHistory,
		userGenerations: options.starts?.flatMap(({ users }) => users) ?? [],
		loaded: options.loaded ?? {},
	};
	const kinds = [...kindsAt(scope, 'conversation'), ...kindsAt(scope, 'user')];
	const steps = kinds.flatMap((kind) => kind.afterAppend ?? []);
	if (retention.maxTurns) steps.push({ run: trim, failure: 'older ones were not deleted' });
	await Promise.all(
		steps.map((step) =>
			step
				.run(scope, appended)
				.catch((error: unknown) =>
					observer.warn(`The turn was stored, but ${step.failure}: ${messageOf(error)}`),
				),
		),
	);
}

/**
 * Adds messages to an update that has read `Authors`. The update ends as 'erased' if something was erased
 * since one of `options.starts`.
 */
export async function appendIn(
	tx: Transaction,
	scope: Scope,
	given: NewMessage[],
	options: AppendOptions = {},
): Promise<void> {
	if (given.length === 0) return;
	const messages = await attribute(scope, given, options);
	const hasUsers = messages.some((message) => usersOf(message).length > 0);
	const newcomers = hasUsers ? await recordAuthors(tx, scope, messages, options) : [];
	// A store recognises a repeated append by the ID in its stamps.
	tx.id = options.saveId ?? tx.id;
	// An update that stores a history without having read the old one is replacing that.
	const needsRead = !tx.hasReadEntries && !options.isHistory;
	const known = tx.hasReadEntries ? tx.read : undefined;
	const newest = needsRead ? await readNewest(scope) : known;
	const changes = await encodeTurn(scope, tx.id, messages, options, newest);
	tx.changeLog(changes);

	// In this order, an erasure either finds the conversation in its user's list, or is noticed here.
	await listUnder(scope, newcomers, changes.listing.at);
	const { head, shelf } = options.loaded ?? {};
	const isShelfCurrent = newcomers.length === 0 && tx.read.revision === head?.revision;
	tx.isErased = !(await isIntactSince(
		scope,
		options.starts ?? [],
		tx.read,
		isShelfCurrent ? shelf : undefined,
	));

	const writers = [...new Set(messages.flatMap(({ user }) => user ?? []))];
	const listAsLatest = () =>
		listUnder(scope, writers, changes.listing.at).catch((error: unknown) =>
			scope.observer.warn(
				`The turn was stored, but not listed as the user's latest: ${messageOf(error)}`,
			),
		);
	tx.afterCommit(() => Promise.all([listAsLatest(), afterAppend(scope, tx.id, messages, options)]));
}

/** Without users there is no record of authors to keep, and the commit can check the one start by itself. */
function needsNoRead(scope: Scope, messages: NewMessage[], starts: TurnStart[]): boolean {
	const isAnonymous = ({ user = scope.user?.id, users }: NewMessage) => !user && !users;
	const isPlainStart = (start: TurnStart) =>
		start.users.length === 0 && !mustBeListedAsWaiting(scope, start);
	return messages.every(isAnonymous) && starts.length <= 1 && starts.every(isPlainStart);
}

/** Stores messages by themselves. An anonymous turn takes one round trip. */
export async function appendMessages(
	scope: Scope,
	given: NewMessage[],
	options: AppendOptions = {},
): Promise<'done' | 'erased'> {
	const { starts = [], saveId = randomUUID() } = options;
	if (!needsNoRead(scope, given, starts)) {
		const head = options.loaded?.head;
		const reading = { documents: [Authors], entries: NEWEST_ENTRY, loaded: head };
		const { outcome } = await update(scope.session, reading, (tx) =>
			appendIn(tx, scope, given, { ...options, saveId }),
		);
		return outcome;
	}
	const messages = await attribute(scope, given, options);
	const newest = options.isAgentsTurn ? undefined : await readNewest(scope);
	const changes = await encodeTurn(scope, saveId, messages, options, newest);
	const expect = { generation: starts[0]?.generation };
	if (!(await scope.session.commit({ id: saveId, expect, ...changes }))) return 'erased';
	await afterAppend(scope, saveId, messages, options);
	return 'done';
}
