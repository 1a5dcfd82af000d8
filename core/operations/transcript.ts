// Messages as the Conversations node gives and takes them.
import { SHOWN_TEXT, shownTextOf } from '../conversation/delivery';
import { readContents } from '../features/files/stored';
import type { ConversationKind } from '../lifecycle/kinds';
import { withUsedToolsApart } from '../messages/agent-text';
import { type AttachedFile, attachedFilesIn, filesOf, withFiles } from '../messages/attached-files';
import type { MessageRecord } from '../messages/codec';
import {
	AUTHOR,
	authorNameOf,
	callsOf,
	DELIVERY,
	isToolTraffic,
	isUncertain,
	KIND,
	kindOf,
	type Message,
	plainMessage,
	replyRecord,
	textOf,
} from '../messages/message';
import { NOTE_PREFIX } from '../messages/notices';
import type { ReadEntry } from '../messages/turns';
import { ACTIVE_DIRECTORY } from '../scope/scope';
import type { Session } from '../storage/contract';
import { pagesOf } from '../storage/paging';
import { isoOf } from '../text/time';
import type { JsonObject } from '../util/json';

export const SPEAKING_ROLES = ['user', 'assistant', 'operator', 'note'] as const;

export type SpeakingRole = (typeof SPEAKING_ROLES)[number];

export interface PlainFile {
	name: string;
	type: string;
	bytes: number | null;
	/** Both are set where the content was stored. The time is ISO, and may have passed. */
	id?: string;
	keptUntil?: string | null;
	/** The content as base64, in an export. */
	data?: string;
}

export interface PlainMessage {
	role: SpeakingRole | 'tool';
	author: string | null;
	text: string;
	/** The reply gate's Text, where the model wrote something else, such as JSON. */
	shownText?: string;
	/** The workflow failed after this reply, so it may not have arrived. */
	delivery?: 'uncertain';
	/** ISO, or null where nobody noted it. */
	at: string | null;
	userKey?: string;
	/** In place of `userKey`, for a reply to several users at once. */
	userKeys?: string[];
	/** No model gets it. */
	forgotten?: true;
	files?: PlainFile[];
	toolCalls?: Array<{ id: string; name: string; args: JsonObject }>;
	toolCallId?: string;
	/** Not shown in chat windows. */
	hidden?: true;
	mark?: 'subAgent' | 'interrupted';
}

const ROLES = { human: 'user', ai: 'assistant', system: 'note', tool: 'tool' } as const;

export function toPlainFile({ name, type, bytes, kept }: AttachedFile): PlainFile {
	const content = kept && { id: kept.id, keptUntil: isoOf(kept.until) };
	return { name, type, bytes: bytes ?? null, ...content };
}

function toPlain(message: Message, { at, user, users, forgotten }: ReadEntry): PlainMessage {
	const kind = kindOf(message);
	const role = kind === 'operator' ? kind : ROLES[message.type];
	const calls = callsOf(message).map(({ id, name, args }) => ({ id, name, args }));
	const files = filesOf(message).map(toPlainFile);
	const shownText = shownTextOf(message);
	const isHidden = message.additional_kwargs.hideFromUI === true && role !== 'note';
	return {
		role,
		author: authorNameOf(message) ?? (role === 'user' ? user : message.name) ?? null,
		text: textOf(message.content),
		...(shownText !== undefined && { shownText }),
		...(isUncertain(message) && { delivery: 'uncertain' }),
		at: isoOf(at),
		...(user !== undefined && { userKey: user }),
		...(users && { userKeys: users }),
		...(forgotten && { forgotten }),
		...(files.length > 0 && { files }),
		...(calls.length > 0 && { toolCalls: calls }),
		...(role === 'tool' && { toolCallId: message.tool_call_id }),
		...(isHidden && { hidden: true }),
		...((kind === 'subAgent' || kind === 'interrupted') && { mark: kind }),
	};
}

/** Without tool traffic, an exchange with a sub-agent is left out too. */
export function plainMessagesOf(entry: ReadEntry, withTools: boolean): PlainMessage[] {
	const isInternal = (message: Message) => isToolTraffic(message) || kindOf(message) === 'subAgent';
	const messages = entry.message ? withUsedToolsApart(entry.message) : [];
	return messages
		.filter((message) => withTools || !isInternal(message))
		.map((message) => toPlain(message, entry));
}

/** A colleague's message is stored as the assistant's and a note as the user's, which any memory node can replay. */
export function recordOf(plain: Omit<PlainMessage, 'at'>): MessageRecord {
	const {
		role,
		author,
		text,
		toolCalls = [],
		toolCallId,
		hidden,
		mark,
		shownText,
		delivery,
	} = plain;
	const additional_kwargs = {
		...(author && role !== 'tool' && author !== plain.userKey && { [AUTHOR]: author }),
		...((hidden || role === 'note') && { hideFromUI: true }),
		...(mark && { [KIND]: mark }),
		...(shownText !== undefined && { [SHOWN_TEXT]: shownText }),
		...(delivery && { [DELIVERY]: delivery }),
		...((role === 'operator' || role === 'note') && { [KIND]: role }),
	};
	const tool_calls = toolCalls.map((call) => ({ ...call, type: 'tool_call' }));
	const record = {
		user: plainMessage('human', text),
		note: plainMessage('human', NOTE_PREFIX + text),
		operator: replyRecord(text),
		assistant: { ...replyRecord(text), tool_calls },
		tool: {
			...plainMessage('tool', text),
			tool_call_id: toolCallId ?? '',
			name: author ?? undefined,
		},
	}[role];
	const files = attachedFilesIn(plain.files).map(({ name, type, bytes }) => ({
		name,
		type,
		bytes,
	}));
	return withFiles({ ...record, additional_kwargs }, files);
}

export async function addFileContents(session: Session, messages: PlainMessage[]): Promise<void> {
	const files = messages.flatMap((message) => message.files ?? []);
	const contents = await readContents(
		session,
		files.flatMap(({ id }) => id ?? []),
	);
	for (const file of files) {
		const content = contents.get(file.id ?? '');
		if (content) file.data = content.toString('base64');
	}
}

/** The messages themselves. They need no rules, because the operation behind each event changes them. */
export const MESSAGES: ConversationKind = {
	name: 'messages',
	home: 'conversation',
	documents: [],
	directory: ACTIVE_DIRECTORY,
	on: {},
	async exported(_read, { scope, user, isTheirs }) {
		const messages: PlainMessage[] = [];
		for await (const { entries } of pagesOf(scope.session, 'oldest')) {
			// A reply to several people at once would give the others' words away.
			const own = entries.filter((entry) => isTheirs || entry.user === user.id);
			messages.push(...own.flatMap((entry) => plainMessagesOf(entry, true)));
		}
		await addFileContents(scope.session, messages);
		return { messages };
	},
};
