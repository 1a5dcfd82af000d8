import type { ReadEntry, Turn } from '../messages/turns';
import type { Position } from '../storage/contract';
import { minuteOf } from '../text/time';
import type { DateLines } from './shown-turn';

export type Timestamps = 'off' | 'gaps' | 'always';

const PAUSE_MS = 3 * 3_600_000;

/** The user's messages just before and after each long pause, including a pause that lasts until now. */
function questionsAroundPauses(entries: ReadEntry[], now: number): Set<ReadEntry> {
	const chosen = new Set<ReadEntry>();
	let previousAt: number | undefined;
	let lastQuestion: ReadEntry | undefined;
	let afterPause = false;
	const pauseUntil = (at: number) => {
		if (previousAt === undefined || at - previousAt < PAUSE_MS) return;
		if (lastQuestion) chosen.add(lastQuestion);
		afterPause = true;
	};
	for (const entry of entries) {
		if (entry.at === undefined) continue;
		pauseUntil(entry.at);
		previousAt = entry.at;
		if (entry.message?.type !== 'human') continue;
		if (afterPause) chosen.add(entry);
		lastQuestion = entry;
		afterPause = false;
	}
	pauseUntil(now);
	return chosen;
}

/** Which of these turns' messages the model is told the time of, and how. */
export function dateLines(
	turns: Turn[],
	mode: Timestamps,
	{ now, timeZone }: { now: number; timeZone: string },
): DateLines {
	const lines = new Map<Position, string>();
	const newest = turns.at(-1);
	if (mode === 'off' || !newest) return lines;
	const entries = turns.flatMap((turn) => turn.entries).filter(({ message }) => message);
	const isQuestion = ({ message }: ReadEntry) => message?.type === 'human';
	for (const { at, position } of mode === 'always'
		? entries.filter(isQuestion)
		: questionsAroundPauses(entries, now)) {
		if (at !== undefined) lines.set(position, `[${minuteOf(at, timeZone)}]`);
	}

	// The current time is put inside the newest turn, so that nothing separates that turn from the question.
	const lastAt = entries.at(-1)?.at ?? now;
	const first = newest.entries.find(({ message }) => message);
	if (first && (mode === 'always' || now - lastAt >= PAUSE_MS)) {
		const then =
			first.at === undefined ? '' : `${minuteOf(first.at, timeZone)} is when this was said. `;
		lines.set(first.position, `[${then}The time now is ${minuteOf(now, timeZone)}]`);
	}
	return lines;
}
