// A colleague's words, from the Conversations node or from the business's phone. What the customer said
// before them goes into the history first, though the bot may still be thinking about it.
import { appendIn, appendMessages, type NewMessage } from '../../conversation/append';
import { RECENT_ENTRIES } from '../../conversation/recent';
import { type Edit, editIn } from '../../conversation/rewrite';
import { documentsFor } from '../../lifecycle/apply';
import type { MessageRecord } from '../../messages/codec';
import { KIND, replyRecord, textOf } from '../../messages/message';
import { inPlaceOf, type ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import type { Position } from '../../storage/contract';
import type { Page } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { resultOf } from '../../storage/update';
import { endOfPause, Pause, pauseFor, pauseUntil } from '../hand-off/pause';
import { listTimesIn, updatePausedLists } from '../hand-off/paused-lists';
import { afterPausing } from '../hand-off/take-over';
import type { Incoming } from './arrive';
import { FROM_PHONE, isEcho, isFromPhone, Outgoing, recordOutgoing } from './outgoing';
import { idDigest, recordSeen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { Gate, type GateMessage, updateGate } from './state';
import type { Ticket } from './ticket';
import { storeInHistory, takeUnanswered } from './unanswered';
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
		if (takesOver) for (const lease of leases) lease.isTakenOver = true;
		tx.afterCommit(() => wake(scope));
	}
	await storeInHistory(tx, scope, before, [message]);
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
	record: MessageRecord,
): Promise<void> {
	const [first] = echoes;
	const isEchoAt = (position: Position) => echoes.some((echo) => echo.position === position);
	const hasOwnerWritten = tx.read.entries.some(
		(entry) => entry.position > first.position && isFromPhone(entry) && !isEchoAt(entry.position),
	);
	if (tx.get(Pause)?.byPhone && !hasOwnerWritten) {
		const earlierEnd = Number(first.message?.additional_kwargs[FROM_PHONE]);
		if (earlierEnd > tx.now) pauseUntil(tx, earlierEnd);
		else tx.remove(Pause);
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
	own?: Ticket[];
}

/** Records what the workflow sends in the bot's name or a colleague's. */
export async function recordSent(scope: Scope, sent: Sent) {
	const { record, text, isColleague, pauseSeconds: seconds, own } = sent;
	const reading = { documents: [Pause, ...documentsFor(scope, 'edited')], entries: RECENT_ENTRIES };
	const updated = await updateGate(scope, reading, async (tx) => {
		const at = Math.round(scope.now());
		const takesOver = seconds !== undefined || tx.has(Pause);
		const [echo, ...moreEchoes] = earlyEchoesOf(text, tx.read);
		if (echo) await replaceEchoes(tx, scope, [echo, ...moreEchoes], record);
		else if (isColleague) await appendColleagueMessage(tx, scope, { record, at, takesOver, own });
		else await appendIn(tx, scope, [{ record, at }]);
		if (seconds !== undefined) pauseFor(tx, scope, seconds);
		return { page: tx.read, at };
	});
	const { page, at } = resultOf(updated);
	if (seconds !== undefined) return { at, until: await afterPausing(scope, page, seconds) };
	if (Pause.isStoredIn(page))
		await updatePausedLists(scope, await listTimesIn(scope.session, page));
	return { at, until: undefined };
}

/** A message from the business's own number. Unless it is an echo, its writer takes the chat over. */
export async function arriveFromBusiness(
	scope: Scope,
	{ text, messageId, attachment }: Pick<Incoming, 'text' | 'messageId' | 'attachment'>,
	pauseSeconds: number,
): Promise<'duplicate' | 'echo' | 'operator'> {
	checkSize({ text, fields: {} });
	// A picture that was sent with a reply as its caption is known by that.
	const words = (attachment && text.slice(text.indexOf('\n') + 1)) || text;
	const id = messageId ? idDigest(messageId) : undefined;
	const reading = { documents: [Pause, Outgoing, ...SEEN_DOCUMENTS], entries: RECENT_ENTRIES };
	const updated = await updateGate(scope, reading, async (tx) => {
		if (recordSeen(tx, id, text) === 'duplicate') return 'duplicate';
		if (isEcho(tx.read, words, id !== undefined)) {
			recordOutgoing(tx, 'echoed', [words]);
			return 'echo';
		}
		const earlierEnd = tx.get(Pause)?.until ?? 0;
		const until = endOfPause(tx.now, pauseSeconds);
		pauseUntil(tx, Math.max(until, earlierEnd), { byPhone: until > earlierEnd || undefined });
		// An Append of this very text may come between the read and the commit.
		tx.expect({ newest: tx.read.entries.at(-1)?.position ?? null });
		const additional_kwargs = { [KIND]: 'operator', [FROM_PHONE]: earlierEnd };
		const record = { ...replyRecord(text), additional_kwargs };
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
