import type { ISupplyDataFunctions } from 'n8n-workflow';

import { askModel, type SummaryModel } from '../../../core/context/summary/chat-model';
import type { Summarize } from '../../../core/context/summary/prompt';
import { MemoryError } from '../../../core/errors';
import { asArray, isObject } from '../../../core/json';

/** The Summary Model, set up only in the turns that need it. */
export function summaryModel(ctx: ISupplyDataFunctions): {
	summarize: Summarize;
	detach: () => void;
} {
	const connection = { connectionType: 'ai_languageModel', depth: 1 } as const;
	if (ctx.getParentNodes(ctx.getNode().name, connection).every((node) => node.disabled)) {
		throw new MemoryError(
			'No Summary Model is connected',
			'Connect a chat model to the "Summary Model" input of this node. A small, fast one is enough.',
		);
	}
	let model: SummaryModel | undefined;
	let detached = false;
	// A call may outlive the execution, and the model's node must not log into a finished one.
	const silence = () => {
		for (const handler of asArray(model?.callbacks).filter(isObject)) handler.ignoreLLM = true;
	};
	return {
		async summarize(request) {
			model ??= (await ctx.getInputConnectionData('ai_languageModel', 0)) as SummaryModel;
			if (detached) silence();
			return await askModel(model, request);
		},
		detach() {
			detached = true;
			silence();
		},
	};
}
