import type { INodeProperties } from 'n8n-workflow';

import { variablesPlaceOptions as variablesPlace } from '../shared/stores/variables-place';
import { type OperationName, shownFor } from './operation-property';

function optionsFor(operations: OperationName[], options: INodeProperties[]): INodeProperties {
	const collection = {
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		options,
	} as const;
	return shownFor({ displayName: 'Options', name: 'options', ...collection }, ...operations);
}

const cursor: INodeProperties = {
	displayName: 'Cursor',
	name: 'cursor',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.nextCursor }}',
	description: 'For the next page: the "nextCursor" of the page before. The last page has none.',
};

const key: INodeProperties = {
	displayName: 'Session Key',
	name: 'key',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.sessionId }}',
	description:
		'The conversation to work on, in place of the memory node\'s. Behind a Chat Trigger it is the chat\'s sessionId. List gives it as "key".',
};

const userKey: INodeProperties = {
	displayName: 'User Key',
	name: 'userKey',
	type: 'string',
	default: '',
	placeholder: 'e.g. {{ $json.customerId }}',
	description: "The customer, in place of the memory node's User Key",
};

const moveVariables: INodeProperties = {
	displayName: 'Move Variables',
	name: 'moveVariables',
	type: 'boolean',
	default: true,
	description: 'Whether Memory Variables of the User scope that are in the same store move too',
};

const eraseVariables: INodeProperties = {
	displayName: 'Erase Variables',
	name: 'eraseVariables',
	type: 'boolean',
	default: true,
	description: 'Whether to also erase the Memory Variables that are in the same store',
};

export function detail(label: string, example: string, description?: string): INodeProperties {
	const name = label.toLowerCase();
	const placeholder = `e.g. ${example}`;
	return { displayName: label, name, type: 'string', default: '', placeholder, description };
}

export const options: INodeProperties[] = [
	optionsFor(
		['list'],
		[
			{
				displayName: 'Active After',
				name: 'activeAfter',
				type: 'dateTime',
				default: '',
				description:
					'Only conversations whose last message is from this time or later. Undated ones are left out.',
			},
			{
				displayName: 'Active Before',
				name: 'activeBefore',
				type: 'dateTime',
				default: '',
				description:
					'Only conversations whose last message is from before this time. Undated ones are left out.',
			},
			detail('Assignee', 'Billing team', 'Only conversations with this assignee'),
			cursor,
			detail('Name', 'Acme', 'Only conversations whose name has this text in it'),
			{
				displayName: 'State',
				name: 'state',
				type: 'options',
				options: [
					{ name: 'Any', value: 'any' },
					{
						name: 'Failed',
						value: 'failed',
						description: 'The workflow failed, and nobody has answered since',
					},
					{ name: 'Not Paused', value: 'notPaused', description: 'The bot answers' },
					{ name: 'Paused', value: 'paused', description: 'A colleague has it, or should' },
					{
						name: 'Waiting',
						value: 'waiting',
						description: 'Paused, and no colleague has answered yet. The longest wait comes first.',
					},
				],
				default: 'any',
			},
			detail('Status', 'open', 'Only conversations with this status'),
			detail('Tags', 'vip, refund', 'Only conversations that have all these tags'),
			{
				displayName: 'User Key',
				name: 'userKey',
				type: 'string',
				default: '',
				description: 'Only conversations in which this user has written',
			},
		],
	),
	optionsFor(
		['get'],
		[
			cursor,
			{
				displayName: 'Include Tool Messages',
				name: 'includeTools',
				type: 'boolean',
				default: false,
				description: 'Whether to also give tool calls, their results and exchanges with sub-agents',
			},
			key,
			{
				displayName: 'Start With',
				name: 'startWith',
				type: 'options',
				options: [
					{ name: 'Newest Messages', value: 'newest', description: 'For an inbox' },
					{ name: 'Oldest Messages', value: 'oldest', description: 'For an export' },
				],
				default: 'newest',
				description: 'Which page comes first. Within a page, messages are oldest first.',
			},
		],
	),
	optionsFor(
		['pause', 'repairAuthors', 'replaceReply', 'resume', 'setDetails', 'setSummary', 'undo'],
		[key],
	),
	optionsFor(['append', 'search'], [key, userKey]),
	optionsFor(
		['import'],
		[
			{
				displayName: 'Learn Facts',
				name: 'learnFacts',
				type: 'boolean',
				default: true,
				hint: 'It calls the model about once for every 50 turns',
				description:
					"Whether the memory's model reads the imported messages for facts about the user. The memory node needs Learn Facts too.",
			},
			key,
			userKey,
			...variablesPlace,
		],
	),
	optionsFor(['deleteFact', 'getUser', 'setFact'], [userKey]),
	optionsFor(['delete'], [eraseVariables, key, userKey, ...variablesPlace]),
	optionsFor(['eraseUser'], [eraseVariables, userKey, ...variablesPlace]),
	optionsFor(['exportUser'], [userKey, ...variablesPlace]),
	optionsFor(['linkConversation'], [moveVariables, key, userKey, ...variablesPlace]),
	optionsFor(['exportAll'], [cursor, ...variablesPlace]),
	optionsFor(
		['prune'],
		[
			{
				displayName: 'Delete Facts',
				name: 'deleteFacts',
				type: 'boolean',
				default: true,
				description:
					'Whether to also delete the learned facts that came only from the deleted turns',
			},
			{
				displayName: 'Delete Summaries',
				name: 'deleteSummaries',
				type: 'boolean',
				default: true,
				description:
					'Whether to also delete the summary of a conversation that loses turns. It is written again from those that stay.',
			},
			eraseVariables,
			...variablesPlace,
		],
	),
	optionsFor(['mergeUser'], [moveVariables, userKey, ...variablesPlace]),
];
