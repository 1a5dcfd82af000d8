import type { INodeType, INodeTypeDescription, ISupplyDataFunctions } from 'n8n-workflow';

import { SUMMARY_SUBTITLE, summaryNode, supply } from '../shared/memory/node';
import { optionsWith, summaryOptions } from '../shared/memory/options';
import {
	inProcessNotice,
	sessionProperties,
	sessionTtl,
	tokenLimit,
} from '../shared/memory/properties';

export class SummaryBufferMemory implements INodeType {
	description: INodeTypeDescription = {
		...summaryNode,
		displayName: 'Summary Buffer Memory',
		name: 'summaryBufferMemory',
		icon: { light: 'file:summaryBufferMemory.svg', dark: 'file:summaryBufferMemory.dark.svg' },
		subtitle: `={{ ${SUMMARY_SUBTITLE} }}`,
		description: 'Keeps a running summary and the newest turns, with no database. For long chats.',
		defaults: { name: 'Summary Buffer Memory' },
		properties: [
			inProcessNotice,
			...sessionProperties,
			tokenLimit,
			sessionTtl(86_400),
			optionsWith(...summaryOptions),
		],
	};

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, { store: 'inProcess', strategy: 'summary' });
	}
}
