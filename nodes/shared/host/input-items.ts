import type { IDataObject } from 'n8n-workflow';

import { ancestorsOf } from './ancestors';
import { contextWith, isAfterTools, type NodeContext, runningNode } from './internals';
import { agentBehindTool, contextAtRunStart, mainFlowNode } from './outer-agent';

/** One input item as the workflow produced it, without any tool arguments from a model. */
export interface InputItem {
	json: IDataObject;
	/** Takes a template without its leading "=". */
	evaluate: (template: string) => unknown;
	/** This item and those that it came from, nearest first, as far as they are certain. */
	lineage: () => Iterable<IDataObject>;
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

/** Matches a node's item, as in $('Chat').item.json, $('Chat').first().json or $node["Chat"].json. */
const ITEM_OF_NODE =
	/\$(?:\(|node\[)\s*(['"`])(.*?)\1\s*[)\]](?:\.(?:item|first\(\)|last\(\)))?\.json\b/g;

/** For Load Previous Session, the Chat Trigger has given no item yet. The request stands in for it. */
function withRequestAsItem(template: string, trigger: string): string {
	return template.replace(ITEM_OF_NODE, (whole, _quote, name) =>
		name === trigger ? '$json' : whole,
	);
}

function* lineageIn(view: NodeContext, json: IDataObject, itemIndex: number) {
	yield json;
	for (const ancestor of ancestorsOf(view, itemIndex)) {
		yield ancestor.json;
		// After a tool call, n8n has forgotten which output of a Switch fed the agent.
		if (view.getParentNodes(ancestor.node, { connectionType: 'ai_tool' }).length > 0) return;
	}
}

function evaluateIn(view: NodeContext, template: string, itemIndex: number): unknown {
	const { node } = runningNode(view);
	if (node.type.endsWith('.chatTrigger'))
		return view.evaluateExpression(withRequestAsItem(template, node.name), itemIndex);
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
		const input = {
			json,
			evaluate: viewWith({}),
			lineage: () => lineageIn(contextAtRunStart(ctx, outer), json, outer.itemIndex),
			model: { fields, evaluate: viewWith(merged) },
		};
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
				lineage: () => lineageIn(view(), json, itemIndex),
			};
		},
	};
}
