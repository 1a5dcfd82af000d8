// Tells a real conversation or user from one that a wrong key has made.
import { Gate } from '../features/gate/state';
import { kindsAt } from '../lifecycle/kinds';
import { isFromUser } from '../messages/message';
import type { StoreScope } from '../scope/scope';
import type { User } from '../scope/user';
import type { Session } from '../storage/contract';
import { NO_TEXT, OLDEST_ENTRY, pagesOf } from '../storage/paging';
import { readFrom } from '../storage/update';
import { Authors } from '../users/authors';
import { mergedKeysOf } from '../users/merged-keys';

/** A user's list may still have conversations that were deleted, so several are tried. */
const TRIED_CONVERSATIONS = 20;

export interface Presence {
	/** A customer has written in it. Pauses, details and the business's own messages do not count. */
	existed: boolean;
	seenByGate: boolean;
}

export async function presenceOf(session: Session): Promise<Presence> {
	const reading = { ...NO_TEXT, firstPage: 4, documents: [Gate.name] };
	for await (const { entries, documents } of pagesOf(session, 'oldest', reading)) {
		if (documents.has(Gate.name)) return { existed: true, seenByGate: true };
		if (entries.some(({ message }) => isFromUser(message)))
			return { existed: true, seenByGate: false };
	}
	return { existed: false, seenByGate: false };
}

/** Whether the memory has a conversation, a fact or another key of this user. */
export async function userExists(scope: StoreScope, user: User): Promise<boolean> {
	const listed = await user.conversations.page({ limit: TRIED_CONVERSATIONS });
	const query = { entries: OLDEST_ENTRY, documents: [Authors.name, Gate.name] };
	const reads = await scope.store.readMany(listed.map(({ storedKey }) => ({ storedKey, query })));
	if (reads.some(({ entries, documents }) => entries.length + documents.size > 0)) return true;
	const documents = kindsAt(scope, 'user').flatMap((kind) => kind.documents);
	if ((await readFrom(user.shelf, { documents })).documents.size > 0) return true;
	return (await mergedKeysOf(scope, user)).length > 0;
}
