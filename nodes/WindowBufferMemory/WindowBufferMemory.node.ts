import type { INodeType, INodeTypeDescription, ISupplyDataFunctions } from 'n8n-workflow';

import { bufferKind, bufferNode, supply } from '../shared/memory/node';
import { optionsFor } from '../shared/memory/options';
import {
	storageProperties,
	sessionProperties,
	storageTtl,
	windowLength,
} from '../shared/memory/properties';

export class WindowBufferMemory implements INodeType {
	description: INodeTypeDescription = {
		...bufferNode('window'),
		displayName: 'Window Buffer Memory',
		name: 'windowBufferMemory',
		icon: { light: 'file:windowBufferMemory.svg', dark: 'file:windowBufferMemory.dark.svg' },
		description: 'Remembers the last few turns, with no database. For short chats.',
		defaults: { name: 'Window Buffer Memory' },
		properties: [
			...storageProperties,
			...sessionProperties,
			windowLength,
			...storageTtl,
			optionsFor('window'),
		],
	};

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, bufferKind(this, 'window'));
	}
}
