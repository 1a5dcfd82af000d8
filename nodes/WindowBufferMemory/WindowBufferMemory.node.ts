import type { INodeType, INodeTypeDescription, ISupplyDataFunctions } from 'n8n-workflow';

import { memoryNode, supply, WINDOW_SUBTITLE } from '../shared/memory/node';
import { optionsWith, windowOptions } from '../shared/memory/options';
import {
	inProcessNotice,
	sessionProperties,
	sessionTtl,
	windowLength,
} from '../shared/memory/properties';

export class WindowBufferMemory implements INodeType {
	description: INodeTypeDescription = {
		...memoryNode,
		displayName: 'Window Buffer Memory',
		name: 'windowBufferMemory',
		icon: { light: 'file:windowBufferMemory.svg', dark: 'file:windowBufferMemory.dark.svg' },
		subtitle: `={{ ${WINDOW_SUBTITLE} }}`,
		description: 'Remembers the last few turns, with no database. For short chats.',
		defaults: { name: 'Window Buffer Memory' },
		properties: [
			inProcessNotice,
			...sessionProperties,
			windowLength,
			sessionTtl(86_400),
			optionsWith(...windowOptions),
		],
	};

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, { store: 'inProcess', strategy: 'window' });
	}
}
