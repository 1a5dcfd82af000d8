import type { IDataObject } from 'n8n-workflow';

import { type NodeContext, runDataOf } from './internals';
import { mainFlowNode } from './outer-agent';

export interface Trigger {
	name: string;
	type: string;
	parameters: IDataObject;
	items: IDataObject[];
}

/**
 * The node that started this execution, which is the one that ran without an input. The editor may reuse the
 * data of an earlier test, so the latest such run counts.
 */
export function startingTrigger(ctx: NodeContext): Trigger | undefined {
	const before = ctx.getParentNodes(mainFlowNode(ctx).name, { includeNodeParameters: true });
	const starts = before.flatMap(({ name, type, parameters = {} }) => {
		const run = runDataOf(ctx)[name]?.[0];
		if (!run || run.source.some(Boolean)) return [];
		const items = (run.data?.main ?? []).flatMap((output) => output ?? []).map(({ json }) => json);
		return { startTime: run.startTime, trigger: { name, type, parameters, items } };
	});
	return starts.sort((a, b) => b.startTime - a.startTime)[0]?.trigger;
}
