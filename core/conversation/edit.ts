import { commitOf, CONFLICT, untilCommitted } from '../storage/documents';
import { firstPage, NO_TEXT, OLDEST_ENTRY, pagesOf, turnsBackward } from '../storage/paging';
import { storable } from '../messages/codec';
import { isToolTraffic, kindOf, replyRecord } from '../messages/message';
import { inPlaceOf, type ReadEntry, type Turn } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { FACTS_KIND } from '../features/facts/document';
import { type Edit, rewrite, type Rewritten } from './rewrite';
import { replaceSummary, SUMMARY, summaryIn, TO_FORGET } from '../features/summary/document';

const ONLY_ROLES = { ...NO_TEXT, firstPage: 20 };
/** How far back an execution looks for its own turn. */
const MAX_LATER_TURNS = 200;

/** `entries` is oldest first. */
function deletionOf(entries: ReadEntry[]): Edit<'edited'> | undefined {
	const positions = new Set(entries.map(({ position }) => position));
	return (
		entries[0] && {
			from: entries[0].position,
			change: ({ position }) => (positions.has(position) ? null : undefined),
			event: (rewritten) => rewritten,
		}
	);
}

function isFromBot({ message }: ReadEntry): boolean {
	return (message?.type === 'ai' || message?.type === 'tool') && kindOf(message) !== 'operator';
}

/** The bot's messages in a turn, with those that it answered. Others wait, or are a colleague's. */
function botsPart({ entries }: Turn): ReadEntry[] {
	const first = entries.find(isFromBot);
	if (!first) return [];
	const before = entries.slice(0, entries.indexOf(first));
	const questions = before.filter(({ message }) => message?.type === 'human');
	const savedWith = questions.filter(({ turn }) => turn === first.turn);
	const hasColleague = before.some(({ message }) => message && kindOf(message) === 'operator');
	const answered = savedWith.length > 0 || hasColleague ? savedWith : questions;
	return [...answered, ...entries.filter(isFromBot)];
}

/** The bot's part of the turn that this execution stored, or else of the last one that `suits`. */
async function ownOrLastTurn({ session, execution }: Scope, suits: (entry: ReadEntry) => boolean) {
	let last: ReadEntry[] | undefined;
	let turns = 0;
	for await (const turn of turnsBackward(session, ONLY_ROLES)) {
		const part = botsPart(turn);
		if (part.some((entry) => execution && entry.execution === execution && isFromBot(entry)))
			return part;
		if (part.some(suits)) last ??= part;
		if (++turns >= MAX_LATER_TURNS && last) break;
	}
	return last ?? [];
}

async function lastTurns(scope: Scope, count: number): Promise<ReadEntry[][]> {
	const turns = count === 1 ? [await ownOrLastTurn(scope, isFromBot)] : [];
	for await (const turn of count === 1 ? [] : turnsBackward(scope.session, ONLY_ROLES)) {
		const part = botsPart(turn);
		if (part.length > 0 && turns.unshift(part) >= count) break;
	}
	return turns.filter(({ length }) => length > 0);
}

/** Gives how much went. */
export async function undoTurns(scope: Scope, count: number) {
	let turns: ReadEntry[][] = [];
	const result = await rewrite(scope, 'edited', async () => {
		turns = await lastTurns(scope, count);
		return deletionOf(turns.flat());
	});
	return {
		turns: turns.length,
		messages: result?.deletedMessages ?? 0,
		facts: result?.removed.of(FACTS_KIND) ?? 0,
	};
}

/** The newest messages, oldest first. Entries that are no messages do not count. */
export async function lastMessages({ session }: Scope, count: number): Promise<ReadEntry[]> {
	let found: ReadEntry[] = [];
	if (count < 1) return found;
	for await (const page of pagesOf(session, 'newest', {
		...ONLY_ROLES,
		firstPage: Math.min(count, 1000),
	})) {
		found = [...page.entries.filter(({ message }) => message), ...found];
		if (found.length >= count) break;
	}
	return found.slice(-count);
}

export async function deleteLastMessages(
	scope: Scope,
	count: number,
): Promise<Rewritten | undefined> {
	return await rewrite(scope, 'edited', async () => deletionOf(await lastMessages(scope, count)));
}

function isAgentsReply({ message }: ReadEntry): boolean {
	const kind = message && kindOf(message);
	return message?.type === 'ai' && !isToolTraffic(message) && (!kind || kind === 'interrupted');
}

/** The reply that this execution stored, or else the last one. */
async function findReply(scope: Scope): Promise<ReadEntry | undefined> {
	const replies = (await ownOrLastTurn(scope, isAgentsReply)).filter(isAgentsReply);
	return replies.findLast(({ execution }) => execution === scope.execution) ?? replies.at(-1);
}

/** Deletes the reply that this execution has stored since a time, if any. Its tool calls stay. */
export async function withdrawReply(scope: Scope, since: number): Promise<boolean> {
	const isOwn = ({ execution, at = 0 }: ReadEntry) =>
		execution !== undefined && execution === scope.execution && at >= since;
	const result = await rewrite(scope, 'edited', async () => {
		const { entries } = await firstPage(scope.session, 'newest', { ...NO_TEXT, firstPage: 200 });
		return deletionOf(entries.filter(isOwn).filter(isAgentsReply).slice(-1));
	});
	return result !== undefined;
}

export async function replaceReply(scope: Scope, text: string): Promise<Rewritten | undefined> {
	return await rewrite(scope, 'edited', async () => {
		const reply = await findReply(scope);
		if (!reply) return undefined;
		const entry = inPlaceOf(reply, replyRecord(text), scope.store.layout);
		return {
			from: reply.position,
			change: ({ position }) => (position === reply.position ? entry : undefined),
			event: (rewritten) => rewritten,
		};
	});
}

/**
 * Replaces the summary's text. Where there is none, it stands before all stored turns and covers
 * none of them. Empty text removes it.
 */
export async function setSummary(
	{ session, runtime, retention }: Scope,
	text: string,
): Promise<void> {
	await untilCommitted(async () => {
		const read = await session.read({ entries: OLDEST_ENTRY, documents: [SUMMARY] });
		const summary = summaryIn(read);
		const next = summary?.next ?? read.entries[0]?.position ?? 1n;
		const changes = text.trim()
			? replaceSummary(summary, { text: storable(text.trim()), next, irreplaceable: true })
			: { ...replaceSummary(summary), remove: [SUMMARY] };
		const isNew = read.entries.length === 0 && !summary;
		const lifetime = isNew ? { ttlSeconds: retention.ttlSeconds || undefined } : undefined;
		// The owner's own text needs nothing taken out of it.
		const own = { expect: { revision: read.revision }, remove: [TO_FORGET] };
		const commit = commitOf(own, changes, lifetime);
		return (await session.commit(commit)) ? undefined : CONFLICT;
	});
	runtime.forget(session.id);
}
