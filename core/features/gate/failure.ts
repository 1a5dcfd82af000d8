// A conversation has failed when its customer may be without an answer. It stays so until someone answers.
import { isAnswer } from '../../conversation/delivery';
import { type DefinedDocument, defineMetadata } from '../../lifecycle/kinds';
import type { Scope, StoreScope } from '../../scope/scope';
import type { Directory } from '../../storage/contract';
import type { Page } from '../../storage/paging';
import type { Transaction } from '../../storage/transaction';

const OPEN_DIRECTORY = 'open ';
const MAX_UNANSWERED = 200;

/** A message that is in the history without an answer. */
export interface Unanswered {
	token?: string;
	/** The digest of its message ID. */
	id?: string;
	/** A branch without the agent had it and may have acted on it, so a redelivery must not repeat that. */
	mayBeHandled?: true;
}

interface FailureState {
	at: number;
	unanswered: Unanswered[];
}

export const Failure: DefinedDocument<FailureState | undefined> = defineMetadata<
	FailureState | undefined
>({
	name: 'failure',
	home: 'conversation',
	directory: OPEN_DIRECTORY,
	empty: () => undefined,
	transfer: { afterImport: listAsOpenNow },
});

export function openDirectoryName({ namespace }: StoreScope): string {
	return OPEN_DIRECTORY + JSON.stringify(namespace);
}

/**
 * The conversations that have failed, or may yet. No code runs when a worker is killed, so each is listed
 * as its message arrives. List takes those out again that turned out well.
 */
export function openConversations(scope: StoreScope): Directory {
	return scope.store.directory(openDirectoryName(scope));
}

/** Lists the conversation in the update's own commit. Messages that are appended later take that place. */
export function listAsOpen(tx: Transaction, scope: Scope): void {
	tx.changeLog({ listing: { directory: openDirectoryName(scope), at: Math.round(tx.now) } });
}

/** For an update that appends messages, since a commit lists its conversation in only one directory. */
export function listAsOpenAfterCommit(tx: Transaction, scope: Scope): void {
	const listed = { storedKey: scope.session.storedKey(), at: Math.round(tx.now) + 1 };
	tx.afterCommit(() => openConversations(scope).raise([listed]));
}

export function listAsOpenNow(scope: Scope): Promise<void> {
	const listed = { storedKey: scope.session.storedKey(), at: Math.round(scope.now()) };
	return openConversations(scope).raise([listed]);
}

export function markFailed(tx: Transaction, scope: Scope, messages: Unanswered[] = []): void {
	const added = messages.map(({ token, id, mayBeHandled }) => ({ token, id, mayBeHandled }));
	const unanswered = [...(tx.get(Failure)?.unanswered ?? []), ...added].slice(-MAX_UNANSWERED);
	tx.set(Failure, { at: Math.round(scope.now()), unanswered });
	listAsOpenAfterCommit(tx, scope);
}

export function clearFailure(tx: Transaction): void {
	if (tx.get(Failure)) tx.remove(Failure);
}

/** Ends a failure that was about these messages alone, now that a branch has handled them. */
export function clearFailureOf(tx: Transaction, handled: Unanswered[]): void {
	const unanswered = tx.get(Failure)?.unanswered ?? [];
	const isHandled = ({ token }: Unanswered) => handled.some((said) => said.token === token);
	if (unanswered.length > 0 && unanswered.every(isHandled)) tx.remove(Failure);
}

/** For a page with the newest entries and `Failure`. An agent that has no gate answers without clearing it. */
export function hasFailed(page: Page): boolean {
	const failure = Failure.from(page);
	if (!failure) return false;
	return !page.entries.some(({ message, at = 0 }) => isAnswer(message) && at > failure.at);
}
