// A stored turn as the model gets it.
import { withUsedToolsApart } from '../messages/agent-text';
import {
	type Block,
	type Content,
	isMedia,
	isToolTraffic,
	isWordless,
	KIND,
	kindOf,
	mapText,
	type Message,
	plainMessage,
	textOf,
} from '../messages/message';
import { escapeNotices } from '../messages/notices';
import { repairTurn } from '../messages/repair';
import { cutToTokens } from '../messages/tokens';
import type { Turn } from '../messages/turns';
import type { ViewPolicy } from '../scope/scope';
import type { Position } from '../storage/contract';
import { paced } from '../util/timing';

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

/**
 * Anthropic rejects signed thinking blocks once anything before them has changed, which happens whenever
 * the window moves.
 */
function withoutSignedThinking(message: Message): Message {
	if (typeof message.content === 'string') return message;
	return { ...message, content: message.content.filter((block) => !isSignedThinking(block)) };
}

/** Our notices are shown in the user's role, so other text in that role must not imitate them. */
function withNoticesEscaped(message: Message): Message {
	const inUserRole =
		message.type === 'human' || message.type === 'system' || kindOf(message) === 'operator';
	return inUserRole ? { ...message, content: mapText(message.content, escapeNotices) } : message;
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
		const message = withNoticesEscaped(withoutSignedThinking(stored));
		const line = dates?.get(position);
		if (!line) return withUsedToolsApart(message);
		// Models imitate dates that they see in their own past replies, so a date is only ever shown in the
		// user's role.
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

/** What the model said beside a call stays, because the conversation may refer to it. */
export function withoutToolTraffic(messages: Message[]): Message[] {
	return messages.flatMap((message) => {
		if (!isToolTraffic(message)) return message;
		if (message.type === 'tool' || isWordless(message.content)) return [];
		const words = plainMessage('ai', textOf(message.content));
		const kind = kindOf(message);
		return kind ? { ...words, additional_kwargs: { [KIND]: kind } } : words;
	});
}

export async function shortenResults(messages: Message[], tokens: number): Promise<Message[]> {
	const shortened: Message[] = [];
	for (const message of messages) {
		if (message.type !== 'tool') {
			shortened.push(message);
			continue;
		}
		const text = textOf(message.content);
		const cut = await cutToTokens(text, tokens);
		const hasMedia = typeof message.content !== 'string' && message.content.some(isMedia);
		shortened.push(cut === text && !hasMedia ? message : { ...message, content: cut });
	}
	return shortened;
}
