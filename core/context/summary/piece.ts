// The turns that one call of the Summary Model reads.
import { turnsForward } from '../../log';
import { isToolTraffic } from '../../messages/message';
import { minuteOf } from '../../messages/time';
import { countTokens, cutToTokens } from '../../messages/tokens';
import { linesOf } from '../../messages/transcript';
import type { Turn } from '../../messages/turns';
import type { Scope } from '../../scope';
import type { Entry, Position } from '../../stores/contract';
import { spokenIn } from '../shown-turn';
import { needsOf } from '../source';
import { shortenResults } from '../tool-policy';

export interface PiecePlan {
	from?: Position;
	/** Turns from this position on stay word for word. */
	keepFrom: Position;
	tokens: number;
	dated: boolean;
	/** For reading a piece again: it ends after so many. */
	entries?: number;
}

export interface FoldPiece {
	text: string;
	turns: number;
	entries: number;
	/** The IDs of their saves. */
	saves: string;
	/** The position of the turn after them. */
	next: Position;
	/** That turn's first entry, if it was read exactly as it is stored. */
	following?: Entry;
}

const MAX_PIECE_ENTRIES = 1000;
/** Less than this says nothing of a call or a result. */
const MIN_LINE_TOKENS = 20;

/** Cuts texts to a common room. What the short ones leave goes to the long ones. */
async function shareRoom(lines: Array<{ text: string }>, room: number): Promise<number> {
	let left = room;
	for (const [done, line] of lines.toSorted((a, b) => a.text.length - b.text.length).entries()) {
		const share = Math.floor(left / (lines.length - done));
		const fits = (await countTokens(line.text, share)) < share;
		if (!fits) line.text = share < MIN_LINE_TOKENS ? '' : await cutToTokens(line.text, share - 1);
		if (line.text) left -= (await countTokens(line.text)) + 1;
	}
	return left;
}

/** A turn within a number of tokens. What was said gets its room before the tool traffic does. */
async function transcriptWithin(scope: Scope, turn: Turn, tokens: number): Promise<string> {
	const { policy } = scope;
	let messages = spokenIn(turn, policy);
	if (policy.toolMessages === 'shorten')
		messages = await shortenResults(messages, policy.toolResultTokens);
	const lines = messages.flatMap((message) =>
		linesOf(message).map((text) => ({ text, isTraffic: isToolTraffic(message) })),
	);
	const whole = () => lines.flatMap(({ text }) => text || []).join('\n');
	if ((await countTokens(whole(), tokens)) <= tokens) return whole();
	const left = await shareRoom(
		lines.filter(({ isTraffic }) => !isTraffic),
		tokens,
	);
	await shareRoom(
		lines.filter(({ isTraffic }) => isTraffic),
		left,
	);
	return whole();
}

/** The oldest unfolded turns that fit into one call, if there are any. */
export async function nextPiece(scope: Scope, plan: PiecePlan): Promise<FoldPiece | undefined> {
	const texts: string[] = [];
	let [room, entries, shownTime, saves] = [plan.tokens, 0, '', ''];
	const reading = { ...needsOf(scope, plan.tokens), from: plan.from, firstPage: 100 };
	for await (const turn of turnsForward(scope.session, reading)) {
		const [first] = turn.entries;
		const piece = {
			text: texts.join('\n'),
			turns: texts.length,
			entries,
			saves,
			next: turn.position,
			// Only a tool's result has a brief, and a text that was cut has no `raw`.
			following: first.raw && first.message?.type === 'human' ? first : undefined,
		};
		if (turn.position >= plan.keepFrom) return texts.length > 0 ? piece : undefined;
		if (entries >= (plan.entries ?? MAX_PIECE_ENTRIES)) return piece;
		const { at } = first;
		const time = plan.dated && at !== undefined ? `[${minuteOf(at, scope.timeZone)}]\n` : '';
		const text =
			(time === shownTime ? '' : time) + (await transcriptWithin(scope, turn, plan.tokens));
		// With the line break before it.
		room -= (await countTokens(text, room)) + 1;
		if (room < 0 && texts.length > 0) return piece;
		texts.push(text);
		entries += turn.entries.length;
		saves += turn.entries[0].turn ?? '';
		shownTime = time;
	}
	// The turn that was to stay has been deleted meanwhile.
	return undefined;
}
