import type { Message } from '../messages/message';
import { countMessages } from '../messages/tokens';
import type { Turn } from '../messages/turns';
import type { ViewPolicy } from '../scope/scope';
import { type Placed, placeShortened } from './shorten-turns';
import type { ShownTurn, ShowTurn } from './shown-turn';
import { RECENT_TURNS, shortenResults } from './tool-results';

export interface Fit {
	/** The newest turns that fit, oldest first. */
	turns: ShownTurn[];
	/** The tokens that each of them needs once it is no longer recent, if it is not shortened to fit. */
	sizes: number[];
	/** No turn was left out. */
	complete: boolean;
	/** The newest turn was too large by itself. */
	shrunk: boolean;
	/** How many turns lost their tool calls or a part of their text. */
	cutTurns: number;
}

/** An empty turn counts as one token, so that a long run of empty turns also reaches the limit. */
async function sizeOf(messages: Message[], ceiling: number): Promise<number> {
	return Math.max(await countMessages(messages, ceiling), 1);
}

/** The turns as they are, or undefined if they do not all fit. */
async function placeWhole(newestFirst: Turn[], budget: number, show: ShowTurn) {
	const placed: Placed[] = [];
	let room = budget;
	for (const turn of newestFirst) {
		const whole = await show(turn);
		const size = await sizeOf(whole.messages, room);
		if (size > room) return undefined;
		placed.push({ whole, messages: whole.messages, isCut: false });
		room -= size;
	}
	return placed;
}

export async function allFit(turns: Turn[], budget: number, show: ShowTurn): Promise<boolean> {
	return (await placeWhole(turns.toReversed(), budget, show)) !== undefined;
}

/** Takes turns from the newest back, and shortens them before it leaves any out. */
export async function fitTurns(
	stored: Turn[],
	budget: number,
	show: ShowTurn,
	policy: ViewPolicy,
): Promise<Fit> {
	const resultTokens = policy.toolMessages === 'shorten' ? policy.toolResultTokens : Infinity;
	const newestFirst = stored.toReversed();
	const placed =
		(await placeWhole(newestFirst, budget, show)) ??
		(await placeShortened(newestFirst, budget, show, resultTokens));
	const sizes: number[] = [];
	for (const [age, { whole }] of placed.entries()) {
		const shortensLater = age < RECENT_TURNS && resultTokens < Infinity;
		const lasting = shortensLater
			? await shortenResults(whole.messages, resultTokens)
			: whole.messages;
		sizes.push(Math.min(await sizeOf(lasting, budget), budget));
	}
	return {
		turns: placed.map(({ whole, messages }) => ({ ...whole, messages })).reverse(),
		sizes: sizes.reverse(),
		complete: placed.length === stored.length,
		shrunk: placed[0]?.isCut ?? false,
		cutTurns: placed.filter(({ isCut }) => isCut).length,
	};
}
