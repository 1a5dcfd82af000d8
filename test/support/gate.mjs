import { randomUUID } from 'node:crypto';

import { agentNode } from '../../scripts/lib/bot.mjs';
import {
	aiNode,
	baseNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';

/** A tool that runs a sub-workflow with this Wait node. */
export async function waitingTool(n8n, wait) {
	const start = baseNode('Start', 'executeWorkflowTrigger', 1.1, { inputSource: 'passthrough' });
	const nodes = [start, baseNode('Wait', 'wait', 1.1, wait, { webhookId: randomUUID() })];
	const value = await n8n.api.publish(workflow('Slow', nodes, [['Start', 'Wait']]));
	const workflowId = { __rl: true, mode: 'id', value };
	return aiNode('Slow', 'toolWorkflow', 2.2, { description: 'Takes a while', workflowId });
}

const exitNode = (name) =>
	baseNode(name, 'set', 3.4, {
		mode: 'raw',
		jsonOutput: `={{ { ...$json, exit: '${name}' } }}`,
	});

/**
 * Publishes Webhook → Source → Gate → Agent, with one memory for the last two. The Gate's other outputs
 * lead to "Paused" and "Skipped", and the node `next` may follow the agent. A posted message is `{ user, text, id }`.
 */
export async function gatedBot(n8n, memory, { gate, agent, tools = [], next, ...rest } = {}) {
	const path = randomUUID();
	const parameters = { text: '={{ $json.text }}', messageId: '={{ $json.id }}', ...gate };
	const main = agent ?? agentNode(3.1, { promptType: 'auto' });
	const isAgent = main.type.endsWith('.agent');
	const nodes = [
		webhookNode(path),
		baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} }),
		ourNode('Gate', 'messageGate', parameters, rest),
		exitNode('Paused'),
		exitNode('Skipped'),
		main,
		memory,
		...(next ? [next] : []),
		...(isAgent ? [openAiModel('Model', n8n.openAi), ...tools] : []),
	];
	const ofAgent = [
		['Memory', main.name, 'ai_memory'],
		['Model', main.name, 'ai_languageModel'],
		...tools.map(({ name }) => [name, main.name, 'ai_tool']),
		...tools
			.filter(({ type }) => type.endsWith('.toolMemory'))
			.map(({ name }) => ['Memory', name, 'ai_memory']),
	];
	const links = [
		['Webhook', 'Source'],
		['Source', 'Gate'],
		['Memory', 'Gate', 'ai_memory'],
		...[main.name, 'Paused', 'Skipped'].map((to, output) => ['Gate', to, 'main', output]),
		...(isAgent ? ofAgent : []),
		...(next ? [[main.name, next.name]] : []),
	];
	const id = await n8n.api.publish(workflow('Gated bot', nodes, links));
	const post = (...items) => n8n.api.webhook(path, { items });
	return {
		id,
		post,
		execution: () => n8n.api.lastExecution(id),
		/** Gives the first item of the node that ran last. */
		async send(message) {
			const { status, text } = await post(message);
			if (status !== 200) throw await n8n.api.failure(id, { status, text });
			return JSON.parse(text)[0];
		},
	};
}
