import { askedTerms, termsOf } from '../../text/terms';
import { type Fact, isOver } from './fact';

/** A score for each text, by the words that it shares with the question. Rare ones count for more. */
function relevanceTo(question: string, texts: string[]): number[] {
	const indexed = texts.map(termsOf);
	const scores = texts.map(() => 0);
	for (const forms of askedTerms(
		question,
		indexed.map(({ language }) => language),
	)) {
		const having = [...indexed.keys()].filter((at) =>
			forms.some((term) => indexed[at]?.terms.includes(term)),
		);
		for (const at of having)
			scores[at] = (scores[at] ?? 0) + Math.log(texts.length / having.length);
	}
	return scores;
}

/** How far each stands out from the others, since every model has its own range of cosines. */
function excessOverMean(cosines: number[]): number[] {
	const known = cosines.filter((cosine) => !Number.isNaN(cosine));
	const meanOf = (values: number[]) =>
		values.reduce((sum, value) => sum + value, 0) / values.length;
	const mean = meanOf(known);
	const bar = mean + Math.sqrt(meanOf(known.map((cosine) => (cosine - mean) ** 2)));
	return cosines.map((cosine) => (cosine > bar ? cosine - bar : 0));
}

function asShares(scores: number[]): number[] {
	const best = Math.max(0, ...scores);
	return scores.map((score) => (best > 0 ? score / best : 0));
}

/** A question may well be about a matter that is over, but those must not fill the room. */
const MAX_RELEVANT_OVER = 2;

/** The owner's first, then those that bear on the question, the latest, and last the matters that are over. */
export function byImportance(facts: Fact[], question: string, cosines: number[], today: string) {
	const texts = facts.map(({ text }) => text);
	const byWords = asShares(relevanceTo(question, texts));
	const byMeaning = asShares(excessOverMean(cosines));
	let relevantOver = 0;
	const tierOf = (fact: Fact, score: number) => {
		if (fact.setByOwner) return 0;
		return !isOver(fact, today) || (score > 0 && ++relevantOver <= MAX_RELEVANT_OVER) ? 1 : 2;
	};
	return facts
		.map((fact, index) => ({ fact, score: (byWords[index] ?? 0) + (byMeaning[index] ?? 0) }))
		.sort((a, b) => b.score - a.score || b.fact.at - a.fact.at)
		.map(({ fact, score }) => ({ fact, tier: tierOf(fact, score) }))
		.sort((a, b) => a.tier - b.tier)
		.map(({ fact }) => fact);
}
