// Chooses the facts to show when not all of them fit.
import { sumOf } from '../../util/batches';
import { coreAmong, type Fact, isMatter, isOver } from './fact';

/** Open matters get this share of the room when lasting facts alone would fill all of it. */
const MATTERS_SHARE = 1 / 4;
/** So many matters that bear on the question are shown in any case. More could crowd the lasting facts out. */
const MAX_RELEVANT_MATTERS = 2;

export interface Choice {
	/** How much each fact bears on the question. 0 is not at all. */
	relevance: Map<Fact, number>;
	cost: (fact: Fact) => number;
	room: number;
	today: string;
}

/**
 * The facts in the order in which they get room: core facts, the owner's, lasting facts, open matters, and
 * last the matters that are over. Within each, those that bear on the question come first, and then the latest.
 */
export function byPriority(facts: Fact[], { relevance, cost, room, today }: Choice): Fact[] {
	const score = (fact: Fact) => relevance.get(fact) ?? 0;
	const need = (some: Fact[]) => sumOf(some.map(cost));
	const ranked = facts.toSorted((a, b) => score(b) - score(a) || b.at - a.at);
	const first = new Set([...coreAmong(facts), ...ranked.filter(({ setByOwner }) => setByOwner)]);
	const lasting = ranked.filter((fact) => !first.has(fact) && !isMatter(fact));
	const matters = ranked.filter((fact) => !first.has(fact) && isMatter(fact));
	const open = matters.filter((fact) => !isOver(fact, today));
	const relevant = matters.filter((fact) => score(fact) > 0).slice(0, MAX_RELEVANT_MATTERS);

	const left = room - need([...first]);
	let share = need(lasting) > left ? left * MATTERS_SHARE - need(relevant) : 0;
	const beforeLasting = open.filter(
		(fact) => !relevant.includes(fact) && (share -= cost(fact)) >= 0,
	);
	return [...new Set([...first, ...relevant, ...beforeLasting, ...lasting, ...open, ...matters])];
}
