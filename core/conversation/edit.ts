import { commitOf, CONFLICT, untilCommitted } from '../documents';
import { encodeEntry, storable } from '../messages/codec';
import { kindOf } from '../messages/marks';
import { isToolTraffic, replyRecord } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope';
import type { Position } from '../stores/contract';
import { NO_TEXT, pagesOf, turnsBackward } from './log';
import { rewrite, type Rewritten } from './rewrite';
import { replaceSummary, SUMMARY, summaryIn } from './summary';

const ONLY_ROLES = { ...NO_TEXT, firstPage: 20 };
/** How far back an execution looks for its own turn. */
const MAX_LATER_TURNS = 200;

function deleting(entries: ReadEntry[]) {
	return { changes: new Map<Position, null>(entries.map(({ position }) => [position, null])) };
}

export async function undoTurns(scope: Scope, count: number) {
	let turns = 0;
	const result = await rewrite(scope, async () => {
		let entries: ReadEntry[] = [];
		turns = 0;
		for await (const turn of turnsBackward(scope.session, ONLY_ROLES)) {
			entries = entries.concat(turn.entries);
			if (++turns >= count) break;
		}
		return deleting(entries);
	});
	return result && { ...result, turns };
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
	return await rewrite(scope, async () => deleting(await lastMessages(scope, count)));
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
	return await rewrite(scope, async () => {
		const reply = await findReply(scope);
		if (!reply) return undefined;
		const { position: _position, raw: _raw, message: _message, ...stamp } = reply;
		const entry = encodeEntry(scope.store.layout, replyRecord(text), stamp);
		return { changes: new Map([[reply.position, entry]]) };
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
		const read = await session.read({
			entries: { end: 'oldest', limit: 1, maxBytes: 1, brief: true },
			documents: [SUMMARY],
		});
		const summary = summaryIn(read);
		const next = summary?.next ?? read.entries[0]?.position ?? 1n;
		const changes = text.trim()
			? replaceSummary(summary, { text: storable(text.trim()), next, irreplaceable: true })
			: { ...replaceSummary(summary), remove: [SUMMARY] };
		const isNew = read.entries.length === 0 && !summary;
		const lifetime = isNew ? { ttlSeconds: retention.ttlSeconds } : undefined;
		const commit = commitOf({ expect: { revision: read.revision } }, changes, lifetime);
		return (await session.commit(commit)) ? undefined : CONFLICT;
	});
	runtime.forget(session.id);
}
