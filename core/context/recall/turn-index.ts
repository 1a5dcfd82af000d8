import { createHash } from 'node:crypto';

import MiniSearch from 'minisearch';

import { callsOf, textOf } from '../../history/message';
import { messagesOf, type Turn } from '../../history/turns';
import type { Entry } from '../../stores/contract';
import type { Language } from './languages';
import { wordsOf } from './terms';

/** What is remembered of a turn. Its text is not: a hit is read from the store again. */
export interface IndexedTurn {
	id: number;
	positions: number[];
	fingerprints: number[];
	/** A guess at its tokens, to choose how many hits to read. */
	size: number;
	previous?: IndexedTurn;
	next?: IndexedTurn;
}

const MAX_INDEXED_CHARS = 20_000;
const MAX_QUESTION_TERMS = 40;
/** A search costs as much as its terms have turns. Past this, the commonest, which say least, go. */
const MAX_POSTINGS = 3000;
const BM25 = { k: 1.2, b: 0.4, d: 0.2 };
/** From this length on, a word also finds its longer forms, which helps where we have no stemmer. */
const PREFIX_CHARS = 5;

// Heap cost as the benchmark measures it, rounded up.
const BYTES = { turn: 500, posting: 60, term: 700 };

export function fingerprint(entry: Entry): number {
	return createHash('sha1').update(entry.raw).digest().readInt32BE();
}

function searchableText(turn: Turn): string {
	const messages = messagesOf(turn);
	const share = MAX_INDEXED_CHARS / Math.min(messages.length, 4);
	const textsOf = (isResult: boolean) =>
		messages
			.filter((message) => (message.type === 'tool') === isResult)
			.flatMap((message) => [
				textOf(message.content),
				...callsOf(message).map((call) => JSON.stringify(call.args)),
			])
			.map((text) => text.slice(0, share));
	return [...textsOf(false), ...textsOf(true)].join('\n').slice(0, MAX_INDEXED_CHARS);
}

class Search extends MiniSearch<{ id: number; terms: string }> {
	constructor() {
		const split = (terms: string) => (terms ? terms.split(' ') : []);
		super({ fields: ['terms'], tokenize: split, processTerm: (term) => term });
	}

	turnsWith(term: string): number {
		return this._index.get(term)?.get(0)?.size ?? 0;
	}
}

/** A BM25 index of one session's turns. */
export class TurnIndex {
	readonly turns = new Map<number, IndexedTurn>();
	entryCount = 0;
	bytes = 0;

	private oldest?: IndexedTurn;
	private newest?: IndexedTurn;
	private readonly search = new Search();
	private readonly languages = new Set<Language>();

	/** The newest entry that was indexed. */
	get last(): { position: number; fingerprint: number } | undefined {
		const position = this.newest?.positions.at(-1);
		return position ? { position, fingerprint: this.newest?.fingerprints.at(-1) ?? 0 } : undefined;
	}

	/** Takes a turn that is older, or newer, than all those in the index. */
	add(turn: Turn): void {
		const text = searchableText(turn);
		const { words, exact, language } = wordsOf(text);
		const terms = [...words.map(language.stem), ...exact];
		this.languages.add(language);
		this.bytes += BYTES.turn;
		for (const term of new Set(terms)) {
			this.bytes += this.search.turnsWith(term) ? BYTES.posting : BYTES.term;
		}
		this.search.add({ id: turn.position, terms: terms.join(' ') });

		const indexed: IndexedTurn = {
			id: turn.position,
			positions: turn.entries.map((entry) => entry.position),
			fingerprints: turn.entries.map(fingerprint),
			size: Math.min(Buffer.byteLength(text) / 5, 500) + 5,
		};
		this.turns.set(indexed.id, indexed);
		this.entryCount += turn.entries.length;
		if (this.oldest && indexed.id < this.oldest.id) {
			[indexed.next, this.oldest.previous, this.oldest] = [this.oldest, indexed, indexed];
		} else {
			indexed.previous = this.newest;
			if (this.newest) this.newest.next = indexed;
			this.newest = indexed;
			this.oldest ??= indexed;
		}
	}

	/** Stops finding a turn that is gone from the store. */
	remove(turn: IndexedTurn): void {
		this.turns.delete(turn.id);
	}

	/** The BM25 score of each turn that shares a term with the question. */
	match(question: string): Map<IndexedTurn, number> {
		const { words, exact, language } = wordsOf(question);
		// A short question can be taken for another language than the turn that answers it.
		const stemmers = [...new Set([language, ...this.languages])];
		const stems = words.map((word) => stemmers.map(({ stem }) => stem(word)));
		let postings = 0;
		const terms = [...new Set([...stems.flat(), ...exact])]
			.map((term) => ({ term, turns: this.search.turnsWith(term) }))
			.filter(({ turns, term }) => turns > 0 || term.length >= PREFIX_CHARS)
			.sort((a, b) => a.turns - b.turns)
			.slice(0, MAX_QUESTION_TERMS)
			.filter(({ turns }) => (postings += turns) <= Math.max(MAX_POSTINGS, turns));
		const scores = new Map<IndexedTurn, number>();
		const hits = this.search.search(terms.map(({ term }) => term).join(' '), {
			bm25: BM25,
			prefix: (term) => term.length >= PREFIX_CHARS && !/\d/.test(term),
		});
		for (const { id, score, queryTerms } of hits) {
			const turn = this.turns.get(Number(id));
			// MiniSearch multiplies by the terms matched, which lets common words outvote a rare one.
			if (turn) scores.set(turn, score / Math.sqrt(queryTerms.length));
		}
		return scores;
	}
}
