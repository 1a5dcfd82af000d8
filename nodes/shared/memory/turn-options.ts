import type { INodeProperties } from 'n8n-workflow';

/** The option as `property` has it from version 1.1 on, and with its older default for version 1. */
function withDefaultOfVersion1(value: string, property: INodeProperties): INodeProperties[] {
	return [
		{ ...property, default: value, displayOptions: { show: { '@version': [1] } } },
		{ ...property, displayOptions: { hide: { '@version': [1] } } },
	];
}

/** What is recorded of each turn, and for whom. */
export const turnOptions: INodeProperties[] = [
	...withDefaultOfVersion1('readWrite', {
		displayName: 'Access',
		name: 'access',
		type: 'options',
		options: [
			{
				name: 'Automatic',
				value: 'auto',
				description: "Read and write, but only read for a sub-agent in its parent's conversation",
			},
			{ name: 'Read and Write', value: 'readWrite', description: "The agent's turns are stored" },
			{
				name: 'Read Only',
				value: 'readOnly',
				description: 'The agent sees the conversation and adds nothing, as a router should',
			},
		],
		default: 'auto',
		description: "Whether the agent's turns become part of the conversation",
	}),
	...withDefaultOfVersion1('off', {
		displayName: 'Timestamps',
		name: 'timestamps',
		type: 'options',
		options: [
			{ name: 'Off', value: 'off', description: 'The model is told no times' },
			{
				name: 'After Pauses',
				value: 'gaps',
				description: "Dates the user's messages on both sides of a pause of some hours",
			},
			{ name: 'Always', value: 'always', description: "Dates each of the user's messages" },
		],
		default: 'gaps',
		description: "Tells the model when things were said, in the workflow's time zone",
	}),
	{
		displayName: 'User Key',
		name: 'userKey',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.customerId }}',
		description:
			'Who is speaking, across all their conversations. An empty value is an anonymous visitor.',
	},
	{
		displayName: 'User Name',
		name: 'userName',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.message.from.first_name }}',
		description:
			'The name under which staff see the conversation, in the Memory Inbox and in List. The model is not told it.',
	},
	{
		displayName: 'User Message',
		name: 'userMessage',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.chatInput }}',
		description:
			"What is stored as the user's words, in place of the agent's whole prompt. Set it when the prompt wraps them in a template.",
	},
];
