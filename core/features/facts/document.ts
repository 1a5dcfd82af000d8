// A user's facts as they are stored, and what becomes of them when their sources go.
import { randomUUID } from 'node:crypto';

import { type DocumentChanges, jsonDocument, jsonIn } from '../../storage/documents';
import { keyOf } from '../../scope/keys';
import { type Events, type Origin, takesBack } from '../../lifecycle/events';
import {
	type Changes,
	GOES,
	type OnShelf,
	type Read,
	STAYS,
	type UserKind,
} from '../../lifecycle/registry';
import { storable } from '../../messages/codec';
import { asSeen } from '../../messages/notices';
import { dayOf, isoOf } from '../../text/time';
import type { Snapshot } from '../../storage/contract';
import type { FromWorkflow } from '../../users/workflows';

export const FACTS = 'facts';

export const MAX_FACTS = 200;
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
	restsOn?: number[];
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

export function factsIn(read: Pick<Snapshot, 'documents'>): Fact[] {
	return jsonIn<Fact[]>(read, FACTS) ?? [];
}

export function isDone({ sources }: Fact): boolean {
	return sources.at(-1)?.settles ?? false;
}

/** Whether it is a matter that is done, or whose day has passed. */
export function isOver(fact: Fact, today: string): boolean {
	return isDone(fact) || (fact.until ?? today) < today;
}

/** Cuts facts down to the limit, in their order. Matters that are over go first, and the owner's facts last. */
export function withinCeiling(facts: Fact[]): Fact[] {
	if (facts.length <= MAX_FACTS) return facts;
	const latestDay = dayOf(Math.max(...facts.map(({ at }) => at)), 'UTC');
	const worth = (fact: Fact) => (fact.setByOwner ? 2 : isOver(fact, latestDay) ? 0 : 1);
	const ranked = facts.toSorted((a, b) => worth(b) - worth(a) || b.at - a.at);
	const kept = new Set(ranked.slice(0, MAX_FACTS));
	return facts.filter((fact) => kept.has(fact));
}

/** The limit applies to the facts that one workflow sees, so that another's never crowd them out. */
function withinCeilingOfEachWorkflow(facts: Fact[]): Fact[] {
	let kept = facts;
	for (const id of new Set(facts.map(({ workflow }) => workflow))) {
		const isSeen = ({ workflow }: Fact) => workflow === undefined || workflow === id;
		const fitting = new Set(withinCeiling(kept.filter(isSeen)));
		kept = kept.filter((fact) => !isSeen(fact) || fitting.has(fact));
	}
	return kept;
}

/** Stores these facts in the place of those that were read. */
export function factsChanges(facts: Fact[], read: Pick<Snapshot, 'documents'>): DocumentChanges {
	const kept = withinCeilingOfEachWorkflow(facts);
	const texts = new Map(kept.map(({ id, text }) => [id, text]));
	const outdated = factsIn(read).filter(({ id, text }) => texts.get(id) !== text);
	return { put: { [FACTS]: jsonDocument(kept) }, remove: outdated.map(vectorDocumentOf) };
}

export function originsOf({ sources, earlier = [] }: Fact): EarlierSource[] {
	return [...earlier, ...sources];
}

/** The fact with these sources quoted, as far as they fit, and with all its others as earlier ones. */
export function withSources(fact: Fact, quoted: Source[]): Fact {
	const sources = quoted.slice(-MAX_QUOTED_SOURCES);
	const earlier = [...new Set([...originsOf(fact), ...quoted])]
		.filter((source) => !sources.some((other) => other === source))
		.map(({ conversation, turn, at, wording }) => ({ conversation, turn, at, wording }))
		.slice(-MAX_EARLIER_SOURCES);
	return { ...fact, sources, earlier: earlier.length > 0 ? earlier : undefined };
}

/** A fact without some sources. If its text drew on one of them, the remaining quotes replace the text. */
function without(fact: Fact, isGone: (origin: Origin) => boolean): Fact | undefined {
	const sources = fact.sources.filter((source) => !isGone(source));
	const left = { ...fact, sources, earlier: fact.earlier?.filter((source) => !isGone(source)) };
	const supported = new Set(originsOf(left).map(({ wording = 0 }) => wording));
	if (fact.setByOwner || (fact.restsOn ?? [0]).every((wording) => supported.has(wording)))
		return left;
	const quotes = new Map(
		sources.flatMap(({ wording = 0, quote }) => (quote ? [[wording, quote]] : [])),
	);
	if (quotes.size === 0) return undefined;
	const text = asFactText([...quotes.values()].join('; ').slice(0, MAX_FACT_CHARS));
	const workflow = sources.findLast((source) => source.workflow)?.workflow ?? fact.workflow;
	return { ...left, text, workflow, byAgent: undefined, restsOn: [...quotes.keys()] };
}

function withoutTakenBack(
	{ scope, user, read }: OnShelf,
	event: Events['edited' | 'deleted'],
): Changes | undefined {
	const isGone = (origin: Origin) => takesBack(event, user.id, origin);
	const facts = factsIn(read);
	if (!facts.flatMap(originsOf).some(isGone)) return undefined;
	// The report of the latest learning may name them.
	scope.runtime.forget(user.shelf.id);
	const left = facts.flatMap((fact) => without(fact, isGone) ?? []);
	return { ...factsChanges(left, read), removed: facts.length - left.length };
}

function withoutForgotten({ read }: OnShelf, event: Events['forgotten']): Changes | undefined {
	// The facts go last, because only they tell which conversations they came from.
	if (event.rewrite) return undefined;
	const facts = factsIn(read);
	const gone = facts.filter(({ id }) => event.facts.some((fact) => fact.id === id));
	if (gone.length === 0) return undefined;
	// One sentence may have given several facts, and the quotes of the others would repeat it.
	const repeats = (source: Source) =>
		source.quote !== '' &&
		gone
			.flatMap(({ sources }) => sources)
			.some(({ quote }) => quote && (source.quote.includes(quote) || quote.includes(source.quote)));
	const left = facts
		.filter((fact) => !gone.includes(fact))
		.map((fact) =>
			withSources(
				fact,
				fact.sources.filter((source) => !repeats(source)),
			),
		);
	return { ...factsChanges(left, read), removed: gone.length };
}

/** A fact that both have keeps the sources of both, so that forgetting it reaches them all. */
function withThoseOf({ read }: OnShelf, from: Read): Changes | undefined {
	let facts = factsIn(read);
	const added = factsIn(from).filter(({ id }) => !facts.some((fact) => fact.id === id));
	for (const fact of added) {
		const same = facts.find(
			({ text, workflow }) => workflow === fact.workflow && asSeen(text) === asSeen(fact.text),
		);
		const wording = Math.max(...(same?.restsOn ?? [0]));
		const isNew = ({ turn }: Origin) => !same || !originsOf(same).some((own) => own.turn === turn);
		const joined =
			same &&
			withSources(
				{
					...same,
					at: Math.max(same.at, fact.at),
					earlier: [
						...(same.earlier ?? []),
						...(fact.earlier ?? []).filter(isNew).map((source) => ({ ...source, wording: -1 })),
					],
					setByOwner: same.setByOwner ?? fact.setByOwner,
				},
				[...same.sources, ...fact.sources.filter(isNew).map((source) => ({ ...source, wording }))],
			);
		facts = joined ? facts.map((other) => (other === same ? joined : other)) : [...facts, fact];
	}
	return added.length > 0 ? { ...factsChanges(facts, read), removed: added.length } : undefined;
}

/** A fact as the Conversations node gives it. */
export function plainFact({ id, text, at, sources, setByOwner, byAgent }: Fact, namespace: string) {
	const setBy = setByOwner ? 'owner' : byAgent && 'agent';
	return {
		id,
		text,
		at: isoOf(at),
		...(setBy && { setBy }),
		sources: sources.map((source) => ({
			key: keyOf(source.conversation, namespace),
			quote: source.quote,
			at: isoOf(source.at),
		})),
	};
}

export const FACTS_KIND: UserKind = {
	name: 'Facts',
	home: 'user',
	holds: 'one user',
	documents: [FACTS],
	on: {
		trimmed: STAYS,
		expired: STAYS,
		edited: { fate: 'part goes', changes: withoutTakenBack },
		overridden: { fate: 'part goes', changes: withoutTakenBack },
		deleted: { fate: 'part goes', changes: withoutTakenBack },
		forgotten: { fate: 'part goes', changes: withoutForgotten },
		userErased: { fate: 'goes' },
		conversationLinked: STAYS,
		userMerged: { fate: 'follows' },
	},
	moved: withThoseOf,
	count: (read) => factsIn(read).length,
	exported: async ({ scope, read }) => ({
		facts: factsIn(read).map((fact) => plainFact(fact, scope.namespace)),
	}),
};

// The stored vector of a fact's text. The commit that removes or rewords a fact removes it too.

const VECTOR_PREFIX = 'fact-vector:';

export function vectorDocumentOf({ id }: { id: string }): string {
	return VECTOR_PREFIX + id;
}

const WITH_ITS_FACT = { fate: 'part goes' } as const;

export const FACT_VECTORS: UserKind = {
	name: 'Vectors of facts',
	home: 'user',
	holds: 'one user',
	documents: [],
	prefix: VECTOR_PREFIX,
	on: {
		trimmed: STAYS,
		expired: STAYS,
		edited: WITH_ITS_FACT,
		overridden: WITH_ITS_FACT,
		deleted: WITH_ITS_FACT,
		forgotten: WITH_ITS_FACT,
		userErased: GOES,
		conversationLinked: STAYS,
		userMerged: GOES,
	},
	exported: null,
};
