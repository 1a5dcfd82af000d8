// Applies the proposals of one call to a user's facts, in the order in which things were said.
import type { Origin } from '../../lifecycle/events';
import type { LeftOut } from '../../runtime/observer';
import { isContentWord, wordsIn } from '../../text/content-words';
import {
	type EarlierSource,
	type Fact,
	MAX_FACTS,
	newFactId,
	originsOf,
	type Source,
	withinCeiling,
	withSources,
} from './fact';
import { comparable, overlap } from './quotes';
import type { Words } from './unread-words';

export const OWNERS = 'Only the owner changes a fact that the owner set';

/** The `wording` of a source that the fact's text no longer draws on. Forgetting the fact still covers it. */
const SUPERSEDED = -1;

export interface Statement {
	said: Words;
	quote: string;
}

export interface Proposal extends Statement {
	action: 'note' | 'confirm' | 'settle' | 'forget';
	/** The place of its message in the batch. */
	order: number;
	text?: string;
	until?: string;
	core?: true;
	/** The ID of the known fact that it is about. */
	about?: string;
	/** Set instead of `about` when it refers to an earlier message of the same batch. */
	earlier?: Statement;
}

export interface Learned {
	learned: string[];
	changed: string[];
	forgotten: string[];
	dropped: LeftOut[];
}

export function isSameFact(first: string, second: string): boolean {
	return comparable(first) === comparable(second);
}

function sourceOf({ said: { conversation, saveId, at, workflow }, quote }: Statement): Source {
	return { conversation, saveId, at, workflow, quote };
}

function cameFrom({ sources }: Fact, { said, quote }: Statement): boolean {
	return sources.some(
		(source) => source.saveId === said.saveId && overlap(said, source.quote, quote),
	);
}

function latestWording(fact: Fact): number {
	return Math.max(0, ...originsOf(fact).map(({ wording = 0 }) => wording));
}

function confirmed(fact: Fact, source: Source): Fact {
	const others = fact.sources.filter(({ saveId }) => saveId !== source.saveId);
	const sources = [...others, { ...source, wording: Math.max(...(fact.basedOn ?? [0])) }];
	return withSources({ ...fact, at: Math.max(fact.at, source.at), sources: others }, sources);
}

function reworded(old: Fact, text: string, proposal: Proposal): Fact {
	const { said, until } = proposal;
	const { extendsOld, needsOld } = compareWordings(old, text, said.text);
	const wording = latestWording(old) + 1;
	const basedOn = [...(needsOld ? (old.basedOn ?? [0]) : []), wording];
	const workflow = said.workflow ?? old.workflow;
	return withSources(
		{
			...old,
			text,
			until,
			core: proposal.core ?? old.core,
			workflow,
			at: said.at,
			basedOn,
			byAgent: undefined,
		},
		[...(extendsOld || needsOld ? old.sources : []), { ...sourceOf(proposal), wording }],
	);
}

function superseding(fact: Fact, origins: EarlierSource[]): Fact {
	const earlier = origins.map((origin) => ({ ...origin, wording: SUPERSEDED }));
	return withSources({ ...fact, earlier: [...earlier, ...(fact.earlier ?? [])] }, fact.sources);
}

/** Within one message: first a wish to forget a known fact, then new facts, then what refers to new ones. */
function inOrderSaid(first: Proposal, second: Proposal): number {
	const place = ({ action, about, earlier }: Proposal) =>
		earlier ? 2 : Number(!(about && action === 'forget'));
	return first.order - second.order || place(first) - place(second);
}

class FactEditor {
	readonly log: Learned = { learned: [], changed: [], forgotten: [], dropped: [] };
	/** The facts that the user asked to forget. Some were only proposed in this batch, and never stored. */
	readonly unwanted: Fact[] = [];
	readonly requests: Origin[] = [];

	constructor(public facts: Fact[]) {}

	apply(proposal: Proposal): void {
		const { action, said, text, about, earlier } = proposal;
		const named = this.facts.filter(
			(fact) => fact.id === about || (earlier && cameFrom(fact, earlier)),
		);
		const same = this.facts.find((fact) => text !== undefined && isSameFact(fact.text, text));
		const owners = [...named, same].find((fact) => fact?.setByOwner);
		const later = named.find(({ at }) => at > said.at);
		if (owners) this.drop(text ?? owners.text, OWNERS);
		else if (action === 'forget') this.forget(later ? [] : named, proposal);
		else if (later) this.drop(text ?? later.text, 'The user has said something newer since');
		else if (text !== undefined) this.note(text, proposal, mostLike(text, named), same);
		else {
			const source = {
				...sourceOf(proposal),
				...(action === 'settle' && { settles: true as const }),
			};
			for (const fact of named) this.replace(fact, confirmed(fact, source));
			if (action === 'settle') this.log.changed.push(...named.map((fact) => `${fact.text} → done`));
		}
	}

	drop(fact: string, reason: string): void {
		this.log.dropped.push({ fact, reason });
	}

	private note(text: string, proposal: Proposal, named?: Fact, same?: Fact): void {
		const { said, until, core, earlier } = proposal;
		const source = sourceOf(proposal);
		if (same) {
			const other = named === same ? undefined : named;
			const renewed = confirmed(
				{ ...same, until: until ?? same.until, core: core ?? same.core },
				source,
			);
			this.replace(same, superseding(renewed, other ? originsOf(other) : []));
			this.facts = this.facts.filter((fact) => fact !== other);
		} else if (named) {
			this.replace(named, reworded(named, text, proposal));
			this.log.changed.push(`${named.text} → ${text}`);
		} else {
			const { at, workflow } = said;
			const fact = { id: newFactId(), text, until, core, at, workflow, sources: [source] };
			this.facts = [...this.facts, superseding(fact, earlier ? [sourceOf(earlier)] : [])];
			this.log.learned.push(text);
		}
	}

	private forget(named: Fact[], { said, earlier }: Proposal): void {
		this.unwanted.push(...named);
		this.requests.push(said);
		this.facts = this.facts.filter((fact) => !named.includes(fact));
		if (!earlier || named.length > 0) return;
		// The words gave no fact, so one is made up from them. It tells the summary what to leave out.
		const sources = [sourceOf(earlier)];
		this.unwanted.push({ id: newFactId(), text: earlier.quote, at: earlier.said.at, sources });
	}

	private replace(old: Fact, fact: Fact): void {
		this.facts = this.facts.map((each) => (each === old ? fact : each));
	}
}

/**
 * The facts to store after these proposals, and what is then to be forgotten. A stored fact that is to
 * be forgotten stays as it was until then, because only it tells where it came from.
 */
export function withProposals(known: Fact[], proposals: Proposal[]) {
	const editor = new FactEditor(known);
	for (const proposal of proposals.toSorted(inOrderSaid)) editor.apply(proposal);
	const { log, unwanted, requests } = editor;
	const stillStored = known.filter(({ id }) => unwanted.some((fact) => fact.id === id));
	const all = [...editor.facts, ...stillStored];
	const facts = withinCeiling(all);
	for (const { text } of editor.facts.filter((fact) => !facts.includes(fact)))
		editor.drop(text, `A user has at most ${MAX_FACTS} facts`);
	const learned = log.learned.filter((text) => facts.some((fact) => fact.text === text));
	return {
		facts,
		log: { ...log, learned, forgotten: unwanted.map(({ text }) => text) },
		unwanted: [...unwanted, ...stillStored.filter((fact) => !unwanted.includes(fact))],
		requests,
	};
}

export interface WordingChange {
	/** The new wording says all that the old one did. */
	extendsOld: boolean;
	/** The new wording contains something that the user said only for the old one. True when unsure. */
	needsOld: boolean;
}

/** `message` is the user's own, from which the new `text` was learned. */
function compareWordings(old: Fact, text: string, message: string): WordingChange {
	const before = wordsIn(old.text);
	const now = wordsIn(text);
	const said = wordsIn(message);
	const saidBefore = wordsIn(old.sources.map(({ quote }) => quote).join(' '));
	const extendsOld = [...before].every((word) => now.has(word));
	const needsOld = [...before].some((word) => {
		if (!now.has(word) || said.has(word)) return false;
		return extendsOld
			? isContentWord(word) || saidBefore.has(word)
			: isContentWord(word) && saidBefore.has(word);
	});
	return { extendsOld, needsOld };
}

/** One quote may have given several facts, and a new wording replaces only one. */
function mostLike(text: string, facts: Fact[]): Fact | undefined {
	const words = wordsIn(text);
	const shared = (fact: Fact) => [...wordsIn(fact.text)].filter((word) => words.has(word)).length;
	return facts.toSorted((a, b) => shared(b) - shared(a))[0];
}
