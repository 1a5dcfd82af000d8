import type { INodeProperties } from 'n8n-workflow';

import { DEFAULT_IDLE_SECONDS, DEFAULT_MAX_TTL } from '../../core/features/variables/limits';
import { MAX_SECONDS, wholeNumbers } from '../shared/number-field';
import { VARIABLES_PREFIX, VARIABLES_TABLE } from '../shared/stores/descriptors';

function seconds(scope: string, fields: Omit<INodeProperties, 'type'>): INodeProperties {
	return {
		type: 'number',
		typeOptions: wholeNumbers(1, MAX_SECONDS),
		hint: 'In seconds. 86400 is a day.',
		displayOptions: { show: { '/scope': [scope] } },
		...fields,
	};
}

export const options: INodeProperties = {
	displayName: 'Options',
	name: 'options',
	type: 'collection',
	placeholder: 'Add Option',
	default: {},
	options: [
		seconds('conversation', {
			displayName: 'Conversation Idle Period',
			name: 'conversationIdleTTL',
			default: DEFAULT_IDLE_SECONDS.conversation,
			description: "How long after the last read or write the conversation's variables are deleted",
		}),
		{
			displayName: 'Default Value',
			name: 'defaultValue',
			type: 'string',
			default: '',
			description: 'The value to give when the variable is missing. For a number, write {{ 0 }}.',
			displayOptions: { show: { '/operation': ['get'] } },
		},
		{
			displayName: 'Include Input Fields',
			name: 'includeInputFields',
			type: 'boolean',
			default: false,
			description: "Whether to pass on the input item's fields and files beside the result",
		},
		{
			displayName: 'Keep Bots Apart (Namespace)',
			name: 'namespace',
			type: 'string',
			default: '',
			placeholder: 'e.g. shop-bot',
			hint: 'Nodes with the same name here share their variables. Others do not.',
		},
		{
			displayName: 'Key Prefix',
			name: 'keyPrefix',
			type: 'string',
			default: VARIABLES_PREFIX,
			description: 'Put before every key in Redis',
			displayOptions: { show: { '/store': ['redis', 'redisUrl'] } },
		},
		seconds('user', {
			displayName: 'Max Time to Live for Files',
			name: 'maxFileTTL',
			default: DEFAULT_MAX_TTL.file,
			description: 'The longest, and default, life of a file',
		}),
		seconds('user', {
			displayName: 'Max Time to Live for JSON',
			name: 'maxJsonTTL',
			default: DEFAULT_MAX_TTL.json,
			description: 'The longest, and default, life of a JSON value',
		}),
		{
			displayName: 'Put Output File in Field',
			name: 'binaryPropertyName',
			type: 'string',
			default: 'data',
			hint: 'The name of the output binary field',
			displayOptions: { show: { '/operation': ['get'] } },
		},
		{
			displayName: 'Table Name',
			name: 'tableName',
			type: 'string',
			default: VARIABLES_TABLE,
			description: 'Created if it does not exist',
			displayOptions: { show: { '/store': ['postgres', 'postgresUrl'] } },
		},
		seconds('user', {
			displayName: 'User Idle Period',
			name: 'userIdleTTL',
			default: DEFAULT_IDLE_SECONDS.user,
			description: "How long after the last read or write the user's variables are deleted",
		}),
	],
};
