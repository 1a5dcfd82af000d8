import type { NodeTypeAndVersion } from 'n8n-workflow';

import { isAgent, isReplyGate } from './caller';
import { callerOf, type NodeContext, runDataOf, runningNode } from './internals';

const MAY_WAIT = /(HitlTool|\.toolWorkflow|\.chatTool)$/;

/** The enabled nodes behind one kind of input, however deep unless `depth` says otherwise. */
export function nodesBehind(
	ctx: NodeContext,
	name: string,
	connectionType: 'ai_tool' | 'ai_languageModel' | 'ai_embedding' | 'ai_memory',
	depth = -1,
): NodeTypeAndVersion[] {
	const nodes = ctx.getParentNodes(name, { connectionType, depth, includeNodeParameters: true });
	return nodes.filter(({ disabled }) => !disabled);
}

/** The caller's own tools, without those of its sub-agents. */
export function toolsOfCaller(ctx: NodeContext): NodeTypeAndVersion[] {
	return nodesBehind(ctx, callerOf(ctx).name, 'ai_tool', 1);
}

export function hasToolThatMayWait(ctx: NodeContext): boolean {
	return nodesBehind(ctx, callerOf(ctx).name, 'ai_tool').some(
		({ type, parameters }) => MAY_WAIT.test(type) || parameters?.operation === 'sendAndWait',
	);
}

/** Bedrock refuses a history with tool calls when the request offers no tools. */
export function refusesToolHistory(ctx: NodeContext): boolean {
	const models = nodesBehind(ctx, callerOf(ctx).name, 'ai_languageModel');
	return models.some(({ type }) => /bedrock/i.test(type)) && toolsOfCaller(ctx).length === 0;
}

export function leadsToReplyGate(ctx: NodeContext, name: string): boolean {
	const after = ctx.getChildNodes(name, { includeNodeParameters: true });
	return after.some((node) => !node.disabled && isReplyGate(node));
}

/**
 * Whether the running node has an agent after it and none before it, like a gate for "One moment, please".
 */
export function leadsToAgent(ctx: NodeContext): boolean {
	const { name } = runningNode(ctx).node;
	return ctx.getChildNodes(name).some(isAgent) && !ctx.getParentNodes(name).some(isAgent);
}

/** Whether the execution answers n8n's chat window. */
export function answersChatWindow(ctx: NodeContext): boolean {
	const trigger = ctx.getChatTrigger();
	return !!trigger && trigger.name in runDataOf(ctx);
}
