import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
require('reflect-metadata');
const { SupplyDataContext } = require('n8n-core');
const { Workflow } = require('n8n-workflow');

const AI = '@n8n/n8n-nodes-langchain';
const link = (node, type) => ({ [type]: [[{ node, type, index: 0 }]] });

/**
 * n8n's own context for the node "Memory", wired to "Agent" behind "Source". With `toolArguments`, it
 * is wired to the agent's sub-agent "Helper", which the engine runs with those from the model.
 */
export function memoryContext({
	parameters,
	items = [{}],
	caller = {},
	source: trigger,
	toolArguments,
}) {
	const nodes = {
		Source: { type: `n8n-nodes-base.${trigger ?? 'noOp'}` },
		Agent: { type: `${AI}.agent`, typeVersion: 3.1, ...caller },
		Helper: { type: `${AI}.agentTool`, typeVersion: 3 },
		Model: { type: `${AI}.lmChatOpenAi` },
		Memory: { type: 'n8n-nodes-session-memory.windowBufferMemory', parameters },
	};
	const parent = toolArguments ? 'Helper' : 'Agent';
	const description = { name: 'any', properties: [], inputs: [], outputs: [] };
	const workflow = new Workflow({
		nodes: Object.entries(nodes).map(([name, { type }]) => ({ name, type, parameters: {} })),
		connections: {
			Source: link('Agent', 'main'),
			Helper: link('Agent', 'ai_tool'),
			Model: link('Agent', 'ai_languageModel'),
			Memory: link(parent, 'ai_memory'),
		},
		nodeTypes: { getByNameAndVersion: () => ({ description }) },
		settings: { timezone: 'UTC' },
	});
	for (const [name, node] of Object.entries(nodes)) {
		Object.assign(workflow.nodes[name], { typeVersion: 1, ...node });
	}

	const main = [items.map((json, item) => ({ json, pairedItem: { item } }))];
	const source = { main: [{ previousNode: 'Source' }] };
	const agent = { node: workflow.nodes.Agent, data: { main }, source, runIndex: 0 };
	const action = { nodeName: 'Helper', runIndex: 0, action: { metadata: { itemIndex: 0 } } };
	const running = toolArguments
		? {
				node: workflow.nodes.Helper,
				data: { main: [[{ json: { ...items[0], ...toolArguments } }]] },
				runIndex: 0,
				metadata: { preserveSourceOverwrite: true },
			}
		: agent;
	const waiting = { ...agent, metadata: { subNodeExecutionData: { actions: [action] } } };
	const execution = {
		resultData: { runData: { Source: [{ data: { main }, source: [] }] } },
		executionData: { contextData: {}, nodeExecutionStack: toolArguments ? [waiting] : [] },
	};
	return new SupplyDataContext(
		workflow,
		workflow.nodes.Memory,
		{ webhookWaitingBaseUrl: 'http://127.0.0.1/wait', formWaitingBaseUrl: 'http://127.0.0.1/form' },
		'webhook',
		execution,
		0,
		running.data.main[0],
		running.data,
		'ai_memory',
		running,
		[],
		undefined,
		workflow.nodes[parent],
	);
}
