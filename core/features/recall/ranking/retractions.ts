// Finds the later statement that changed or withdrew a passage. It may share no word with the question,
// but it repeats the passage's rare words: "I like Sibelius", and then "I have gone off Sibelius".
import type { Corpus } from './corpus';
import { TermTable, UNKNOWN } from './term-table';

/** All uses of a word within this many exchanges of the first use count as one occasion. */
const OCCASION = 4;
/** The most occasions on which a word may occur and still link two passages, as part of a pair or by itself. */
const RARE = { inPair: 10, alone: 2 };
/** The share of a passage's words, weighted by rarity, that the later one has to repeat. */
const REPEATED = { inAll: 0.2, inPair: 0.15, alone: 0.25, farDown: 0.5 };
/** From this rank on, a passage's later statement has to repeat more of it to be worth the tokens. */
const FAR_DOWN = 15;
const MAX_FOLLOWED = 200;
/** Of the statements that repeat at least this share of what the best one does, the newest is taken. */
const NEAR_BEST_SHARE = 0.8;
/** A longer message covers many topics, and so shares words with others by chance. */
const MAX_SIZE = 300;

interface Word {
	occasions: number;
	/** The user's short statements that contain the word. Collecting stops once the word is no longer rare. */
	rows: number[];
}

type MayShow = (row: number) => boolean;

function isStatement(corpus: Corpus, row: number): boolean {
	return corpus.sourceAt(row) === 'user' && !corpus.onlyAsks(row) && corpus.sizeAt(row) <= MAX_SIZE;
}

/** The words of each row in their order, from one scan of the corpus. */
function wordsOf(corpus: Corpus, rows: number[], mayShow: MayShow): Word[][] {
	const table = new TermTable();
	const words: Word[] = [];
	const wordOf = (term: number) => (words[table.add(term)] ??= { occasions: 0, rows: [] });
	const each = rows.map((row) => Array.from(corpus.termsAt(row), wordOf));
	// Counted in typed arrays, since most terms of the corpus are among these words.
	const occasions = new Int32Array(words.length);
	const occasionEnds = new Int32Array(words.length).fill(-1);
	const { exchanges, termCounts } = corpus;
	for (const { terms, firstRow } of corpus.blocks) {
		for (let at = 0, row = firstRow; at < terms.length; row++) {
			const exchange = exchanges[row] ?? 0;
			for (const end = at + (termCounts[row] ?? terms.length); at < end; at++) {
				const number = table.numberOf(terms[at] as number);
				if (number === UNKNOWN) continue;
				if (exchange > (occasionEnds[number] as number)) {
					(occasions[number] as number)++;
					occasionEnds[number] = exchange + OCCASION;
				}
				if ((occasions[number] as number) > RARE.inPair) continue;
				const found = (words[number] as Word).rows;
				if (found.at(-1) !== row && isStatement(corpus, row) && mayShow(row)) found.push(row);
			}
		}
	}
	words.forEach((word, number) => (word.occasions = occasions[number] ?? 0));
	return each;
}

/** The newest later statement that repeats a share of a row's words, with a rare one or a pair among them. */
function findRetraction(
	corpus: Corpus,
	row: number,
	words: Word[],
	share: number,
): number | undefined {
	const { exchanges } = corpus;
	const byTime = (one: number, other: number) =>
		corpus.minuteAt(one) - corpus.minuteAt(other) || one - other;
	const rarity = ({ occasions }: Word) => Math.log(1 + (exchanges.at(-1) ?? 0) / occasions) ** 2;
	const weightOf = (some: Word[]) => some.reduce((sum, word) => sum + rarity(word), 0);
	const whole = weightOf([...new Set(words)]);

	const shared = new Map<number, Word[]>();
	for (const word of new Set(words)) {
		for (const other of word.occasions <= RARE.inPair ? word.rows : []) {
			if (byTime(other, row) > 0 && exchanges[other] !== exchanges[row])
				shared.set(other, [...(shared.get(other) ?? []), word]);
		}
	}
	const own = corpus.termsAt(row);
	const hasPair = (terms: Uint32Array) =>
		own.some(
			(term, at) =>
				terms.some((its, place) => its === term && terms[place + 1] === (own[at + 1] ?? -1)) &&
				weightOf(words.slice(at, at + 2)) >= whole * REPEATED.inPair,
		);
	const linksByItself = (word: Word) =>
		word.occasions <= RARE.alone && rarity(word) >= whole * REPEATED.alone;
	const threshold = Math.max(
		whole * share,
		...[...shared.values()].map((its) => weightOf(its) * NEAR_BEST_SHARE),
	);
	return [...shared]
		.filter(([, its]) => weightOf(its) >= threshold)
		.sort(([one], [other]) => byTime(other, one))
		.find(
			([other, its]) =>
				its.some(linksByItself) || (its.length > 1 && hasPair(corpus.termsAt(other))),
		)?.[0];
}

/** Puts each row's retraction before it, so that a row is never quoted without its retraction. */
export function withRetractionsFirst(corpus: Corpus, rows: number[], mayShow: MayShow): number[] {
	const retractions = new Map<number, number>();
	const follow = (some: number[], shareAt: (place: number) => number) => {
		if (some.length === 0) return;
		for (const [place, words] of wordsOf(corpus, some, mayShow).entries()) {
			const row = some[place] as number;
			const later = findRetraction(corpus, row, words, shareAt(place));
			if (later !== undefined) retractions.set(row, later);
		}
	};
	follow(rows.slice(0, MAX_FOLLOWED), (place) =>
		place < FAR_DOWN ? REPEATED.inAll : REPEATED.farDown,
	);
	// A later statement may have been withdrawn in its turn.
	follow(
		[...new Set(retractions.values())].filter((row) => !rows.includes(row)),
		() => REPEATED.inAll,
	);
	const chainOf = (row?: number): number[] =>
		row === undefined ? [] : [...chainOf(retractions.get(row)), row];
	return [...new Set(rows.flatMap((row) => chainOf(row)))];
}
