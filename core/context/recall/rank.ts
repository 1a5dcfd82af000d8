import type { IndexedTurn, TurnIndex } from './turn-index';

/** What a hit passes on to the turns after it and before it, nearest first. */
const LIFT_AFTER = [0.5, 0.25];
const LIFT_BEFORE = [0.35, 0.15];
const BEST_HITS = 200;

/** The newer turn wins a tie. */
function bestFirst(scores: Map<IndexedTurn, number>): Array<[IndexedTurn, number]> {
	return [...scores].sort((a, b) => b[1] - a[1] || b[0].id - a[0].id);
}

/** Turns before a position, best first. An answer often stands beside the turn that names its topic. */
export function rankTurns(index: TurnIndex, question: string, before: number): IndexedTurn[] {
	const hits = bestFirst(index.match(question));
	const scores = new Map<IndexedTurn, number>();
	const lift = (turn: IndexedTurn | undefined, by: number) => {
		if (turn && turn.id < before && index.turns.has(turn.id)) {
			scores.set(turn, (scores.get(turn) ?? 0) + by);
		}
	};
	for (const [hit, score] of hits.filter(([turn]) => turn.id < before).slice(0, BEST_HITS)) {
		lift(hit, score);
		let [after, earlier]: Array<IndexedTurn | undefined> = [hit, hit];
		for (const share of LIFT_AFTER) lift((after = after?.next), score * share);
		for (const share of LIFT_BEFORE) lift((earlier = earlier?.previous), score * share);
	}
	return bestFirst(scores).map(([turn]) => turn);
}
