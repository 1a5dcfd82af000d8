import { isSameFact } from '../../features/facts/changes';
import type { Fact } from '../../features/facts/fact';
import { forgetFacts } from '../../features/facts/forget';
import { knowledgeIn } from '../../features/facts/knowledge';
import { allWords } from '../../features/facts/unread-words';
import type { Scope } from '../../scope/scope';
import { askedTerms, termsOf } from '../../text/terms';
import type { Person } from './reach';
import type { TurnNotes } from './turn-notes';

const MAX_LISTED = 15;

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

const listed = (facts: Fact[]) => facts.map(({ text }) => `- ${JSON.stringify(text)}`).join('\n');

/** Forgets the facts that the text names, and says what was forgotten or what the text could mean. */
export async function forget(
	scope: Scope,
	{ user, shelf }: Person,
	text: string,
	notes: TurnNotes,
) {
	if (!text) return 'Nothing was forgotten. Give the fact as "text".';
	const known = knowledgeIn(scope, shelf);
	const { named, candidates } = namedBy(text, known.facts);
	const own = named.filter(({ setByOwner }) => !setByOwner);
	// What was said a moment ago is no fact yet.
	const isUnknown =
		named.length === 0 && !candidates.some((fact) => overlap(text, fact.text).ofAsked === 1);
	const unread = isUnknown ? await allWords(scope, user, known.unread.turns) : [];
	const recent = unread.filter((words) => overlap(text, words.text).ofAsked === 1);
	if (own.length + recent.length > 0) {
		notes.hasForgotten = true;
		await forgetFacts(scope, user, own, recent);
	}
	const kept = named.filter(({ setByOwner }) => setByOwner);
	const parts = [
		own.length > 0 && `Forgotten:\n${listed(own)}`,
		recent.length > 0 && `Forgotten: ${recent.length} recent message(s) of the user about that.`,
		kept.length > 0 &&
			`Kept, because the business set this and only it can remove it:\n${listed(kept)}`,
	].filter(Boolean);
	if (parts.length > 0) return parts.join('\n');
	if (candidates.length === 0)
		return 'Nothing was forgotten, because no fact about this user is stored.';
	return `Nothing was forgotten yet. If the user means any of these, call again for each with its exact text:\n${listed(candidates.slice(0, MAX_LISTED))}`;
}
