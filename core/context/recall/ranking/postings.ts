import { familyOf, type Term } from '../language/terms';
import type { Corpus } from './corpus';
import { TermTable, UNKNOWN } from './term-table';

/** Where one word occurs. */
export interface Postings {
	rows: number[];
	/** For each of those rows how often, or 0 when only a word of its family does. */
	counts: number[];
}

interface Sought extends Postings {
	terms: Term[];
	/** Its place among the words. */
	place: number;
}

/** Scans all terms once. `phrases` has a row for each time that two words follow as in the question. */
export function findWords(corpus: Corpus, words: Term[][]) {
	const postings = words.map((terms, place): Sought => ({ terms, place, rows: [], counts: [] }));
	const table = new TermTable();
	const families: Sought[][] = [];
	for (const word of postings) {
		for (const family of new Set(word.terms.map(familyOf))) {
			(families[table.add(family)] ??= []).push(word);
		}
	}

	const phrases: number[] = [];
	for (const { terms, firstRow } of corpus.blocks) {
		let row = firstRow - 1;
		let rowEnd = 0;
		let previousAt = -1;
		let previousPlace = -1;
		for (let at = 0; at < terms.length; at++) {
			const term = terms[at] as number;
			const family = table.numberOf(familyOf(term));
			if (family === UNKNOWN) continue;
			while (at >= rowEnd) {
				rowEnd += corpus.termCounts[++row] ?? Infinity;
				previousAt = -2;
			}
			for (const word of families[family] ?? []) {
				const count = word.terms.includes(term) ? 1 : 0;
				const last = word.rows.length - 1;
				if (last >= 0 && word.rows[last] === row) {
					word.counts[last] = (word.counts[last] ?? 0) + count;
				} else {
					word.rows.push(row);
					word.counts.push(count);
				}
				if (count === 0) continue;
				if (previousAt === at - 1 && previousPlace === word.place - 1) phrases.push(row);
				previousAt = at;
				previousPlace = word.place;
			}
		}
	}
	return { postings: postings as Postings[], phrases };
}
