// Searches again with the rare words of the best hits, to find the same topic in other words. This is
// known as pseudo-relevance feedback.
import type { Corpus } from './corpus';
import { addTo, type Scores } from './scores';
import { TermTable, UNKNOWN } from './term-table';

const MAX_TERMS = 50;
/** Keeps a passage of one or two terms from scoring high by chance. */
const LENGTH_OFFSET = 5;

function doubled(numbers: Uint32Array) {
	const larger = new Uint32Array(numbers.length * 2);
	larger.set(numbers);
	return larger;
}

/** Pairs of a row and the number of a term that it has, in one flat list. Each pair comes once. */
function occurrences(corpus: Corpus, table: TermTable, termCount: number): Uint32Array {
	let found = new Uint32Array(2 ** 12);
	let length = 0;
	const lastRows = new Int32Array(termCount).fill(-1);
	for (const { terms, firstRow } of corpus.blocks) {
		for (let at = 0, row = firstRow; at < terms.length; row++) {
			for (const end = at + (corpus.termCounts[row] ?? terms.length); at < end; at++) {
				const number = table.numberOf(terms[at] as number);
				if (number === UNKNOWN || lastRows[number] === row) continue;
				lastRows[number] = row;
				if (length === found.length) found = doubled(found);
				found[length++] = row;
				found[length++] = number;
			}
		}
	}
	return found.subarray(0, length);
}

export function byRelatedWords(corpus: Corpus, hits: number[], scores: Scores): Scores {
	const table = new TermTable();
	const strengths: number[] = [];
	for (const row of hits) {
		const terms = corpus.termsAt(row);
		for (const term of new Set(terms)) {
			const number = table.add(term);
			strengths[number] = (strengths[number] ?? 0) + (scores[row] ?? 0) / Math.sqrt(terms.length);
		}
	}
	const found = occurrences(corpus, table, strengths.length);
	const frequencies = new Float32Array(strengths.length);
	for (let at = 1; at < found.length; at += 2) addTo(frequencies, found[at] as number, 1);

	const rarities = strengths.map((_, number) => Math.log(corpus.rows / (frequencies[number] ?? 1)));
	const importances = strengths.map((strength, number) => strength * (rarities[number] ?? 0));
	const least = importances.toSorted((one, other) => other - one)[MAX_TERMS - 1] ?? 0;
	const weights = Float32Array.from(importances, (each, number) =>
		each < least ? 0 : each * (rarities[number] ?? 0),
	);
	const related = new Float32Array(corpus.rows);
	for (let at = 0; at < found.length; at += 2)
		addTo(related, found[at] as number, weights[found[at + 1] as number] ?? 0);
	for (let row = 0; row < corpus.rows; row++) {
		related[row] = (related[row] ?? 0) / Math.sqrt((corpus.termCounts[row] ?? 0) + LENGTH_OFFSET);
	}
	return related;
}
