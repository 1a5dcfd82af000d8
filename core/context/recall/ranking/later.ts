// What takes a statement back names its matter again, though it may share no word with the question.
import { COLUMN, onlyAsksIn, sizeIn, sourceIn } from '../../../recall-index/block';
import type { Corpus } from './corpus';
import { TermTable, UNKNOWN } from './term-table';

/** A word that comes up again within so many exchanges is still on the same occasion. */
const OCCASION = 4;
/** On how many occasions a word may come up and still name one matter: beside another, or by itself. */
const RARE = { inPair: 10, alone: 2 };
/** How much of a passage's words, by their rarity, the later one repeats. */
const REPEATED = { inAll: 0.2, inPair: 0.15, alone: 0.25, farDown: 0.5 };
/** From this place on, a passage is worth the room of another only if that is clearly on its matter. */
const FAR_DOWN = 15;
const MAX_FOLLOWED = 200;
/** Of those that repeat nearly as much as any does, the newest is taken. */
const NEARLY = 0.8;
/** A longer message touches on much, and so shares words by chance. */
const MAX_SIZE = 300;

interface Word {
	occasions: number;
	lastExchange: number;
	/** The user's short statements that have it, for as long as it is rare. */
	rows: number[];
}

type MayShow = (row: number) => boolean;

function isStatement(corpus: Corpus, row: number): boolean {
	const shape = corpus.cell(row, COLUMN.shape);
	const isShort = sizeIn(corpus.cell(row, COLUMN.lengths)) <= MAX_SIZE;
	return sourceIn(shape) === 'user' && !onlyAsksIn(shape) && isShort;
}

/** The words of each row in their order, from one scan of the corpus. */
function wordsOf(corpus: Corpus, rows: number[], mayShow: MayShow): Word[][] {
	const table = new TermTable();
	const words: Word[] = [];
	const wordOf = (term: number) =>
		(words[table.add(term)] ??= { occasions: 0, lastExchange: -Infinity, rows: [] });
	const each = rows.map((row) => Array.from(corpus.termsAt(row), wordOf));
	for (const { terms, firstRow } of corpus.blocks) {
		for (let at = 0, row = firstRow; at < terms.length; row++) {
			const exchange = corpus.exchanges[row] ?? 0;
			for (const end = at + (corpus.termCounts[row] ?? terms.length); at < end; at++) {
				const number = table.numberOf(terms[at] as number);
				if (number === UNKNOWN) continue;
				const word = words[number] as Word;
				if (exchange - word.lastExchange > OCCASION) {
					word.occasions++;
					word.lastExchange = exchange;
				}
				if (word.occasions > RARE.inPair || word.rows.at(-1) === row) continue;
				if (isStatement(corpus, row) && mayShow(row)) word.rows.push(row);
			}
		}
	}
	return each;
}

/** The newest later statement on a row's matter that repeats at least a share of its words. */
function laterThan(corpus: Corpus, row: number, words: Word[], share: number): number | undefined {
	const { exchanges } = corpus;
	const minuteOf = (each: number) => corpus.cell(each, COLUMN.minute);
	const byTime = (one: number, other: number) => minuteOf(one) - minuteOf(other) || one - other;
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
	const namesMatter = (word: Word) =>
		word.occasions <= RARE.alone && rarity(word) >= whole * REPEATED.alone;
	const bar = Math.max(whole * share, ...[...shared.values()].map((its) => weightOf(its) * NEARLY));
	return [...shared]
		.filter(([, its]) => weightOf(its) >= bar)
		.sort(([one], [other]) => byTime(other, one))
		.find(
			([other, its]) => its.some(namesMatter) || (its.length > 1 && hasPair(corpus.termsAt(other))),
		)?.[0];
}

/** The rows, each after the user's later statement on its matter, so that this gets room first. */
export function withLaterFirst(corpus: Corpus, rows: number[], mayShow: MayShow): number[] {
	const laters = new Map<number, number>();
	const follow = (some: number[], shareAt: (place: number) => number) => {
		if (some.length === 0) return;
		for (const [place, words] of wordsOf(corpus, some, mayShow).entries()) {
			const row = some[place] as number;
			const later = laterThan(corpus, row, words, shareAt(place));
			if (later !== undefined) laters.set(row, later);
		}
	};
	follow(rows.slice(0, MAX_FOLLOWED), (place) =>
		place < FAR_DOWN ? REPEATED.inAll : REPEATED.farDown,
	);
	// What took the place of one thing may have been taken back in its turn.
	follow(
		[...new Set(laters.values())].filter((row) => !rows.includes(row)),
		() => REPEATED.inAll,
	);
	const chainOf = (row?: number): number[] =>
		row === undefined ? [] : [...chainOf(laters.get(row)), row];
	return [...new Set(rows.flatMap((row) => chainOf(row)))];
}
