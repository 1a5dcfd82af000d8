// A reply from the Memory Inbox. The owner's workflow sends it, and only then is it part of the history.
import { appendMessages } from '../conversation/append';
import { withFields } from '../conversation/delivery';
import { readRecent } from '../conversation/recent';
import { recordSent } from '../features/gate/colleague';
import { clearFailure, Failure } from '../features/gate/failure';
import { sentAmong } from '../features/gate/outgoing';
import { SEEN_UNTIL, updatePausedLists } from '../features/hand-off/paused-lists';
import { defineMetadata } from '../lifecycle/kinds';
import { authorNameOf, isFromUser, kindOf } from '../messages/message';
import type { Scope } from '../scope/scope';
import { type DocumentsRead, expiresAfter } from '../storage/documents';
import { readFrom, resultOf, update } from '../storage/update';
import { isoOf } from '../text/time';
import { INBOX_DIRECTORY, noteInboxChange } from './changes';
import { recordOf } from './transcript';

const KEPT_MS = 86_400_000;
const MAX_KEPT = 100;
const JUST_NOW_MS = 5 * 60_000;

/**
 * `uncertain` is for a workflow that failed, before or after it sent the reply. `postponed` is for one that was
 * put to wait, whose end nobody learns of.
 */
export type Delivery = 'sending' | 'sent' | 'uncertain' | 'postponed' | 'sentButNotStored';

export interface StaffReply {
	/** Chosen by the page, so that a request that arrives twice sends once. */
	id: string;
	text: string;
	author: string;
}

/** What is noted when a reply begins. A reply of format 3 has none of it. */
interface Beginning {
	author?: string;
	at?: number;
	/** The time of the customer's last message that the colleague had on their screen. */
	seenUntil?: number;
	isDismissed?: true;
}

type Reply = [id: string, delivery: Delivery, beginning?: Beginning];

/** What has become of each of the latest replies. */
export const InboxReplies = defineMetadata<Reply[]>({
	name: 'inboxReplies',
	home: 'conversation',
	directory: INBOX_DIRECTORY,
	empty: () => [],
	// Format 3 called an uncertain reply failed.
	upgrade: (stored: Array<[string, Delivery | 'failed', Beginning?]>) =>
		stored.map(([id, delivery, beginning = {}]) => [
			id,
			delivery === 'failed' ? 'uncertain' : delivery,
			beginning,
		]),
	lifetime: expiresAfter(KEPT_MS),
});

/** A reply that is not in the history, though it may have gone out or may yet. */
export interface OpenReply {
	id: string;
	delivery: Exclude<Delivery, 'sent' | 'uncertain'>;
	author: string;
	at: string | null;
}

export function openRepliesIn(read: DocumentsRead): OpenReply[] {
	return InboxReplies.from(read).flatMap(([id, delivery, { author, at, isDismissed } = {}]) =>
		delivery === 'sent' || delivery === 'uncertain' || !author || isDismissed
			? []
			: { id, delivery, author, at: isoOf(at) },
	);
}

async function replyWithId({ session }: Scope, id: string): Promise<Reply | undefined> {
	const replies = InboxReplies.from(await readFrom(session, { documents: [InboxReplies] }));
	return replies.find(([other]) => other === id);
}

/** Undefined for a reply that never arrived, or whose conversation has been deleted. */
export async function deliveryOf(scope: Scope, id: string): Promise<Delivery | undefined> {
	return (await replyWithId(scope, id))?.[1];
}

/** Gives true to the one caller that is to send it. */
export async function beginReply(
	{ session }: Scope,
	id: string,
	{ author, seenUntil }: Pick<Beginning, 'author' | 'seenUntil'> = {},
): Promise<boolean> {
	const updated = await update(session, { documents: [InboxReplies] }, (tx) => {
		const replies = tx.get(InboxReplies);
		if (replies.some(([other]) => other === id)) return false;
		const reply: Reply = [id, 'sending', { author, at: Math.round(tx.now), seenUntil }];
		tx.set(InboxReplies, [...replies, reply].slice(-MAX_KEPT));
		return true;
	});
	return resultOf(updated);
}

/** Takes the warning about a reply off every colleague's screen. */
export async function dismissReply({ session }: Scope, id: string): Promise<void> {
	await update(session, { documents: [InboxReplies] }, (tx) => {
		const index = tx.get(InboxReplies).findIndex(([other]) => other === id);
		const beginning = index < 0 ? undefined : tx.edit(InboxReplies)[index]?.[2];
		if (beginning) beginning.isDismissed = true;
	});
}

/** Takes the Failed mark off a conversation that needs no answer. */
export async function dismissFailure({ session }: Scope): Promise<void> {
	await update(session, { documents: [Failure] }, clearFailure);
}

async function record(
	scope: Scope,
	{ id, text, author }: StaffReply,
	isUncertain: boolean,
): Promise<void> {
	const [, delivery, beginning] = (await replyWithId(scope, id)) ?? [];
	if (delivery !== 'sending') return;
	// The execution that sent the reply may have an Append of its own, of this reply or of other words.
	const { entries } = await readRecent(scope, []);
	const own = entries.filter(({ execution }) => execution && execution === scope.execution);
	if (sentAmong(own).some((sent) => sent.text.trim() === text.trim())) return;
	const message = withFields(recordOf({ role: 'operator', author, text }), {
		[SEEN_UNTIL]: beginning?.seenUntil,
	});
	await recordSent(scope, { record: message, text, isColleague: true, isUncertain });
}

/** Records the outcome once the workflow that was to send the reply has ended. */
export async function endReply(scope: Scope, reply: StaffReply, outcome: Delivery): Promise<void> {
	let delivery = outcome;
	if (outcome === 'sent')
		await record(scope, reply, false).catch(() => (delivery = 'sentButNotStored'));
	if (outcome === 'uncertain') await record(scope, reply, true);
	await update(scope.session, { documents: [InboxReplies] }, (tx) => {
		const isThis = ([id, state]: Reply) => id === reply.id && state === 'sending';
		if (!tx.get(InboxReplies).some(isThis)) return;
		for (const stored of tx.edit(InboxReplies).filter(isThis)) stored[1] = delivery;
		tx.afterCommit(() => noteInboxChange(scope));
	});
}

/** The colleague, other than `author`, who is answering the customer's last message or has just done so. */
export async function whoElseAnswers(scope: Scope, author: string): Promise<string | undefined> {
	const page = await readRecent(scope, [InboxReplies]);
	const isRecent = (at: number) => page.now - at < JUST_NOW_MS;
	const sending = openRepliesIn(page).find(
		(reply) =>
			reply.author !== author &&
			reply.delivery === 'sending' &&
			isRecent(Date.parse(reply.at ?? '')),
	);
	if (sending) return sending.author;
	const { message, at = 0 } =
		page.entries.findLast(
			(entry) =>
				entry.message && (isFromUser(entry.message) || kindOf(entry.message) === 'operator'),
		) ?? {};
	if (!message || kindOf(message) !== 'operator' || !isRecent(at)) return undefined;
	const name = authorNameOf(message) ?? 'A colleague';
	return name === author ? undefined : name;
}

/** Stores a note once, however often it arrives with this ID, which is a UUID. */
export async function addNote(scope: Scope, { id, text, author }: StaffReply): Promise<void> {
	const { entries } = await readRecent(scope);
	if (entries.some(({ saveId }) => saveId === id)) return;
	await appendMessages(scope, [{ record: recordOf({ role: 'note', author, text }) }], {
		saveId: id,
	});
	await updatePausedLists(scope);
}
