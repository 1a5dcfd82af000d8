// A stored turn as the model gets it.
import { withUsedToolsApart } from '../messages/agent-text';
import { withFileNames } from '../messages/attached-files';
import {
	type Block,
	callsOf,
	isToolTraffic,
	isUncertain,
	isWordless,
	KIND,
	kindOf,
	mapText,
	type Message,
	plainMessage,
	textOf,
} from '../messages/message';
import { escapeNotices, NOTICES } from '../messages/notices';
import { repairTurn } from '../messages/repair';
import type { ReadEntry, Turn } from '../messages/turns';
import type { ViewPolicy } from '../scope/scope';
import type { Position } from '../storage/contract';
import { paced } from '../util/timing';
import { RECENT_RESULT_TOKENS, shortenResults, tokensForEachResult } from './tool-results';

/** A stored turn with the messages that the model gets for it. */
export interface ShownTurn extends Turn {
	messages: Message[];
}

export type ShowTurn = (turn: Turn) => Promise<ShownTurn>;

/** A line to show before the entry at a position. */
export type DateLines = ReadonlyMap<Position, string>;

interface Showing {
	dates: DateLines;
	isRecent: boolean;
	/** Whether the agent has an entry in its own prompt. */
	isAskedAgain?: (entry: ReadEntry) => boolean;
}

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

export function withFirstLine(message: Message, line: string): Message {
	const { content } = message;
	if (typeof content === 'string') return { ...message, content: `${line}\n${content}` };
	return { ...message, content: [{ type: 'text', text: line }, ...content] };
}

/** What stands for a forgotten message, so that repair does not take it for one that was never there. */
function placeholderFor(forgotten: Message): Message | undefined {
	// The arguments of a call may hold what was forgotten. Repair supplies a call without any for its result.
	if (callsOf(forgotten).length > 0) return undefined;
	const { type, tool_call_id, name } = forgotten;
	const placeholder = plainMessage(type, NOTICES.forgotten);
	if (type === 'tool') return { ...placeholder, tool_call_id, name };
	const kind = kindOf(forgotten);
	return kind ? { ...placeholder, additional_kwargs: { [KIND]: kind } } : placeholder;
}

/** The entries that a model may read. A turn that is forgotten as a whole has none. */
export function entriesForModel({ entries }: Turn): Array<ReadEntry & { message: Message }> {
	if (entries.every(({ message, forgotten }) => !message || forgotten)) return [];
	return entries.flatMap((entry) => {
		const message =
			entry.message && entry.forgotten ? placeholderFor(entry.message) : entry.message;
		return message ? { ...entry, message } : [];
	});
}

/** The notice follows as a note, because models imitate what they see in their own past replies. */
function withDeliveryNotice(message: Message): Message[] {
	return isUncertain(message) ? [message, plainMessage('system', NOTICES.uncertain)] : [message];
}

function dated(turn: Turn, { dates, isAskedAgain }: Showing): Message[] {
	const all = entriesForModel(turn);
	const entries = all.filter((entry) => !isAskedAgain?.(entry));
	const messages = entries.flatMap(({ message: stored, position, forgotten }) => {
		const message = forgotten
			? stored
			: withFileNames(withNoticesEscaped(withoutSignedThinking(stored)));
		const line = dates.get(position);
		if (!line) return withUsedToolsApart(message);
		// Models imitate dates that they see in their own past replies, so a date is only ever shown in the
		// user's role.
		return message.type === 'human'
			? withFirstLine(message, line)
			: [plainMessage('human', line), ...withUsedToolsApart(message)];
	});
	// Without a notice in the question's place, what followed it would seem to belong to the turn before.
	const hasLostQuestion = entries[0] !== all[0] && entries[0]?.message.type === 'ai';
	return hasLostQuestion ? [plainMessage('human', NOTICES.askedAgain), ...messages] : messages;
}

export async function showTurn(
	turn: Turn,
	{ toolMessages, toolResultTokens }: ViewPolicy,
	showing: Showing,
): Promise<ShownTurn> {
	const messages = await paced(() => {
		const stored = dated(turn, showing).flatMap(withDeliveryNotice);
		return repairTurn(toolMessages === 'drop' ? withoutToolTraffic(stored) : stored);
	});
	if (toolMessages !== 'shorten') return { ...turn, messages };
	const share = showing.isRecent ? await tokensForEachResult(messages, RECENT_RESULT_TOKENS) : 0;
	return { ...turn, messages: await shortenResults(messages, Math.max(share, toolResultTokens)) };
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
