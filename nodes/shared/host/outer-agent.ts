import type { IExecuteData, INode, ISourceData } from 'n8n-workflow';

import {
	isTool,
	type NodeContext,
	runDataOf,
	runningNode,
	unknownHost,
	contextWith,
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

/** For a tool that Agent 3 had the engine run: the outermost agent. */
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

/** "Execute step" on a tool puts a stand-in where the agent was. */
export function isToolTest(ctx: NodeContext): boolean {
	return mainFlowNode(ctx).type.endsWith('.toolExecutor');
}

/** After a tool call the engine forgets which output fed the agent. The item itself tells. */
function trueSource(ctx: NodeContext, { agent, itemIndex }: AgentAtItem): ISourceData | null {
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
export function asAtStart(
	ctx: NodeContext,
	outer: AgentAtItem,
	overrides: object = {},
): NodeContext {
	const items = (outer.agent.data.main?.[0] ?? []).map((item, index) => ({
		...item,
		json: index === outer.itemIndex ? { ...item.json, ...overrides } : item.json,
		pairedItem: { item: index },
	}));
	const source = trueSource(ctx, outer);
	const executeData: IExecuteData = {
		node: outer.agent.node,
		data: { main: [items] },
		source: source && { main: [source] },
	};
	const runIndex = outer.agent.runIndex ?? 0;
	return contextWith(ctx, { executeData, connectionInputData: items, runIndex });
}
