import type { Entry, NewEntry, Position, Store } from '../storage/contract';
import { decodeEntry, encodeEntry, type MessageRecord, type Stamp } from './codec';
import { isToolTraffic, type Message } from './message';
import { normalize } from './normalize';

export interface ReadEntry extends Entry, Stamp {
	/** Missing when the entry is not a message. */
	message?: Message;
}

/** The user's messages in a row, and all that follows up to the user's next one. */
export interface Turn {
	position: Position;
	entries: [ReadEntry, ...ReadEntry[]];
}

/** Messages that nobody answers, and replies to nobody, make a new turn after so many. */
const MAX_IN_A_ROW = 20;
/** Far more than an agent's run has, so that no call is parted from its result. */
const MAX_TURN_ENTRIES = 5000;

export function readEntry(entry: Entry): ReadEntry {
	const decoded = decodeEntry(entry.raw);
	if (!decoded) return entry;
	const { record, stamp } = decoded;
	const { position, raw } = entry;
	return Object.assign(stamp, {
		position,
		raw,
		at: stamp.at ?? entry.at,
		message: normalize(record),
	});
}

/** Another message under an entry's stamp, to be stored in its place. */
export function inPlaceOf(
	entry: ReadEntry,
	record: MessageRecord,
	layout: Store['layout'],
): NewEntry {
	const { position: _position, raw: _raw, message: _message, ...stamp } = entry;
	return encodeEntry(layout, record, stamp);
}

/** The one definition of a turn. It takes a conversation's entries in order. */
export class TurnBoundaries {
	private entries = 0;
	private questions = 0;
	private replies = 0;
	private answered = false;

	startsTurn({ message }: Pick<ReadEntry, 'message'>): boolean {
		const isQuestion = message?.type === 'human';
		const isReply = message?.type === 'ai' && !isToolTraffic(message);
		const starts =
			this.entries === 0 ||
			this.entries >= MAX_TURN_ENTRIES ||
			(isQuestion && (this.answered || this.questions === 0 || this.questions >= MAX_IN_A_ROW)) ||
			(isReply && this.replies >= MAX_IN_A_ROW);
		if (starts) Object.assign(this, { entries: 0, questions: 0, replies: 0, answered: false });
		this.entries++;
		if (isQuestion) this.questions++;
		if (isReply) this.replies++;
		this.answered ||= message?.type === 'ai' || message?.type === 'tool';
		return starts;
	}
}

export function groupTurns(entries: ReadEntry[]): Turn[] {
	const turns: Turn[] = [];
	const boundaries = new TurnBoundaries();
	for (const entry of entries) {
		if (boundaries.startsTurn(entry)) turns.push({ position: entry.position, entries: [entry] });
		else turns.at(-1)?.entries.push(entry);
	}
	return turns;
}
