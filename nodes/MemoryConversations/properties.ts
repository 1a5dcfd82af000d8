import type { INodeProperties } from 'n8n-workflow';

import { MAX_SECONDS, wholeNumbers } from '../shared/number-field';
import { shownFor } from './operation-property';
import { detail } from './options';

export const MAX_LIMIT = 10_000;
export const MAX_DAYS = 36_500;
export const MAX_UNDONE_TURNS = 10_000;

function notice(name: string, displayName: string): INodeProperties {
	return { displayName, name, type: 'notice', default: '' };
}

const text: INodeProperties = {
	displayName: 'Text',
	name: 'text',
	type: 'string',
	typeOptions: { rows: 3 },
	default: '',
};

const duration: INodeProperties = {
	displayName: 'Duration',
	name: 'duration',
	type: 'number',
	typeOptions: wholeNumbers(0, MAX_SECONDS),
	default: 3600,
	hint: 'In seconds. 3600 is an hour, and 0 is until Resume.',
	description: 'How long the Message Gate sends messages to Paused, and not to the agent',
};

const factId: INodeProperties = {
	displayName: 'Fact ID',
	name: 'factId',
	type: 'string',
	default: '',
};

export const properties: INodeProperties[] = [
	shownFor(
		notice(
			'keyNotice',
			"Works on the conversation that the memory node's Session Key names. To name another, add the option Session Key.",
		),

		'append',
		'delete',
		'get',
		'import',
		'linkConversation',
		'pause',
		'repairAuthors',
		'replaceReply',
		'resume',
		'setDetails',
		'setSummary',
		'undo',
	),
	shownFor(
		notice(
			'userNotice',
			"Works on the user that the memory node's User Key names. To name another, add the option User Key.",
		),
		'deleteFact',
		'eraseUser',
		'exportUser',
		'getUser',
		'mergeUser',
		'setFact',
	),
	shownFor(
		notice(
			'eraseNotice',
			"n8n's saved executions also hold what was said. The output has their IDs, for n8n's own node to delete.",
		),
		'delete',
		'eraseUser',
	),
	shownFor(
		notice(
			'pruneNotice',
			"Works on every conversation in the memory node's namespace. Without a Namespace, it reaches every bot that uses this table or key prefix without one.",
		),
		'prune',
	),
	shownFor(
		{
			displayName: 'Older Than (Days)',
			name: 'olderThanDays',
			type: 'number',
			typeOptions: wholeNumbers(1, MAX_DAYS),
			default: 90,
			required: true,
			hint: 'Run this from a Schedule Trigger, such as every night',
			description: 'Older turns are deleted, and so is a conversation that has no others',
		},
		'prune',
	),
	shownFor(
		{
			displayName: 'Dry Run',
			name: 'dryRun',
			type: 'boolean',
			default: true,
			description: 'Whether to only count what is due, and delete nothing',
		},
		'prune',
	),
	shownFor(
		{
			displayName: 'Limit',
			name: 'limit',
			type: 'number',
			typeOptions: { minValue: 1, maxValue: MAX_LIMIT },
			// eslint-disable-next-line n8n-nodes-base/node-param-default-wrong-for-limit -- a backup should be whole
			default: MAX_LIMIT,
			hint: 'A page also ends at 32 MB. If the last item has "nextCursor", there is more.',
			description: 'Max number of results to return',
		},
		'exportAll',
	),
	shownFor(
		{
			displayName: 'Role',
			name: 'role',
			type: 'options',
			options: [
				{
					name: 'Operator',
					value: 'operator',
					description: 'What a human colleague told the customer',
				},
				{
					name: 'Note',
					value: 'note',
					description: 'For the model only. The chat window does not show it.',
				},
				{ name: 'Assistant', value: 'assistant', description: 'As if the agent had said it' },
				{ name: 'User', value: 'user', description: 'As if the customer had said it' },
			],
			default: 'operator',
		},
		'append',
	),
	shownFor(
		{
			displayName: 'Author',
			name: 'author',
			type: 'string',
			default: '',
			description: "Who wrote it. The model is told an operator's name.",
		},
		'append',
	),
	shownFor({ ...text, required: true }, 'append', 'replaceReply', 'setFact'),
	shownFor({ ...text, hint: 'Empty text removes the summary' }, 'setSummary'),
	shownFor(
		{
			displayName: 'Pause the Bot',
			name: 'pause',
			type: 'boolean',
			default: false,
			description: 'Whether the operator also takes over the conversation, in the same step',
			displayOptions: { show: { role: ['operator'] } },
		},
		'append',
	),
	shownFor(
		{ ...duration, displayOptions: { show: { role: ['operator'], pause: [true] } } },
		'append',
	),
	shownFor(duration, 'pause'),
	shownFor(
		{
			displayName: 'Details',
			name: 'details',
			type: 'collection',
			placeholder: 'Add Detail',
			default: {},
			description: 'Those that you add are set. An empty one is cleared.',
			options: [
				detail('Assignee', 'Billing team'),
				detail('Name', '{{ $json.customerName }}'),
				detail('Status', 'open'),
				{ ...detail('Tags', 'vip, refund'), hint: 'They replace the earlier tags' },
			],
		},
		'setDetails',
	),
	shownFor(
		{
			displayName: 'Idle For',
			name: 'idleFor',
			type: 'number',
			typeOptions: wholeNumbers(1, MAX_SECONDS),
			default: 600,
			required: true,
			hint: 'In seconds. 600 is ten minutes. Run this from a Schedule Trigger.',
			description: 'How long neither the customer nor a colleague must have written',
		},
		'takeIdle',
	),
	shownFor(
		{
			displayName: 'From User Key',
			name: 'fromUserKey',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. {{ $json.phone }}',
			hint: 'Merge only keys that you have verified to be one person. It cannot be undone.',
			description:
				"The person's other key. All that it holds moves to the User Key, and it goes on working.",
		},
		'mergeUser',
	),
	shownFor({ ...factId, hint: 'From Get User, to correct that fact. Empty adds one.' }, 'setFact'),
	shownFor(
		{ ...factId, required: true, hint: "From Get User. The fact's whole text works too." },
		'deleteFact',
	),
	shownFor(
		{
			displayName: 'Messages',
			name: 'messages',
			type: 'json',
			default: '={{ $json.messages }}',
			required: true,
			hint: 'As Get gives them, or a list such as [{ "role": "user", "content": "Hello" }]. After Export All or Export User, leave it as it is.',
		},
		'import',
	),
	shownFor(
		{
			displayName: 'Query',
			name: 'query',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. order 4711',
		},
		'search',
	),
	shownFor(
		{
			displayName: 'Within',
			name: 'within',
			type: 'options',
			options: [
				{
					name: 'This Conversation',
					value: 'conversation',
					description: 'Best match first, as Recall finds them',
				},
				{
					name: "This User's Conversations",
					value: 'user',
					description: 'Best match first. Needs a User Key.',
				},
				{ name: 'All Conversations', value: 'all', description: 'The exact text, newest first' },
			],
			default: 'conversation',
		},
		'search',
	),
	shownFor(
		{
			displayName: 'Limit',
			name: 'limit',
			type: 'number',
			typeOptions: { minValue: 1, maxValue: MAX_LIMIT },
			default: 50,
			description: 'Max number of results to return',
		},
		'list',
		'get',
		'search',
		'takeIdle',
	),
	shownFor(
		{
			displayName: 'Turns',
			name: 'turns',
			type: 'number',
			typeOptions: wholeNumbers(1, MAX_UNDONE_TURNS),
			default: 1,
			description:
				'How many turns to delete, from the newest back. A turn is a message with its reply.',
		},
		'undo',
	),
];
