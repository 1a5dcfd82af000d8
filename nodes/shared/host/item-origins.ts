// Which items of an earlier node an item was made of. Unlike `ancestorsOf`, this follows every item that was
// merged into it, and says when n8n's pairing cannot be trusted.
import type { INodeExecutionData, ISourceData } from 'n8n-workflow';

import { type NodeContext, runDataOf } from './internals';

/** An item on one of a node's outputs. */
export interface ItemPlace {
	source: ISourceData | null | undefined;
	index: number;
}

/** An item on the first output of one run of a node. */
export interface Origin {
	runIndex: number;
	index: number;
}

/** Ends the walk in a workflow with a loop, or with a very large merge. */
const MAX_STEPS = 2000;

function itemsAt(ctx: NodeContext, source: ItemPlace['source']): INodeExecutionData[] {
	if (!source) return [];
	const run = runDataOf(ctx)[source.previousNode]?.[source.previousNodeRun ?? 0];
	return run?.data?.main?.[source.previousNodeOutput ?? 0] ?? [];
}

/** The items that an item is paired with. `inputs` are the sources of the node that gave it. */
export function pairedPlaces(
	{ pairedItem }: INodeExecutionData,
	inputs: Array<ItemPlace['source']>,
): ItemPlace[] {
	return [pairedItem ?? []].flat().map((given) => {
		const paired = typeof given === 'number' ? { item: given } : given;
		return { source: paired.sourceOverwrite ?? inputs[paired.input ?? 0], index: paired.item };
	});
}

function oneStepBack(
	ctx: NodeContext,
	source: ISourceData,
	index: number,
): ItemPlace[] | undefined {
	const run = runDataOf(ctx)[source.previousNode]?.[source.previousNodeRun ?? 0];
	const items = itemsAt(ctx, source);
	const item = items[index];
	// After a tool call, n8n has forgotten which output and run fed the agent.
	const hasTools =
		ctx.getParentNodes(source.previousNode, { connectionType: 'ai_tool' }).length > 0;
	if (!run || !item || hasTools) return undefined;
	const places = pairedPlaces(item, run.source);
	const [first] = places;
	if (!first) return undefined;
	// When a node makes one item of several and pairs nothing, n8n pairs it with the first.
	const isOnlyItem = run.data?.main?.length === 1 && items.length === 1;
	const isGuess =
		isOnlyItem && places.length === 1 && first.index === 0 && itemsAt(ctx, first.source).length > 1;
	return isGuess ? undefined : places;
}

/** The items on the first output of `node` that these items were made of. Undefined if that cannot be told. */
export function originsAt(
	ctx: NodeContext,
	node: string,
	items: ItemPlace[],
): Origin[] | undefined {
	const after = ctx.getChildNodes(node).map(({ name }) => name);
	const origins: Origin[] = [];
	const queue = [...items];
	for (const { source, index } of queue) {
		if (!source || queue.length > items.length + MAX_STEPS) return undefined;
		if (source.previousNode === node) {
			if (!source.previousNodeOutput)
				origins.push({ runIndex: source.previousNodeRun ?? 0, index });
		} else if (after.includes(source.previousNode)) {
			const earlier = oneStepBack(ctx, source, index);
			if (!earlier) return undefined;
			queue.push(...earlier);
		}
	}
	return origins;
}
