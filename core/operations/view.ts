// One conversation as the Memory Inbox shows it.
import { runsWaitSince, WaitingRuns } from '../conversation/waiting-runs';
import { Gate, messagesIn } from '../features/gate/state';
import { hasLapsed } from '../features/gate/unanswered';
import { ReplyRoute } from '../features/hand-off/route';
import { Summary } from '../features/summary/document';
import { cutToChars } from '../messages/tokens';
import { isDerived } from '../scope/keys';
import type { Route, Scope } from '../scope/scope';
import { type User, userWithId } from '../scope/user';
import { pagesOf } from '../storage/paging';
import { isoOf } from '../text/time';
import { isWithinNamespace, type Overview, previewsOf } from './overview';
import { InboxReplies, openRepliesIn, type OpenReply } from './reply';
import { type PlainMessage, plainMessagesOf, toPlainFile } from './transcript';
import { factsOf, knownAbout } from './user-facts';

const MAX_CHATS = 20;
const PAGE_ENTRIES = 50;
const SHOWN = { textChars: 20_000, resultChars: 4000, textOnly: true };

export interface ConversationView extends Overview {
	summary: string | null;
	/** What the customer has written that still is at the Message Gate. */
	pending: Array<Pick<PlainMessage, 'text' | 'at' | 'files'>>;
	channel: Route['channel'] | null;
	openReplies: OpenReply[];
	/** Set while an agent's run waits for an approval. */
	runWaitingSince: string | null;
	/** Changes whenever its messages do. */
	version: string;
	hasLapsedMessages: boolean;
}

/** Gives undefined for a key that has no conversation, or that reaches into another namespace. */
export async function viewConversation(scope: Scope): Promise<ConversationView | undefined> {
	const { session } = scope;
	// Only a read makes the stored key exact.
	await session.read({});
	const storedKey = session.storedKey();
	const [preview] = await previewsOf(
		scope,
		[{ storedKey, at: 0 }],
		[Summary, Gate, WaitingRuns, ReplyRoute, InboxReplies],
	);
	if (!preview?.overview || !isWithinNamespace(scope, preview)) return undefined;
	const { page, overview } = preview;
	const gate = Gate.from(page);
	return {
		...overview,
		key: scope.key,
		summary: Summary.from(page)?.text ?? null,
		pending: messagesIn(gate)
			.filter(({ isRecorded }) => !isRecorded)
			.map(({ text, at, uploads }) => ({ text, at: isoOf(at), files: uploads?.map(toPlainFile) })),
		channel: ReplyRoute.from(page).channel ?? null,
		openReplies: openRepliesIn(page),
		runWaitingSince: isoOf(runsWaitSince(page)),
		version: `${page.revision} ${page.entries.at(-1)?.position}`,
		hasLapsedMessages: hasLapsed(gate, page.now),
	};
}

/** The one user who has written in it, if there is one. */
export function userOfView(
	{ store, namespace }: Scope,
	{ userKey: id }: Overview,
): User | undefined {
	if (id === null) return undefined;
	return { ...userWithId(store, namespace, id), key: isDerived(id) ? undefined : id };
}

export interface Person {
	facts: Awaited<ReturnType<typeof factsOf>>;
	/** How many of their messages the facts model has yet to read. */
	unreadMessages: number;
	/** Their latest conversations. */
	conversations: Overview[];
}

export async function personOf(scope: Scope, user: User): Promise<Person> {
	const latest = await previewsOf(scope, await user.conversations.page({ limit: MAX_CHATS }));
	const theirs = latest.filter(({ userIds }) => userIds.includes(user.id));
	return {
		...(await knownAbout(scope, user)),
		conversations: theirs.flatMap(({ overview }) => overview ?? []),
	};
}

export interface Transcript {
	messages: Array<PlainMessage & { id: string }>;
	/** The position of the oldest entry that was read. */
	from?: string;
	hasOlder: boolean;
}

/** The newest messages, back to the position `from` at least. With `older`, a page beyond it too. */
export async function transcriptOf(
	{ session }: Scope,
	{ from, older }: { from?: bigint; older?: boolean },
): Promise<Transcript> {
	const found: Array<Transcript['messages']> = [];
	let oldest: string | undefined;
	let beyond = 0;
	const result = (hasOlder: boolean) => ({
		messages: found.reverse().flat(),
		from: oldest,
		hasOlder,
	});
	const reading = { ...SHOWN, firstPage: PAGE_ENTRIES + 1 };
	for await (const { entries } of pagesOf(session, 'newest', reading)) {
		for (const entry of entries.toReversed()) {
			const isBeyond = from === undefined || entry.position < from;
			const isEnough = (older ? beyond : found.length) >= PAGE_ENTRIES;
			if (isBeyond && isEnough) return result(true);
			if (isBeyond) beyond++;
			oldest = String(entry.position);
			const messages = plainMessagesOf(entry, true);
			found.push(
				messages.map(({ shownText, ...message }, part) => ({
					...message,
					text: cutToChars(shownText ?? message.text, 2 * SHOWN.textChars),
					id: `${oldest}.${part}`,
				})),
			);
		}
	}
	return result(false);
}
