// Finds facts for the Memory Tool's search, which reaches those that the agent was not shown.
import { countTokens } from '../../messages/tokens';
import type { Vector } from '../../models/vectors';
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Fact } from './fact';
import { factSections } from './lines';
import { closenessTo } from './meaning';
import { relevanceOf } from './relevance';

export interface FactSearch {
	question: string;
	/** The question's, where Recall has had one made. */
	vector?: Vector;
	tokens: number;
}

/** The facts that bear on the question, best first, as text within a number of tokens. '' when none does. */
export async function searchFacts(
	scope: StoreScope,
	user: User,
	facts: Fact[],
	search: FactSearch,
): Promise<string> {
	const { question, vector, tokens } = search;
	const cosines = vector && facts.length > 0 ? await closenessTo(vector, facts, scope, user) : [];
	const found = [...relevanceOf(facts, question, cosines)]
		.filter(([, score]) => score > 0)
		.sort((a, b) => b[1] - a[1]);
	const calendar = { now: scope.now(), timeZone: scope.timeZone };
	const chosen: Fact[] = [];
	let text = '';
	for (const [fact] of found) {
		chosen.push(fact);
		const longer = factSections(chosen, calendar).join('\n\n');
		if ((await countTokens(longer)) > tokens) break;
		text = longer;
	}
	return text;
}
