import type { INodeProperties } from 'n8n-workflow';

import { DEFAULT_SUMMARY_PROMPT } from '../../../core/context/summary/prompt';
import { factOptions } from './fact-options';
import { onlyFor } from './properties';
import { turnOptions } from './turn-options';

const common: INodeProperties[] = [
	{
		displayName: 'Max Stored Turns',
		name: 'maxStoredTurns',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 0,
		hint: '0 keeps them all',
		description:
			'Older turns are deleted for good. Under a summary, only once they are part of it.',
	},
	{
		displayName: 'Model Context Size',
		name: 'modelContextTokens',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 0,
		hint: "In tokens, such as 4096. 0 takes Ollama's Context Length, and else assumes a large model.",
		description:
			'How much the Summary Model or Facts Model can read at once. Set it for a small local model, which would silently skip the rest.',
	},
	{
		displayName: 'Namespace',
		name: 'namespace',
		type: 'string',
		default: '',
		placeholder: 'e.g. support-bot',
		description:
			"Keeps apart agents that share a key and a store. Workflows with the same store and namespace share their conversations, and with a User Key their customers' facts. Without this option, a Chat Trigger's sessions use this node's name, so renaming the node starts them afresh. Leave it empty for no namespace.",
	},
	{
		displayName: 'Past Tool Messages',
		name: 'toolMessages',
		type: 'options',
		options: [
			{ name: 'Keep', value: 'keep', description: 'Calls and results in full' },
			{ name: 'Shorten', value: 'shorten', description: 'Calls in full, long results cut' },
			{ name: 'Drop', value: 'drop', description: 'Only what the user and the agent said' },
		],
		default: 'shorten',
		description: "What the model sees of earlier turns' tool use. All of it is stored either way.",
	},
	{
		displayName: 'Recall',
		name: 'recall',
		type: 'boolean',
		default: false,
		description:
			'Whether to also give the model older turns that share words with the question. It needs no extra service or model call.',
	},
	{
		displayName: 'Recall by Meaning',
		name: 'recallByMeaning',
		type: 'boolean',
		default: false,
		description:
			'Whether Recall also finds older turns that say the same in other words. Connect an embeddings model under this node.',
		displayOptions: { show: { recall: [true] } },
	},
	{
		displayName: 'Recall Query',
		name: 'recallQuery',
		type: 'string',
		default: '',
		placeholder: "The user's message",
		description: 'The question that Recall finds older turns for',
		displayOptions: { show: { recall: [true] } },
	},
	{
		displayName: 'Recall Tokens',
		name: 'recallTokens',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 1500,
		description: 'Room for recalled turns. They never take more than half of a token limit.',
		displayOptions: { show: { recall: [true] } },
	},
	{
		displayName: 'Shorten Tool Results To',
		name: 'toolResultTokens',
		type: 'number',
		typeOptions: { minValue: 10, numberPrecision: 0 },
		default: 500,
		hint: 'In tokens',
		description: 'How much of each past tool result the model sees when they are shortened',
		displayOptions: { hide: { toolMessages: ['keep', 'drop'] } },
	},
];

export const windowOptions: INodeProperties[] = [
	{
		displayName: 'Max Tokens',
		name: 'maxTokens',
		type: 'number',
		typeOptions: { minValue: 0, numberPrecision: 0 },
		default: 0,
		hint: '0 is no limit',
		description: 'The most that the memory gives the model. The oldest turns are left out first.',
	},
	{
		displayName: 'Window Step',
		name: 'windowStep',
		type: 'number',
		typeOptions: { minValue: 1, numberPrecision: 0 },
		default: 1,
		description:
			'How many old turns leave the window at a time. With a larger step the history starts the same for longer, which providers bill at less. The window is never shorter than its length.',
	},
];

export const summaryOptions: INodeProperties[] = [
	{
		displayName: 'Summary Prompt',
		name: 'summaryPrompt',
		type: 'string',
		typeOptions: { rows: 8 },
		default: DEFAULT_SUMMARY_PROMPT,
		description:
			'Instructions for the Summary Model. The summary so far, the new turns and the length are added for you.',
	},
	{
		displayName: 'Summary Timeout',
		name: 'summaryTimeout',
		type: 'number',
		typeOptions: { minValue: 1, numberPrecision: 0 },
		default: 60,
		hint: 'In seconds',
		description: 'When to give up on the Summary Model. Replies do not wait this long.',
	},
];

export const strategyOptions = [
	...windowOptions.map((option) => onlyFor('window', option)),
	...summaryOptions.map((option) => onlyFor('summary', option)),
];

/** Alphabetical, except that an option that depends on another stands right after it. */
function inListOrder(options: INodeProperties[]): INodeProperties[] {
	const placeOf = ({ displayName, displayOptions }: INodeProperties) => {
		const conditions = { ...displayOptions?.show, ...displayOptions?.hide };
		const parent = options.find(({ name }) => name in conditions);
		return parent ? `${parent.displayName} ${displayName}` : displayName;
	};
	return options.sort((a, b) => placeOf(a).localeCompare(placeOf(b), 'en'));
}

export function optionsWith(...extra: INodeProperties[]): INodeProperties {
	return {
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		options: inListOrder([...common, ...turnOptions, ...factOptions, ...extra]),
	};
}
