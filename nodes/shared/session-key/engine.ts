import type { IExecuteData, IRunExecutionData, ISourceData } from 'n8n-workflow';

import { MemoryError } from '../../../core/errors';
import type { NodeContext } from '../parameters';

/** What n8n's contexts have beyond their types. This file alone relies on it. */
interface Internals {
	runExecutionData?: IRunExecutionData;
	runIndex?: number;
	executeData?: IExecuteData;
	parentNode?: IExecuteData['node'];
	getContext?(type: 'node'): Record<string, unknown>;
}

function internalsOf(ctx: NodeContext): Internals {
	return ctx as unknown as Internals;
}

function unknownHost(): MemoryError {
	return new MemoryError(
		'This version of n8n does not tell the node whose conversation it is working on',
		'Update n8n-nodes-session-memory. Nothing was read or stored.',
	);
}

/** The main-flow node or tool that the engine is running, with its input. */
export function runningNode(ctx: NodeContext): IExecuteData {
	const { executeData } = internalsOf(ctx);
	if (!executeData) throw unknownHost();
	return executeData;
}

/** The node that a sub-node is wired to. */
export function callerOf(ctx: NodeContext): IExecuteData['node'] {
	return internalsOf(ctx).parentNode ?? runningNode(ctx).node;
}

export function runIndexOf(ctx: NodeContext): number {
	return runningNode(ctx).runIndex ?? internalsOf(ctx).runIndex ?? 0;
}

/** Lasts for the execution, through waits too. */
export function nodeState(ctx: NodeContext): Record<string, unknown> {
	return internalsOf(ctx).getContext?.('node') ?? {};
}

export interface AgentRun {
	agent: IExecuteData;
	itemIndex: number;
}

/** For a tool that Agent 3 had the engine run: the outermost agent, and the item it works on. */
export function agentBehindTool(ctx: NodeContext): AgentRun | undefined {
	let current = runningNode(ctx);
	if (!current.metadata?.preserveSourceOverwrite) return undefined;
	const waiting = internalsOf(ctx).runExecutionData?.executionData?.nodeExecutionStack ?? [];
	for (let depth = 0; depth < waiting.length; depth++) {
		const { node, runIndex } = current;
		const [run] = waiting.flatMap((agent) => {
			const request = agent.metadata?.subNodeExecutionData?.actions.find(
				(action) => action.nodeName === node.name && action.runIndex === runIndex,
			);
			const metadata: { itemIndex?: number } | undefined = request?.action.metadata;
			return request ? { agent, itemIndex: metadata?.itemIndex ?? 0 } : [];
		});
		if (!run) break;
		if (!run.agent.metadata?.preserveSourceOverwrite) return run;
		current = run.agent;
	}
	throw unknownHost();
}

/** After a tool call the engine forgets which output fed the agent. The item itself tells. */
function trueSource(ctx: NodeContext, { agent, itemIndex }: AgentRun): ISourceData | null {
	const previousNode = agent.source?.main?.[0]?.previousNode ?? '';
	const json = agent.data.main?.[0]?.[itemIndex]?.json;
	const runs = internalsOf(ctx).runExecutionData?.resultData.runData[previousNode] ?? [];
	const outputs = runs.flatMap((run, previousNodeRun) =>
		(run.data?.main ?? []).flatMap((items, previousNodeOutput) =>
			items?.length ? { items, source: { previousNode, previousNodeRun, previousNodeOutput } } : [],
		),
	);
	const same = outputs.findLast(({ items }) => items[itemIndex]?.json === json);
	return (same ?? (outputs.length === 1 ? outputs[0] : undefined))?.source ?? null;
}

/** A context in which expressions read as they did when the agent's run began. */
export function asAtStart(ctx: NodeContext, run: AgentRun, overrides: object = {}): NodeContext {
	const items = (run.agent.data.main?.[0] ?? []).map((item, index) => ({
		...item,
		json: index === run.itemIndex ? { ...item.json, ...overrides } : item.json,
		pairedItem: { item: index },
	}));
	const source = trueSource(ctx, run);
	const executeData: IExecuteData = {
		node: run.agent.node,
		data: { main: [items] },
		source: source && { main: [source] },
	};
	return Object.create(ctx, {
		executeData: { value: executeData },
		connectionInputData: { value: items },
		runIndex: { value: run.agent.runIndex ?? 0 },
	}) as NodeContext;
}
