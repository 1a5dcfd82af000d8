import { randomUUID } from 'node:crypto';

import { commitOf } from '../documents';
import { messageOf } from '../errors';
import { encodeEntry, type MessageRecord, type Stamp } from '../messages/codec';
import { isFromUser } from '../messages/marks';
import { textOf } from '../messages/message';
import { normalize } from '../messages/normalize';
import type { Scope } from '../scope';
import type { Commit } from '../stores/contract';
import { localKey } from '../stores/keys';
import { type Beginning, commitAsUsers } from '../user/joining';
import { forgetOrigins } from '../user/knowledge';
import { noteWords } from '../user/unread-words';
import { userWithId } from '../user/user';
import { trim } from './retention';

export interface NewMessage extends Pick<Stamp, 'user'> {
	record: MessageRecord;
	/** Now when missing. Null for a message whose time nobody knows. */
	at?: number | null;
}

export interface Appending extends Beginning {
	ordinal?: number;
	/** They are not the words of the user who is speaking now, so no facts are learned from them. */
	isHistory?: boolean;
	/** Part of the same commit. The append fails with its expectations. */
	also?: Omit<Commit, 'id' | 'append'>;
}

/** The directory of a namespace's sessions, by last activity. */
export function activeDirectory(namespace: string): string {
	return `active ${JSON.stringify(namespace)}`;
}

function commitFor(scope: Scope, messages: NewMessage[], how: Appending): Commit {
	const { store, namespace, execution, retention } = scope;
	const [turn, now] = [randomUUID(), Math.round(scope.now())];
	const common = { ordinal: how.ordinal, execution, namespace: localKey(namespace) || undefined };
	const append = messages.map(({ record, at = now, user = scope.user?.id }) =>
		encodeEntry(store.layout, record, { turn, at: at ?? undefined, user, ...common }),
	);
	const own = {
		expect: { generation: how.generation },
		append,
		ttlSeconds: retention.ttlSeconds,
		listing: { directory: activeDirectory(namespace), at: append.at(-1)?.at ?? now },
	};
	// A store knows a repeated append by the ID in its stamps.
	return { ...commitOf(own, how.also), id: turn };
}

function wordsOfUser(messages: NewMessage[]): string {
	const said = messages.map(({ record }) => normalize(record)).filter(isFromUser);
	return said.map(({ content }) => textOf(content)).join('\n');
}

/** The user's words are noted for facts first, so that whoever deletes the turn finds them too. */
async function withWordsNoted(
	scope: Scope,
	{ turn, text }: { turn: string; text: string },
	how: Appending,
	store: () => Promise<boolean>,
): Promise<boolean> {
	const { session, user, retention } = scope;
	if (!user || !text.trim()) return await store();
	// A stored key is exact only after the session's first call.
	if (!how.head) await session.read({});
	const said = { conversation: session.storedKey(), turn, at: Math.round(scope.now()), text };
	const change = {
		read: how.shelf,
		generation: how.userGeneration,
		ttlSeconds: retention.userTtlSeconds,
	};
	if (!(await noteWords(user, said, change))) return false;
	let stored = false;
	try {
		stored = await store();
	} finally {
		// When the store has failed, its first error is the one to tell.
		if (!stored) await forgetOrigins(user, (origin) => origin.turn === turn).catch(() => {});
	}
	return stored;
}

/**
 * Stores messages whole or not at all. Gives false when the conversation or its user was erased
 * meanwhile, or when an expectation of `also` failed.
 */
export async function appendMessages(scope: Scope, messages: NewMessage[], how: Appending = {}) {
	const { store, session, namespace, retention, runtime, observer } = scope;
	const commit = commitFor(scope, messages, how);
	const ids = new Set(messages.flatMap(({ user = scope.user?.id }) => user ?? []));
	const users = [...ids].map((id) => userWithId(store, namespace, id));
	const learns = retention.userTtlSeconds !== undefined && !how.isHistory;
	const words = { turn: commit.id, text: learns ? wordsOfUser(messages) : '' };
	const stored = await withWordsNoted(scope, words, how, () =>
		users.length > 0 ? commitAsUsers(scope, users, commit, how) : session.commit(commit),
	);
	if (!stored) return false;

	runtime.forgetAfter(session.id, retention.ttlSeconds * 1000);
	if (retention.maxTurns) {
		await trim(scope).catch((error: unknown) =>
			observer.warn(`The turn was stored, but older ones were not deleted: ${messageOf(error)}`),
		);
	}
	return true;
}
