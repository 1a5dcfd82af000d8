// A colleague's words, from the Conversations node or from the business's phone. What the customer said
// before them goes into the history first, though the bot may still be thinking about it.
import { appendIn, appendMessages, type NewMessage } from '../../conversation/append';
import { OUT_OF_TURN, withFields } from '../../conversation/delivery';
import { readRecent, RECENT_ENTRIES } from '../../conversation/recent';
import { type Edit, editIn, rewrite } from '../../conversation/rewrite';
import { documentsFor } from '../../lifecycle/apply';
import type { MessageRecord } from '../../messages/codec';
import {
	DELIVERY,
	isFromUser,
	isUncertain,
	KIND,
	kindOf,
	replyRecord,
	textOf,
} from '../../messages/message';
import { normalize } from '../../messages/normalize';
import { inPlaceOf, type ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import type { Position } from '../../storage/contract';
import type { Page } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { resultOf } from '../../storage/update';
import { ConversationDetails, tieAssigneeToPause } from '../hand-off/details';
import { endOfPause, HandedOff, Pause, pauseFor, pauseUntil } from '../hand-off/pause';
import { listTimesIn, updatePausedLists } from '../hand-off/paused-lists';
import { afterPausing } from '../hand-off/take-over';
import type { Incoming } from './arrive';
import { clearFailure, markFailed } from './failure';
import { FROM_PHONE, isFromPhone, Outgoing, PHONE_ID, recordEarlyEcho, takeEcho } from './outgoing';
import { EDITED } from './place';
import { idDigest, recordSeen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { Gate, type GateMessage, updateGate } from './state';
import type { Ticket } from './ticket';
import { storeInHistory, takeUnanswered } from './unanswered';
import { ABANDONED_MS, attendedSince } from './waiters';
import { wake } from './wake';
import { DISTINCTIVE_LETTERS, lettersOf, timesSent, waysToRead } from './wording';

/** How long a workflow may take between sending a message and recording it. */
const RECORDED_WITHIN_MS = 120_000;

interface ColleagueMessage extends NewMessage {
	takesOver: boolean;
	/** The bursts that this execution holds. It stores their messages itself. */
	own?: Ticket[];
}

async function appendColleagueMessage(
	tx: Transaction,
	scope: Scope,
	{ takesOver, own = [], ...message }: ColleagueMessage,
): Promise<void> {
	const { burst, leases: all } = tx.get(Gate);
	const leases = all.filter((lease) => !own.some(({ token }) => token === lease.token));
	const before: GateMessage[] = [];
	if (leases.length + burst.length > 0) {
		before.push(...(await takeUnanswered(scope, tx.edit(Gate), leases)));
		before.push(...burst.filter(({ isRecorded }) => !isRecorded));
		for (const waiting of burst) waiting.isRecorded = true;
		// The colleague has answered those that no execution waits for, so they must not reach the bot later.
		burst.splice(attendedSince(tx.get(Gate), tx.now - ABANDONED_MS).length);
		if (takesOver) for (const lease of leases) lease.isTakenOver = true;
		tx.afterCommit(() => wake(scope));
	}
	await storeInHistory(tx, scope, before, [message]);
	if (isUncertain(normalize(message.record))) markFailed(tx, scope);
	else clearFailure(tx);
}

/** The messages from the phone that were really this text, sent before it was recorded. */
function earlyEchoesOf(text: string, { entries, now }: Page): ReadEntry[] {
	const textIn = ({ message }: ReadEntry) => textOf(message?.content ?? '');
	const parts = entries
		.filter((entry) => isFromPhone(entry) && now - (entry.at ?? 0) < RECORDED_WITHIN_MS)
		.filter((entry) => timesSent(text, waysToRead(textIn(entry))) > 0);
	const letters = lettersOf(parts.map(textIn).join('\n')).length;
	return letters >= Math.min(lettersOf(text).length, DISTINCTIVE_LETTERS) ? parts : [];
}

/** Puts the record in the place of its echoes, and takes back the pause that they caused. */
async function replaceEchoes(
	tx: Transaction,
	scope: Scope,
	echoes: [ReadEntry, ...ReadEntry[]],
	{ record, text }: Sent,
): Promise<void> {
	const [first] = echoes;
	for (const { message } of echoes)
		recordEarlyEcho(tx, { at: first.at ?? 0, text }, textOf(message?.content ?? ''));
	const isEchoAt = (position: Position) => echoes.some((echo) => echo.position === position);
	const hasOwnerWritten = tx.read.entries.some(
		(entry) => entry.position > first.position && isFromPhone(entry) && !isEchoAt(entry.position),
	);
	if (tx.get(Pause)?.byPhone && !hasOwnerWritten) {
		const earlierEnd = Number(first.message?.additional_kwargs[FROM_PHONE]);
		if (earlierEnd > tx.now) pauseUntil(tx, earlierEnd);
		else tx.remove(Pause);
		if (tx.get(HandedOff) === 'byPhone' && earlierEnd === 0) tx.remove(HandedOff);
	}
	const replacement = inPlaceOf(first, record, scope.store.layout);
	const edit: Edit<'edited'> = {
		from: first.position,
		change: ({ position }) =>
			position === first.position ? replacement : isEchoAt(position) ? null : undefined,
		event: (rewrite) => rewrite,
	};
	await editIn(tx, scope, { name: 'edited', edit });
}

/** Records a note, or a customer's message that came by no gate. Gives its time. */
export async function recordNow(scope: Scope, record: MessageRecord): Promise<number> {
	const at = Math.round(scope.now());
	await appendMessages(scope, [{ record, at }]);
	await updatePausedLists(scope);
	return at;
}

export interface Sent {
	record: MessageRecord;
	text: string;
	isColleague: boolean;
	/** 0 is until resumed. */
	pauseSeconds?: number;
	/** The workflow that was to send it has failed. */
	isUncertain?: boolean;
	own?: Ticket[];
}

/** Deletes the uncertain copies of a colleague's reply that has now been sent again. */
async function deleteEarlierTries(scope: Scope, text: string, { entries }: Page): Promise<void> {
	const tries = entries.filter(
		({ message }) =>
			message &&
			kindOf(message) === 'operator' &&
			isUncertain(message) &&
			textOf(message.content).trim() === text.trim(),
	);
	if (tries.length === 0) return;
	const isTry = ({ message, saveId }: ReadEntry) =>
		isUncertain(message) && tries.some((earlier) => earlier.saveId === saveId);
	await rewrite(scope, 'edited', async () => {
		const first = (await readRecent(scope)).entries.find(isTry);
		if (!first) return undefined;
		return {
			from: first.position,
			change: (entry) => (isTry(entry) ? null : undefined),
			event: (rewritten) => rewritten,
		};
	});
}

/** Unless its execution is answering the customer, a message in the bot's name is a nudge. */
async function appendAsBot(tx: Transaction, scope: Scope, { record, own = [] }: Sent, at: number) {
	const isAnswering =
		own.length > 0 ||
		tx.read.entries.some(
			({ message, execution }) =>
				isFromUser(message) && execution !== undefined && execution === scope.execution,
		);
	const stored = isAnswering ? record : withFields(record, { [OUT_OF_TURN]: true });
	await appendIn(tx, scope, [{ record: stored, at }]);
	if (own.length > 0) clearFailure(tx);
}

/** Records what the workflow sends in the bot's name or a colleague's. */
export async function recordSent(scope: Scope, sent: Sent) {
	const { text, isColleague, pauseSeconds: seconds, own } = sent;
	const record = sent.isUncertain
		? withFields(sent.record, { [DELIVERY]: 'uncertain' })
		: sent.record;
	const documents = [
		Pause,
		HandedOff,
		Outgoing,
		ConversationDetails,
		...documentsFor(scope, 'edited'),
	];
	const updated = await updateGate(scope, { documents, entries: RECENT_ENTRIES }, async (tx) => {
		const at = Math.round(scope.now());
		const takesOver = seconds !== undefined || tx.has(Pause);
		const [echo, ...moreEchoes] = earlyEchoesOf(text, tx.read);
		// An echo proves that it went out, so it is stored as certain.
		if (echo) await replaceEchoes(tx, scope, [echo, ...moreEchoes], sent);
		else if (isColleague) await appendColleagueMessage(tx, scope, { record, at, takesOver, own });
		else await appendAsBot(tx, scope, sent, at);
		if (seconds !== undefined) {
			pauseFor(tx, scope, seconds);
			tieAssigneeToPause(tx);
		}
		return { page: tx.read, at };
	});
	const { page, at } = resultOf(updated);
	if (isColleague) await deleteEarlierTries(scope, text, page);
	if (seconds !== undefined) return { at, until: await afterPausing(scope, page, seconds) };
	if (Pause.isStoredIn(page))
		await updatePausedLists(scope, await listTimesIn(scope.session, page));
	return { at, until: undefined };
}

/** Puts the owner's new text in the place of their message. Gives false if that is not among the newest. */
async function editPhoneMessage(tx: Transaction, scope: Scope, id: string, text: string) {
	const original = tx.read.entries.findLast(
		({ message }) => message?.additional_kwargs[PHONE_ID] === id,
	);
	if (!original?.message) return false;
	const replacement = inPlaceOf(
		original,
		{ ...original.message, content: text },
		scope.store.layout,
	);
	const edit: Edit<'edited'> = {
		from: original.position,
		positions: [original.position],
		change: () => replacement,
		event: (rewritten) => rewritten,
	};
	await editIn(tx, scope, { name: 'edited', edit });
	return true;
}

/** A message from the business's own number. Unless it is an echo, its writer takes the chat over. */
export async function arriveFromBusiness(
	scope: Scope,
	incoming: Pick<Incoming, 'text' | 'messageId' | 'attachment' | 'sentAt'>,
	pauseSeconds: number,
): Promise<'duplicate' | 'echo' | 'edited' | 'operator'> {
	const { text, messageId, attachment, sentAt } = incoming;
	checkSize({ text, fields: {} });
	// A picture that was sent with a reply as its caption is known by that.
	const words = (attachment && text.slice(text.indexOf('\n') + 1)) || text;
	const id = messageId ? idDigest(messageId) : undefined;
	const documents = [
		Pause,
		HandedOff,
		Outgoing,
		...SEEN_DOCUMENTS,
		...documentsFor(scope, 'edited'),
	];
	const updated = await updateGate(scope, { documents, entries: RECENT_ENTRIES }, async (tx) => {
		const status = recordSeen(tx, { id, text, sentAt });
		if (status === 'duplicate') return 'duplicate';
		if (status === 'edit' && id && (await editPhoneMessage(tx, scope, id, text))) return 'edited';
		if (takeEcho(tx, words, id !== undefined)) return 'echo';

		const earlierEnd = tx.get(Pause)?.until ?? 0;
		const until = endOfPause(tx.now, pauseSeconds);
		pauseUntil(tx, Math.max(until, earlierEnd), { byPhone: until > earlierEnd || undefined });
		tx.set(HandedOff, tx.has(HandedOff) ? true : 'byPhone');
		// An Append of this very text may come between the read and the commit.
		tx.expect({ newest: tx.read.entries.at(-1)?.position ?? null });
		const fields = { [KIND]: 'operator', [FROM_PHONE]: earlierEnd, [PHONE_ID]: id };
		const record = withFields(replyRecord(status === 'edit' ? `${EDITED} ${text}` : text), fields);
		await appendColleagueMessage(tx, scope, {
			record,
			at: Math.round(scope.now()),
			takesOver: true,
		});
		tx.afterCommit(() => afterPausing(scope, tx.read, pauseSeconds));
		return 'operator';
	});
	return resultOf(updated);
}
