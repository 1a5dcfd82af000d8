import type { ISupplyDataFunctions } from 'n8n-workflow';

import { askChatModel, type AskModel, type ChatModel } from '../../../core/context/chat-model';
import { MemoryError } from '../../../core/errors';
import { asArray, isObject } from '../../../core/json';
import { ownNode } from '../host/internals';

/** The memory's own model, set up only in the turns that need it. */
export function ownModel(
	ctx: ISupplyDataFunctions,
	summarizes: boolean,
): {
	ask: AskModel;
	prepare: () => Promise<void>;
	detach: () => void;
} {
	const connection = { connectionType: 'ai_languageModel', depth: 1 } as const;
	if (ctx.getParentNodes(ownNode(ctx).name, connection).every((node) => node.disabled)) {
		throw new MemoryError(
			summarizes ? 'No Summary Model is connected' : 'No Facts Model is connected',
			'Connect a chat model to the model input under this node. A small, fast one is enough.',
		);
	}
	let model: ChatModel | undefined;
	let supplied: Promise<unknown> | undefined;
	let detached = false;
	// A call may outlive the execution, and the model's node must not log into a finished one.
	const silence = () => {
		for (const handler of asArray(model?.callbacks).filter(isObject)) handler.ignoreLLM = true;
	};
	const setUp = async () => {
		model = (await (supplied ??= ctx.getInputConnectionData('ai_languageModel', 0))) as ChatModel;
		if (detached) silence();
		return model;
	};
	return {
		ask: async (request) => await askChatModel(await setUp(), request),
		prepare: async () => void (await setUp()),
		detach() {
			detached = true;
			silence();
		},
	};
}
