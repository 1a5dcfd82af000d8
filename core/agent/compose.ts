// The one place that divides a token limit, and that orders what the model is given.
import { hasWithheldKnowledge, KNOWLEDGE, knowledgeIn } from '../features/facts/knowledge';
import { type Known, showKnowledge } from '../features/facts/show';
import type { FactsSource } from '../features/facts/source';
import { unreadIn } from '../features/facts/unread';
import { ConversationDetails } from '../features/hand-off/details';
import type { Recalled } from '../features/recall';
import { ManifestDocument } from '../features/recall/stored/segments';
import { conversationsToSearch } from '../features/recall/user-conversations';
import type { Message } from '../messages/message';
import { joinTurns } from '../messages/repair';
import type { Vector } from '../models/vectors';
import { type Report, warnOfUnreadable } from '../runtime/observer';
import type { Scope } from '../scope/scope';
import type { AnyDocument } from '../storage/documents';
import type { Page } from '../storage/paging';
import { mayShowPrivate } from '../users/access';
import { Authors } from '../users/authors';
import { followMerge } from '../users/merged-keys';
import { warnOfWithheld } from '../users/workflows';
import { quotedFrom } from '../view/quoted';
import type { RecentSource } from '../view/source';
import type { Timestamps } from '../view/timestamps';
import type { Shown } from './kept-histories';

export interface Composition {
	/** 0 for no limit. */
	maxTokens: number;
	timestamps: Timestamps;
	recent: RecentSource;
	/** The fewest tokens that the recent turns need. */
	leastRecentTokens: number;
	recallTokens?: number;
	facts?: { source: FactsSource; tokens: number };
}

export interface View extends Report {
	messages: Message[];
}

export interface Composed {
	view: View;
	shown: Shown;
	/** The conversation may be shown what its user said elsewhere. */
	isPrivate: boolean;
	head: Page;
	/** The user's shelf as it was read. */
	shelf?: Page;
	nextOrdinal?: number;
}

/** A smaller share would hold only its heading. */
const LEAST_USEFUL_TOKENS = 30;
/** The token limit for the agent's own notes when Learn Facts, which normally sets it, is off. */
const NOTES_TOKENS = 400;

/** Facts and recall keep their shares even when unused, so that the number of recent turns is steady. */
function divide({ maxTokens, leastRecentTokens, recallTokens = 0 }: Composition, factTokens = 0) {
	const limit = maxTokens || Infinity;
	let recent = limit;
	const take = (wanted: number, share: number) => {
		const room = Math.floor(Math.min(wanted, limit * share, recent - leastRecentTokens));
		if (room < Math.min(wanted, LEAST_USEFUL_TOKENS)) return 0;
		recent -= room;
		return room;
	};
	const rooms = { facts: take(factTokens, 1 / 4), recall: take(recallTokens, 1 / 2) };
	return { ...rooms, recent };
}

/**
 * Builds the history for the model. Its most stable parts come first, so that providers' prompt caches
 * keep working.
 */
export async function compose(
	scope: Scope,
	composition: Composition,
	question: string | undefined,
	/** Users whose messages the agent is answering together with its own user's. */
	otherWriters: string[],
): Promise<Composed> {
	const { user, observer } = scope;
	const { timestamps, facts, recallTokens } = composition;
	let rooms = divide(composition, facts?.tokens);
	if ((recallTokens && !rooms.recall) || (facts?.tokens && !rooms.facts)) {
		observer.warn(
			'The token limit is too small to leave room for recalled turns or facts. Raise it.',
		);
	}

	const documents: AnyDocument[] = user ? [Authors] : [];
	if (question && rooms.recall) documents.push(ManifestDocument);
	if (scope.userName) documents.push(ConversationDetails);
	const readRecent = () => composition.recent.read({ room: rooms.recent, timestamps, documents });
	const givenUserId = user?.id;
	const [first, shelf, listed] = await Promise.all([
		readRecent(),
		user && followMerge(scope, user, KNOWLEDGE),
		user && question && rooms.recall ? conversationsToSearch(user) : undefined,
	]);
	// If the User Key was merged, the list is that of the old key, and Recall reads the right one itself.
	const conversations = user?.id === givenUserId ? listed : undefined;
	const notes =
		shelf && !facts ? knowledgeIn(scope, shelf).facts.filter(({ byAgent }) => byAgent) : [];
	// Notes get a share only where there are some. Under a limit, the recent turns must then be fitted again.
	if (notes.length > 0) rooms = divide(composition, NOTES_TOKENS);
	const recent = notes.length > 0 && composition.maxTokens ? await readRecent() : first;
	const { head, turns, summary, nextOrdinal } = recent;
	const entriesInView = turns.flatMap((turn) => turn.entries);
	warnOfUnreadable(observer, entriesInView);
	const audience = { otherWriters, inView: entriesInView };
	const isPrivate = !!user && (await mayShowPrivate(scope, user.id, head, audience));
	if (isPrivate && shelf && hasWithheldKnowledge(scope, shelf)) warnOfWithheld(scope);

	let recalling: Promise<Recalled> | Recalled = { messages: [], turns: 0, quoted: [] };
	let vector: Promise<Vector | undefined> | undefined;
	if (question && rooms.recall && (head.entries.length > 0 || isPrivate)) {
		// The search libraries load only for those who use them.
		const { embedQuestion, recall } = await import('../features/recall');
		vector = embedQuestion(scope, { question, session: scope.session });
		recalling = recall(scope, {
			question,
			vector,
			head,
			before: turns[0]?.position,
			tokens: rooms.recall,
			elsewhere:
				isPrivate && shelf ? { since: unreadIn(scope, shelf).since, conversations } : undefined,
		});
	}
	const showFacts = async (): Promise<Known | undefined> => {
		if (!isPrivate || !shelf) return undefined;
		const request = { question, vector: await vector, room: rooms.facts };
		if (facts) return await facts.source.show(shelf, { ...request, turns });
		if (notes.length === 0) return undefined;
		return await showKnowledge(notes, [], {
			...request,
			canSearch: true,
			timeZone: scope.timeZone,
			now: scope.now(),
		});
	};
	// Both read messages from the store, so they run side by side.
	const [recalled, known] = await Promise.all([recalling, showFacts()]);

	const inView = turns.map((turn) => turn.messages);
	// The newest turn stays next to the question, which often refers to it.
	const messages = joinTurns([
		known?.messages ?? [],
		summary?.messages ?? [],
		...inView.slice(0, -1),
		recalled.messages,
		...inView.slice(-1),
	]);
	const recalledTurns = recallTokens === undefined ? undefined : recalled.turns;
	const view = {
		messages,
		turns: turns.length,
		parts: { facts: known?.messages, summary: summary?.messages, recalled: recalled.messages },
		summary: summary?.text,
		recalledTurns,
		facts: known?.facts.map(({ text }) => text),
		factsLeftOut: known?.leftOut,
	};
	const conversation = scope.session.storedKey();
	const own = entriesInView
		.filter(({ forgotten }) => !forgotten)
		.map((entry) => quotedFrom(conversation, entry));
	const shown = {
		quoted: [...own, ...recalled.quoted, ...(known?.words.flatMap(({ quoted }) => quoted) ?? [])],
		factIds: known?.facts.map(({ id }) => id) ?? [],
		hasSummary: summary !== undefined,
		revision: head.revision,
	};
	return { view, shown, isPrivate, head, shelf, nextOrdinal };
}
