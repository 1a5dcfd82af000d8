import type {
	IExecuteFunctions,
	INodeType,
	INodeTypeDescription,
	ISupplyDataFunctions,
} from 'n8n-workflow';

import { SEARCH_TOKENS } from './options';

export class ToolMemory implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Memory Tool',
		name: 'toolMemory',
		icon: { light: 'file:memoryTool.svg', dark: 'file:memoryTool.dark.svg' },
		group: ['transform'],
		version: 1,
		description: 'Lets an AI Agent search its memory, remember, forget, and call a colleague',
		defaults: { name: 'Memory Tool' },
		// eslint-disable-next-line n8n-nodes-base/node-class-description-inputs-wrong-regular-node
		inputs: [{ type: 'ai_memory', displayName: 'Memory', required: true, maxConnections: 1 }],
		// eslint-disable-next-line n8n-nodes-base/node-class-description-outputs-wrong
		outputs: [{ type: 'ai_tool', displayName: 'Tool' }],
		properties: [
			{
				displayName:
					"Connect the agent's own memory node to Memory. Its keys say whose memory it is, and the model cannot change that.",
				name: 'wiringNotice',
				type: 'notice',
				default: '',
			},
			{
				displayName: 'Actions',
				name: 'actions',
				type: 'multiOptions',
				noDataExpression: true,
				options: [
					{
						name: 'Search',
						value: 'search',
						description: "Look through this conversation and the user's others, by words and dates",
					},
					{
						name: 'Remember',
						value: 'remember',
						description: 'Note a fact about the user at once. Needs a User Key.',
					},
					{
						name: 'Forget',
						value: 'forget',
						description: 'Forget a fact, and the turns that it came from. Needs a User Key.',
					},
					{
						name: 'Hand Off',
						value: 'handOff',
						description: 'Pause the bot until Resume, with a note for staff. Needs a Message Gate.',
					},
				],
				default: ['search', 'remember', 'forget'],
				description: 'What the model may do',
			},
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [SEARCH_TOKENS],
			},
		],
	};

	async supplyData(this: ISupplyDataFunctions) {
		return (await import('./tool')).supplyTool(this);
	}

	/** AI Agent 3 has n8n run its tools as nodes. */
	async execute(this: IExecuteFunctions) {
		return await (await import('./tool')).executeTool(this);
	}
}
