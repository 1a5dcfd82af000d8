import type { Message } from '../messages/message';
import type { Turn } from '../messages/turns';
import type { Scope } from '../scope/scope';
import type { Position } from '../storage/contract';
import type { AnyDocument } from '../storage/documents';
import type { Page, TextLimits } from '../storage/paging';
import { type ShownTurn, showTurn } from './shown-turn';
import { dateLines, type Timestamps } from './timestamps';

/** The conversation's own part of a view: its newest turns, and the summary of the older ones. */
export interface Recent {
	turns: ShownTurn[];
	/** The summary as an exchange, and its text as the model gets it. */
	summary?: { messages: Message[]; text: string; next: Position };
	/** The number for the coming turn, where the window needs turns numbered. */
	nextOrdinal?: number;
	head: Page;
}

export interface RecentRequest {
	/** In tokens. Infinity for no limit. */
	room: number;
	timestamps: Timestamps;
	/** Other sources' documents, read in the same round trip. */
	documents: AnyDocument[];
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
	};
}

/** Returns a function that renders one of these turns. It needs all of them to decide which ones get a date. */
export function turnRenderer(scope: Scope, turns: Turn[], timestamps: Timestamps) {
	const dates = dateLines(turns, timestamps, { now: scope.now(), timeZone: scope.timeZone });
	return (turn: Turn): Promise<ShownTurn> => showTurn(turn, scope.policy, dates);
}

export function warnOfShrunkTurn({ observer }: Scope, setting: string): void {
	observer.warn(
		`The newest turn alone is over the token limit, so the model got a shortened form of it. All of it is stored. To show more, raise ${setting}.`,
	);
}
