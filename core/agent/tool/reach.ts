// How far the Memory Tool may reach. Nothing that the model passes has a say in this.
import { erasedSince } from '../../conversation/turn-start';
import { KNOWLEDGE } from '../../features/facts/knowledge';
import type { Scope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { firstPage, NO_TEXT, type Page } from '../../storage/paging';
import { mayShowPrivate } from '../../users/access';
import { Authors } from '../../users/authors';
import { followMerge } from '../../users/merged-keys';
import type { TurnNotes } from './turn-notes';

export interface Person {
	user: User;
	/** A read of their facts and unread turns. */
	shelf: Page;
}

/** Gives undefined for an anonymous visitor, in a group, and after an erasure during the run. */
export async function personIn(scope: Scope, notes: TurnNotes): Promise<Person | undefined> {
	const { session, user } = scope;
	if (!user || notes.isPrivate === false) return undefined;
	const [head, shelf] = await Promise.all([
		firstPage(session, 'newest', { ...NO_TEXT, firstPage: 20, documents: [Authors.name] }),
		followMerge(scope, user, KNOWLEDGE),
	]);
	const erased = notes.start ? await erasedSince(scope, notes.start, head, shelf) : [];
	if (erased === 'all' || erased.length > 0) return undefined;
	// Where the agent's memory has loaded, it has judged the turns that are really in view.
	const audience = { otherWriters: [], inView: notes.isPrivate ? [] : head.entries };
	return (await mayShowPrivate(scope, user.id, head, audience)) ? { user, shelf } : undefined;
}
