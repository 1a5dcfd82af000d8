// Decides which hits are worth quoting, and which lines have to come with them to be understood.
import { isFromUser } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import { type Substance, substanceOf } from '../../text/filler';
import { dayOf, weekdayOf } from '../../text/time';
import { type Piece, piecesIn } from './passages';
import type { Hit } from './searching';

export interface Excerpt extends Hit, Piece {
	/** Such as "2026-03-04, Wednesday". */
	day: string;
	/** The excerpt is from another conversation. */
	isElsewhere: boolean;
	/** The excerpt reaches the end of its message's text. */
	closes: boolean;
}

/** A hit, and the lines that explain it, most needed first. */
export interface Group {
	hit: Excerpt;
	context: Excerpt[];
	/** The hit says nothing without its context. */
	needsContext: boolean;
}

type Line = Excerpt & Substance;

const QUARTER_HOUR_MS = 900_000;
const ENDS_WITH_QUESTION = /[?？؟][^\p{L}\p{N}]*$/u;

/** Tool traffic and the pieces of a long message are never taken for small talk or for an answer. */
const plainSubstance = (text: string): Substance => ({
	isFiller: false,
	isYesOrNo: false,
	needsLineBefore: false,
	gist: text.trim(),
});

/** Names days. That is slow, so it is done once for each quarter of an hour, in which no day begins. */
function dayNamer(timeZone: string): (entry: ReadEntry) => string {
	const names = new Map<number, string>();
	return (entry) => {
		const at = new Date(entry.at ?? NaN).getTime();
		if (Number.isNaN(at)) return 'date unknown';
		const quarter = Math.floor(at / QUARTER_HOUR_MS);
		const name = names.get(quarter) ?? `${dayOf(at, timeZone)}, ${weekdayOf(at, timeZone)}`;
		names.set(quarter, name);
		return name;
	};
}

function linesByRow({ session, timeZone }: Scope, hits: Hit[]): Map<number, Line> {
	const nameDay = dayNamer(timeZone);
	const pieces = new Map<ReadEntry, Piece[]>();
	const lines = new Map<number, Line>();
	for (const hit of hits) {
		const all = pieces.get(hit.entry) ?? piecesIn(hit.entry);
		pieces.set(hit.entry, all);
		const piece = all[hit.piece];
		if (!piece) continue;
		const closes = all[hit.piece + 1]?.opens ?? true;
		const isWholeLine =
			piece.opens && closes && !piece.isCall && hit.entry.message?.type !== 'tool';
		const substance = isWholeLine ? substanceOf(piece.text) : plainSubstance(piece.text);
		const isElsewhere = hit.session.id !== session.id;
		lines.set(hit.row, {
			...hit,
			...piece,
			...substance,
			closes,
			isElsewhere,
			day: nameDay(hit.entry),
		});
	}
	return lines;
}

const asks = (line: Line) => !line.isFiller && ENDS_WITH_QUESTION.test(line.text.slice(-20));

/** A yes or no says nothing when it answers small talk, such as "Anything else?", or an unknown line. */
function saysNothing(line: Line, lines: Map<number, Line>): boolean {
	return line.isFiller || (line.isYesOrNo && (lines.get(line.previousRow)?.isFiller ?? true));
}

/** The lines that a line depends on, nearest first, as far as they are among `rows`. */
function linesBefore(line: Line, rows: number[], lines: Map<number, Line>): Line[] {
	const isNeeded = line.needsLineBefore && rows.includes(line.previousRow);
	const before = isNeeded ? lines.get(line.previousRow) : undefined;
	return before ? [before, ...linesBefore(before, rows, lines)] : [];
}

function answerTo(line: Line, lines: Map<number, Line>): Line | undefined {
	const after = lines.get(line.nextRow);
	if (!after || after.isYesOrNo) return after;
	// Even "Sounds good" is an answer when the user says it to a real question.
	const isAnswer = after.isFiller ? isFromUser(after.entry.message) : after.needsLineBefore;
	return asks(line) && isAnswer ? after : undefined;
}

function groupOf(hit: Line, lines: Map<number, Line>): Group | undefined {
	if (saysNothing(hit, lines)) return undefined;
	const rows = hit.isYesOrNo ? [hit.previousRow] : hit.contextRows;
	const before = linesBefore(hit, rows, lines).filter((line) => !saysNothing(line, lines));
	if (hit.isYesOrNo && before.length === 0) return undefined;
	const answer = hit.isYesOrNo ? undefined : answerTo(hit, lines);
	return { hit, context: answer ? [answer, ...before] : before, needsContext: hit.isYesOrNo };
}

/**
 * Groups with the same key say the same. A user's statement may report something that happened again, so
 * it is a repeat only on the same day, and never when it has a number, such as an amount that was spent.
 */
function repeatKey(hit: Line, lines: Map<number, Line>, group: Group): string {
	const { message } = hit.entry;
	const isStatement = isFromUser(message) && !asks(hit);
	if (isStatement && /\p{N}/u.test(hit.gist)) return String(hit.row);
	const context = group.context.map(({ row }) => lines.get(row)?.gist);
	const day = isStatement ? hit.day : '';
	return JSON.stringify([message?.type, hit.isOfPeriod, day, hit.gist, context]);
}

/** The hits that say something, best first. Of those that say the same, the newest takes the best one's place. */
export function groupsOf(scope: Scope, hits: Hit[]): Group[] {
	const lines = linesByRow(scope, hits);
	const groups = new Map<string, Group>();
	for (const line of lines.values()) {
		const group = line.isContext ? undefined : groupOf(line, lines);
		if (!group) continue;
		const key = repeatKey(line, lines, group);
		const known = groups.get(key)?.hit;
		const newerBy = known && ((line.entry.at ?? 0) - (known.entry.at ?? 0) || line.row - known.row);
		if (newerBy === undefined || newerBy > 0) groups.set(key, group);
	}
	return [...groups.values()];
}
