import type { IDataObject } from 'n8n-workflow';

import type { NodeContext } from '../parameters';
import { agentBehindTool, asAtStart, runningNode } from './engine';

/** One input item, as the workflow gave it, before any model had a say. */
export interface Frame {
	json: IDataObject;
	/** Takes a template without its leading "=". */
	evaluate: (template: string) => unknown;
	/** In a tool: the fields that the model's arguments changed, and the view that includes them. */
	model?: { fields: string[]; evaluate: (template: string) => unknown };
}

/** The frame of each item that the running node works on. */
export function framesOf(ctx: NodeContext): { count: number; at(itemIndex: number): Frame } {
	const running = runningNode(ctx);
	const items = running.data.main?.[0] ?? [];
	const run = agentBehindTool(ctx);
	if (run) {
		const json = run.agent.data.main?.[0]?.[run.itemIndex]?.json ?? {};
		const merged = items[0]?.json ?? {};
		const viewWith = (overrides: object) => (template: string) =>
			asAtStart(ctx, run, overrides).evaluateExpression(template, run.itemIndex);
		const fields = Object.keys(merged).filter((field) => merged[field] !== json[field]);
		const frame = { json, evaluate: viewWith({}), model: { fields, evaluate: viewWith(merged) } };
		return { count: 1, at: () => frame };
	}
	return {
		count: running.node.executeOnce ? 1 : items.length,
		at(itemIndex) {
			const resumed = running.metadata?.nodeWasResumed;
			const view = resumed ? asAtStart(ctx, { agent: running, itemIndex }) : ctx;
			return {
				json: items[itemIndex]?.json ?? {},
				evaluate: (template) => view.evaluateExpression(template, itemIndex),
			};
		},
	};
}
