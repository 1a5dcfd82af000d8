import { kindOf, withoutMarks } from '../messages/marks';
import { type Block, type Content, mapText, type Message, plainMessage } from '../messages/message';
import { repairTurn } from '../messages/repair';
import type { Turn } from '../messages/turns';
import { withUsedToolsApart } from '../messages/used-tools';
import type { ViewPolicy } from '../scope';
import type { Position } from '../stores/contract';
import { paced } from '../timing';
import { shortenResults, withoutToolTraffic } from './tool-policy';

/** A stored turn with the messages that the model gets for it. */
export interface ShownTurn extends Turn {
	messages: Message[];
}

/** A line to show before the entry at a position. */
export type DateLines = ReadonlyMap<Position, string>;

function isSignedThinking(block: Block): boolean {
	return (
		block.type === 'redacted_thinking' ||
		block.type === 'reasoning_content' ||
		(/thinking|reasoning/.test(block.type) && 'signature' in block)
	);
}

/** Anthropic refuses signed thinking once anything before it has changed, as a window's start does. */
function withoutSignedThinking(message: Message): Message {
	if (typeof message.content === 'string') return message;
	return { ...message, content: message.content.filter((block) => !isSignedThinking(block)) };
}

/** All that is shown in the user's role shares it with our headings. */
function unableToPassForUs(message: Message): Message {
	const inUserRole =
		message.type === 'human' || message.type === 'system' || kindOf(message) === 'operator';
	return inUserRole ? { ...message, content: mapText(message.content, withoutMarks) } : message;
}

function after(line: string, content: Content): Content {
	return typeof content === 'string'
		? `${line}\n${content}`
		: [{ type: 'text', text: line }, ...content];
}

/** The turn's messages under the tool policy's `drop`, and otherwise as they were stored. */
export function spokenIn(turn: Turn, policy: ViewPolicy): Message[] {
	const messages = turn.entries.flatMap(({ message, forgotten }) =>
		message && !forgotten ? withUsedToolsApart(message) : [],
	);
	return policy.toolMessages === 'drop' ? withoutToolTraffic(messages) : messages;
}

function dated(turn: Turn, dates: DateLines | undefined): Message[] {
	return turn.entries.flatMap(({ message: stored, position, forgotten }) => {
		if (!stored || forgotten) return [];
		const message = unableToPassForUs(withoutSignedThinking(stored));
		const line = dates?.get(position);
		if (!line) return withUsedToolsApart(message);
		// Models imitate a date in their own past words, so it only ever stands in the user's role.
		return message.type === 'human'
			? { ...message, content: after(line, message.content) }
			: [plainMessage('human', line), ...withUsedToolsApart(message)];
	});
}

export async function showTurn(
	turn: Turn,
	policy: ViewPolicy,
	dates?: DateLines,
): Promise<ShownTurn> {
	let messages = await paced(() => {
		const stored = dated(turn, dates);
		return repairTurn(policy.toolMessages === 'drop' ? withoutToolTraffic(stored) : stored);
	});
	if (policy.toolMessages === 'shorten') {
		messages = await shortenResults(messages, policy.toolResultTokens);
	}
	return { ...turn, messages };
}
