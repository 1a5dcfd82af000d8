import { isSameFact } from '../../features/facts/changes';
import type { Fact } from '../../features/facts/fact';
import {
	distinctiveInFact,
	forgetFacts,
	type Forgotten,
	unnotedFact,
} from '../../features/facts/forget';
import { knowledgeIn } from '../../features/facts/knowledge';
import { asLine } from '../../features/facts/prompt';
import { statementsWith } from '../../features/facts/statements';
import type { Scope } from '../../scope/scope';
import { distinctiveIn } from '../../text/distinctive';
import { askedTerms, termsOf } from '../../text/terms';
import type { Person } from './reach';
import type { TurnNotes } from './turn-notes';

const MAX_LISTED = 15;
/** With more sentences than this, the text is a common word, and the model must say which it means. */
const MAX_SENTENCES = 2;

/** How much of what was asked for a text has, and how much of the text was asked for. Both are from 0 to 1. */
function overlap(asked: string, text: string) {
	const { terms, language } = termsOf(text);
	const words = askedTerms(asked, [language]);
	const found = words.filter((forms) => forms.some((term) => terms.includes(term)));
	const named = [...terms].filter((term) => words.some((forms) => forms.includes(term)));
	return {
		ofAsked: found.length / (words.length || 1),
		ofText: named.length / (terms.length || 1),
	};
}

/** The facts that a text names beyond doubt, and else those that it may mean, likeliest first. */
function namedBy(text: string, facts: Fact[]): { named: Fact[]; candidates: Fact[] } {
	const scored = facts.map((fact) => ({ fact, ...overlap(text, fact.text) }));
	const exact = facts.filter((fact) => isSameFact(fact.text, text));
	const spelledOut = scored.filter(({ ofText }) => ofText === 1).map(({ fact }) => fact);
	const matching = scored.filter(({ ofAsked }) => ofAsked === 1).map(({ fact }) => fact);
	const named = [
		exact,
		matching.length === 1 ? matching : [],
		matching.length > 1 ? [] : spelledOut,
	];
	const alike = scored.filter(({ ofAsked }) => ofAsked > 0);
	// "address" shares no word with "Lives in Lyon". Then all facts are offered, and the model chooses.
	const candidates = (alike.length > 0 ? alike : scored)
		.toSorted((a, b) => b.ofAsked - a.ofAsked || b.fact.at - a.fact.at)
		.map(({ fact }) => fact);
	return { named: named.find(({ length }) => length > 0) ?? [], candidates };
}

function listed(texts: string[]): string {
	return texts
		.slice(0, MAX_LISTED)
		.map((text) => `- ${asLine(text)}`)
		.join('\n');
}

const textsOf = (facts: Fact[]) => facts.map(({ text }) => text);

function counted(count: number, one: string, many: string): string {
	return `${count} ${count === 1 ? one : many}`;
}

function askWhich(candidates: string[]): string {
	return `If the user means any of these, call again for each with its exact text:\n${listed(candidates)}`;
}

function keptByOwner(facts: Fact[]): string {
	return `Kept, because the business set this and only it can remove it:\n${listed(textsOf(facts))}`;
}

/** Says what was removed and what may remain. It says "Forgotten" only when no likely candidate is left. */
function report(forgotten: Forgotten, asked: string[], doubtful: Fact[]): string {
	const { facts, messages, conversations, summaries } = forgotten;
	const left = [...new Set([...forgotten.related, ...doubtful])].filter(
		({ id }) => !facts.some((fact) => fact.id === id),
	);
	const owners = left.filter(({ setByOwner }) => setByOwner);
	const others = left.filter(({ setByOwner }) => !setByOwner);
	const hidden = `${counted(messages, 'message', 'messages')} in ${counted(conversations, 'conversation', 'conversations')}`;
	const inSummaries =
		summaries > 0 ? `, and it is taken out of ${counted(summaries, 'summary', 'summaries')}` : '';
	return [
		`${left.length > 0 ? 'Only partly done. Removed' : 'Forgotten'}:\n${listed(facts.length > 0 ? textsOf(facts) : asked)}`,
		`You will no longer be given ${hidden}${inSummaries}. A message that says it in quite other words may remain, and the business can still read its own record.`,
		owners.length > 0 && keptByOwner(owners),
		others.length > 0 && `Still stored. ${askWhich(textsOf(others))}`,
	]
		.filter(Boolean)
		.join('\n');
}

/** As "Lives at 12 Baker Street, Leeds" does where the fact is only "Lives in Leeds". */
function saysMoreThan(facts: Fact[], text: string): boolean {
	const isMore = (fact: Fact) => overlap(text, fact.text).ofAsked < 1;
	return facts.length > 0 && facts.every(isMore) && distinctiveIn(text).hasMarker;
}

/** What the text stands for when it names no fact: itself if it is a value, or the user's few sentences with it. */
async function unnotedIn(scope: Scope, { user }: Person, text: string) {
	const { hasMarker } = distinctiveIn(text);
	const hasAllWords = (sentence: string) => overlap(text, sentence).ofAsked === 1;
	const { sentences, wasForgotten } = await statementsWith(scope, user, hasAllWords, MAX_SENTENCES);
	if (hasMarker) return { texts: [text], sentences: [], isValue: true };
	const isClear = sentences.length <= MAX_SENTENCES;
	return {
		texts: isClear ? sentences : [],
		sentences,
		isValue: wasForgotten && sentences.length === 0,
	};
}

/** Forgets what the text names, and says what was forgotten or what the text could mean. */
export async function forget(
	scope: Scope,
	person: Person,
	text: string,
	notes: TurnNotes,
): Promise<string> {
	if (!text) return 'Nothing was forgotten. Give the fact as "text".';
	const known = knowledgeIn(scope, person.shelf).facts;
	const { named, candidates } = namedBy(text, known);
	const own = named.filter(({ setByOwner }) => !setByOwner);
	if (named.length > 0 && own.length === 0) return keptByOwner(named);

	const isAmbiguous =
		named.length === 0 && candidates.some((fact) => overlap(text, fact.text).ofAsked === 1);
	const unnoted =
		named.length > 0 || isAmbiguous ? undefined : await unnotedIn(scope, person, text);
	const texts = unnoted?.texts ?? (saysMoreThan(own, text) ? [text] : []);
	const facts = [...own, ...texts.map((said) => unnotedFact(said, scope.now()))];
	// The request names the value too, so its turn is forgotten with the rest.
	if (facts.length > 0 || unnoted?.isValue) notes.hasForgotten = true;
	const forgetting = { facts, currentConversation: scope.session.storedKey() };
	const forgotten =
		facts.length > 0 ? await forgetFacts(scope, person.user, forgetting) : undefined;

	if (forgotten && forgotten.facts.length + forgotten.messages + forgotten.summaries > 0) {
		// A topic such as "address" may also mean a fact that has no word in common with it.
		const isTopic = !unnoted?.isValue && !own.some((fact) => isValueOf(fact, text));
		return report(forgotten, textsOf(facts), isTopic ? known : named);
	}
	const offered = [...textsOf(candidates), ...(unnoted?.sentences ?? [])];
	const nothing = unnoted?.isValue
		? 'Nothing was forgotten now, because nothing that you can be given has those words.'
		: 'Nothing was forgotten yet.';
	if (offered.length > 0) return `${nothing} ${askWhich(offered)}`;
	return 'Nothing was forgotten, because no fact and nothing that the user has stated has those words. If they said it in other words, call again with those.';
}

function isValueOf(fact: Fact, text: string): boolean {
	return (
		isSameFact(fact.text, text) || distinctiveInFact(fact).some((value) => value.isRepeatedIn(text))
	);
}
