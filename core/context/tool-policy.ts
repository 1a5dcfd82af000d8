import { isMedia, isToolTraffic, type Message, textOf } from '../messages/message';
import { cutToTokens } from '../messages/tokens';

export function withoutToolTraffic(messages: Message[]): Message[] {
	return messages.filter((message) => !isToolTraffic(message));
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
