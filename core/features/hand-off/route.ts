// Which channel a conversation is on, and where a reply to it is sent. A colleague's reply starts at the inbox,
// so no trigger can say that.
import { NEWEST_ENTRY } from '../../conversation/append';
import type { Appended } from '../../lifecycle/events';
import { type DefinedDocument, defineDocument, UNAFFECTED } from '../../lifecycle/kinds';
import { isFromUser } from '../../messages/message';
import type { Route, Scope } from '../../scope/scope';
import { FOR_EVER } from '../../storage/documents';
import type { Transaction } from '../../storage/transaction';
import { update } from '../../storage/update';

function isSame(stored: Partial<Route>, route: Route): boolean {
	return (
		stored.channel === route.channel &&
		stored.replyTo === route.replyTo &&
		stored.replyThread === route.replyThread
	);
}

/** For an update that has read `ReplyRoute`. */
export function recordRoute(tx: Transaction, { route }: Scope): void {
	if (route && !isSame(tx.get(ReplyRoute), route)) tx.set(ReplyRoute, route);
}

/** A gate stores the route when a message arrives. Without one, it is stored after the turn. */
async function storeRoute(scope: Scope, { messages, isHistory, loaded }: Appended): Promise<void> {
	const { route } = scope;
	if (!route || isHistory || !messages.some(({ message }) => isFromUser(message))) return;
	if (loaded.head && isSame(ReplyRoute.from(loaded.head), route)) return;
	await update(scope.session, { documents: [ReplyRoute], entries: NEWEST_ENTRY }, (tx) => {
		const wasErased = tx.read.entries.length === 0;
		if (!wasErased) recordRoute(tx, scope);
	});
}

/** `replyTo` may be a phone number, so it is personal data. */
export const ReplyRoute: DefinedDocument<Partial<Route>> = defineDocument<Partial<Route>>({
	name: 'route',
	home: 'conversation',
	empty: () => ({}),
	// It is stored before the first message has left the gate.
	lifetime: () => ({ expiresAt: FOR_EVER }),
	on: {
		trimmed: UNAFFECTED,
		edited: UNAFFECTED,
		overridden: UNAFFECTED,
		forgotten: UNAFFECTED,
		// Where others have written too, their next message stores it again.
		userErased(tx) {
			if (tx.has(ReplyRoute)) tx.remove(ReplyRoute);
		},
		conversationLinked: UNAFFECTED,
		userMerged: UNAFFECTED,
	},
	afterAppend: { run: storeRoute, failure: 'where to send a reply was not' },
	exported: (read, { isTheirs }) =>
		isTheirs && ReplyRoute.isStoredIn(read) ? { route: ReplyRoute.from(read) } : {},
});
