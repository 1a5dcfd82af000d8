import type { IExecuteData, INode, ISourceData } from 'n8n-workflow';

import {
	contextWith,
	isTool,
	type NodeContext,
	runDataOf,
	runningNode,
	unknownHost,
	waitingNodes,
} from './internals';

/** An agent in the main flow, and the item that it works on. */
export interface AgentAtItem {
	agent: IExecuteData;
	itemIndex: number;
}

function runsAsTool(ctx: NodeContext, { node, metadata }: IExecuteData): boolean {
	return metadata?.preserveSourceOverwrite === true || isTool(ctx, node);
}

/** The outermost agent, if the running node is a tool that the engine runs for Agent 3. */
export function agentBehindTool(ctx: NodeContext): AgentAtItem | undefined {
	let current = runningNode(ctx);
	if (!runsAsTool(ctx, current)) return undefined;
	const waiting = waitingNodes(ctx);
	for (let depth = 0; depth < waiting.length; depth++) {
		const { node, runIndex } = current;
		const [outer] = waiting.flatMap((agent) => {
			const request = agent.metadata?.subNodeExecutionData?.actions.find(
				(action) => action.nodeName === node.name && action.runIndex === runIndex,
			);
			const metadata: { itemIndex?: number } | undefined = request?.action.metadata;
			return metadata?.itemIndex === undefined ? [] : { agent, itemIndex: metadata.itemIndex };
		});
		if (!outer) break;
		if (!runsAsTool(ctx, outer.agent)) return outer;
		current = outer.agent;
	}
	throw unknownHost();
}

/** The node in the main flow on whose behalf this one works. */
export function mainFlowNode(ctx: NodeContext): INode {
	return (agentBehindTool(ctx)?.agent ?? runningNode(ctx)).node;
}

/**
 * Whether the user pressed "Execute step" on a tool, for which n8n replaces the agent with a Tool Executor.
 */
export function isToolTest(ctx: NodeContext): boolean {
	return mainFlowNode(ctx).type.endsWith('.toolExecutor');
}

/**
 * After a tool call, the engine forgets which output fed the agent. This finds the output that holds the very
 * same item object.
 */
function findOriginalSource(
	ctx: NodeContext,
	{ agent, itemIndex }: AgentAtItem,
): ISourceData | null {
	const previousNode = agent.source?.main?.[0]?.previousNode ?? '';
	const json = agent.data.main?.[0]?.[itemIndex]?.json;
	const outputs = (runDataOf(ctx)[previousNode] ?? []).flatMap((run, previousNodeRun) =>
		(run.data?.main ?? []).flatMap((items, previousNodeOutput) =>
			items?.length ? { items, source: { previousNode, previousNodeRun, previousNodeOutput } } : [],
		),
	);
	const same = outputs.findLast(({ items }) => items[itemIndex]?.json === json);
	return (same ?? (outputs.length === 1 ? outputs[0] : undefined))?.source ?? null;
}

/** A context in which expressions read as they did when the agent's run began. */
export function contextAtRunStart(
	ctx: NodeContext,
	outer: AgentAtItem,
	overrides: object = {},
): NodeContext {
	const items = (outer.agent.data.main?.[0] ?? []).map((item, index) => ({
		...item,
		json: index === outer.itemIndex ? { ...item.json, ...overrides } : item.json,
		pairedItem: { item: index },
	}));
	const source = findOriginalSource(ctx, outer);
	const executeData: IExecuteData = {
		node: outer.agent.node,
		data: { main: [items] },
		source: source && { main: [source] },
	};
	const runIndex = outer.agent.runIndex ?? 0;
	return contextWith(ctx, { executeData, connectionInputData: items, runIndex });
}
