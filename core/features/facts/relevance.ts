import { askedTerms, termsOf } from '../../text/terms';
import type { Fact } from './fact';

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
			scores[at] = (scores[at] ?? 0) + Math.log((texts.length + 1) / having.length);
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

/** How much each fact bears on a question, by its words and by `cosines`, which may be empty. 0 is not at all. */
export function relevanceOf(facts: Fact[], question: string, cosines: number[]): Map<Fact, number> {
	const byWords = asShares(
		relevanceTo(
			question,
			facts.map(({ text }) => text),
		),
	);
	const byMeaning = asShares(excessOverMean(cosines));
	return new Map(
		facts.map((fact, index) => [fact, (byWords[index] ?? 0) + (byMeaning[index] ?? 0)]),
	);
}
