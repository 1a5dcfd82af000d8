import type { Scope } from '../../scope/scope';
import { type Fit, fitTurns } from '../../view/fit';
import {
	type RecentSource,
	type Renderer,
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
		async read(request) {
			const { room, documents } = request;
			let count = 0;
			let fit: Fit | undefined;
			let renderer: Renderer | undefined;
			const tail = await readNewestTurns(scope, {
				...textLimitsFor(scope, room),
				documents,
				expectedEntries: Math.min(length * 4, MAX_FIRST_PAGE),
				async wanted(sofar) {
					count = turnCount(sofar, length);
					const size = sizeAt(count);
					const turns = sofar.turns.slice(Math.max(sofar.turns.length - size, 0));
					if (room < Infinity) {
						renderer = turnRenderer(scope, turns, request);
						fit = await fitTurns(turns, renderer.room, renderer.show, scope.policy);
					}
					if (fit?.complete === false) return fit.turns.length;
					return turns.length === size ? size : undefined;
				},
			});
			if (fit?.shrunk) warnOfShrunkTurn(scope, request.setting);
			renderer ??= turnRenderer(scope, tail.turns, request);
			return {
				turns: fit?.turns ?? (await Promise.all(tail.turns.map(renderer.show))),
				head: tail.head,
				nextOrdinal: steps ? count + 1 : undefined,
				cutTurns: fit?.cutTurns ?? 0,
				today: renderer.today,
			};
		},
	};
}
