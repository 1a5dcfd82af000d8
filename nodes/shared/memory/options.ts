// The options of the four memory nodes. n8n drops an option that is not shown when it opens a workflow,
// so one may be hidden only where it has no effect.
import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { DEFAULT_SUMMARY_PROMPT } from '../../../core/features/summary/prompt';
import { MAX_SECONDS, type NumberField, wholeNumbers } from '../number-field';

type Conditions = NonNullable<IDisplayOptions['show']>;
type Strategy = 'window' | 'summary';

export const SERVER_VERSIONS = [1, 1.1, 1.2];
/** Version 1.3 differs only in its default Storage, so only the buffer nodes have it. */
export const VERSIONS = [...SERVER_VERSIONS, 1.3];

// A feature's settings stay while its switch is off, so that switching it on again does not find them deleted.
const withRecall = { show: { recall: [true, false] } };
const withFacts = { show: { facts: [true, false] } };

/** A smaller context leaves no room for messages beside the instructions and the answer. */
export const LEAST_MODEL_CONTEXT = 1024;

export const NUMBER_OPTIONS = {
	recallTokens: {
		displayName: 'Max Size of Recalled Turns',
		name: 'recallTokens',
		type: 'number',
		typeOptions: wholeNumbers(0),
		default: 1500,
		hint: 'In tokens. 1500 are about 1100 English words.',
		description: 'Recalled turns come on top of the window, or of Max Token Limit',
		displayOptions: withRecall,
	},
	factTokens: {
		displayName: 'Max Size of Facts',
		name: 'factTokens',
		type: 'number',
		typeOptions: wholeNumbers(0),
		default: 400,
		hint: 'In tokens. 400 are about 300 English words.',
		description: 'Facts come on top of the window, or of Max Token Limit',
		displayOptions: withFacts,
	},
	userTTL: {
		displayName: 'User Time to Live',
		name: 'userTTL',
		type: 'number',
		typeOptions: wholeNumbers(0, MAX_SECONDS),
		default: 0,
		hint: 'In seconds. 2592000 is 30 days, and 0 is never.',
		description:
			"How long after their last message a user's facts are deleted, and Recall stops searching their earlier conversations",
		displayOptions: withFacts,
	},
	maxTokens: {
		displayName: 'Max Size of What the Model Sees',
		name: 'maxTokens',
		type: 'number',
		typeOptions: wholeNumbers(0),
		default: 0,
		hint: 'In tokens. 2000 are about 1500 English words, and 0 is no limit.',
		description:
			'One limit on all that the memory gives the model. The conversation comes first, and facts and recalled turns get the room that it leaves.',
	},
	windowStep: {
		displayName: 'Leave Out Old Turns in Groups Of',
		name: 'windowStep',
		type: 'number',
		typeOptions: wholeNumbers(1),
		default: 1,
		hint: 'Can save money. With 10 and a window of 20, the model sees 20 to 29 turns.',
		description:
			'The history then starts with the same text for many replies, and providers charge less for text that they have just seen',
	},
	summaryTimeout: {
		displayName: 'Summary Timeout',
		name: 'summaryTimeout',
		type: 'number',
		typeOptions: wholeNumbers(1, 3600),
		default: 60,
		hint: 'In seconds, up to 3600',
		description: 'When to give up on the Summary Model. Replies do not wait this long.',
	},
	modelContextTokens: {
		displayName: "Reading Limit of the Memory's Model",
		name: 'modelContextTokens',
		type: 'number',
		typeOptions: wholeNumbers(0),
		default: 0,
		hint: 'In tokens, such as 4096. Only for a small local model, which would silently skip the rest.',
		description:
			"How much the Summary Model or Facts Model can read at once. Without it, the memory takes Ollama's Context Length, or else assumes a large model.",
	},
	toolResultTokens: {
		displayName: 'Max Size of a Past Tool Result',
		name: 'toolResultTokens',
		type: 'number',
		typeOptions: wholeNumbers(10),
		default: 500,
		hint: 'In tokens, for results from before the last two turns. A longer list keeps its IDs and names.',
		displayOptions: { hide: { toolMessages: ['keep', 'drop'] } },
	},
	maxStoredTurns: {
		displayName: 'Max Stored Turns',
		name: 'maxStoredTurns',
		type: 'number',
		typeOptions: wholeNumbers(0),
		default: 0,
		hint: 'With 100, all but the last 100 are deleted for good. 0 keeps them all.',
		description: 'Under a summary, a turn is deleted only once it is part of it',
	},
	keepFilesFor: {
		displayName: 'Keep Files For',
		name: 'keepFilesFor',
		type: 'number',
		typeOptions: wholeNumbers(0, MAX_SECONDS),
		default: 604_800,
		hint: 'In seconds. 604800 is a week, and 0 keeps only the names.',
		description:
			'How long uploaded files are stored with their message, so that the user can ask about them in the next turns. Without this option, only their names are stored.',
	},
} satisfies Record<string, NumberField>;

/**
 * Adds display conditions. They come first, because n8n shows a field as soon as it reaches a condition whose
 * value is an expression.
 */
function shownIf(conditions: Conditions, option: INodeProperties): INodeProperties {
	const show = { ...conditions, ...option.displayOptions?.show };
	return { ...option, displayOptions: { ...option.displayOptions, show } };
}

/**
 * Declares an option twice: unchanged for the node's versions before `version`, and with `changes` for the
 * rest.
 */
export function changedIn(
	version: number,
	option: INodeProperties,
	changes: Partial<INodeProperties>,
): INodeProperties[] {
	return [
		shownIf({ '@version': VERSIONS.filter((each) => each < version) }, option),
		shownIf({ '@version': VERSIONS.filter((each) => each >= version) }, { ...option, ...changes }),
	];
}

/**
 * A feature's switch is declared as on from version 1.2, so that adding it turns the feature on. A switch
 * that was not added is always off.
 */
function feature(option: INodeProperties): INodeProperties[] {
	return changedIn(1.2, option, { default: true });
}

const identityOptions: INodeProperties[] = [
	{
		displayName: 'User Key',
		name: 'userKey',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.customerId }}',
		hint: 'Who is speaking. It carries nothing into a new chat without Recall, Learn Facts or the Memory Tool.',
		description:
			"A person's ID, such as the one from your site's login. An empty value is an anonymous visitor. In a private chat on Telegram, WhatsApp or Slack, it is the sender unless you add this option.",
	},
	{
		displayName: 'User Name',
		name: 'userName',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.message.from.first_name }}',
		hint: 'For your staff. The model is not told it.',
		description: 'The name under which staff see the conversation, in the Memory Inbox and in List',
	},
	{
		displayName: 'Keep Bots Apart (Namespace)',
		name: 'namespace',
		type: 'string',
		default: '',
		placeholder: 'e.g. support-bot',
		hint: 'Memories with the same name here share their conversations and facts. Others do not.',
		description:
			"Without this option, the conversations of a Session ID from the trigger are kept under this node's name. On Postgres and Redis, renaming the node then starts them afresh. Empty means no namespace.",
	},
	{
		displayName: 'Share Users With Other Workflows',
		name: 'shareUsers',
		type: 'boolean',
		default: false,
		hint: 'Only for workflows in which the same User Key is the same person',
		description:
			"Whether this workflow's agent may use the facts, notes and conversations that another workflow's agent has stored about a user in Postgres or Redis",
	},
];

const recall: INodeProperties[] = [
	...feature({
		displayName: 'Recall',
		name: 'recall',
		type: 'boolean',
		default: false,
		hint: '"What was my order number?" finds the old turn that gave it',
		description:
			'Whether to also give the model older turns that share words with the question. It needs no extra service or model call.',
	}),
	...feature({
		displayName: 'Recall by Meaning',
		name: 'recallByMeaning',
		type: 'boolean',
		default: false,
		hint: '"Car" also finds "vehicle". Connect an embeddings model under this node.',
		description: 'Whether Recall also finds older turns that say the same in other words',
		displayOptions: withRecall,
	}),
	{
		displayName: 'Recall Query',
		name: 'recallQuery',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.subject }}',
		hint: "What to search for, in place of the user's message",
		displayOptions: withRecall,
	},
	NUMBER_OPTIONS.recallTokens,
];

const facts: INodeProperties[] = [
	...feature({
		displayName: 'Learn Facts',
		name: 'facts',
		type: 'boolean',
		default: false,
		hint: 'Such as a name or an allergy. Connect a chat model under this node. A web chat also needs a User Key.',
		description: 'Whether a model notes lasting facts about the user, for all their conversations',
	}),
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
	NUMBER_OPTIONS.factTokens,
	NUMBER_OPTIONS.userTTL,
];

function modelLimit(conditions: Conditions = {}): INodeProperties[] {
	return changedIn(1.2, shownIf(conditions, NUMBER_OPTIONS.modelContextTokens), {
		typeOptions: wholeNumbers(LEAST_MODEL_CONTEXT),
		default: 4096,
	});
}

/** The least room for a summary and the turns beside it. */
export const LEAST_SUMMARY_TOKENS = 50;

const BY_STRATEGY: Record<Strategy, INodeProperties[]> = {
	window: [
		NUMBER_OPTIONS.maxTokens,
		// A window has a model of its own only for the facts.
		...modelLimit(withFacts.show),
		NUMBER_OPTIONS.windowStep,
	],
	summary: [
		{
			...NUMBER_OPTIONS.maxTokens,
			typeOptions: wholeNumbers(LEAST_SUMMARY_TOKENS),
			default: 4000,
			hint: 'In tokens. 4000 are about 3000 English words. Remove the option to have no limit.',
		},
		...modelLimit(),
		{
			displayName: 'Summary Prompt',
			name: 'summaryPrompt',
			type: 'string',
			typeOptions: { rows: 8 },
			default: DEFAULT_SUMMARY_PROMPT,
			description:
				'Instructions for the Summary Model. The summary so far, the new turns and the length are added for you.',
		},
		NUMBER_OPTIONS.summaryTimeout,
	],
};

export const TIMESTAMPS_OPTION = changedIn(
	1.1,
	{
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
		default: 'off',
		hint: 'Lets the model see that "tomorrow" was said last week',
		description: "Tells the model when things were said, in the workflow's time zone",
	},
	{ default: 'gaps' },
);

const whatIsShown: INodeProperties[] = [
	{
		displayName: 'Past Tool Messages',
		name: 'toolMessages',
		type: 'options',
		options: [
			{ name: 'Keep', value: 'keep', description: 'Calls and results in full' },
			{
				name: 'Shorten',
				value: 'shorten',
				description: 'Long results are shortened after two turns',
			},
			{ name: 'Drop', value: 'drop', description: 'Only what the user and the agent said' },
		],
		default: 'shorten',
		hint: "What the model sees of earlier turns' tool use. All of it is stored either way.",
	},
	NUMBER_OPTIONS.toolResultTokens,
	...TIMESTAMPS_OPTION,
];

export const ACCESS_OPTION = changedIn(
	1.1,
	{
		displayName: "Store This Agent's Turns",
		name: 'access',
		type: 'options',
		options: [
			{
				name: 'Automatic',
				value: 'auto',
				description: "Yes, except for a sub-agent in its parent's conversation",
			},
			{ name: 'Yes', value: 'readWrite', description: 'They become part of the conversation' },
			{
				name: 'No, Only Read',
				value: 'readOnly',
				description: 'The agent sees the conversation and adds nothing',
			},
		],
		default: 'readWrite',
		hint: 'Choose No for an agent that only sorts messages, and answers with a word like "BILLING"',
	},
	{ default: 'auto' },
);

const whatIsStored: INodeProperties[] = [
	NUMBER_OPTIONS.maxStoredTurns,
	NUMBER_OPTIONS.keepFilesFor,
	...ACCESS_OPTION,
	{
		displayName: 'User Message',
		name: 'userMessage',
		type: 'string',
		default: '',
		placeholder: 'e.g. {{ $json.chatInput }}',
		hint: "Stored as the user's words, in place of the agent's whole prompt",
		description: 'Set it when the prompt wraps the message in other text',
	},
];

/**
 * The options, in the order in which people need them: identity, recall and facts, what the model sees, and
 * what is stored.
 */
export function optionsFor(
	strategy: Strategy | 'either',
	...extra: INodeProperties[]
): INodeProperties {
	const ofStrategy =
		strategy === 'either'
			? Object.entries(BY_STRATEGY).flatMap(([name, options]) =>
					options.map((option) => shownIf({ '/strategy': [name] }, option)),
				)
			: BY_STRATEGY[strategy];
	return {
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		options: [
			...identityOptions,
			...recall,
			...facts,
			...ofStrategy,
			...whatIsShown,
			...whatIsStored,
			...extra,
		],
	};
}
