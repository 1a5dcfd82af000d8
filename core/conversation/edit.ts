import { Counts } from '../lifecycle/apply';
import { isToolTraffic, kindOf, replyRecord } from '../messages/message';
import { inPlaceOf, type ReadEntry, type Turn } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { firstPage, NO_TEXT, pagesOf, turnsBackward } from '../storage/paging';
import { type Edit, rewrite, type Rewritten } from './rewrite';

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
	const savedWith = questions.filter(({ saveId }) => saveId === first.saveId);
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

/** Deletes the bot's last turns, and gives how much was deleted. */
export async function deleteLastTurns(scope: Scope, count: number) {
	let turns: ReadEntry[][] = [];
	const result = await rewrite(scope, 'edited', async () => {
		turns = await lastTurns(scope, count);
		return deletionOf(turns.flat());
	});
	return {
		turns: turns.length,
		messages: result?.deletedMessages ?? 0,
		removed: result?.removed ?? new Counts(),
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
			positions: [reply.position],
			change: () => entry,
			event: (rewritten) => rewritten,
		};
	});
}
