// The one place that divides a token limit, and that orders what the model is given.
import { hasWithheldKnowledge, KNOWLEDGE, knowledgeIn } from '../features/facts/knowledge';
import { type Known, showKnowledge } from '../features/facts/show';
import type { FactsSource } from '../features/facts/source';
import { unreadIn } from '../features/facts/unread';
import { chooseFiles, type PassedFiles, type ShownFile } from '../features/files/show';
import { ConversationDetails } from '../features/hand-off/details';
import { ReplyRoute } from '../features/hand-off/route';
import type { Recalled } from '../features/recall';
import { ManifestDocument } from '../features/recall/stored/segments';
import { conversationsToSearch } from '../features/recall/user-conversations';
import { type Message, textOf } from '../messages/message';
import { joinTurns } from '../messages/repair';
import { countMessages } from '../messages/tokens';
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
import { withFirstLine } from '../view/shown-turn';
import type { Recent, RecentRequest, RecentSource } from '../view/source';
import { type Timestamps, TODAY_TOKENS, todayLine } from '../view/timestamps';
import { shortenedToolsIn } from '../view/tool-results';
import type { Shown } from './kept-histories';

export interface Composition {
	/** The limit on all parts together. 0 for no limit. */
	maxTokens: number;
	timestamps: Timestamps;
	recent: RecentSource;
	/** The limit on a summary and the turns beside it. */
	recentTokens?: number;
	/** Missing for a caller that takes no files. */
	passedFiles?: PassedFiles;
	recallTokens?: number;
	facts?: { source: FactsSource; tokens: number };
}

export interface View extends Report {
	messages: Message[];
	/** The tools whose results were shortened, one for each result. Missing when there are none. */
	shortenedResults?: string[];
	/** How many turns lost their tool calls or a part of their text. Missing when none did. */
	cutTurns?: number;
}

export interface Composed {
	view: View;
	shown: Shown;
	/** The files whose contents are to be added to the view. */
	files: ShownFile[];
	/** The conversation may be shown what its user said elsewhere. */
	isPrivate: boolean;
	head: Page;
	/** The user's shelf as it was read. */
	shelf?: Page;
	nextOrdinal?: number;
}

/** A smaller share would hold only its heading. */
const LEAST_USEFUL_TOKENS = 30;
const LEAST_ROOM_FOR_BOTH = 300;
/** The most of a token limit that files may take. */
const FILES_SHARE = 3 / 4;
/** The token limit for the agent's own notes when Learn Facts, which normally sets it, is off. */
const NOTES_TOKENS = 400;

function roomOfConversation({ maxTokens, recentTokens = Infinity }: Composition) {
	return maxTokens && maxTokens < recentTokens
		? { room: maxTokens, setting: 'Max Size of What the Model Sees' }
		: { room: recentTokens, setting: 'Max Token Limit' };
}

/** Reads the conversation. Under a limit on the whole, its older turns make room for its newest files. */
async function readConversation(
	scope: Scope,
	composition: Composition,
	reading: Pick<RecentRequest, 'documents' | 'isAskedAgain'>,
) {
	const { maxTokens, timestamps, passedFiles } = composition;
	const request = { ...roomOfConversation(composition), timestamps, ...reading };
	const recent = await composition.recent.read(request);
	const room = maxTokens ? Math.floor(maxTokens * FILES_SHARE) : Infinity;
	const files = await chooseFiles(scope, recent.turns, passedFiles, room);
	const left = maxTokens - files.tokens;
	if (!maxTokens || files.tokens === 0 || left >= request.room) return { ...recent, files };
	return { ...(await composition.recent.read({ ...request, room: left })), files };
}

/** Under a limit on the whole, the conversation comes first, then the facts, and then Recall. */
async function divideRest(
	{ observer }: Scope,
	{ maxTokens }: Composition,
	{ summary, turns, today, files }: Recent & { files: { tokens: number } },
	wanted: { facts: number; recall: number },
) {
	if (!maxTokens || wanted.facts + wanted.recall === 0) return wanted;
	const conversation = [...(summary?.messages ?? []), ...turns.flatMap(({ messages }) => messages)];
	const needsToday = today === 'wanted' || (today === 'needless' && wanted.recall > 0);
	let left =
		maxTokens -
		files.tokens -
		(await countMessages(conversation)) -
		(needsToday ? TODAY_TOKENS : 0);
	const take = (tokens: number, most: number) => {
		const room = Math.min(tokens, Math.floor(most));
		if (room < Math.min(tokens, LEAST_USEFUL_TOKENS)) return 0;
		left -= room;
		return room;
	};
	// The facts may need far less than their size, so they leave Recall half of the rest.
	const facts = take(wanted.facts, wanted.recall && left >= LEAST_ROOM_FOR_BOTH ? left / 2 : left);
	const recall = take(wanted.recall, left);
	if ((wanted.facts && !facts) || (wanted.recall && !recall)) {
		observer.warn(
			'The conversation leaves no room for recalled turns or facts. Raise Max Size of What the Model Sees, or give the model fewer turns.',
		);
	}
	return { facts, recall };
}

/** The newest turn with the excerpts before it, and today's date if dated text needs it and nothing else tells it. */
function ending(
	scope: Scope,
	{ turns, today }: Recent,
	excerpts: Message[],
	hasFacts: boolean,
): Message[][] {
	const newest = turns.findLast(({ messages }) => messages.length > 0)?.messages ?? [];
	// The facts end with today's date.
	if (hasFacts || today === 'told') return [excerpts, newest];
	const line = todayLine({ now: scope.now(), timeZone: scope.timeZone });
	const [quoted] = excerpts;
	if (quoted)
		return [excerpts.with(0, { ...quoted, content: `${textOf(quoted.content)}\n${line}` }), newest];
	const [question] = newest;
	return [question && today === 'wanted' ? newest.with(0, withFirstLine(question, line)) : newest];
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
	isAskedAgain?: RecentRequest['isAskedAgain'],
): Promise<Composed> {
	const { user, observer } = scope;
	const { facts, recallTokens } = composition;
	const recalls = !!question && !!recallTokens;

	const documents: AnyDocument[] = user ? [Authors] : [];
	if (recalls) documents.push(ManifestDocument);
	if (scope.userName) documents.push(ConversationDetails);
	if (scope.route) documents.push(ReplyRoute);
	const givenUserId = user?.id;
	const [recent, shelf, listed] = await Promise.all([
		readConversation(scope, composition, { documents, isAskedAgain }),
		user && followMerge(scope, user, KNOWLEDGE),
		user && recalls ? conversationsToSearch(user) : undefined,
	]);
	// If the User Key was merged, the list is that of the old key, and Recall reads the right one itself.
	const conversations = user?.id === givenUserId ? listed : undefined;
	const notes =
		shelf && !facts ? knowledgeIn(scope, shelf).facts.filter(({ byAgent }) => byAgent) : [];
	const { head, turns, summary, nextOrdinal } = recent;
	const entriesInView = turns.flatMap((turn) => turn.entries);
	warnOfUnreadable(observer, entriesInView);
	const audience = { otherWriters, inView: entriesInView };
	const isPrivate = !!user && (await mayShowPrivate(scope, user.id, head, audience));
	if (isPrivate && shelf && hasWithheldKnowledge(scope, shelf)) warnOfWithheld(scope);

	const factTokens = facts?.tokens ?? (notes.length > 0 ? NOTES_TOKENS : 0);
	const rooms = await divideRest(scope, composition, recent, {
		facts: isPrivate ? factTokens : 0,
		recall: recalls ? recallTokens : 0,
	});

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

	const inView = turns.map((turn) => turn.messages).filter(({ length }) => length > 0);
	// The newest turn stays next to the question, which often refers to it.
	const messages = joinTurns([
		known?.messages ?? [],
		summary?.messages ?? [],
		...inView.slice(0, -1),
		...ending(scope, recent, recalled.messages, !!known?.messages.length),
	]);
	const recalledTurns = recallTokens === undefined ? undefined : recalled.turns;
	const shortenedResults = shortenedToolsIn(messages);
	const view = {
		messages,
		turns: turns.length,
		parts: { facts: known?.messages, summary: summary?.messages, recalled: recalled.messages },
		summary: summary?.text,
		recalledTurns,
		shortenedResults: shortenedResults.length > 0 ? shortenedResults : undefined,
		cutTurns: recent.cutTurns || undefined,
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
	return { view, shown, files: recent.files.shown, isPrivate, head, shelf, nextOrdinal };
}
