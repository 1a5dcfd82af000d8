// Fits turns that are too large for a token limit. What was said comes before what tools returned.
import { type Message, plainMessage, textOf } from '../messages/message';
import { joinTurns } from '../messages/repair';
import { countMessages, countTokens, cutToTokens } from '../messages/tokens';
import type { Turn } from '../messages/turns';
import type { ShownTurn, ShowTurn } from './shown-turn';
import { RECENT_TURNS } from './tool-results';
import { partsOf, ToolRound } from './tool-round';

export interface Placed {
	whole: ShownTurn;
	messages: Message[];
	/** It has lost tool calls, or a part of what was said. */
	isCut: boolean;
}

interface Draft {
	whole: ShownTurn;
	parts: Array<Message | ToolRound>;
	hasCutText: boolean;
}

/** The newest turn's results may fill this share of the room before older turns get any. */
const NEWEST_TURN_SHARE = 0.4;
/** Older turns are placed in groups of this many: first what was said in them, and then their tool calls. */
const TURNS_IN_GROUP = 8;
/** No turn is cut to fit a smaller rest of the room, because little of it would be left. */
const LEAST_REST = { tokens: 100, share: 0.15 };

function messagesOf(parts: Draft['parts']): Message[] {
	return parts.flatMap((part) => (part instanceof ToolRound ? part.messages : part));
}

function roundsOf(drafts: Draft[]): ToolRound[] {
	return drafts.flatMap(({ parts }) => parts.filter((part) => part instanceof ToolRound).reverse());
}

function saidBy(messages: Message[], type: Message['type']): string {
	const spoken = messages.filter((message) => message.type === type);
	return spoken.map((message) => textOf(message.content)).join('\n\n');
}

/**
 * Reduces a turn to its question and answer. Each gets half of the budget, plus whatever the other does
 * not use.
 */
async function cutExchange(messages: Message[], budget: number): Promise<Message[]> {
	const question = saidBy(messages, 'human');
	const answer = saidBy(messages, 'ai');
	const room = budget - (await countMessages([plainMessage('human', ''), plainMessage('ai', '')]));
	const answerShare = Math.min(await countTokens(answer, room), Math.ceil(room / 2));
	const cutQuestion = await cutToTokens(question, room - answerShare);
	const cutAnswer = await cutToTokens(answer, room - (await countTokens(cutQuestion)));
	const exchange = [plainMessage('human', cutQuestion), plainMessage('ai', cutAnswer)];
	return (await countMessages(exchange, budget)) <= budget ? exchange : [];
}

/** Each recent turn by itself, and then the older ones in groups. */
function* groupsOf(newestFirst: Turn[]): Generator<Turn[]> {
	for (const turn of newestFirst.slice(0, RECENT_TURNS)) yield [turn];
	for (let at = RECENT_TURNS; at < newestFirst.length; at += TURNS_IN_GROUP)
		yield newestFirst.slice(at, at + TURNS_IN_GROUP);
}

/** Divides a number of tokens among turns, from the newest back. */
class Placement {
	readonly drafts: Draft[] = [];
	private room: number;

	constructor(private readonly budget: number) {
		this.room = budget;
	}

	/** Places what was said in a turn. Returns false if there is no room for it. */
	async addSpeech(whole: ShownTurn, isOldest: boolean): Promise<boolean> {
		const { room, budget } = this;
		let parts = partsOf(whole.messages);
		// An empty turn counts as one token, so that a long run of empty turns also reaches the limit.
		const sizeOfParts = async () => Math.max(await countMessages(messagesOf(parts), room), 1);
		const hasCutText = (await sizeOfParts()) > room;
		if (hasCutText) {
			const isNewest = this.drafts.length === 0;
			if (!isNewest && room < Math.max(LEAST_REST.tokens, budget * LEAST_REST.share)) return false;
			// One large turn must not take the room of all the turns before it.
			const takesAll = isNewest || isOldest || room < 2 * LEAST_REST.tokens;
			parts = await cutExchange(messagesOf(parts), takesAll ? room : Math.floor(room / 2));
		}
		this.room -= await sizeOfParts();
		this.drafts.push({ whole, parts, hasCutText });
		return true;
	}

	/** Places tool calls with short results: first data on what the conversation names, then other data. */
	async addRounds(rounds: ToolRound[], listTokens: number, isRecent: boolean): Promise<void> {
		const speech = this.drafts.flatMap(({ whole }) =>
			whole.messages.filter(({ type }) => type !== 'tool'),
		);
		const said = speech.map(({ content }) => textOf(content)).join('\n');
		const worthOf = (round: ToolRound) => (round.hasData() ? 1 + Number(round.isNamedIn(said)) : 0);
		const ranked = rounds
			.map((round) => ({ round, worth: worthOf(round) }))
			.sort((a, b) => b.worth - a.worth);
		for (const { round } of ranked) {
			this.room -= await round.show(await round.shortForm(listTokens), this.room);
			if (round.isLeftOut && isRecent)
				this.room -= await round.show(await round.formWithin(this.room), this.room);
		}
	}

	/** Gives the results room, the newest first, until the view has this many tokens. */
	async restoreResults(upTo: number): Promise<void> {
		for (const round of roundsOf(this.drafts))
			this.room -= await round.restore(this.room - (this.budget - upTo));
	}
}

/** The turns that get a place, newest first. `resultTokens` limits a list in all but the newest turn. */
export async function placeShortened(
	newestFirst: Turn[],
	budget: number,
	show: ShowTurn,
	resultTokens: number,
): Promise<Placed[]> {
	const placement = new Placement(budget);
	const { drafts } = placement;
	for (const group of groupsOf(newestFirst)) {
		const age = drafts.length;
		for (const turn of group) {
			if (!(await placement.addSpeech(await show(turn), turn === newestFirst.at(-1)))) break;
		}
		const listTokens = age === 0 ? budget : Math.min(resultTokens, budget);
		await placement.addRounds(roundsOf(drafts.slice(age)), listTokens, age < RECENT_TURNS);
		if (age === 0) await placement.restoreResults(Math.floor(budget * NEWEST_TURN_SHARE));
		if (drafts.length < age + group.length) break;
	}
	await placement.restoreResults(budget);
	return drafts.map((draft) => ({
		whole: draft.whole,
		messages: joinTurns([messagesOf(draft.parts)]),
		isCut: draft.hasCutText || roundsOf([draft]).some(({ isLeftOut }) => isLeftOut),
	}));
}
