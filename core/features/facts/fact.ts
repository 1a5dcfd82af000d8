// A fact about a user, with the places where it was said.
import { randomUUID } from 'node:crypto';

import type { Origin } from '../../lifecycle/events';
import { storable } from '../../messages/codec';
import { keyOf } from '../../scope/keys';
import { dayOf, isoOf } from '../../text/time';
import type { FromWorkflow } from '../../users/workflows';

export const MAX_FACTS = 200;
const MAX_CORE_FACTS = 20;
export const MAX_FACT_CHARS = 300;
const MAX_QUOTED_SOURCES = 5;
const MAX_EARLIER_SOURCES = 50;

export interface EarlierSource extends Origin {
	at: number;
	/** Which of the fact's wordings was said or confirmed there, counted from 0. */
	wording?: number;
}

export interface Source extends EarlierSource, FromWorkflow {
	/** Empty for the agent's note. */
	quote: string;
	/** The user said here that the matter is done. */
	settles?: true;
}

export interface Fact extends FromWorkflow {
	id: string;
	text: string;
	/** When it was last said or set. */
	at: number;
	/** The latest ones. A fact that the owner set needs none. */
	sources: Source[];
	/** Older ones, and those of wordings that were replaced. Forgetting the fact reaches them too. */
	earlier?: EarlierSource[];
	/** The wordings that the present text draws on, by number. Each needs a source. `[0]` when missing. */
	basedOn?: number[];
	/** It says who the person is, concerns their health or safety, or is a standing instruction. */
	core?: true;
	setByOwner?: boolean;
	/** The agent noted it with its tool, so it is not the user's own words. */
	byAgent?: true;
	/** The last day of an open matter, such as "2026-03-04". A lasting fact has none. */
	until?: string;
}

export function newFactId(): string {
	return randomUUID().slice(0, 8);
}

/** A fact is kept on one line. */
export function asFactText(given: string): string {
	return storable(given.replace(/\s+/g, ' ').trim());
}

export function isDone({ sources }: Fact): boolean {
	return sources.at(-1)?.settles ?? false;
}

/** Whether it is a matter that is done, or whose day has passed. */
export function isOver(fact: Fact, today: string): boolean {
	return isDone(fact) || (fact.until ?? today) < today;
}

/** The core facts that count as such. The first ones do, so that a model which marks everything pushes none out. */
export function coreAmong(facts: Fact[]): Fact[] {
	return facts.filter(({ core, until }) => core && !until).slice(0, MAX_CORE_FACTS);
}

export function isMatter(fact: Fact): boolean {
	return fact.until !== undefined || isDone(fact);
}

/** Cuts facts down to the limit, in their order. Matters are dropped before lasting facts, and the oldest first. */
export function withinCeiling(facts: Fact[]): Fact[] {
	if (facts.length <= MAX_FACTS) return facts;
	const latestDay = dayOf(Math.max(...facts.map(({ at }) => at)), 'UTC');
	const core = coreAmong(facts);
	const worth = (fact: Fact) => {
		if (fact.setByOwner) return 4;
		if (core.includes(fact)) return 3;
		if (!isMatter(fact)) return 2;
		return isOver(fact, latestDay) ? 0 : 1;
	};
	const ranked = facts.toSorted((a, b) => worth(b) - worth(a) || b.at - a.at);
	const kept = new Set(ranked.slice(0, MAX_FACTS));
	return facts.filter((fact) => kept.has(fact));
}

/** The limit applies to the facts that one workflow sees, so that another's never crowd them out. */
export function withinCeilingOfEachWorkflow(facts: Fact[]): Fact[] {
	let kept = facts;
	for (const id of new Set(facts.map(({ workflow }) => workflow))) {
		const isSeen = ({ workflow }: Fact) => workflow === undefined || workflow === id;
		const fitting = new Set(withinCeiling(kept.filter(isSeen)));
		kept = kept.filter((fact) => !isSeen(fact) || fitting.has(fact));
	}
	return kept;
}

export function originsOf({ sources, earlier = [] }: Fact): EarlierSource[] {
	return [...earlier, ...sources];
}

/** The fact with these sources quoted, as far as they fit, and with all its others as earlier ones. */
export function withSources(fact: Fact, quoted: Source[]): Fact {
	const sources = quoted.slice(-MAX_QUOTED_SOURCES);
	const earlier = [...new Set([...originsOf(fact), ...quoted])]
		.filter((source) => !sources.some((other) => other === source))
		.map(({ conversation, saveId, at, wording }) => ({ conversation, saveId, at, wording }))
		.slice(-MAX_EARLIER_SOURCES);
	return { ...fact, sources, earlier: earlier.length > 0 ? earlier : undefined };
}

/** A fact without some sources. If its text drew on one of them, the remaining quotes replace the text. */
export function withoutSources(fact: Fact, isGone: (origin: Origin) => boolean): Fact | undefined {
	const sources = fact.sources.filter((source) => !isGone(source));
	const left = { ...fact, sources, earlier: fact.earlier?.filter((source) => !isGone(source)) };
	const supported = new Set(originsOf(left).map(({ wording = 0 }) => wording));
	if (fact.setByOwner || (fact.basedOn ?? [0]).every((wording) => supported.has(wording)))
		return left;
	const quotes = new Map(
		sources.flatMap(({ wording = 0, quote }) => (quote ? [[wording, quote]] : [])),
	);
	if (quotes.size === 0) return undefined;
	const text = asFactText([...quotes.values()].join('; ').slice(0, MAX_FACT_CHARS));
	const workflow = sources.findLast((source) => source.workflow)?.workflow ?? fact.workflow;
	return { ...left, text, workflow, byAgent: undefined, basedOn: [...quotes.keys()] };
}

/** A fact as the Conversations node gives it. */
export function plainFact(
	{ id, text, at, sources, setByOwner, byAgent, core }: Fact,
	namespace: string,
) {
	const setBy = setByOwner ? 'owner' : byAgent && 'agent';
	return {
		id,
		text,
		at: isoOf(at),
		...(setBy && { setBy }),
		...(core && { core }),
		sources: sources.map((source) => ({
			key: keyOf(source.conversation, namespace),
			quote: source.quote,
			at: isoOf(source.at),
		})),
	};
}
