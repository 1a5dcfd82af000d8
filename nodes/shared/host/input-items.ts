import type { IDataObject } from 'n8n-workflow';

import { contextWith, isAfterTools, type NodeContext, runningNode } from './internals';
import { agentBehindTool, contextAtRunStart, mainFlowNode } from './outer-agent';

/** One input item as the workflow produced it, without any tool arguments from a model. */
export interface InputItem {
	json: IDataObject;
	/** Takes a template without its leading "=". */
	evaluate: (template: string) => unknown;
	/**
	 * Only in a tool: the fields that the model's arguments changed, and an evaluator that sees those
	 * arguments.
	 */
	model?: { fields: string[]; evaluate: (template: string) => unknown };
}

/**
 * Matches the expressions that find another node along the main connections, which a sub-node does not have.
 */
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
	// A plain value is returned directly, because n8n would build the whole expression context even for that.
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
			evaluateIn(contextAtRunStart(ctx, outer, overrides), template, outer.itemIndex);
		const fields = Object.keys(merged).filter((field) => merged[field] !== json[field]);
		const input = { json, evaluate: viewWith({}), model: { fields, evaluate: viewWith(merged) } };
		return { count: 1, at: () => input };
	}
	return {
		count: running.node.executeOnce ? 1 : items.length,
		at(itemIndex) {
			const view = () =>
				isAfterTools(running) ? contextAtRunStart(ctx, { agent: running, itemIndex }) : ctx;
			const json = items[itemIndex]?.json ?? {};
			return {
				json,
				evaluate: (template) => evaluateIn(view(), template, itemIndex),
			};
		},
	};
}
