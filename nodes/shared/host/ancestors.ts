import type { IDataObject, ISourceData } from 'n8n-workflow';

import { type NodeContext, runDataOf, runningNode } from './internals';

/** A node's run that an item has come through, and the input item that it came from there. */
export interface Ancestor {
	node: string;
	runIndex: number;
	itemIndex: number;
	/** The item as it left that node. */
	json: IDataObject;
}

/** Ends the walk in a workflow with a loop. It is far more than the nodes between an agent and its gate. */
const MAX_ANCESTORS = 200;

/** Follows an input item of the running node back, nearest first, as far as n8n has paired the items. */
export function* ancestorsOf(ctx: NodeContext, itemIndex: number): Generator<Ancestor, void> {
	let source: ISourceData | null | undefined = runningNode(ctx).source?.main?.[0];
	let index = itemIndex;
	for (let count = 0; source && count < MAX_ANCESTORS; count++) {
		const {
			previousNode: node,
			previousNodeRun: runIndex = 0,
			previousNodeOutput = 0,
		}: ISourceData = source;
		const run = runDataOf(ctx)[node]?.[runIndex];
		const item = run?.data?.main?.[previousNodeOutput]?.[index];
		const [given] = [item?.pairedItem].flat();
		if (!item || given === undefined) return;
		const paired = typeof given === 'number' ? { item: given } : given;
		yield { node, runIndex, itemIndex: paired.item, json: item.json };
		source = paired.sourceOverwrite ?? run?.source[paired.input ?? 0];
		index = paired.item;
	}
}
