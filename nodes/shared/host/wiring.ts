import type { NodeTypeAndVersion } from 'n8n-workflow';

import { callerOf, type NodeContext } from './internals';

const MAY_WAIT = /(HitlTool|\.toolWorkflow|\.chatTool)$/;

/** The enabled nodes behind one kind of input, however deep unless `depth` says otherwise. */
export function nodesBehind(
	ctx: NodeContext,
	name: string,
	connectionType: 'ai_tool' | 'ai_languageModel' | 'ai_embedding',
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
