import type { INodeProperties } from 'n8n-workflow';

import { MAX_SECONDS } from '../shared/number-field';

export const MAX_WAIT_SECONDS = 300;

export const DEFAULT_TEXT = '={{ $json.chatInput }}';
export const TAKE_OVER_SECONDS = 3600;
export const PAUSED_MESSAGE = 'A colleague will answer you here.';

const INCOMING = { show: { direction: ['incoming'] } };
const REPLY = { show: { direction: ['reply'] } };

const pausedMessage: INodeProperties = {
	displayName: 'Paused Message',
	name: 'pausedMessage',
	type: 'string',
	default: PAUSED_MESSAGE,
	description: 'What a visitor sees in the chat window while a colleague has the chat',
};

export const properties: INodeProperties[] = [
	{
		displayName: 'Direction',
		name: 'direction',
		type: 'options',
		noDataExpression: true,
		default: 'incoming',
		options: [
			{
				name: 'Incoming',
				value: 'incoming',
				description:
					"Before the agent: joins a customer's messages, and keeps them from the agent under a pause",
			},
			{
				name: 'Reply',
				value: 'reply',
				description:
					'After the agent: holds its reply back if a colleague took over or the customer wrote again',
			},
		],
	},
	{
		displayName:
			"Connect the agent's own memory node to Memory, and lead Ready to the node that sends the reply.",
		name: 'replyNotice',
		type: 'notice',
		default: '',
		displayOptions: REPLY,
	},
	{
		displayName:
			"Connect the agent's own memory node to Memory, and lead Ready to the agent. Its prompt is then in chatInput.",
		name: 'wiringNotice',
		type: 'notice',
		default: '',
		displayOptions: INCOMING,
	},
	{
		displayName: 'Text',
		name: 'text',
		type: 'string',
		default: DEFAULT_TEXT,
		required: true,
		description:
			'What the user wrote. Leave it as it is behind a Chat, Telegram, WhatsApp or Slack Trigger. An item without text, such as a delivery report, is skipped.',
		displayOptions: INCOMING,
	},
	{
		displayName: 'Text',
		name: 'text',
		type: 'string',
		default: '={{ $json.output }}',
		required: true,
		description:
			'What is about to be sent to the customer. The chat window and the inbox show this text.',
		displayOptions: REPLY,
	},
	{
		displayName: 'Message ID',
		name: 'messageId',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.body.messageId }}',
		description:
			"The platform's ID for the message. One that this conversation has had in the last 24 hours is skipped, or with a new text counts as an edit. Behind a Telegram, WhatsApp or Slack Trigger it can stay empty.",
		displayOptions: INCOMING,
	},
	{
		displayName: 'Quiet Period',
		name: 'quietPeriod',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: MAX_WAIT_SECONDS },
		default: 3,
		hint: 'In seconds. With 0, a lone message passes at once.',
		description: 'How long the user must have been silent before their messages are answered',
		displayOptions: INCOMING,
	},
	{
		displayName: 'Max Wait',
		name: 'maxWait',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: MAX_WAIT_SECONDS },
		default: 20,
		hint: 'In seconds',
		description: 'How long after the first message to answer a user who keeps writing',
		displayOptions: INCOMING,
	},
	{
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		displayOptions: REPLY,
		options: [
			pausedMessage,
			{
				displayName: 'Send Even If They Wrote Again',
				name: 'sendSuperseded',
				type: 'boolean',
				default: true,
				description:
					'Whether to send a reply though the customer has written again while the agent was answering',
			},
		],
	},
	{
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		displayOptions: INCOMING,
		options: [
			{
				displayName: 'Attachment',
				name: 'attachment',
				type: 'string',
				default: '',
				placeholder: "e.g. {{ $json.message.photo ? 'photo' : '' }}",
				description:
					'A word for what came with the message, or nothing. Such a message passes without text too. It is not needed for files that n8n has as binary data.',
			},
			{
				displayName: 'From Business',
				name: 'fromBusiness',
				type: 'boolean',
				default: false,
				hint: 'Use an expression, such as the field fromMe',
				description:
					"Whether the business's own number sent the message. The bot's echo is skipped, and what the owner types takes the chat over.",
			},
			pausedMessage,
			{
				displayName: 'Take Over For',
				name: 'takeOverFor',
				type: 'number',
				typeOptions: { minValue: 0, maxValue: MAX_SECONDS },
				default: TAKE_OVER_SECONDS,
				hint: 'In seconds. With 0, until Resume.',
				description:
					"How long the bot stays quiet after the owner has written from the business's number",
			},
			{
				displayName: 'Timestamp',
				name: 'timestamp',
				type: 'string',
				default: '',
				placeholder: 'e.g. {{ $json.message.edit_date ?? $json.message.date }}',
				description:
					'When the message was sent or last edited, as a date or as seconds or milliseconds since 1970. It orders messages, and tells an edit from a redelivery.',
			},
		],
	},
];
