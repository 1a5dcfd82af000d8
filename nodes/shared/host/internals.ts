import type {
	IConnections,
	IExecuteData,
	IExecuteFunctions,
	INode,
	IRun,
	IRunData,
	IRunExecutionData,
	ISupplyDataFunctions,
} from 'n8n-workflow';

import { MemoryError } from '../../../core/util/errors';
import { isObject, type JsonObject } from '../../../core/util/json';

export type NodeContext = IExecuteFunctions | ISupplyDataFunctions;

/**
 * The untyped parts of n8n's contexts. Only this folder relies on them. If a part is missing the node fails,
 * because a guess could open the wrong user's conversation.
 */
interface Internals {
	runExecutionData?: IRunExecutionData;
	runIndex?: number;
	executeData?: IExecuteData;
	parentNode?: INode;
	workflow?: { connectionsBySourceNode?: IConnections; nodes?: Record<string, INode> };
	closeFunctions?: object;
	additionalData?: {
		hooks?: { addHandler?(hook: string, handler: (run: IRun) => Promise<void>): void };
	};
	getContext?(type: 'node' | 'flow'): unknown;
}

function internalsOf(ctx: NodeContext): Internals {
	return ctx as unknown as Internals;
}

export function unknownHost(): MemoryError {
	return new MemoryError(
		'This version of n8n does not tell the node whose conversation it is working on',
		'Update n8n-nodes-session-memory. Nothing was read or stored.',
	);
}

function required<T>(value: T | undefined): T {
	if (value === undefined || value === null) throw unknownHost();
	return value;
}

const nodeCopies = new WeakMap<NodeContext, INode>();

/** A cached `getNode`, because n8n makes a deep copy on every call. */
export function ownNode(ctx: NodeContext): INode {
	const node = nodeCopies.get(ctx) ?? ctx.getNode();
	nodeCopies.set(ctx, node);
	return node;
}

/** The main-flow node or tool that the engine is running, with its input. */
export function runningNode(ctx: NodeContext): IExecuteData {
	return required(internalsOf(ctx).executeData);
}

/** The node that a sub-node is wired to. */
export function callerOf(ctx: NodeContext): INode {
	return required(internalsOf(ctx).parentNode);
}

/** Whether the running agent calls this node directly, so that the engine knows nothing of the call. */
export function isCalledInline(ctx: NodeContext, node: INode): boolean {
	return runningNode(ctx).node.name !== node.name;
}

/** Whether the running agent has resumed after a round of tool calls. */
export function isAfterTools({ metadata }: IExecuteData): boolean {
	return metadata?.nodeWasResumed === true || metadata?.subNodeExecutionData !== undefined;
}

export function runIndexOf(ctx: NodeContext): number {
	return required(runningNode(ctx).runIndex ?? internalsOf(ctx).runIndex);
}

/** An object that is the same within one try of the running node, and new for the next. */
export function currentTry(ctx: NodeContext): object {
	return required(internalsOf(ctx).closeFunctions);
}

/** All that n8n knows of the execution. */
export function executionDataOf(ctx: NodeContext): IRunExecutionData {
	return required(internalsOf(ctx).runExecutionData);
}

/** The runs of every node so far. */
export function runDataOf(ctx: NodeContext): IRunData {
	return required(internalsOf(ctx).runExecutionData?.resultData?.runData);
}

/** The nodes that the engine has yet to run, the next one first. */
export function waitingNodes(ctx: NodeContext): IExecuteData[] {
	return required(internalsOf(ctx).runExecutionData?.executionData?.nodeExecutionStack);
}

/** The names of the agents that have the node as a tool. */
export function agentsWithTool(ctx: NodeContext, tool: string): string[] {
	const connections = required(internalsOf(ctx).workflow?.connectionsBySourceNode);
	return (connections[tool]?.ai_tool ?? []).flat().flatMap((target) => target?.node ?? []);
}

/** Whether the node is wired to an agent as a tool. */
export function isTool(ctx: NodeContext, node: INode): boolean {
	return agentsWithTool(ctx, node.name).length > 0;
}

/** Whether one of a node's main outputs leads anywhere. */
export function isOutputConnected(
	ctx: NodeContext,
	output: number,
	node = ownNode(ctx).name,
): boolean {
	const connections = required(internalsOf(ctx).workflow?.connectionsBySourceNode);
	return Boolean(connections[node]?.main?.[output]?.length);
}

/** The workflow's other memory nodes that are wired to something. */
export function otherMemories(ctx: NodeContext): INode[] {
	const { nodes = {}, connectionsBySourceNode: connections } = internalsOf(ctx).workflow ?? {};
	return Object.values(nodes).filter(
		({ name }) => name !== ownNode(ctx).name && connections?.[name]?.ai_memory?.flat().length,
	);
}

export function nodesServedByModel(ctx: NodeContext, model: string): number {
	const connections = required(internalsOf(ctx).workflow?.connectionsBySourceNode);
	return new Set(connections[model]?.ai_languageModel?.flat().map((target) => target?.node)).size;
}

/**
 * Mutable JSON that lasts for the whole execution, including waits. It is private to this node, or shared by
 * all nodes with "flow".
 */
export function executionState(ctx: NodeContext, scope: 'node' | 'flow' = 'node'): JsonObject {
	const state = internalsOf(ctx).getContext?.(scope);
	// If n8n handed out copies, nothing that is written here would last.
	const again = internalsOf(ctx).getContext?.(scope);
	if (!isObject(state) || state !== again) throw unknownHost();
	return state;
}

/** Runs `handler` when the execution ends or is put to wait. The handler must not throw. */
export function onExecutionEnd(
	ctx: NodeContext,
	handler: (how: 'over' | 'failed' | 'suspended') => Promise<void>,
): void {
	const { additionalData } = internalsOf(ctx);
	if (!additionalData?.hooks?.addHandler) throw unknownHost();
	additionalData.hooks.addHandler('workflowExecuteAfter', ({ status }) => {
		if (status === 'waiting') return handler('suspended');
		return handler(status === 'success' ? 'over' : 'failed');
	});
}

/** A context that reads expressions with some of its internals replaced. */
export function contextWith(ctx: NodeContext, replaced: JsonObject): NodeContext {
	const fields = Object.entries(replaced).map(([name, value]) => {
		if (!(name in ctx)) throw unknownHost();
		return [name, { value }] as const;
	});
	return Object.create(ctx, Object.fromEntries(fields)) as NodeContext;
}
