// Ranks the indexed passages for a question, and selects those that are worth reading from the store.
import type { Vector } from '../../models/vectors';
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Listed, Position, Session } from '../../storage/contract';
import type { Page } from '../../storage/paging';
import { isOnlyCourtesy, withoutCourtesies } from '../../text/courtesies';
import { type Period, periodsIn } from '../../text/dates';
import { contextRows, type Neighbours, neighboursOf } from './neighbours';
import { idHash } from './passages';
import { Corpus } from './ranking/corpus';
import { isWithin, rankWithPeriods } from './ranking/periods';
import type { Question, Wanted } from './ranking/rank';
import { withRetractionsFirst } from './ranking/retractions';
import { overlaps, shortlist } from './ranking/shortlist';
import { blocksOf, type SessionIndex } from './session-index';
import { type Block, latestModel } from './stored/block';

export interface Search extends Pick<Wanted, 'count' | 'matchesOnly' | 'maxSize'> {
	question: string;
	/** The question's vector, if the caller has already asked for it. */
	vector?: Promise<Vector | undefined>;
	session?: Session;
	/** The conversation's newest entries and its manifest, if the caller has just read them. */
	head?: Page;
	/** The conversation's entries from this position on are left out. */
	before?: Position;
	/** The user whose own turns in other conversations are searched too. */
	user?: User;
	/** The user's conversations, if the caller has already listed them. */
	conversations?: Listed[];
	/** In other conversations, messages from before this time are left out. */
	since?: number;
	/** Restricts the search to this period. */
	within?: Period;
	/** In other conversations, only this workflow's messages and shared messages are searched. */
	onlyWorkflow?: string;
	/** For the bot's owner, who may see all of the user's turns. */
	isForOwner?: boolean;
	withoutTools?: boolean;
}

/** A passage that ranked well, or that stands beside one. */
export interface Candidate extends Neighbours {
	/** Its number among all the passages of this search, oldest first. */
	row: number;
	/** The rows that may be quoted to explain it. */
	contextRows: number[];
	/** It is read only because a hit may need it to be understood. */
	isContext: boolean;
	/** It is from a period that the question names. */
	isOfPeriod: boolean;
	session: Session;
	position: Position;
	piece: number;
	fingerprint: number;
	/** The number of its exchange, which is a user's message with the replies to it. */
	exchange: number;
}

export interface OtherConversation {
	listed: Listed;
	blocks: Block[];
	/** Some of its messages were stored by another workflow, and must not reach this workflow's models. */
	isPartlyWithheld: boolean;
}

export interface Searched {
	index?: SessionIndex;
	others: OtherConversation[];
	vector?: Vector;
}

/** Returns a predicate that says, for a workflow's hash, whether its passages may be searched. */
export function workflowFilter({ onlyWorkflow }: Search): (workflow: number) => boolean {
	const own = idHash(onlyWorkflow);
	return (workflow) => own === 0 || workflow === 0 || workflow === own;
}

function filterOf(corpus: Corpus, search: Search) {
	const { before, user, since = 0, within, withoutTools, isForOwner } = search;
	const isOfOwnWorkflow = workflowFilter(search);
	const { ownFrom } = corpus;
	const isInView = (row: number) => before !== undefined && corpus.positionAt(row) >= before;
	let inViewFrom = corpus.rows;
	while (inViewFrom > ownFrom && isInView(inViewFrom - 1)) inViewFrom--;
	const own = idHash(user?.id);
	const firstMinute = Math.floor(since / 60_000);
	return (row: number) => {
		if (withoutTools && corpus.sourceAt(row) === 'tool') return false;
		const minute = corpus.minuteAt(row);
		if (within && (minute < within[0] || minute >= within[1])) return false;
		if (row >= ownFrom) return row < inViewFrom;
		// What a tool returned in another conversation may no longer be true.
		if (!isForOwner && corpus.sourceAt(row) === 'tool') return false;
		return (
			corpus.userAt(row) === own && minute >= firstMinute && isOfOwnWorkflow(corpus.workflowAt(row))
		);
	};
}

/** The first rows, including the one that takes their total size past `maxSize`. */
function upToSize(corpus: Corpus, rows: number[], maxSize = Infinity): number[] {
	let size = 0;
	const last = rows.findIndex((row) => (size += corpus.sizeAt(row)) > maxSize);
	return last < 0 ? rows : rows.slice(0, last + 1);
}

/** Ranks a shortlist of the conversations, and then looks for retractions in all of them. */
function rowsFor(search: Search, question: Question, others: OtherConversation[], own: Block[]) {
	const corpusOf = (some: OtherConversation[]) => {
		const corpus = new Corpus([...some.map(({ blocks }) => blocks), own]);
		return { corpus, mayShow: filterOf(corpus, search) };
	};
	const picked = shortlist(others, question, search.count);
	const few = corpusOf(picked);
	const { corpus, mayShow } = picked === others ? few : corpusOf(others);
	const ranking = rankWithPeriods(few.corpus, question, { ...search, mayShow: few.mayShow });
	const inWholeCorpus = (row: number) => {
		const { conversation } = few.corpus.at(row);
		const other = picked[conversation];
		const first = other ? corpus.firstRowOf(others.indexOf(other)) : corpus.ownFrom;
		return first + row - few.corpus.firstRowOf(conversation);
	};
	const rows = ranking.rows.map(inWholeCorpus);
	if (search.matchesOnly) return { corpus, rows, context: new Map<number, number[]>() };
	const fitting = (some: number[]) => upToSize(corpus, some, search.maxSize);
	const chosen = fitting(withRetractionsFirst(corpus, fitting(rows), mayShow));
	const matches = new Set(ranking.matches.map(inWholeCorpus));
	const context = contextRows(
		corpus,
		chosen.filter((row) => matches.has(row)),
		mayShow,
	);
	return { corpus, rows: chosen, context };
}

export function candidatesOf(
	scope: StoreScope,
	search: Search,
	{ index, others: all, vector }: Searched,
) {
	const { question: text, within, matchesOnly } = search;
	if (!matchesOnly && isOnlyCourtesy(text)) return [];
	const blocks = [...all.flatMap((other) => other.blocks), ...blocksOf(index)];
	const model = vector && latestModel(blocks, vector.model.name);
	const periods = within ? [within] : periodsIn(text, scope.now(), scope.timeZone);
	const words = matchesOnly ? text : withoutCourtesies(text);
	const isAboutNow = periods.some(([, before]) => before * 60_000 > scope.now());
	const question = { text: words, periods, isAboutNow, vector: model && { ...vector, model } };
	const others = within ? all.filter((other) => overlaps(other.blocks, [within])) : all;
	const { corpus, rows, context } = rowsFor(search, question, others, blocksOf(index));

	const sessions = new Map<OtherConversation, Session>();
	const candidates: Array<Candidate & { other?: OtherConversation }> = [];
	const hits = new Set(rows);
	for (const row of new Set([...rows, ...[...context.values()].flat()])) {
		const { conversation, position, piece, fingerprint } = corpus.at(row);
		const other = others[conversation];
		if (other && !sessions.has(other)) {
			sessions.set(other, scope.store.sessionAt(other.listed.storedKey));
		}
		const session = other ? sessions.get(other) : search.session;
		if (!session) continue;
		candidates.push({
			...neighboursOf(corpus, row),
			row,
			contextRows: context.get(row) ?? [],
			isContext: !hits.has(row),
			isOfPeriod: isWithin(corpus, row, periods),
			session,
			position,
			piece,
			fingerprint,
			exchange: corpus.exchanges[row] ?? 0,
			other,
		});
	}
	return candidates;
}
