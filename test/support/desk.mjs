import { randomUUID } from 'node:crypto';

import { agentNode } from '../../scripts/lib/bot.mjs';
import {
	baseNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';

export const conversations = (name, parameters, rest) =>
	ourNode(name, 'memoryConversations', parameters, rest);

/**
 * Publishes an agent and other nodes on one memory, in one workflow. `run(name, ...items)` sends items
 * to one of them. `links` can chain more nodes behind those.
 */
export async function publishDesk(n8n, memory, nodes, { more = [], links = [] } = {}) {
	const path = randomUUID();
	const entries = [agentNode(), ...nodes];
	const source = baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} });
	const route = baseNode('Route', 'switch', 3.2, {
		mode: 'expression',
		numberOutputs: entries.length,
		output: "={{ $('Webhook').first().json.body.to }}",
	});
	const subNodes = [
		[openAiModel('Model', n8n.openAi), 'ai_languageModel', 'Agent'],
		...n8n.wire(memory).slice(1),
	];
	const usesMemory = [...entries, ...more].filter(({ type }) =>
		/agent|memoryManager|Conversations/.test(type),
	);
	const id = await n8n.api.publish(
		workflow(
			'Desk',
			[
				webhookNode(path),
				source,
				route,
				...entries,
				...more,
				memory,
				...subNodes.map(([node]) => node),
			],
			[
				['Webhook', 'Source'],
				['Source', 'Route'],
				...entries.map(({ name }, output) => ['Route', name, 'main', output]),
				...usesMemory.map(({ name }) => [memory.name, name, 'ai_memory']),
				...subNodes.map(([node, type, to]) => [node.name, to, type]),
				...links,
			],
		),
	);
	const execution = () => n8n.api.lastExecution(id);
	return {
		execution,
		async run(name, ...items) {
			const to = entries.findIndex((node) => node.name === name);
			const { status, text } = await n8n.api.webhook(path, { to, items });
			if (status === 200) return JSON.parse(text);
			const { error } = await execution();
			if (error) throw new Error(`${error.message}. ${error.description}`);
			return [];
		},
	};
}
