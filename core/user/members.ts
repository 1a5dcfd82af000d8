// Who has written in a session.
import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../documents';
import type { Observer } from '../observer';
import type { Scope } from '../scope';
import type { Snapshot } from '../stores/contract';
import type { User } from './user';

export const USERS = 'users';

export interface Members {
	ids: string[];
	/** Stays when one of them is erased: a group is still a group. */
	shared: boolean;
	/** The Session Key, which a stored key does not always give back. */
	key: string;
	/** The session's, for what is kept of it elsewhere. */
	ttlSeconds: number;
}

type Read = Pick<Snapshot, 'documents'>;

export function membersIn(read: Read): Members | undefined {
	return jsonIn<Members>(read, USERS);
}

/** Whether anyone but this user has written in the session. */
export function isShared(read: Read, user: User): boolean {
	const { ids = [], shared = false } = membersIn(read) ?? {};
	return shared || ids.some((id) => id !== user.id);
}

export function withMembers(
	read: Read,
	{ key, retention: { ttlSeconds } }: Pick<Scope, 'key' | 'retention'>,
	change: (ids: string[]) => string[],
): DocumentChanges {
	const before = membersIn(read);
	const ids = [...new Set(change(before?.ids ?? []))];
	const members: Members = { ids, shared: !!before?.shared || ids.length > 1, key, ttlSeconds };
	return {
		expect: { documents: versionsIn(read, USERS) },
		put: { [USERS]: jsonDocument(members) },
	};
}

export function warnOfSharing(observer: Observer): void {
	observer.warn(
		"More than one user has written in this conversation, so the model is shown nobody's facts or other conversations. In group chats, leave the User Key empty.",
	);
}
