import { isToolTraffic } from '../messages/message';
import type { ReadEntry, Turn } from '../messages/turns';
import type { Position } from '../storage/contract';
import { dayOf, minuteOf, weekdayOf } from '../text/time';
import { type DateLines, entriesForModel } from './shown-turn';

export type Timestamps = 'off' | 'gaps' | 'always';

interface Clock {
	now: number;
	timeZone: string;
}

type TimedEntry = ReadEntry & { at: number };

export const PAUSE_MS = 3 * 3_600_000;

/** The most that the line of `todayLine` adds to a message. */
export const TODAY_TOKENS = 16;

export function todayLine({ now, timeZone }: Clock): string {
	return `[Today is ${weekdayOf(now, timeZone)}, ${dayOf(now, timeZone)}.]`;
}

/** Such as "2026-03-04 13:00 (Wednesday)". Models often get the weekday of a date wrong. */
export function momentOf(at: number, timeZone: string): string {
	return `${minuteOf(at, timeZone)} (${weekdayOf(at, timeZone)})`;
}

function isTimed(entry: ReadEntry): entry is TimedEntry {
	return entry.at !== undefined;
}

function isQuestion({ message }: ReadEntry): boolean {
	return message?.type === 'human';
}

/** Nothing may separate a call from its result, or a result from its reply. */
export function maySeparate(previous: ReadEntry, entry: ReadEntry): boolean {
	if (isQuestion(entry)) return true;
	return entry.message?.type !== 'tool' && !(previous.message && isToolTraffic(previous.message));
}

/** The messages that the bot or a colleague sent after a pause, such as a morning briefing. */
export function sentAfterPauses(entries: ReadEntry[]): Set<ReadEntry> {
	const timed = entries.filter(isTimed);
	const sent = timed.filter((entry, index) => {
		const previous = timed[index - 1];
		if (!previous || isQuestion(entry) || entry.at - previous.at < PAUSE_MS) return false;
		return maySeparate(previous, entry);
	});
	return new Set(sent);
}

/** The user's messages before and after each of the user's long pauses, including one that lasts until now. */
function aroundPauses(entries: TimedEntry[], now: number): TimedEntry[] {
	// The first entry stands in for a question where the bot spoke first.
	const marks = entries.filter((entry, index) => index === 0 || isQuestion(entry));
	return marks.filter(({ at }, index) => {
		const before = marks[index - 1]?.at ?? at;
		const after = marks[index + 1]?.at ?? now;
		return at - before >= PAUSE_MS || after - at >= PAUSE_MS;
	});
}

export interface Dates {
	lines: DateLines;
	/** One of the lines gives the time now. */
	tellsTimeNow: boolean;
}

/** Which of these turns' messages the model is told the time of, and how. */
export function datesOf(turns: Turn[], mode: Timestamps, { now, timeZone }: Clock): Dates {
	const lines = new Map<Position, string>();
	if (mode === 'off') return { lines, tellsTimeNow: false };
	const entriesByTurn = turns.map(entriesForModel).filter((entries) => entries.length > 0);
	const entries: ReadEntry[] = entriesByTurn.flat();
	const timed = entries.filter(isTimed);
	const questions = timed.filter(isQuestion);
	const lastHeardAt = (questions.at(-1) ?? timed[0])?.at ?? now;

	const chosen = new Set<ReadEntry>([
		...aroundPauses(timed, now),
		...sentAfterPauses(timed),
		...(mode === 'always' ? questions : []),
	]);
	for (const entry of timed.filter((each) => chosen.has(each))) {
		const moment = momentOf(entry.at, timeZone);
		lines.set(
			entry.position,
			isQuestion(entry) ? `[${moment}]` : `[${moment} is when the next message was sent.]`,
		);
	}

	// The current time is put inside the newest turn, so that nothing separates that turn from the question.
	const first = entriesByTurn.at(-1)?.[0];
	const tellsTimeNow = first !== undefined && (mode === 'always' || now - lastHeardAt >= PAUSE_MS);
	if (tellsTimeNow) {
		const then = isTimed(first) ? `${momentOf(first.at, timeZone)} is when this was said. ` : '';
		lines.set(first.position, `[${then}The time now is ${momentOf(now, timeZone)}]`);
	}
	return { lines, tellsTimeNow };
}
