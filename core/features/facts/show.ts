import type { Message } from '../../messages/message';
import { NOTICES } from '../../messages/notices';
import { acknowledged } from '../../messages/repair';
import { countMessages, countTokens, cutToTokens } from '../../messages/tokens';
import type { LeftOut } from '../../runtime/observer';
import { dayOf, weekdayOf } from '../../text/time';
import { sumOf } from '../../util/batches';
import { withoutCardNumbers } from './cards';
import { coreAmong, type Fact, isOver } from './fact';
import {
	type Calendar,
	factLine,
	factSections,
	headingFor,
	moreFactsLine,
	wordsLine,
} from './lines';
import { byPriority } from './priority';
import type { Words } from './unread-words';

export interface Known {
	messages: Message[];
	facts: Fact[];
	words: Words[];
	/** The facts that did not fit. Missing when all did. */
	leftOut?: LeftOut[];
}

export interface Showing {
	question?: string;
	room: number;
	timeZone: string;
	/** The process's time when missing. */
	now?: number;
	/** The agent has a tool that finds the facts which are not shown. */
	canSearch?: boolean;
	/** Each fact's cosine with the question, where there are vectors. */
	closeness?: (facts: Fact[]) => Promise<number[]>;
}

const MIN_WORDS_TOKENS = 20;
/** What a line of words takes beside its text. */
const WORDS_LINE_TOKENS = 15;

async function costOf(line: string): Promise<number> {
	return (await countTokens(line)) + 1;
}

/** The newest words that fit, oldest first. Long ones are cut, so that they leave room for others. */
async function fitWords(words: Words[], room: number, timeZone: string) {
	const shown: Array<{ said: Words; line: string }> = [];
	let left = room - (await costOf(NOTICES.unread));
	for (const [done, said] of words.toReversed().entries()) {
		const share = Math.max(left / Math.min(words.length - done, 3), MIN_WORDS_TOKENS * 2);
		const tokens = Math.max(
			Math.floor(Math.min(share, left)) - WORDS_LINE_TOKENS,
			MIN_WORDS_TOKENS,
		);
		const text = await cutToTokens(withoutCardNumbers(said.text), tokens);
		const line = wordsLine({ ...said, text }, timeZone);
		const cost = await costOf(line);
		if (cost > left) continue;
		shown.unshift({ said, line });
		left -= cost;
	}
	return { shown, tokens: shown.length > 0 ? room - left : 0 };
}

/** The tokens that facts take, with their headings. */
class FactCosts {
	private constructor(private readonly costs: Map<Fact | string, number>) {}

	static async of(facts: Fact[], calendar: Calendar): Promise<FactCosts> {
		const costs = new Map<Fact | string, number>();
		for (const fact of facts) costs.set(fact, await costOf(factLine(fact, calendar)));
		for (const heading of new Set(facts.map(headingFor))) costs.set(heading, await costOf(heading));
		return new FactCosts(costs);
	}

	line(fact: Fact): number {
		return this.costs.get(fact) ?? 0;
	}

	total(facts: Fact[]): number {
		const parts = [...facts, ...new Set(facts.map(headingFor))];
		return sumOf(parts.map((part) => this.costs.get(part) ?? 0));
	}
}

/** Takes each fact that still fits, in the order of their priority. */
function firstThatFit(ranked: Fact[], costs: FactCosts, room: number): Fact[] {
	const chosen: Fact[] = [];
	for (const fact of ranked) if (costs.total([...chosen, fact]) <= room) chosen.push(fact);
	return chosen;
}

function leftOutOf(fact: Fact, today: string): LeftOut {
	const why = isOver(fact, today) ? 'The matter is over, and there is no room' : 'No room';
	return { fact: fact.text, reason: `${why} within Max Size of Facts` };
}

/** The user's facts and their unread words, as one exchange within a number of tokens. */
export async function showKnowledge(
	facts: Fact[],
	words: Words[],
	showing: Showing,
): Promise<Known> {
	const { question = '', timeZone, now = Date.now(), canSearch = false } = showing;
	const calendar = { now, timeZone };
	const today = dayOf(now, timeZone);
	// Today's date comes last, so that a provider's cache keeps the facts when the day changes.
	const ending = `${NOTICES.factsRule}\n[Today is ${weekdayOf(now, timeZone)}, ${today}.]`;
	const room = showing.room - (await countMessages(acknowledged(ending)));
	const costs = await FactCosts.of(facts, calendar);
	const moreCost = await costOf(moreFactsLine(facts.length, canSearch));

	const core = coreAmong(facts);
	const first = [...new Set([...core, ...facts.filter(({ setByOwner }) => setByOwner)])];
	const besideFirst = room - costs.total(first) - (first.length < facts.length ? moreCost : 0);
	const forWords = Math.max(room - costs.total(facts), Math.min(room / 2, besideFirst));
	const unread = await fitWords(words, forWords, timeZone);

	// The vectors are asked for before the room is full, so that they are there when it is.
	const cosines = (costs.total(facts) > room / 2 && (await showing.closeness?.(facts))) || [];
	let ranked = facts;
	let chosen = facts;
	if (costs.total(facts) > room - unread.tokens) {
		const left = room - unread.tokens - moreCost;
		const relevance = (await import('./relevance')).relevanceOf(facts, question, cosines);
		const headings = costs.total(facts) - sumOf(facts.map((fact) => costs.line(fact)));
		ranked = byPriority(facts, {
			relevance,
			cost: (fact) => costs.line(fact),
			room: left - headings,
			today,
		});
		chosen = firstThatFit(ranked, costs, left);
	}

	const leftOut = ranked.filter((fact) => !chosen.includes(fact));
	// Oldest first, so that of two facts that disagree the later one is read last.
	const inOrder = chosen.toSorted(
		(a, b) => Number(core.includes(b)) - Number(core.includes(a)) || a.at - b.at,
	);
	const sections = factSections(inOrder, calendar);
	if (unread.shown.length > 0)
		sections.push([NOTICES.unread, ...unread.shown.map(({ line }) => line)].join('\n'));
	const more = leftOut.length > 0 ? [moreFactsLine(leftOut.length, canSearch)] : [];
	return {
		messages:
			sections.length > 0 ? acknowledged([sections.join('\n\n'), ...more, ending].join('\n')) : [],
		facts: chosen,
		words: unread.shown.map(({ said }) => said),
		leftOut: leftOut.length > 0 ? leftOut.map((fact) => leftOutOf(fact, today)) : undefined,
	};
}
