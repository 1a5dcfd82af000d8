// This is apart from the search, so that a load can list the conversations before it loads the search libraries.
import type { CacheKind } from '../../runtime/runtime';
import type { User } from '../../scope/user';
import type { Listed } from '../../storage/contract';
import type { Block } from './stored/block';

const MAX_CONVERSATIONS = 1000;

/** The user's conversations that Recall searches, newest first. */
export function conversationsToSearch(user: User): Promise<Listed[]> {
	return user.conversations.page({ limit: MAX_CONVERSATIONS });
}

/** A user's newest passages in one conversation. Extracts are only cached, and never stored. */
export interface Extract {
	/** The conversation's time in the user's list when the extract was made. */
	at: number;
	/** Missing when the user has no turn there. */
	block?: Block;
	/** The conversation has older turns of theirs than these. */
	isPartial: boolean;
}

/** By the conversation's stored key. */
export type Extracts = Map<string, Extract>;

/** The cache has one entry for each user. */
export const EXTRACTS: CacheKind<Extracts> = { maxBytes: 32 * 2 ** 20 };
