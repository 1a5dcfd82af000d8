import type { IExecuteFunctions, INodeType, INodeTypeDescription } from 'n8n-workflow';

import { properties } from './properties';

export class MessageGate implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Message Gate',
		name: 'messageGate',
		icon: { light: 'file:messageGate.svg', dark: 'file:messageGate.dark.svg' },
		group: ['transform'],
		version: 1,
		subtitle:
			'={{ $parameter.direction === "reply" ? "before sending" : "after " + $parameter.quietPeriod + " s of quiet" }}',
		description:
			'Give a burst of messages one answer, skip redeliveries, and keep the agent quiet while a human has the chat',
		defaults: { name: 'Message Gate' },
		inputs: [
			'main',
			{ type: 'ai_memory', displayName: 'Memory', required: true, maxConnections: 1 },
		],
		outputs: ['Ready', 'Paused', 'Skipped'].map((displayName) => ({ type: 'main', displayName })),
		properties,
	};

	async execute(this: IExecuteFunctions) {
		return this.getNode().parameters.direction === 'reply'
			? await (await import('./reply')).passReplies(this)
			: await (await import('./incoming')).passIncoming(this);
	}
}
