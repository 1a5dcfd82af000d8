// The two ways to empty a conversation: deleting it, and putting other messages in the place of its own.
import {
	applyInConversation,
	applyToWriters,
	Counts,
	documentsFor,
	pendingUsersIn,
} from '../lifecycle/apply';
import type { SaveIds } from '../lifecycle/events';
import type { MessageRecord } from '../messages/codec';
import type { Scope } from '../scope/scope';
import type { User } from '../scope/user';
import { FIRST_POSITION, LAST_POSITION } from '../storage/contract';
import type { Page } from '../storage/paging';
import { readFrom, update } from '../storage/update';
import { scanForAuthors } from '../users/access';
import { Authors } from '../users/authors';
import { appendIn } from './append';

/** The record of authors can be missing after an eviction or an expiry. The stamps still name them. */
async function writersOf(scope: Scope, read: Page, isInDoubt: boolean) {
	const authors = Authors.from(read) ?? (isInDoubt ? await scanForAuthors(scope) : undefined);
	// A conversation that has expired no longer knows its authors, so the caller's user counts too.
	return { authors, userIds: [...(authors?.ids ?? []), ...(scope.user ? [scope.user.id] : [])] };
}

/** Deletes a conversation with all that was derived from it, and gives how many messages it had. */
export async function eraseConversation(scope: Scope, removed?: Counts): Promise<number> {
	const read = await readFrom(scope.session, {
		documents: [Authors, ...documentsFor(scope, 'deleted')],
	});
	const { userIds } = await writersOf(scope, read, true);
	const writers = [...userIds, ...pendingUsersIn(scope, read)];
	const conversation = scope.session.storedKey();
	const occurrence = { name: 'deleted', event: { conversation }, removed } as const;
	// The shelves are changed while the conversation still names its users, and again afterwards, for
	// whatever was copied there in between.
	await applyToWriters(scope, occurrence, writers);
	const [messages = 0] = await scope.store.eraseMany([{ storedKey: conversation }]);
	await applyToWriters(scope, occurrence, writers);
	return messages;
}

/** Replaces all messages. What does not derive from them, such as a pause, stays. */
export async function overrideMessages(scope: Scope, records: MessageRecord[]): Promise<void> {
	const { session, store } = scope;
	const reading = {
		documents: [Authors, ...documentsFor(scope, 'overridden')],
	};
	await update(session, reading, async (tx) => {
		const isInDoubt = !tx.has(Authors) && !!(await store.mayHaveEvicted?.());
		const { authors, userIds } = await writersOf(scope, tx.read, isInDoubt);
		const event = { conversation: session.storedKey(), leavesNoMessage: records.length === 0 };
		await applyInConversation(tx, scope, { name: 'overridden', event }, userIds);
		tx.changeLog({ dropFrom: FIRST_POSITION });
		// The new messages are usually a digest of the old, so in a group they may hold anyone's words.
		const whose = authors?.shared ? { user: null, users: authors.ids } : undefined;
		const messages = records.map((record) => ({ record, ...whose }));
		await appendIn(tx, scope, messages, { isHistory: true });
	});
}

/** Removes the facts whose source is in these saves, and leaves the conversation as it is. */
export async function takeBackSaves(
	scope: Scope,
	userIds: string[],
	saveIds: SaveIds,
	removed?: Counts,
): Promise<void> {
	const event = {
		conversation: scope.session.storedKey(),
		from: LAST_POSITION,
		movedFrom: LAST_POSITION,
		moved: [],
		replaced: [],
		saveIds,
		takenBack: new Map(userIds.map((id) => [id, saveIds])),
		deletedFiles: [],
		leavesNoMessage: false,
	};
	await applyToWriters(scope, { name: 'edited', event, removed }, userIds);
}

/** Removes the facts whose source is a turn that was not stored after all. */
export async function takeBackTurn(scope: Scope, user: User, saveId: string): Promise<void> {
	await takeBackSaves(scope, [user.id], new Set([saveId]));
}
