import { DynamicStructuredTool } from '@langchain/core/tools';
import {
	type IDataObject,
	type IExecuteFunctions,
	type INodeExecutionData,
	type ISupplyDataFunctions,
	nodeNameToToolName,
	type SupplyData,
} from 'n8n-workflow';

import { ACTION_NAMES, describeTool } from '../../core/agent/tool/actions';
import { MemoryError } from '../../core/util/errors';
import { asArray, asObject, type JsonObject } from '../../core/util/json';
import { failedItem, toNodeError } from '../shared/errors';
import { type NodeContext, ownNode } from '../shared/host/internals';
import { modelArguments, turnNotesOf } from '../shared/host/memory-tool';
import { openWiredScope } from '../shared/memory/scope-input';
import { oneOf, readField } from '../shared/parameters';
import { SEARCH_TOKENS } from './options';

function actionsOf(ctx: NodeContext) {
	const actions = asArray(ownNode(ctx).parameters.actions);
	if (actions.length > 0) return actions.map((action) => oneOf(action, 'Actions', ACTION_NAMES));
	throw new MemoryError(
		'The Memory Tool has no action',
		'Under Actions, choose what the model may do.',
	);
}

async function answer(ctx: NodeContext, given: JsonObject): Promise<string> {
	const searchTokens = readField(ctx, 0, SEARCH_TOKENS, 'options');
	const scope = await openWiredScope(ctx, 0);
	// The search libraries load only when the model calls.
	const { useMemory } = await import('../../core/agent/tool');
	const settings = { actions: actionsOf(ctx), searchTokens };
	return await useMemory(scope, settings, given, turnNotesOf(ctx, scope.session));
}

/** AI Agent 2 calls this tool itself. AI Agent 3 only reads its description. */
export function supplyTool(ctx: ISupplyDataFunctions): SupplyData {
	const node = ownNode(ctx);
	const fail = (error: unknown) =>
		toNodeError(node, error, { functionality: 'configuration-node' });
	const func = async (given: unknown) => {
		const { index } = ctx.addInputData('ai_tool', [[{ json: asObject(given) as IDataObject }]]);
		try {
			const response = await answer(ctx, asObject(given));
			ctx.addOutputData('ai_tool', index, [[{ json: { response } }]]);
			return response;
		} catch (error) {
			ctx.addOutputData('ai_tool', index, fail(error));
			throw fail(error);
		}
	};
	try {
		const name = nodeNameToToolName(node.name);
		return { response: new DynamicStructuredTool({ name, ...describeTool(actionsOf(ctx)), func }) };
	} catch (error) {
		throw fail(error);
	}
}

export async function executeTool(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	try {
		const response = await answer(ctx, modelArguments(ctx));
		return [[{ json: { response }, pairedItem: { item: 0 } }]];
	} catch (error) {
		return [[failedItem(ctx, error, 0)]];
	}
}
