import { Summary } from '../features/summary/document';
import type { Scope } from '../scope/scope';
import { pagesOf } from '../storage/paging';
import { fromCursor, positionIn, toCursor } from './cursor';
import { type PlainMessage, plainMessagesOf } from './transcript';

export interface GetQuery {
	limit: number;
	/** The end at which paging starts. */
	end: 'newest' | 'oldest';
	cursor?: string;
	withTools: boolean;
}

/** A page ends early at so much text, and its cursor goes on from there. */
const MAX_PAGE_CHARS = 16 * 2 ** 20;

/** A page of a conversation, oldest first. */
export async function getConversation(
	{ session }: Scope,
	{ limit, end, cursor, withTools }: GetQuery,
) {
	const place = positionIn(fromCursor<{ at: string }>(`get ${end}`, cursor, { at: 'string' })?.at);
	const reading = {
		...(place !== undefined && (end === 'newest' ? { before: place + 1n } : { from: place })),
		...(!withTools && { resultChars: 0 }),
		firstPage: Math.min(limit + 1, 1000),
		documents: [Summary.name],
	};
	const found: PlainMessage[][] = [];
	let count = 0;
	let chars = 0;
	let summary: string | null | undefined;
	const result = (nextCursor: string | null) => {
		const messages = (end === 'newest' ? found.reverse() : found).flat();
		return { summary: summary ?? null, messages, nextCursor };
	};
	for await (const page of pagesOf(session, end, reading)) {
		summary ??= Summary.from(page)?.text;
		for (const entry of end === 'newest' ? page.entries.toReversed() : page.entries) {
			const messages = plainMessagesOf(entry, withTools);
			if (messages.length === 0) continue;
			if (count >= limit || chars >= MAX_PAGE_CHARS) {
				return result(toCursor(`get ${end}`, { at: String(entry.position) }));
			}
			found.push(messages);
			count += messages.length;
			chars += entry.raw.length;
		}
	}
	return result(null);
}

/** Whether a `nextCursor` is from paging that began with the oldest messages. */
export function leadsToNewerMessages(cursor: string): boolean {
	try {
		return fromCursor<{ at: string }>('get oldest', cursor, { at: 'string' }) !== undefined;
	} catch {
		return false;
	}
}
