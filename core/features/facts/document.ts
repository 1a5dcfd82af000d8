// A user's facts as they are stored, and what becomes of them when their sources are deleted.
import { type Events, type Origin, takesBack } from '../../lifecycle/events';
import {
	type DefinedDocument,
	defineDocument,
	type OfUser,
	UNAFFECTED,
} from '../../lifecycle/kinds';
import type { Model } from '../../models/vectors';
import { DocumentType } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import { asSeen } from '../../text/as-seen';
import {
	type EarlierSource,
	type Fact,
	originsOf,
	plainFact,
	type Source,
	withinCeilingOfEachWorkflow,
	withoutSources,
	withSources,
} from './fact';
import { translateFacts } from './transfer';

/** A fact's vector is a document of its own. The commit that removes or rewords a fact removes it too. */
const VECTOR_PREFIX = 'fact-vector:';

export interface StoredVector {
	/** A hash of the text that was embedded. */
	hash: number;
	at: number;
	model: Model;
	scale: number;
	/** In base64. */
	values: string;
}

export function vectorDocumentOf({ id }: { id: string }) {
	return new DocumentType<StoredVector | undefined>({
		name: VECTOR_PREFIX + id,
		empty: () => undefined,
	});
}

/** Stores these facts in the place of those that were read. */
export function storeFacts(tx: Transaction, facts: Fact[]): void {
	const kept = withinCeilingOfEachWorkflow(facts);
	const texts = new Map(kept.map(({ id, text }) => [id, text]));
	for (const old of Facts.from(tx.read))
		if (texts.get(old.id) !== old.text) tx.remove(vectorDocumentOf(old));
	tx.set(Facts, kept);
}

function removeTakenBack(
	tx: Transaction,
	event: Events['edited' | 'deleted'],
	{ scope, user }: OfUser,
): number {
	const isGone = (origin: Origin) => takesBack(event, user.id, origin);
	const facts = tx.get(Facts);
	if (!facts.flatMap(originsOf).some(isGone)) return 0;
	// The report of the latest learning may name them.
	scope.runtime.forget(user.shelf.id);
	const left = facts.flatMap((fact) => withoutSources(fact, isGone) ?? []);
	storeFacts(tx, left);
	return facts.length - left.length;
}

function removeForgotten(tx: Transaction, event: Events['forgotten']): number {
	// The facts are removed last, because only they tell which conversations they came from.
	if (event.rewrite) return 0;
	const facts = tx.get(Facts);
	const gone = facts.filter(({ id }) => event.facts.some((fact) => fact.id === id));
	// One sentence may have given several facts, and the quotes of the others would repeat it.
	const quotes = gone.flatMap(({ sources }) => sources.flatMap(({ quote }) => quote || []));
	const repeats = ({ quote: own }: Source) =>
		own !== '' &&
		(event.isRepeatedIn(own) || quotes.some((quote) => own.includes(quote) || quote.includes(own)));
	if (gone.length === 0 && !facts.some(({ sources }) => sources.some(repeats))) return 0;
	const left = facts
		.filter((fact) => !gone.includes(fact))
		.map((fact) =>
			withSources(
				fact,
				fact.sources.filter((source) => !repeats(source)),
			),
		);
	storeFacts(tx, left);
	return gone.length;
}

/** A fact that both keys have keeps the sources of both, so that forgetting it reaches them all. */
function joinFacts(own: Fact, other: Fact): Fact {
	const wording = Math.max(...(own.basedOn ?? [0]));
	const isNew = ({ saveId }: Origin) => !originsOf(own).some((origin) => origin.saveId === saveId);
	const superseded = (other.earlier ?? [])
		.filter(isNew)
		.map((source) => ({ ...source, wording: -1 }));
	const joined = {
		...own,
		at: Math.max(own.at, other.at),
		earlier: [...(own.earlier ?? []), ...superseded],
		core: own.core ?? other.core,
		setByOwner: own.setByOwner ?? other.setByOwner,
	};
	const quoted = other.sources.filter(isNew).map((source) => ({ ...source, wording }));
	return withSources(joined, [...own.sources, ...quoted]);
}

function mergeFacts(tx: Transaction, oldShelf: Page): number {
	const facts = [...tx.get(Facts)];
	const added = Facts.from(oldShelf).filter(({ id }) => !facts.some((fact) => fact.id === id));
	for (const fact of added) {
		const same = facts.find(
			({ text, workflow }) => workflow === fact.workflow && asSeen(text) === asSeen(fact.text),
		);
		if (same) facts[facts.indexOf(same)] = joinFacts(same, fact);
		else facts.push(fact);
	}
	if (added.length > 0) storeFacts(tx, facts);
	return added.length;
}

/** Formats 2 and 3 had other names for `basedOn` and `saveId`. */
interface StoredFact extends Fact {
	restsOn?: number[];
	sources: Array<Source & { turn?: string }>;
	earlier?: Array<EarlierSource & { turn?: string }>;
}

function upgradeFact({ restsOn, sources, earlier, ...fact }: StoredFact): Fact {
	return {
		basedOn: restsOn,
		...fact,
		sources: sources.map(({ turn, ...source }) => ({ saveId: turn, ...source })),
		earlier: earlier?.map(({ turn, ...source }) => ({ saveId: turn, ...source })),
	};
}

export const Facts: DefinedDocument<Fact[]> = defineDocument<Fact[]>({
	name: 'facts',
	home: 'user',
	prefix: VECTOR_PREFIX,
	empty: () => [],
	upgrade: (stored: StoredFact[]) => stored.map(upgradeFact),
	on: {
		trimmed: UNAFFECTED,
		edited: removeTakenBack,
		overridden: removeTakenBack,
		deleted: removeTakenBack,
		forgotten: removeForgotten,
		userErased: UNAFFECTED,
		conversationLinked: UNAFFECTED,
		userMerged: UNAFFECTED,
	},
	merge: mergeFacts,
	transfer: { translate: translateFacts, isPrefixDerived: true },
	count: (read) => Facts.from(read).length,
	exported: (read, { scope }) => ({
		facts: Facts.from(read).map((fact) => plainFact(fact, scope.namespace)),
	}),
});
