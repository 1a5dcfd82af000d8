import type { IExecuteFunctions, INodeType, INodeTypeDescription } from 'n8n-workflow';

import { credentialsFor, credentialTest } from '../shared/stores/credentials';
import { STORE_NAMES } from '../shared/stores/descriptors';
import { options } from './options';
import { properties } from './properties';

const SUBTITLES = {
	set: 'Set a … variable',
	get: 'Get a … variable',
	getAll: 'Get … variables',
	increment: 'Add to a … variable',
	delete: 'Delete a … variable',
	clear: 'Clear … variables',
};

export class MemoryVariables implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Memory Variables',
		name: 'memoryVariables',
		icon: { light: 'file:memoryVariables.svg', dark: 'file:memoryVariables.dark.svg' },
		group: ['transform'],
		version: [1, 1.1],
		defaultVersion: 1.1,
		subtitle: `={{ (${JSON.stringify(SUBTITLES)})[$parameter.operation].replace("…", $parameter.scope) }}`,
		description: 'Store and look up exact values that last a conversation, or follow a user',
		defaults: { name: 'Memory Variables' },
		usableAsTool: true,
		inputs: ['main'],
		outputs: ['main'],
		credentials: STORE_NAMES.flatMap((store) => credentialsFor(store, 'store', store)),
		properties: [...properties, options],
	};

	methods = { credentialTest };

	async execute(this: IExecuteFunctions) {
		return await (await import('./execute')).execute(this);
	}
}
