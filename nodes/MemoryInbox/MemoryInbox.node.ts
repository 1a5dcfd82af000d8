import type {
	IExecuteFunctions,
	INodeType,
	INodeTypeDescription,
	IWebhookFunctions,
} from 'n8n-workflow';

import { variablesPlaceOptions } from '../shared/stores/variables-place';

const AT_PATH = { path: '={{ $parameter.path }}', isFullPath: true, responseMode: 'onReceived' };

export class MemoryInbox implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Memory Inbox',
		name: 'memoryInbox',
		icon: { light: 'file:inbox.svg', dark: 'file:inbox.dark.svg' },
		group: ['trigger'],
		version: 1,
		subtitle: '=/{{ $parameter.path }}',
		description: 'A page where staff see who is waiting, answer, and hand back to the bot',
		eventTriggerDescription: 'Open the Test URL to get a sample reply',
		activationMessage: "The inbox is open at the node's Production URL.",
		defaults: { name: 'Memory Inbox' },
		// eslint-disable-next-line n8n-nodes-base/node-class-description-inputs-wrong-regular-node -- it is a trigger
		inputs: [{ type: 'ai_memory', displayName: 'Memory', required: true, maxConnections: 1 }],
		outputs: ['main'],
		// eslint-disable-next-line n8n-nodes-base/node-class-description-credentials-name-unsuffixed -- n8n's own
		credentials: [{ name: 'httpBasicAuth', required: true }],
		// n8n allows only these two webhook names. "default" serves the page, and "setup" takes the page's
		// requests.
		webhooks: [
			{ name: 'default', httpMethod: 'GET', ...AT_PATH },
			{ name: 'setup', httpMethod: 'POST', ndvHideUrl: true, ...AT_PATH },
		],
		properties: [
			{
				displayName:
					"Publish the workflow. Give your staff the Production URL, from Webhook URLs above, with the credential's user and password. Use HTTPS. Each reply leaves this node as an item with key, text and author: connect the node that sends it.",
				name: 'notice',
				type: 'notice',
				default: '',
			},
			{
				displayName: 'Path',
				name: 'path',
				type: 'string',
				default: 'inbox',
				required: true,
				noDataExpression: true,
				placeholder: 'e.g. support-inbox',
				description: "The end of the page's address",
			},
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [
					{
						displayName: 'Disable Erase',
						name: 'disableErase',
						type: 'boolean',
						default: true,
						noDataExpression: true,
						description: 'Whether to stop staff from erasing a person or a conversation',
					},
					{
						displayName: 'Read Only',
						name: 'readOnly',
						type: 'boolean',
						default: true,
						noDataExpression: true,
						description: 'Whether staff can only look, and not reply, change, export or erase',
					},
					...variablesPlaceOptions,
				],
			},
		],
	};

	async webhook(this: IWebhookFunctions) {
		return await (await import('./serve')).serve(this);
	}

	async execute(this: IExecuteFunctions) {
		return await (await import('./deliver')).deliver(this);
	}
}
