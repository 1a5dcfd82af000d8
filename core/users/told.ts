// Whom a message without a User Key was said to. A colleague's usually has none.
import { isToolTraffic, kindOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { Snapshot } from '../storage/contract';
import { isOnlyBy, usersOf } from './access';
import { Authors } from './authors';

/** Whether the user, the bot or a colleague said it, as opposed to a tool, a note or a sub-agent. */
export function isSpoken({ message }: ReadEntry): boolean {
	if (message?.type !== 'human' && message?.type !== 'ai') return false;
	return (kindOf(message) ?? 'operator') === 'operator';
}

/**
 * Whether a colleague or the bot said this without a User Key, in a conversation that is this user's
 * alone, and after they had signed in. `origin` is a read of `Authors` from that conversation.
 */
export function wasToldTo(
	entry: ReadEntry,
	userId: string,
	origin: Pick<Snapshot, 'documents'>,
): boolean {
	const { message, position, forgotten } = entry;
	if (message?.type !== 'ai' || isToolTraffic(message) || !isSpoken(entry)) return false;
	const authors = Authors.from(origin);
	if (forgotten || usersOf(entry).length > 0 || !authors?.ids.includes(userId)) return false;
	const { anonymousUpTo } = authors;
	const isAfterSigningIn = anonymousUpTo === undefined || position > BigInt(anonymousUpTo);
	return isAfterSigningIn && isOnlyBy(authors, userId);
}
