// WhatsApp Trigger gives one item for each change, with any number of messages or statuses, of any customers.
import { asArray, asObject, type JsonObject } from '../../../core/util/json';
import { type Channel, type ChannelEvent, type Chat, joined, textIn } from './channel';

/** The types that are only words, and those that say nothing to answer. */
const WITHOUT_ATTACHMENT: unknown[] = [
	'text',
	'button',
	'interactive',
	'reaction',
	'system',
	'request_welcome',
];

interface Customer {
	/** The business-scoped user ID, which stays while the phone number comes and goes. */
	userId?: string;
	phone?: string;
	group?: string;
}

function contactOf(change: JsonObject, { userId, phone }: Customer): JsonObject | undefined {
	return asArray(change.contacts)
		.map(asObject)
		.find(
			(contact) => (userId && contact.user_id === userId) || (phone && contact.wa_id === phone),
		);
}

function chatOf(change: JsonObject, customer: Customer): Chat | undefined {
	const { phone, group } = customer;
	const contact = contactOf(change, customer);
	const business = textIn(asObject(change.metadata).phone_number_id);
	const person = customer.userId ?? textIn(contact?.user_id) ?? phone;
	if (!business || !person) return undefined;
	if (group) return { key: `${business}_${group}_${person}`, replyTo: group };
	const user = { key: person, name: textIn(asObject(contact?.profile).name) };
	return { key: `${business}_${person}`, replyTo: phone ?? person, user };
}

function wordsOf(message: JsonObject): string | undefined {
	const content = asObject(message[textIn(message.type) ?? 'text']);
	if (message.type === 'system') return undefined;
	if (message.type === 'location')
		return joined(', ', content.name, content.address, content.latitude, content.longitude);
	if (message.type === 'interactive') {
		const answer = asObject(content[String(content.type)]);
		return textIn(answer.title) ?? textIn(answer.response_json);
	}
	return textIn(content.body) ?? textIn(content.caption) ?? textIn(content.text);
}

function messageEvent(change: JsonObject, message: JsonObject): ChannelEvent {
	const customer = {
		userId: textIn(message.from_user_id),
		phone: textIn(message.from),
		group: textIn(message.group_id),
	};
	const contact = contactOf(change, customer);
	return {
		kind: 'message',
		chat: chatOf(change, customer),
		id: textIn(message.id),
		text: wordsOf(message),
		attachment: WITHOUT_ATTACHMENT.includes(message.type) ? undefined : textIn(message.type),
		sentAt: textIn(message.timestamp),
		ownFields: { messages: [message], contacts: contact ? [contact] : [], statuses: undefined },
	};
}

function statusEvent(change: JsonObject, status: JsonObject): ChannelEvent {
	const customer = { userId: textIn(status.recipient_user_id), phone: textIn(status.recipient_id) };
	return {
		kind: status.status === 'failed' ? 'failed' : 'status',
		chat: status.recipient_type === 'group' ? undefined : chatOf(change, customer),
		id: textIn(status.id),
		ownFields: { statuses: [status], messages: undefined },
	};
}

export const whatsApp: Channel = {
	name: 'whatsApp',
	trigger: 'n8n-nodes-base.whatsAppTrigger',
	eventsIn: (change) => [
		...asArray(change.messages).map((message) => messageEvent(change, asObject(message))),
		...asArray(change.statuses).map((status) => statusEvent(change, asObject(status))),
	],
	// After a Split Out node, the item is itself a message.
	idsIn: (item) =>
		[item, item.messages, item.statuses].flat().map((message) => asObject(message).id),
};
