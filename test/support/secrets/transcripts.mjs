// Reads stored messages without the product's help, so that a test can hold them against its own record.
import { entriesOf } from '../entries.mjs';

/** Short messages that customers repeat, and that are part of many longer ones. */
export const SHORT_TEXTS = ['ok', 'no', '?'];

export async function messagesOf(session) {
	return (await entriesOf(session)).map(({ raw }) => {
		const stored = JSON.parse(raw);
		const { content, additional_kwargs } = stored.data ?? stored;
		const mark = additional_kwargs?.session_memory_mark;
		return {
			type: stored.type,
			text: String(content),
			isUsers: stored.type === 'human' && !mark,
			isBots: stored.type === 'ai' && mark !== 'operator',
		};
	});
}

/** An answered burst is one message, with each of its texts on a line. */
export function usersLinesIn(messages) {
	return messages.filter(({ isUsers }) => isUsers).flatMap(({ text }) => text.split('\n'));
}

export function turnsIn(messages) {
	const turns = [];
	for (const [index, message] of messages.entries()) {
		const startsTurn = message.type === 'human' && messages[index - 1]?.type !== 'human';
		if (index === 0 || startsTurn) turns.push([]);
		turns.at(-1).push(message);
	}
	return turns;
}
