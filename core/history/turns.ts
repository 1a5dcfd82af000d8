import { type Entry, MAX_TURN_ENTRIES } from '../stores/contract';
import { decodeRecord } from './codec';
import { isToolTraffic, type Message } from './message';
import { normalize } from './normalize';

export interface ReadEntry extends Entry {
	/** Missing when the entry is not a message. */
	message?: Message;
}

/** A user message and everything up to the next one. */
export interface Turn {
	position: number;
	entries: [ReadEntry, ...ReadEntry[]];
}

/** Broadcasts leave replies that no question separates. So many of them count as a turn. */
const MAX_TURN_REPLIES = 20;

export function readEntry(entry: Entry): ReadEntry {
	const decoded = decodeRecord(entry.raw);
	if (!decoded) return entry;
	return { ...entry, at: decoded.at ?? entry.at, message: normalize(decoded.record) };
}

export function groupTurns(entries: ReadEntry[]): Turn[] {
	const turns: Turn[] = [];
	let replies = 0;
	for (const entry of entries) {
		const { message } = entry;
		const current = turns.at(-1);
		const isReply = message?.type === 'ai' && !isToolTraffic(message);
		if (
			current &&
			message?.type !== 'human' &&
			current.entries.length < MAX_TURN_ENTRIES &&
			!(isReply && replies >= MAX_TURN_REPLIES)
		) {
			current.entries.push(entry);
		} else {
			turns.push({ position: entry.position, entries: [entry] });
			replies = 0;
		}
		if (isReply) replies++;
	}
	return turns;
}

export function opensWithQuestion(turn: Turn): boolean {
	return turn.entries[0].message?.type === 'human';
}

export function messagesOf(turn: Turn): Message[] {
	return turn.entries.flatMap((entry) => entry.message ?? []);
}
