// A colleague's words, from the Conversations node or from the business's phone. What the customer said
// before them goes into the history first, though the bot may still be thinking about it.
import { appendMessages } from '../../conversation/append';
import { rewrite } from '../../conversation/rewrite';
import { commitOf, CONFLICT, type DocumentChanges, untilCommitted } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import type { MessageRecord } from '../../messages/codec';
import { KIND, replyRecord, textOf } from '../../messages/message';
import { inPlaceOf, type ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import type { Incoming } from './arrive';
import { commitGate, takeUnanswered } from './commit';
import { FROM_PHONE, isEcho, isFromPhone, noteOutgoing, OUTGOING, readRecent } from './outgoing';
import {
	endOfPause,
	PAUSE,
	pauseChanges,
	pausedUntil,
	pauseIn,
	pausingUntil,
} from '../hand-off/pause';
import { listTimesIn, updatePausedLists } from '../hand-off/paused-lists';
import { idDigest, Seen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { GATE, gateChanges, gateIn } from './state';
import { afterPausing } from '../hand-off/take-over';
import type { Ticket } from './ticket';
import { wake } from './wake';
import { DISTINCTIVE_LETTERS, lettersOf, timesSent, waysToRead } from './wording';

/** How long a workflow may take between sending a message and recording it. */
const RECORDED_WITHIN_MS = 120_000;

interface ColleagueMessage {
	record: MessageRecord;
	at: number;
	takesOver: boolean;
	changes?: DocumentChanges;
	/** The bursts that this execution holds. It stores their messages itself. */
	own?: Ticket[];
}

async function appendColleagueMessage(
	scope: Scope,
	page: Page,
	colleagues: ColleagueMessage,
): Promise<boolean> {
	const { record, at, takesOver, changes, own = [] } = colleagues;
	const snapshot = { ...page, entries: [] };
	const state = gateIn(snapshot);
	const leases = state.leases.filter((lease) => !own.some(({ token }) => token === lease.token));
	if (leases.length + state.burst.length === 0)
		return await appendMessages(scope, [{ record, at }], { also: changes });
	const before = [
		...(await takeUnanswered(scope, state, leases)),
		...state.burst.filter(({ isRecorded }) => !isRecorded),
	];
	for (const waiting of state.burst) waiting.isRecorded = true;
	if (takesOver) for (const lease of leases) lease.isTakenOver = true;
	const all = commitOf(gateChanges(snapshot, state), changes);
	return await commitGate(scope, before, all, [{ record, at }]).finally(() => wake(scope));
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
async function replaceEchoes(scope: Scope, text: string, record: MessageRecord): Promise<boolean> {
	let restoring: DocumentChanges | undefined;
	const rewritten = await rewrite(scope, 'edited', async () => {
		const page = await readRecent(scope, [PAUSE]);
		const echoes = earlyEchoesOf(text, page);
		if (!echoes[0]) return undefined;
		const { position: from, message } = echoes[0];
		const isEchoAt = (position: bigint) => echoes.some((echo) => echo.position === position);
		const hasOwnerWritten = page.entries.some(
			(entry) => entry.position > from && isFromPhone(entry) && !isEchoAt(entry.position),
		);
		const before = Number(message?.additional_kwargs[FROM_PHONE]);
		if (pauseIn(page)?.byPhone && !hasOwnerWritten) {
			const expect = { documents: { [PAUSE]: page.documents.get(PAUSE)?.version ?? '' } };
			restoring = {
				expect,
				...(before > page.now ? pausingUntil(page, before) : { remove: [PAUSE] }),
			};
		}
		const entry = inPlaceOf(echoes[0], record, scope.store.layout);
		return {
			from,
			change: ({ position }) => (position === from ? entry : isEchoAt(position) ? null : undefined),
			event: (changed) => changed,
		};
	});
	if (restoring) await scope.session.commit(commitOf(restoring));
	return rewritten !== undefined;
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
	const result = await untilCommitted(async () => {
		const page = await readRecent(scope, [GATE, PAUSE]);
		const at = Math.round(scope.now());
		const changes = seconds === undefined ? undefined : pauseChanges(scope, page, seconds);
		if (earlyEchoesOf(text, page).length > 0 && (await replaceEchoes(scope, text, record))) {
			if (changes) await commitGate(scope, [], changes);
			return { page, at };
		}
		const takesOver = changes !== undefined || pausedUntil(page) !== undefined;
		const isStored = isColleague
			? await appendColleagueMessage(scope, page, { record, at, takesOver, changes, own })
			: await appendMessages(scope, [{ record, at }]);
		return isStored ? { page, at } : CONFLICT;
	});
	const { page, at } = result;
	if (seconds !== undefined) return { at, until: await afterPausing(scope, page, seconds) };
	if (pauseIn(page)) await updatePausedLists(scope, await listTimesIn(scope.session, page));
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
	return await untilCommitted(async () => {
		const page = await readRecent(scope, [GATE, PAUSE, ...SEEN_DOCUMENTS, OUTGOING]);
		const snapshot = { ...page, entries: [] };
		const seen = new Seen(snapshot);
		const id = messageId ? idDigest(messageId) : undefined;
		if (seen.add(id, text) === 'duplicate') return 'duplicate';
		if (isEcho(page, words, id !== undefined)) {
			const noted = commitOf(seen.changes(), noteOutgoing(page, 'echoed', [words]));
			return (await commitGate(scope, [], noted)) ? 'echo' : CONFLICT;
		}
		const before = pausedUntil(page) ?? 0;
		const until = endOfPause(page.now, pauseSeconds);
		const additional_kwargs = { [KIND]: 'operator', [FROM_PHONE]: before };
		const byPhone = until > before || undefined;
		const pausing = pausingUntil(page, Math.max(until, before), { byPhone });
		// An Append of this very text may have come since the read.
		const unchanged = { expect: { newest: page.entries.at(-1)?.position ?? null } };
		const isStored = await appendColleagueMessage(scope, page, {
			record: { ...replyRecord(text), additional_kwargs },
			at: Math.round(scope.now()),
			takesOver: true,
			changes: commitOf(seen.changes(), pausing, unchanged),
		});
		if (!isStored) return CONFLICT;
		await afterPausing(scope, page, pauseSeconds);
		return 'operator';
	});
}
