import type { Message } from '../messages/message';
import type { ReadEntry, Turn } from '../messages/turns';
import type { Scope } from '../scope/scope';
import type { Position } from '../storage/contract';
import type { AnyDocument } from '../storage/documents';
import type { Page, TextLimits } from '../storage/paging';
import { type ShownTurn, type ShowTurn, showTurn } from './shown-turn';
import { datesOf, type Timestamps, TODAY_TOKENS } from './timestamps';
import { RECENT_TURNS } from './tool-results';

/** The conversation's own part of a view: its newest turns, and the summary of the older ones. */
export interface Recent {
	turns: ShownTurn[];
	/** The summary as an exchange, and its text as the model gets it. */
	summary?: { messages: Message[]; text: string; next: Position };
	/** The number for the coming turn, where the window needs turns numbered. */
	nextOrdinal?: number;
	head: Page;
	/** How many turns lost their tool calls or a part of their text to the token limit. */
	cutTurns: number;
	today: Renderer['today'];
}

export interface RecentRequest {
	/** In tokens. Infinity for no limit. */
	room: number;
	/** The label of the setting that gives that room, for warnings. */
	setting: string;
	timestamps: Timestamps;
	/** Other sources' documents, read in the same round trip. */
	documents: AnyDocument[];
	/** Whether a stored message is what the agent is being asked now, as in a Retry. */
	isAskedAgain?: (entry: ReadEntry) => boolean;
}

/** A window or a summary. */
export interface RecentSource {
	read(request: RecentRequest): Promise<Recent>;
	/** Waits briefly for the background work that a load started. */
	settle?(): Promise<void>;
}

/** Only a run of spaces or dashes takes more characters for a token. */
const MAX_CHARS_PER_TOKEN = 16;

/** How many characters of each stored text a view of `room` tokens can use at most. */
export function textLimitsFor({ policy }: Scope, room: number): TextLimits {
	const resultTokens = { keep: Infinity, shorten: policy.toolResultTokens, drop: 0 };
	const chars = (tokens: number) => Math.max(tokens * MAX_CHARS_PER_TOKEN, 1000);
	return {
		resultChars: chars(Math.min(resultTokens[policy.toolMessages], room)),
		textChars: chars(room),
		shortensResults: policy.toolMessages !== 'drop',
	};
}

/** In less room than this, today's date would take too much from the conversation. */
const LEAST_ROOM_FOR_TODAY = 200;

export interface Renderer {
	show: ShowTurn;
	/** Today's date is told in one of the turns, or is wanted beside dated text and has its room set aside. */
	today: 'told' | 'wanted' | 'needless';
	/** The room that is left for the summary and the turns. */
	room: number;
}

/** Renders any of these turns. It needs all of them to decide which ones are recent, and which get a date. */
export function turnRenderer(
	scope: Scope,
	turns: Turn[],
	{ timestamps, room, isAskedAgain }: RecentRequest,
	hasSummary = false,
): Renderer {
	const { lines: dates, tellsTimeNow } = datesOf(turns, timestamps, {
		now: scope.now(),
		timeZone: scope.timeZone,
	});
	const recent = turns.slice(-RECENT_TURNS);
	const shown = new Map<Turn, Promise<ShownTurn>>();
	const show = (turn: Turn) => {
		const showing =
			shown.get(turn) ??
			showTurn(turn, scope.policy, { dates, isAskedAgain, isRecent: recent.includes(turn) });
		shown.set(turn, showing);
		return showing;
	};
	if (tellsTimeNow) return { show, today: 'told', room };
	const isDated = dates.size > 0 || (hasSummary && timestamps !== 'off');
	if (!isDated || room < LEAST_ROOM_FOR_TODAY) return { show, today: 'needless', room };
	return { show, today: 'wanted', room: room - TODAY_TOKENS };
}

export function warnOfShrunkTurn({ observer }: Scope, setting: string): void {
	observer.warn(
		`The newest turn alone is over the token limit, so the model got a shortened form of it. All of it is stored. To show more, raise ${setting}.`,
	);
}
