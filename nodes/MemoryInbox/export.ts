// The file that staff give to a customer who asks for their data.
import { exportUser } from '../../core/operations/export-user';
import { getConversation } from '../../core/operations/get';
import { addFileContents, type PlainMessage } from '../../core/operations/transcript';
import type { VariablesPlace } from '../../core/scope/scope';
import { asArray, asObject, type JsonObject } from '../../core/util/json';
import { type Chat, Refusal } from './request';

function isSpoken({ role, toolCalls, mark, hidden }: PlainMessage): boolean {
	if (role === 'note' || role === 'tool' || toolCalls || mark === 'subAgent') return false;
	// A message that a workflow has hidden from the chat window is a note in all but name.
	return !hidden;
}

/** Where the model wrote more than the customer was given, such as JSON, the rest may repeat a note. */
function asReceived({ shownText, ...message }: PlainMessage): PlainMessage {
	return { ...message, text: shownText ?? message.text };
}

/** The bot reads notes, so its summary and its tool calls may repeat them, and are left out with them. */
function withoutNotes({ summary: _summary, details, messages, ...rest }: JsonObject): JsonObject {
	const { name, userName } = asObject(details);
	const spoken = (asArray(messages) as PlainMessage[]).filter(isSpoken).map(asReceived);
	return { ...rest, details: { name, userName }, messages: spoken };
}

async function exportConversation({ scope, view }: Chat): Promise<JsonObject> {
	const { key, name, tags, status, assignee } = view;
	const whole = { limit: Infinity, end: 'oldest', withTools: true } as const;
	const { nextCursor, ...conversation } = await getConversation(scope, whole);
	if (nextCursor) {
		throw new Refusal(
			400,
			'This conversation is over the limit of 16 MB for one file',
			'Have a workflow read it with Get, a page at a time.',
		);
	}
	await addFileContents(scope.session, conversation.messages);
	return { key, details: { name, tags, status, assignee }, ...conversation };
}

export async function exportChat(chat: Chat, variables: VariablesPlace, withNotes: boolean) {
	const { scope, view, user } = chat;
	const shown = (conversation: JsonObject) =>
		withNotes ? conversation : withoutNotes(conversation);
	if (!user) return shown(await exportConversation(chat));
	const person = await exportUser(scope, user, variables);
	return { userKey: view.userKey, ...person, conversations: person.conversations.map(shown) };
}
