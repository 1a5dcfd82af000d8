import type { IDataObject } from 'n8n-workflow';

import { isObject } from '../../../core/json';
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

const PLAIN_PATH = /^\{\{\s*\$json\.([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)\s*\}\}$/;

/** Reads text or a number at a plain path, for which n8n's sandbox would take a millisecond. */
function lookUp(json: IDataObject, template: string): string | number | undefined {
	const path = PLAIN_PATH.exec(template)?.[1]?.split('.');
	const value = path?.reduce<unknown>(
		(parent, field) =>
			isObject(parent) && Object.hasOwn(parent, field) ? parent[field] : undefined,
		json,
	);
	return typeof value === 'string' || typeof value === 'number' ? value : undefined;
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
			const json = items[itemIndex]?.json ?? {};
			return {
				json,
				evaluate: (template) =>
					lookUp(json, template) ?? view.evaluateExpression(template, itemIndex),
			};
		},
	};
}
