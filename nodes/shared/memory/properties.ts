import type { INodeProperties } from 'n8n-workflow';

import { MAX_SECONDS, type NumberField, wholeNumbers } from '../number-field';
import { changedIn, LEAST_SUMMARY_TOKENS } from './options';

export const KEY_EXAMPLES =
	'Telegram: <code>{{ $json.message.from.id }}</code><br>Slack: <code>{{ $json.user }}</code><br>WhatsApp: <code>{{ $json.messages[0].from_user_id }}</code><br>Web chat: <code>{{ $json.userId }}</code>';

const SESSION_KEY_HELP = `Messages with the same key are one conversation.<br>${KEY_EXAMPLES}<br>If the bot is in group chats too, add the chat's ID, or private history will reach the group.`;

export const sessionProperties: INodeProperties[] = [
	{
		displayName: 'Session ID',
		name: 'sessionIdType',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'From the Trigger',
				value: 'fromInput',
				description: 'For the Chat Trigger, Telegram Trigger, WhatsApp Trigger and Slack Trigger',
			},
			{
				name: 'Define Below',
				value: 'customKey',
				description: 'For a Webhook and any other trigger',
			},
		],
		default: 'fromInput',
		description: 'How the memory tells one conversation from another',
	},
	{
		displayName: 'Session Key',
		name: 'sessionKey',
		type: 'string',
		default: '',
		required: true,
		placeholder: 'e.g. {{ $json.chatId }}',
		hint: 'Drag in a field that tells one conversation from another. With fixed text, everyone shares one.',
		description: SESSION_KEY_HELP,
		displayOptions: { show: { sessionIdType: ['customKey'] } },
	},
];

export const inProcessNotice: INodeProperties = {
	displayName:
		"Kept in n8n's own memory: private to this workflow, gone after a restart, and not shared by queue-mode workers. Choose File to outlast a restart.",
	name: 'inProcessNotice',
	type: 'notice',
	default: '',
};

export const fileNotice: INodeProperties = {
	displayName:
		"Kept in a file in n8n's user folder: private to this workflow, and there after a restart. Queue-mode workers may not share it, so use Postgres or Redis there.",
	name: 'fileNotice',
	type: 'notice',
	default: '',
};

function forStorage(choice: 'memory' | 'file', property: INodeProperties): INodeProperties {
	return { ...property, displayOptions: { show: { storage: [choice] } } };
}

const storage: INodeProperties = {
	displayName: 'Storage',
	name: 'storage',
	type: 'options',
	noDataExpression: true,
	options: [
		{ name: 'In Process', value: 'memory', description: 'Gone after a restart of n8n' },
		{ name: 'File', value: 'file', description: 'Outlasts a restart, with no server' },
	],
	default: 'memory',
	description: 'Where conversations are kept',
};

export const storageProperties: INodeProperties[] = [
	...changedIn(1.3, storage, { default: 'file' }),
	forStorage('memory', inProcessNotice),
	forStorage('file', fileNotice),
];

export const windowLength: NumberField = {
	displayName: 'Context Window Length',
	name: 'contextWindowLength',
	type: 'number',
	typeOptions: wholeNumbers(0),
	default: 5,
	hint: 'How many past turns the model sees',
	description:
		'A turn is a user message with its tool calls and its reply. With 0 the model sees none, and turns are still stored.',
};

export const tokenLimit: NumberField = {
	displayName: 'Max Token Limit',
	name: 'maxTokenLimit',
	type: 'number',
	typeOptions: wholeNumbers(LEAST_SUMMARY_TOKENS),
	default: 2000,
	hint: '2000 tokens are about 1500 English words',
	description:
		'The room for the summary and the newest turns. Facts and recalled turns come on top. Near this limit, the Summary Model adds the older turns to the summary.',
};

export function sessionTtl(seconds: number): NumberField {
	return {
		displayName: 'Session Time to Live',
		name: 'sessionTTL',
		type: 'number',
		typeOptions: wholeNumbers(0, MAX_SECONDS),
		default: seconds,
		hint: 'In seconds. 86400 is a day, and 0 is never.',
		description: 'How long after its last turn a conversation is deleted',
	};
}

export const storageTtl = [
	forStorage('memory', sessionTtl(86_400)),
	forStorage('file', sessionTtl(0)),
];

export function authentication(store: string, urlIsFor: string): INodeProperties {
	return {
		displayName: 'Authentication',
		name: 'authentication',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'Host and Password',
				value: 'standard',
				description: `The usual ${store} credential, as in n8n's own nodes`,
			},
			{ name: 'Connection URL', value: 'url', description: urlIsFor },
		],
		default: 'standard',
	};
}

export const strategyProperties: INodeProperties[] = [
	{
		displayName: 'Strategy',
		name: 'strategy',
		type: 'options',
		noDataExpression: true,
		options: [
			{ name: 'Window', value: 'window', description: 'The last few turns, word for word' },
			{
				name: 'Summary',
				value: 'summary',
				description: 'A running summary and the newest turns. Needs a Summary Model.',
			},
		],
		default: 'window',
		description: 'What the model sees. The whole conversation is stored either way.',
	},
	{ ...windowLength, displayOptions: { show: { strategy: ['window'] } } },
	{ ...tokenLimit, displayOptions: { show: { strategy: ['summary'] } } },
];
