// How a summary and the turns beside it share their room. The shares are of that room.
import type { Fit } from '../../view/fit';

const SUMMARY = 0.25;
const EXPECTED_SUMMARY = 0.2;
/** A summary that was written for a larger limit, or by hand, is shown up to this. */
const LONGEST_SHOWN = 0.35;
const AFTER_UPDATE = 0.6;
const COMING_TURN = { least: 0.1, most: 0.35 };

/** Below this, a summary and one short turn leave no room, so nearly every turn is summarised. */
export const SMALLEST_USEFUL_ROOM = 200;

/** The size that is asked for, stored and shown. */
export function summaryTokens(room: number): number {
	return Math.max(Math.floor(room * SUMMARY), room < 60 ? 14 : 20);
}

export function shownSummaryTokens(room: number): number {
	return Math.max(summaryTokens(room), Math.floor(room * LONGEST_SHOWN));
}

/** What one call of the Summary Model reads. */
export function batchTokens(room: number): number {
	return Math.max(8000, room * 2);
}

/** Whether the coming turn is likely not to fit. */
export function needsUpdate({ complete, sizes }: Fit, summarySize: number, room: number): boolean {
	if (!complete) return true;
	const likely = Math.max(...sizes.slice(-5)) * 1.25;
	const coming = Math.min(Math.max(likely, room * COMING_TURN.least), room * COMING_TURN.most);
	const used = sizes.reduce((total, size) => total + size, summarySize);
	return sizes.length > 1 && used + coming > room;
}

/** The index of the oldest turn that stays word for word after an update. The newest always does. */
export function firstKept({ sizes }: Fit, summarySize: number, room: number): number {
	let left = room * AFTER_UPDATE - Math.max(summarySize, room * EXPECTED_SUMMARY);
	return Math.min(sizes.findLastIndex((size) => (left -= size) < 0) + 1, sizes.length - 1);
}
