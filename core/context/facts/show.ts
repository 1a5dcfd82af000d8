import { MARKS, withoutMarks } from '../../messages/marks';
import type { Message } from '../../messages/message';
import { acknowledged } from '../../messages/repair';
import { dayOf } from '../../messages/time';
import { countMessages, countTokens, cutToTokens } from '../../messages/tokens';
import type { Fact } from '../../user/facts';
import type { Words } from '../../user/unread';

export interface Known {
	messages: Message[];
	facts: Fact[];
	words: Words[];
}

export interface Showing {
	question?: string;
	room: number;
	timeZone: string;
}

interface Line {
	text: string;
	cost: number;
}

const MIN_WORDS_TOKENS = 20;

/** In JSON's quotes, so that it reads as data and stays on its line. */
async function lineOf({ text, at }: Pick<Fact, 'text' | 'at'>, timeZone: string): Promise<Line> {
	const line = `- ${dayOf(at, timeZone)}: ${JSON.stringify(withoutMarks(text))}`;
	return { text: line, cost: (await countTokens(line)) + 1 };
}

function present(facts: Line[], words: Line[]): Message[] {
	const section = (heading: string, lines: Line[]) =>
		lines.length > 0 ? [[heading, ...lines.map(({ text }) => text)].join('\n')] : [];
	const text = [...section(MARKS.facts, facts), ...section(MARKS.unread, words)].join('\n\n');
	return text ? acknowledged(text) : [];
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
		const text = await cutToTokens(said.text, Math.max(tokens, MIN_WORDS_TOKENS));
		const line = await lineOf({ ...said, text }, timeZone);
		if (line.cost <= left) lines.unshift({ ...line, said });
	}
	return lines;
}

/** Those that bear on the question first, and then the most recently confirmed. */
async function byImportance(facts: Fact[], question = ''): Promise<Fact[]> {
	const { relevanceTo } = await import('./relevance');
	const scores = relevanceTo(
		question,
		facts.map(({ text }) => text),
	);
	const ranked = facts.map((fact, index) => ({ fact, score: scores[index] ?? 0 }));
	return ranked.sort((a, b) => b.score - a.score || b.fact.at - a.fact.at).map(({ fact }) => fact);
}

/** The user's facts and their unread words, as one exchange within a number of tokens. */
export async function showKnowledge(
	facts: Fact[],
	words: Words[],
	showing: Showing,
): Promise<Known> {
	const { question, timeZone } = showing;
	const blank = (items: unknown[]) => (items.length > 0 ? [{ text: '', cost: 0 }] : []);
	const room = showing.room - (await countMessages(present(blank(facts), blank(words))));
	const lines = new Map<Fact, Line>();
	for (const fact of facts) lines.set(fact, await lineOf(fact, timeZone));

	const factsNeed = total([...lines.values()]);
	const shownWords = await wordLines(words, Math.max(room - factsNeed, room / 2), timeZone);
	let left = room - total(shownWords);
	const chosen = new Map<Fact, Line>();
	for (const fact of factsNeed > left ? await byImportance(facts, question) : facts) {
		const line = lines.get(fact);
		if (!line || line.cost > left) continue;
		chosen.set(fact, line);
		left -= line.cost;
	}
	return {
		messages: present([...chosen.values()], shownWords),
		facts: [...chosen.keys()],
		words: shownWords.map(({ said }) => said),
	};
}
