import { asArray, asObject, type JsonObject } from '../util/json';

export type Role = 'human' | 'ai' | 'system' | 'tool';

export type Block = JsonObject & { type: string };

export type Content = string | Block[];

export interface ToolCall {
	id: string;
	name: string;
	args: JsonObject;
	type: 'tool_call';
}

/** A message in LangChain's field names. Fields that only a provider knows ride along. */
export interface Message {
	type: Role;
	content: Content;
	additional_kwargs: JsonObject;
	response_metadata: JsonObject;
	tool_calls?: ToolCall[];
	tool_call_id?: string;
	name?: string;
	[providerField: string]: unknown;
}

const MEDIA_BLOCK = /image|file|audio|video|media|document|\//;

export function plainMessage(type: Role, content: Content): Message {
	return { type, content, additional_kwargs: {}, response_metadata: {} };
}

/** A reply, with the fields that n8n's own nodes store for one. */
export function replyRecord(text: string): Message {
	return { ...plainMessage('ai', text), tool_calls: [], invalid_tool_calls: [] };
}

export function callsOf(message: Message): ToolCall[] {
	return message.tool_calls ?? [];
}

export function isToolTraffic(message: Message): boolean {
	return message.type === 'tool' || callsOf(message).length > 0;
}

export function isMedia(block: Block): boolean {
	return MEDIA_BLOCK.test(block.type) && block.type !== 'text';
}

function isReasoning(block: Block): boolean {
	return /thinking|reasoning/.test(block.type);
}

/** What a reader would see: text, and a label in place of each attachment. */
export function textOf(content: Content): string {
	if (typeof content === 'string') return content;
	return content
		.flatMap((block) => {
			if (isMedia(block)) return block.type.includes('image') ? '[image]' : '[attachment]';
			return typeof block.text === 'string' && !isReasoning(block) ? block.text : [];
		})
		.join('\n');
}

export function isWordless(content: Content): boolean {
	return !/\S/.test(textOf(content));
}

/** The same content with each of its texts changed. */
export function mapText(content: Content, change: (text: string) => string): Content {
	if (typeof content === 'string') return change(content);
	return content.map((block) =>
		typeof block.text === 'string' ? { ...block, text: change(block.text) } : block,
	);
}

export function joinContent(first: Content, second: Content): Content {
	if (typeof first === 'string' && typeof second === 'string') {
		return [first, second].filter((text) => !isWordless(text)).join('\n\n');
	}
	const blocks = [first, second].flatMap((content): Block[] => {
		if (typeof content !== 'string') return content;
		return isWordless(content) ? [] : [{ type: 'text', text: content }];
	});
	// Anthropic wants thinking at the start of its message.
	return [...blocks.filter(isReasoning), ...blocks.filter((block) => !isReasoning(block))];
}

/** What a message is beyond its role. Both fields are in `additional_kwargs`. */
export const KIND = 'session_memory_mark';
export const AUTHOR = 'session_memory_author';
/** In `additional_kwargs` too: the files that came with it. */
export const FILES = 'session_memory_files';

const KINDS = ['operator', 'note', 'subAgent', 'interrupted'] as const;

export function kindOf(message: Message): (typeof KINDS)[number] | undefined {
	return KINDS.find((kind) => kind === message.additional_kwargs[KIND]);
}

/** In `additional_kwargs`. It is 'uncertain' where the workflow failed after a reply. */
export const DELIVERY = 'session_memory_delivery';

export function isUncertain(message: Message | undefined): boolean {
	return message?.additional_kwargs[DELIVERY] === 'uncertain';
}

/** A colleague's name, where their message has one. */
export function authorNameOf(message: Message): string | undefined {
	const author = message.additional_kwargs[AUTHOR];
	return typeof author === 'string' && author ? author : undefined;
}

/** The customer's own words, and not a task that an agent gave its sub-agent. */
export function isFromUser(message: Message | undefined): message is Message {
	return message?.type === 'human' && kindOf(message) === undefined;
}

/** Where LangChain's Gemini client keeps thought signatures, by call ID. */
export const GEMINI_SIGNATURES = '__gemini_function_call_thought_signatures__';

/** Makes one message of two with the same role. */
export function mergeMessages(first: Message, second: Message): Message {
	const earlier = first.additional_kwargs;
	const later = second.additional_kwargs;
	const merged: Message = {
		...first,
		...second,
		content: joinContent(first.content, second.content),
		additional_kwargs: { ...later, ...earlier },
	};
	if (GEMINI_SIGNATURES in merged.additional_kwargs) {
		merged.additional_kwargs[GEMINI_SIGNATURES] = {
			...asObject(earlier[GEMINI_SIGNATURES]),
			...asObject(later[GEMINI_SIGNATURES]),
		};
	}
	if (FILES in merged.additional_kwargs)
		merged.additional_kwargs[FILES] = [...asArray(earlier[FILES]), ...asArray(later[FILES])];
	if (merged.type === 'ai') merged.tool_calls = [...callsOf(first), ...callsOf(second)];
	return merged;
}
