import type { Scope } from '../../scope/scope';
import { type Fit, fitTurns } from '../../view/fit';
import {
	type RecentSource,
	textLimitsFor,
	turnRenderer,
	warnOfShrunkTurn,
} from '../../view/source';
import { readNewestTurns, type Tail } from '../../view/tail';

export interface WindowSettings {
	turns: number;
	/** Old turns leave the window so many at a time. */
	step: number;
}

const MAX_FIRST_PAGE = 400;

/** How many turns the conversation has had. Where none is numbered, the count starts with those in view. */
function turnCount({ turns }: Tail, length: number): number {
	const numbered = turns.findLastIndex(({ entries }) => entries.some(({ ordinal }) => ordinal));
	const ordinal = turns[numbered]?.entries.findLast((entry) => entry.ordinal)?.ordinal;
	return ordinal ? ordinal + turns.length - 1 - numbered : Math.min(turns.length, length);
}

/** The last N turns. */
export function windowSource(scope: Scope, { turns: length, step }: WindowSettings): RecentSource {
	const steps = step > 1 && length > 0;
	const sizeAt = (count: number) => length + (steps ? Math.max(count - length, 0) % step : 0);

	return {
		async read({ room, timestamps, documents }) {
			let count = 0;
			let fit: Fit | undefined;
			const tail = await readNewestTurns(scope, {
				...textLimitsFor(scope, room),
				documents,
				expectedEntries: Math.min(length * 4, MAX_FIRST_PAGE),
				async wanted(sofar) {
					count = turnCount(sofar, length);
					const size = sizeAt(count);
					const turns = sofar.turns.slice(Math.max(sofar.turns.length - size, 0));
					if (room < Infinity)
						fit = await fitTurns(turns, room, turnRenderer(scope, turns, timestamps));
					if (fit?.complete === false) return fit.turns.length;
					return turns.length === size ? size : undefined;
				},
			});
			if (fit?.shrunk) warnOfShrunkTurn(scope, 'Max Size of What the Model Sees');
			const turns =
				fit?.turns ??
				(await Promise.all(tail.turns.map(turnRenderer(scope, tail.turns, timestamps))));
			return { turns, head: tail.head, nextOrdinal: steps ? count + 1 : undefined };
		},
	};
}
