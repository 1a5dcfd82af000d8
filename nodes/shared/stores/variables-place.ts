// Where an erasure or an export finds the Memory Variables that belong to a memory.
import type { INodeProperties } from 'n8n-workflow';

import type { StoreScope, VariablesPlace } from '../../../core/scope/scope';
import type { JsonObject } from '../../../core/util/json';
import { nonBlankText } from '../host/prompt';
import type { Backend } from './backend';
import { placeSpec, type StoreName, VARIABLES_PREFIX, VARIABLES_TABLE } from './descriptors';

export const variablesPlaceOptions: INodeProperties[] = [
	{
		displayName: 'Variables Key Prefix',
		name: 'variablesKeyPrefix',
		type: 'string',
		default: VARIABLES_PREFIX,
		description: 'On Redis: the Key Prefix of your Memory Variables nodes',
	},
	{
		displayName: 'Variables Namespace',
		name: 'variablesNamespace',
		type: 'string',
		default: '',
		description: "The Namespace of your Memory Variables nodes, where it is not the memory node's",
	},
	{
		displayName: 'Variables Table Name',
		name: 'variablesTableName',
		type: 'string',
		default: VARIABLES_TABLE,
		description: 'On Postgres: the Table Name of your Memory Variables nodes',
	},
];

interface MemoryPlace {
	backend: Backend;
	store: StoreName;
	ownNamespace: string;
	scope: StoreScope;
}

export function variablesPlaceOf(memory: MemoryPlace, options: JsonObject): VariablesPlace {
	const { backend, store, ownNamespace, scope } = memory;
	const typed = { tableName: options.variablesTableName, keyPrefix: options.variablesKeyPrefix };
	const place = placeSpec(store, 'variables', typed)?.raw;
	const namespaces =
		'variablesNamespace' in options
			? [nonBlankText(options.variablesNamespace) ?? '']
			: [ownNamespace, scope.namespace];
	return {
		store: backend.variableStore(typeof place === 'string' ? place : ''),
		otherStore: backend.otherVariableStore?.(),
		namespaces,
	};
}
