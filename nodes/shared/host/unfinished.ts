// One execution may answer several customers. When it fails, n8n keeps what it had yet to do, for a Retry.
// A reply that is no part of that has been through all of its nodes.
import type { INodeExecutionData, ISourceData } from 'n8n-workflow';

import { asArray } from '../../../core/util/json';
import {
	executionDataOf,
	isOutputConnected,
	type NodeContext,
	runDataOf,
	runIndexOf,
	runningNode,
} from './internals';
import { type ItemPlace, originsAt, pairedPlaces } from './item-origins';
import { parentExecutionOf } from './parent-execution';
import { startingTrigger } from './trigger';
import { answersChatWindow } from './wiring';

/** The first output of Loop Over Items. */
const DONE = 0;

/** The items that a Loop Over Items node has yet to give out, or has collected for the nodes after it. */
function itemsInLoops(ctx: NodeContext): ItemPlace[] {
	const contexts = executionDataOf(ctx).executionData?.contextData ?? {};
	return Object.entries(contexts).flatMap(([name, { done, items, processedItems, sourceData }]) => {
		if (done !== false) return [];
		const isCollecting = isOutputConnected(ctx, DONE, name.replace(/^node:/, ''));
		const held = [...asArray(items), ...(isCollecting ? asArray(processedItems) : [])];
		const inputs = [sourceData as ISourceData | undefined];
		return held.flatMap((item) => pairedPlaces(item as INodeExecutionData, inputs));
	});
}

/** The input of the node that failed, and of those that never ran. Undefined if that is not all that was left. */
function unfinishedItems(ctx: NodeContext): ItemPlace[] | undefined {
	const { nodeExecutionStack = [], waitingExecution = {} } =
		executionDataOf(ctx).executionData ?? {};
	// A node that was running when the execution was stopped, or ran out of time, is not on the stack.
	const hasNodeFailed = runDataOf(ctx)[nodeExecutionStack[0]?.node.name ?? '']?.at(-1)?.error;
	const isMerging = Object.values(waitingExecution).some((runs) => Object.keys(runs).length > 0);
	if (!hasNodeFailed || isMerging) return undefined;
	const inputs = nodeExecutionStack.flatMap(({ data, source }) =>
		(data.main ?? []).flatMap((items, input) =>
			(items ?? []).map((_item, index) => ({ source: source?.main?.[input], index })),
		),
	);
	return [...inputs, ...itemsInLoops(ctx)];
}

/** A node on another branch can read a reply by its node's name, so its items say nothing about which one. */
function hasOtherBranchFailed(ctx: NodeContext, node: string): boolean {
	const failed = executionDataOf(ctx).resultData.lastNodeExecuted;
	return failed !== node && !ctx.getChildNodes(node).some(({ name }) => name === failed);
}

/** Whether replies may leave as the result of the whole execution, which a failed one does not have. */
function answersWithResult(ctx: NodeContext): boolean {
	return (
		answersChatWindow(ctx) ||
		parentExecutionOf(ctx) !== undefined ||
		startingTrigger(ctx)?.parameters.responseMode === 'lastNode'
	);
}

/**
 * Gives a function for when the execution has failed. It says whether the failure may have kept this run's
 * output from going out, or only the items at `indexes` of it. In any doubt it says yes.
 */
export function failureCheckFor(ctx: NodeContext, indexes?: number[]): () => boolean {
	const { name } = runningNode(ctx).node;
	const runIndex = runIndexOf(ctx);
	return () => {
		const run = runDataOf(ctx)[name]?.[runIndex];
		if (!run?.data || run.error || answersWithResult(ctx)) return true;
		if (hasOtherBranchFailed(ctx, name)) return true;
		const unfinished = unfinishedItems(ctx);
		const origins = unfinished && originsAt(ctx, name, unfinished);
		if (!origins) return true;
		return origins.some(
			(origin) => origin.runIndex === runIndex && (indexes?.includes(origin.index) ?? true),
		);
	};
}
