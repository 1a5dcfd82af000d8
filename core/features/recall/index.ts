// Recall: the passages of older messages that bear on a question, by their words and their meaning.
import type { Message } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Vector } from '../../models/vectors';
import type { Scope, StoreScope } from '../../scope/scope';
import type { Listed, Position } from '../../storage/contract';
import type { Page } from '../../storage/paging';
import type { Period } from '../../text/dates';
import { keepsWorkflowsApart } from '../../users/workflows';
import { type Quoted, quotedFrom } from '../../view/quoted';
import { quote } from './excerpts';
import { find, type Hit } from './searching';
import { startUpkeep } from './upkeep';

export { embedQuestion } from './searching';
export { settle, upkeepDone } from './upkeep';

export interface RecallRequest {
	question: string;
	/** The question's vector, if the caller has already asked for it. */
	vector?: Promise<Vector | undefined>;
	/** The load's read of the newest entries, with the index's manifest. */
	head?: Page;
	/** Turns from this position on are in view already. */
	before?: Position;
	tokens: number;
	/**
	 * Set when the user's other conversations are searched too. `since` leaves out what was said before that
	 * time.
	 */
	elsewhere?: { since?: number; conversations?: Listed[] };
	/** Restricts the search to this period. */
	within?: Period;
}

export interface Recalled {
	messages: Message[];
	turns: number;
	quoted: Quoted[];
}

export interface SearchRequest {
	query: string;
	limit: number;
}

/**
 * Prose has about 4.5 characters to a token. Somewhat more is read, because the last tokens fit only short
 * passages.
 */
const READ_CHARS_PER_TOKEN = 6;
const LEAST_PASSAGES = 30;

/** The excerpts, as a user message and its acknowledgement, within a number of tokens. */
export async function recall(
	scope: Scope,
	{ question, vector, head, before, tokens, elsewhere, within }: RecallRequest,
): Promise<Recalled> {
	const found = await find(scope, {
		question,
		vector,
		head,
		before,
		session: scope.session,
		user: elsewhere && scope.user,
		since: elsewhere?.since,
		conversations: elsewhere?.conversations,
		onlyWorkflow: keepsWorkflowsApart(scope) ? scope.workflow : undefined,
		within,
		withoutTools: scope.policy.toolMessages === 'drop',
		count: LEAST_PASSAGES + Math.ceil(tokens / 15),
		maxSize: tokens * READ_CHARS_PER_TOKEN + 1000,
	});
	startUpkeep(scope, found);
	const { messages, chosen } = await quote(scope, found.hits, question, tokens);
	const quoted = chosen.map(({ session, entry }) => quotedFrom(session.storedKey(), entry));
	const turns = new Set(chosen.map(({ exchange }) => exchange)).size;
	return { messages, turns, quoted };
}

/** One hit for each entry. */
function distinct(hits: Hit[], limit: number): Hit[] {
	return [...new Map(hits.map((hit) => [hit.entry, hit])).values()].slice(0, limit);
}

function searchFor({ query, limit }: SearchRequest) {
	return { question: query, count: LEAST_PASSAGES + limit * 5, matchesOnly: true };
}

/** The conversation's messages that match, best first. */
export async function search(scope: Scope, request: SearchRequest): Promise<ReadEntry[]> {
	const found = await find(scope, { ...searchFor(request), session: scope.session });
	startUpkeep(scope, found);
	return distinct(found.hits, request.limit).map(({ entry }) => entry);
}

/** The user's own messages that match, from all their conversations, best first. */
export async function searchUser(
	scope: StoreScope,
	request: SearchRequest,
): Promise<Array<{ storedKey: string; entry: ReadEntry }>> {
	const { hits } = await find(scope, { ...searchFor(request), user: scope.user, isForOwner: true });
	return distinct(hits, request.limit).map(({ session, entry }) => ({
		storedKey: session.storedKey(),
		entry,
	}));
}
