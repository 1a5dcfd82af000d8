import type { INodeType, INodeTypeDescription, ISupplyDataFunctions } from 'n8n-workflow';

import { bufferKind, bufferNode, supply } from '../shared/memory/node';
import { optionsFor } from '../shared/memory/options';
import {
	storageProperties,
	sessionProperties,
	storageTtl,
	tokenLimit,
} from '../shared/memory/properties';

export class SummaryBufferMemory implements INodeType {
	description: INodeTypeDescription = {
		...bufferNode('summary'),
		displayName: 'Summary Buffer Memory',
		name: 'summaryBufferMemory',
		icon: { light: 'file:summaryBufferMemory.svg', dark: 'file:summaryBufferMemory.dark.svg' },
		description: 'Keeps a running summary and the newest turns, with no database. For long chats.',
		defaults: { name: 'Summary Buffer Memory' },
		properties: [
			...storageProperties,
			...sessionProperties,
			tokenLimit,
			...storageTtl,
			optionsFor('summary'),
		],
	};

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, bufferKind(this, 'summary'));
	}
}
