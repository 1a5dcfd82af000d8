// Telegram Trigger gives one update of the Bot API.
import { asArray, asObject, type JsonObject } from '../../../core/util/json';
import { type Channel, type ChannelEvent, type Chat, joined, textIn } from './channel';

/** An animation also has `document`, and a venue also has `location`, so the order matters. */
const ATTACHMENTS = {
	photo: 'photo',
	animation: 'animation',
	video: 'video',
	video_note: 'video message',
	voice: 'voice message',
	audio: 'audio',
	document: 'document',
	sticker: 'sticker',
	location: 'location',
	contact: 'contact',
	poll: 'poll',
};

function chatOf(message: JsonObject, sender: JsonObject): Chat | undefined {
	const chat = asObject(message.chat);
	const chatId = textIn(chat.id);
	const senderId = textIn(sender.id);
	if (!chatId || !senderId) return undefined;
	// A reply in an ordinary group has a thread ID too, but only a topic is a conversation of its own.
	const topic = message.is_topic_message ? textIn(message.message_thread_id) : undefined;
	const name = joined(' ', sender.first_name, sender.last_name) ?? textIn(sender.username);
	return {
		key: topic ? `${chatId}_${senderId}_${topic}` : `${chatId}_${senderId}`,
		replyTo: chatId,
		replyThread: topic,
		user: chat.type === 'private' ? { key: senderId, name } : undefined,
	};
}

function wordsOf(message: JsonObject): string | undefined {
	const venue = asObject(message.venue);
	const location = asObject(message.location);
	const contact = asObject(message.contact);
	return (
		textIn(message.text) ??
		textIn(message.caption) ??
		joined(', ', venue.title, venue.address, location.latitude, location.longitude) ??
		joined(' ', contact.first_name, contact.last_name, contact.phone_number) ??
		textIn(asObject(message.sticker).emoji) ??
		textIn(asObject(message.poll).question)
	);
}

function messageEvent(message: JsonObject): ChannelEvent {
	return {
		kind: 'message',
		// All who write in the name of a channel have the same placeholder in `from`.
		chat: chatOf(message, asObject(message.sender_chat ?? message.from)),
		id: textIn(message.message_id),
		text: wordsOf(message),
		attachment: Object.entries(ATTACHMENTS).find(([field]) => message[field])?.[1],
		sentAt: textIn(message.edit_date ?? message.date),
		originalSentAt: message.edit_date ? textIn(message.date) : undefined,
	};
}

/** The query's `message` is the bot's, which has the buttons. */
function buttonEvent(query: JsonObject): ChannelEvent {
	const message = asObject(query.message);
	const buttons = asArray(asObject(message.reply_markup).inline_keyboard).flat().map(asObject);
	const pressed = buttons.find((button) => button.callback_data === query.data);
	return {
		kind: 'message',
		chat: chatOf(message, asObject(query.from)),
		id: textIn(query.id),
		text: textIn(pressed?.text) ?? textIn(query.data),
	};
}

export const telegram: Channel = {
	name: 'telegram',
	trigger: 'n8n-nodes-base.telegramTrigger',
	eventsIn(update) {
		if (update.callback_query) return [buttonEvent(asObject(update.callback_query))];
		const edited = update.edited_message ?? update.edited_channel_post;
		// A live location is edited every few seconds, and the user has said nothing new.
		if (asObject(edited).location) return [];
		const message = update.message ?? update.channel_post ?? edited;
		return message ? [messageEvent(asObject(message))] : [];
	},
};
