import type { INodeProperties } from 'n8n-workflow';

import { fileNotice, inProcessNotice, KEY_EXAMPLES } from '../shared/memory/properties';
import { MAX_SECONDS, wholeNumbers } from '../shared/number-field';
import { STORE_NAMES, STORES } from '../shared/stores/descriptors';

const name: INodeProperties = {
	displayName: 'Name',
	name: 'name',
	type: 'string',
	default: '',
	required: true,
	placeholder: 'e.g. subtotal',
};

const valueType: INodeProperties = {
	displayName: 'Type',
	name: 'valueType',
	type: 'options',
	options: [
		{ name: 'Boolean', value: 'boolean' },
		{ name: 'File', value: 'file' },
		{ name: 'JSON', value: 'json' },
		{ name: 'Number', value: 'number' },
		{ name: 'String', value: 'string' },
	],
	default: 'string',
};

const value: INodeProperties = {
	displayName: 'Value',
	name: 'value',
	type: 'string',
	default: '',
	hint: 'For a file, the name of the input binary field ("data" if empty)',
};

const ttl: INodeProperties = {
	displayName: 'Time to Live',
	name: 'ttl',
	type: 'number',
	typeOptions: wholeNumbers(0, MAX_SECONDS),
	default: 0,
	hint: "In seconds. 0 is the type's default.",
	description:
		'By default a variable lasts as long as its scope, except that in the user scope JSON lasts a day and a file a week',
};

function shownFor(property: INodeProperties, ...operations: string[]): INodeProperties {
	return { ...property, displayOptions: { show: { operation: operations } } };
}

const store: INodeProperties = {
	displayName: 'Store',
	name: 'store',
	type: 'options',
	noDataExpression: true,
	options: STORE_NAMES.map((value) => ({ name: STORES[value].label, value })),
	default: 'inProcess',
};

export const properties: INodeProperties[] = [
	{ ...store, displayOptions: { show: { '@version': [1] } } },
	{ ...store, default: 'file', displayOptions: { hide: { '@version': [1] } } },
	{ ...inProcessNotice, displayOptions: { show: { store: ['inProcess'] } } },
	{ ...fileNotice, displayOptions: { show: { store: ['file'] } } },
	// n8n describes a tool to the model by its operation's action only when there is a resource.
	{
		displayName: 'Resource',
		name: 'resource',
		type: 'hidden',
		noDataExpression: true,
		options: [{ name: 'Variable', value: 'variable' }],
		default: 'variable',
	},
	{
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		displayOptions: { show: { resource: ['variable'] } },
		options: [
			{
				name: 'Clear',
				value: 'clear',
				action: 'Clear all variables',
				description: "Erase all of this key's variables in the scope",
			},
			{
				name: 'Delete',
				value: 'delete',
				action: 'Delete a variable',
				description: 'Forget one variable',
			},
			{
				name: 'Get',
				value: 'get',
				action: 'Look up the value of a variable',
				description: 'Look up one variable',
			},
			{
				name: 'Get Many',
				value: 'getAll',
				action: 'List the variables and their values',
				description: "List this key's variables in the scope",
			},
			{
				name: 'Increment',
				value: 'increment',
				action: 'Add an amount to a number',
				description: 'Add to a number, safely across parallel executions',
			},
			{
				name: 'Set',
				value: 'set',
				action: 'Store a value under a name',
				description: 'Remember one variable, or several at once',
			},
		],
		default: 'set',
	},
	{
		displayName: 'Scope',
		name: 'scope',
		type: 'options',
		noDataExpression: true,
		options: [
			{
				name: 'Conversation',
				value: 'conversation',
				description: 'Such as a subtotal or a token. Ends after an hour without use.',
			},
			{
				name: 'User',
				value: 'user',
				description: 'Such as a name or an address. Ends after 30 days without use.',
			},
		],
		default: 'conversation',
		description: 'Choose User if you need it after the conversation ends',
	},
	{
		displayName: 'Key',
		name: 'key',
		type: 'string',
		default: '',
		required: true,
		placeholder: 'e.g. {{ $json.sessionId }}',
		hint: "Whose variables: the session's ID, or the user's. The model cannot choose it.",
		description: KEY_EXAMPLES,
	},
	shownFor(name, 'set', 'get', 'increment', 'delete'),
	shownFor(valueType, 'set'),
	shownFor(value, 'set'),
	shownFor(
		{
			displayName: 'Amount',
			name: 'amount',
			type: 'number',
			default: 1,
			description: 'What to add. A negative amount subtracts, and a missing variable counts as 0.',
		},
		'increment',
	),
	shownFor(ttl, 'set', 'increment'),
	shownFor(
		{
			displayName: 'More Variables',
			name: 'moreVariables',
			type: 'fixedCollection',
			typeOptions: { multipleValues: true },
			placeholder: 'Add Variable',
			default: {},
			description: 'Set in the same step: all of them, or none',
			options: [{ displayName: 'Variable', name: 'values', values: [name, valueType, value, ttl] }],
		},
		'set',
	),
];
