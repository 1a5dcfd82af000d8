import type { IDataObject } from 'n8n-workflow';

import { contextWith, isAfterTools, type NodeContext, runningNode } from './internals';
import { agentBehindTool, asAtStart, mainFlowNode } from './outer-agent';

/** One input item, as the workflow gave it, before any model had a say. */
export interface InputItem {
	json: IDataObject;
	/** Takes a template without its leading "=". */
	evaluate: (template: string) => unknown;
	/** In a tool: the fields that the model's arguments changed, and the view that includes them. */
	model?: { fields: string[]; evaluate: (template: string) => unknown };
}

/** These find another node along the main connections, and a sub-node has none. */
const FOLLOWS_MAIN_FLOW = /\$node\s*[[.?]|\$items?\s*\(/;

function evaluateIn(view: NodeContext, template: string, itemIndex: number): unknown {
	const { node } = runningNode(view);
	const reader = FOLLOWS_MAIN_FLOW.test(template) ? contextWith(view, { node }) : view;
	return reader.evaluateExpression(template, itemIndex);
}

/** As `getNodeParameter`, except that `$node["Name"]` works in a sub-node too. */
export function readParameter(
	ctx: NodeContext,
	name: string,
	itemIndex: number,
	fallback: unknown,
): unknown {
	const raw: unknown = ctx.getNodeParameter(name, itemIndex, fallback, { rawExpressions: true });
	// n8n would set up all that an expression can read, even for a plain value.
	if (typeof raw === 'number' || typeof raw === 'boolean') return raw;
	if (typeof raw === 'string' && !raw.startsWith('=')) return raw;
	const followsMainFlow = typeof raw === 'string' && FOLLOWS_MAIN_FLOW.test(raw);
	const options = followsMainFlow ? { contextNode: mainFlowNode(ctx) } : undefined;
	return ctx.getNodeParameter(name, itemIndex, fallback, options);
}

/** Each item that the running node works on. */
export function inputItemsOf(ctx: NodeContext): {
	count: number;
	at(itemIndex: number): InputItem;
} {
	const running = runningNode(ctx);
	const items = running.data.main?.[0] ?? [];
	const outer = agentBehindTool(ctx);
	if (outer) {
		const json = outer.agent.data.main?.[0]?.[outer.itemIndex]?.json ?? {};
		const merged = items[0]?.json ?? {};
		const viewWith = (overrides: object) => (template: string) =>
			evaluateIn(asAtStart(ctx, outer, overrides), template, outer.itemIndex);
		const fields = Object.keys(merged).filter((field) => merged[field] !== json[field]);
		const input = { json, evaluate: viewWith({}), model: { fields, evaluate: viewWith(merged) } };
		return { count: 1, at: () => input };
	}
	return {
		count: running.node.executeOnce ? 1 : items.length,
		at(itemIndex) {
			const view = () =>
				isAfterTools(running) ? asAtStart(ctx, { agent: running, itemIndex }) : ctx;
			const json = items[itemIndex]?.json ?? {};
			return {
				json,
				evaluate: (template) => evaluateIn(view(), template, itemIndex),
			};
		},
	};
}
