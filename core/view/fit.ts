import { isToolTraffic, type Message, plainMessage, textOf } from '../messages/message';
import { isFiller, repairTurn } from '../messages/repair';
import { countMessages, countTokens, cutToTokens } from '../messages/tokens';
import type { Turn } from '../messages/turns';
import { shortenResults, type ShownTurn, withoutToolTraffic } from './shown-turn';

export interface Fit {
	/** The newest turns that fit, oldest first. */
	turns: ShownTurn[];
	/** The tokens of each of them. */
	sizes: number[];
	/** No turn was left out. */
	complete: boolean;
	/** The newest turn was too large by itself. */
	shrunk: boolean;
}

function saidBy(messages: Message[], type: Message['type']): string {
	const spoken = messages.filter((message) => message.type === type && !isToolTraffic(message));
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
	return [plainMessage('human', cutQuestion), plainMessage('ai', cutAnswer)];
}

/**
 * Makes a turn fit by first shortening tool results, then dropping tool messages, and last cutting the
 * middle of its texts.
 */
async function shrink(messages: Message[], budget: number): Promise<Message[]> {
	const results = messages.filter((message) => message.type === 'tool').length;
	const attempts = [
		async () => messages,
		() => shortenResults(messages, Math.floor(budget / 2 / Math.max(results, 1))),
		async () => repairTurn(withoutToolTraffic(messages).filter((message) => !isFiller(message))),
		() => cutExchange(messages, budget),
	];
	for (const attempt of attempts) {
		const smaller = await attempt();
		if (smaller.length > 0 && (await countMessages(smaller, budget)) <= budget) return smaller;
	}
	return [];
}

/** Takes whole turns from the newest back. The newest is shrunk when even it is too large. */
export async function fitTurns(
	stored: Turn[],
	budget: number,
	show: (turn: Turn) => Promise<ShownTurn>,
): Promise<Fit> {
	const turns: ShownTurn[] = [];
	const sizes: number[] = [];
	let room = budget;
	let shrunk = false;
	for (const turn of stored.toReversed()) {
		const shown = await show(turn);
		let size = await countMessages(shown.messages, room);
		if (size > room) {
			if (turns.length > 0) break;
			shown.messages = await shrink(shown.messages, room);
			size = room;
			shrunk = true;
		}
		turns.push(shown);
		// An empty turn counts as one token, so that a long run of empty turns also reaches the limit.
		sizes.push(Math.max(size, 1));
		room -= Math.max(size, 1);
	}
	const complete = turns.length === stored.length;
	return { turns: turns.reverse(), sizes: sizes.reverse(), complete, shrunk };
}
