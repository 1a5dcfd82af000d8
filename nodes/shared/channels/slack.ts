// Slack Trigger gives the `event` of the Events API.
import { asArray, asObject, type JsonObject } from '../../../core/util/json';
import { type Channel, type Chat, textIn } from './channel';

/** The other subtypes are notices, such as that someone has joined. */
const WRITTEN_BY_PEOPLE: unknown[] = [undefined, 'file_share', 'thread_broadcast', 'me_message'];

function chatOf(event: JsonObject, message: JsonObject): Chat | undefined {
	const channel = textIn(event.channel);
	const sender = textIn(message.user);
	if (!channel || !sender) return undefined;
	const name = textIn(asObject(message.user_profile).real_name) ?? textIn(event.user_resolved);
	return {
		key: `${channel}_${sender}`,
		replyTo: channel,
		replyThread: textIn(message.thread_ts),
		user: event.channel_type === 'im' ? { key: sender, name } : undefined,
	};
}

/** Slack escapes these three characters, and no others. */
export function unescaped(text: string | undefined): string | undefined {
	return text?.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

export const slack: Channel = {
	name: 'slack',
	trigger: 'n8n-nodes-base.slackTrigger',
	eventsIn(event) {
		if (event.type !== 'message' && event.type !== 'app_mention') return [];
		const isChange = event.subtype === 'message_changed';
		const message = isChange ? asObject(event.message) : event;
		// The event does not say which bot is ours, and two bots would answer each other without end.
		if (message.bot_id || message.subtype === 'bot_message') return [{ kind: 'echo' }];
		// A message also changes when Slack adds the preview of a link, or counts a reply in its thread.
		const isEdit = message.edited && message.text !== asObject(event.previous_message).text;
		if ((isChange && !isEdit) || !WRITTEN_BY_PEOPLE.includes(message.subtype)) return [];
		return [
			{
				kind: 'message',
				chat: chatOf(event, message),
				id: textIn(message.ts),
				text: unescaped(textIn(message.text)),
				attachment: asArray(message.files).length > 0 ? 'file' : undefined,
				sentAt: textIn(asObject(message.edited).ts ?? message.ts),
				originalSentAt: isChange ? textIn(message.ts) : undefined,
			},
		];
	},
};
