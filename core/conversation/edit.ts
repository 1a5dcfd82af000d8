import { commitOf, CONFLICT, untilCommitted } from '../documents';
import { NO_TEXT, OLDEST_ENTRY, pagesOf, turnsBackward } from '../log';
import { encodeEntry, storable } from '../messages/codec';
import { kindOf } from '../messages/marks';
import { isToolTraffic, replyRecord } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope';
import { FACTS_KIND } from '../user/facts';
import { type Edit, rewrite, type Rewritten } from './rewrite';
import { replaceSummary, SUMMARY, summaryIn, TO_FORGET } from './summary';

const ONLY_ROLES = { ...NO_TEXT, firstPage: 20 };
/** How far back an execution looks for its own turn. */
const MAX_LATER_TURNS = 200;

/** `entries` is oldest first. */
function deleting(entries: ReadEntry[]): Edit<'edited'> | undefined {
	const positions = new Set(entries.map(({ position }) => position));
	return (
		entries[0] && {
			from: entries[0].position,
			change: ({ position }) => (positions.has(position) ? null : undefined),
			event: (rewritten) => rewritten,
		}
	);
}

/** Gives how much went. */
export async function undoTurns(scope: Scope, count: number) {
	let turns: ReadEntry[][] = [];
	const result = await rewrite(scope, 'edited', async () => {
		turns = [];
		for await (const turn of turnsBackward(scope.session, ONLY_ROLES))
			if (turns.push(turn.entries) >= count) break;
		return deleting(turns.toReversed().flat());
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
	return await rewrite(scope, 'edited', async () => deleting(await lastMessages(scope, count)));
}

function isAgentsReply({ message }: ReadEntry): boolean {
	const kind = message && kindOf(message);
	return message?.type === 'ai' && !isToolTraffic(message) && (!kind || kind === 'interrupted');
}

/** The reply that this execution stored, or else the last one. */
async function findReply({ session, execution }: Scope): Promise<ReadEntry | undefined> {
	let last: ReadEntry | undefined;
	let turns = 0;
	for await (const turn of turnsBackward(session, ONLY_ROLES)) {
		const replies = turn.entries.filter(isAgentsReply);
		const own = replies.findLast((entry) => execution && entry.execution === execution);
		last ??= replies.at(-1);
		if (own) return own;
		if (++turns >= MAX_LATER_TURNS && last) break;
	}
	return last;
}

export async function replaceReply(scope: Scope, text: string): Promise<Rewritten | undefined> {
	return await rewrite(scope, 'edited', async () => {
		const reply = await findReply(scope);
		if (!reply) return undefined;
		const { position: _position, raw: _raw, message: _message, ...stamp } = reply;
		const entry = encodeEntry(scope.store.layout, replyRecord(text), stamp);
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
