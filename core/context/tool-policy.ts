import { KIND, kindOf } from '../messages/marks';
import {
	isMedia,
	isToolTraffic,
	isWordless,
	type Message,
	plainMessage,
	textOf,
} from '../messages/message';
import { cutToTokens } from '../messages/tokens';

/** What the model said beside a call stays, because the conversation may refer to it. */
export function withoutToolTraffic(messages: Message[]): Message[] {
	return messages.flatMap((message) => {
		if (!isToolTraffic(message)) return message;
		if (message.type === 'tool' || isWordless(message.content)) return [];
		const [words, kind] = [plainMessage('ai', textOf(message.content)), kindOf(message)];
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
