import type { Message } from '../../messages/message';
import { escapeNotices, NOTICES } from '../../messages/notices';
import { acknowledged } from '../../messages/repair';
import { countMessages, countTokens, cutToTokens } from '../../messages/tokens';
import type { LeftOut } from '../../runtime/observer';
import { dayOf, weekdayOf } from '../../text/time';
import { withoutCardNumbers } from './cards';
import { type Fact, isDone, isOver } from './fact';
import { asLine } from './prompt';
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
	/** Each fact's cosine with the question, where there are vectors. */
	closeness?: (facts: Fact[]) => Promise<number[]>;
}

interface Line {
	text: string;
	cost: number;
}

const MIN_WORDS_TOKENS = 20;

/** The text is a JSON string, so that it reads as data and stays on its line. */
async function lineOf({ text, at }: Pick<Fact, 'text' | 'at'>, timeZone: string, state = '') {
	const line = `- ${dayOf(at, timeZone)}: ${asLine(escapeNotices(text))}${state}`;
	return { text: line, cost: (await countTokens(line)) + 1 };
}

function stateOf(fact: Fact, today: string): string {
	if (isDone(fact)) return ' (done)';
	if (!fact.until) return '';
	return ` (${isOver(fact, today) ? 'was' : 'open'} until ${fact.until})`;
}

/** `today` comes last, so that a provider's cache keeps the facts when the day changes. */
function present(facts: Array<[Fact, Line]>, words: Line[], today: string): Message[] {
	const section = (heading: string, lines: Line[]) =>
		lines.length > 0 ? [[heading, ...lines.map(({ text }) => text)].join('\n')] : [];
	const linesOf = (byAgent?: true) =>
		facts.flatMap(([fact, line]) => (fact.byAgent === byAgent ? line : []));
	const sections = [
		...section(NOTICES.facts, linesOf()),
		...section(NOTICES.agentNotes, linesOf(true)),
		...section(NOTICES.unread, words),
	];
	return sections.length > 0 ? acknowledged(`${sections.join('\n\n')}\n${today}`) : [];
}

function total(lines: Line[]): number {
	return lines.reduce((sum, { cost }) => sum + cost, 0);
}

/** The newest words that fit, oldest first. Long ones are cut, so that they leave room for others. */
async function wordLines(words: Words[], room: number, timeZone: string) {
	const lines: Array<Line & { said: Words }> = [];
	const newestFirst = words.toReversed();
	for (const [done, said] of newestFirst.entries()) {
		const left = room - total(lines);
		const share = Math.max(left / Math.min(newestFirst.length - done, 3), MIN_WORDS_TOKENS * 2);
		const tokens = Math.floor(Math.min(share, left)) - 15;
		const text = await cutToTokens(
			withoutCardNumbers(said.text),
			Math.max(tokens, MIN_WORDS_TOKENS),
		);
		const line = await lineOf({ ...said, text }, timeZone);
		if (line.cost <= left) lines.unshift({ ...line, said });
	}
	return lines;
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
	const { question = '', timeZone, now = Date.now() } = showing;
	const today = dayOf(now, timeZone);
	const todayLine = `[Today is ${weekdayOf(now, timeZone)}, ${today}.]`;
	const lines = new Map<Fact, Line>();
	for (const fact of facts) lines.set(fact, await lineOf(fact, timeZone, stateOf(fact, today)));
	const need = (some: Fact[]) => total(some.flatMap((fact) => lines.get(fact) ?? []));

	const blank = { text: '', cost: 0 };
	const roomBeside = async (some: Fact[], hasWords: boolean) => {
		const kinds = new Map(
			some.map((fact): [unknown, [Fact, Line]] => [fact.byAgent, [fact, blank]]),
		);
		const headings = present([...kinds.values()], hasWords ? [blank] : [], todayLine);
		return showing.room - (await countMessages(headings));
	};
	const room = await roomBeside(facts, words.length > 0);
	const owners = facts.filter(({ setByOwner }) => setByOwner);
	const forWords = Math.min(Math.max(room - need(facts), room / 2), room - need(owners));
	const shownWords = await wordLines(words, forWords, timeZone);
	const beside = async (some: Fact[]) =>
		(await roomBeside(some, shownWords.length > 0)) - total(shownWords);
	let left = await beside(facts);

	// Asked for before the room is full, so that the vectors are there when it is.
	const cosines = (need(facts) > room / 2 && (await showing.closeness?.(facts))) || [];
	const ranked =
		need(facts) > left
			? (await import('./relevance')).byImportance(facts, question, cosines, today)
			: facts;
	// The heading of the agent's notes must not take the place of one of the owner's facts.
	const isOwnersOnly = need(owners) > left;
	if (isOwnersOnly) left = await beside(owners);
	const chosen = new Map<Fact, Line>();
	for (const fact of ranked) {
		const line = lines.get(fact);
		if (!line || line.cost > left || (isOwnersOnly && !fact.setByOwner)) continue;
		chosen.set(fact, line);
		left -= line.cost;
	}
	const leftOut = ranked.filter((fact) => !chosen.has(fact)).map((fact) => leftOutOf(fact, today));
	return {
		messages: present([...chosen], shownWords, todayLine),
		facts: [...chosen.keys()],
		words: shownWords.map(({ said }) => said),
		leftOut: leftOut.length > 0 ? leftOut : undefined,
	};
}
