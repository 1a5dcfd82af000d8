import type { INodeProperties } from 'n8n-workflow';

const withFacts = { show: { facts: [true] } };

export const factOptions: INodeProperties[] = [
	{
		displayName: 'Learn Facts',
		name: 'facts',
		type: 'boolean',
		default: false,
		description:
			'Whether a model notes lasting facts about the user, such as their name or an allergy, for all their conversations. It needs a User Key, and a chat model under this node.',
	},
	{
		displayName: 'Fact Instructions',
		name: 'factInstructions',
		type: 'string',
		typeOptions: { rows: 3 },
		default: '',
		placeholder: 'e.g. Note shoe sizes. Skip anything about health.',
		description:
			'What else to note or to skip. Passwords, codes and card numbers are always skipped.',
		displayOptions: withFacts,
	},
	{
		displayName: 'Fact Tokens',
		name: 'factTokens',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 400,
		description: 'Room for the facts. They never take more than a quarter of a token limit.',
		displayOptions: withFacts,
	},
	{
		displayName: 'User Time to Live',
		name: 'userTTL',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 0,
		hint: 'In seconds. 86400 is a day, and 0 is never.',
		description:
			"How long after their last message a user's facts are deleted, and Recall stops searching their earlier conversations",
		displayOptions: withFacts,
	},
];
