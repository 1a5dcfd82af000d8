import { askedTerms, termsOf } from '../recall/language/terms';

/** A score for each text, by the words that it shares with the question. Rare ones count for more. */
export function relevanceTo(question: string, texts: string[]): number[] {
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
