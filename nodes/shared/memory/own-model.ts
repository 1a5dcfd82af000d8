import type { ISupplyDataFunctions } from 'n8n-workflow';

import {
	type Answer,
	askChatModel,
	type AskModel,
	type ChatModel,
} from '../../../core/models/chat-model';
import { MemoryError } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { disableRetries } from '../host/model-clients';
import { type CloseTracer, patchTracers } from '../host/model-tracer';
import { modelIdOf, modelNodeOn, redactApiKey } from './model-input';
import { countUsage, type RecordUsage } from './model-usage';

/** Ollama's smallest default context length, assumed when its node sets none. */
const OLLAMA_CONTEXT = 2048;

export interface OwnModel {
	id: string;
	/** The model's context length, if its node states one. */
	contextTokens?: number;
	ask: AskModel;
	prepare: () => Promise<void>;
	/** Ends the model's open runs in the editor's log, because a call may outlast the execution. */
	detach: () => Promise<void>;
}

/** The memory's own model, set up only in the turns that need it. */
export function ownModel(
	ctx: ISupplyDataFunctions,
	summarizes: boolean,
	onUsage: RecordUsage,
): OwnModel {
	const node = modelNodeOn(ctx, 'ai_languageModel');
	if (!node) {
		throw new MemoryError(
			summarizes ? 'No Summary Model is connected' : 'No Facts Model is connected',
			'Connect a chat model to the model input under this node. A small, fast one is enough.',
		);
	}
	let supplied: Promise<ChatModel> | undefined;
	let closers: CloseTracer[] = [];
	let isDetached = false;
	const closeRuns = () => Promise.all(closers.map((close) => close()));
	const setUp = async () => {
		const model = (await ctx.getInputConnectionData('ai_languageModel', 0)) as ChatModel;
		closers = patchTracers(model.callbacks);
		if (isDetached) await closeRuns();
		disableRetries(model);
		return model;
	};
	const { numCtx = OLLAMA_CONTEXT } = asObject(node.parameters?.options);
	const isExpression = typeof numCtx === 'string' && numCtx.startsWith('=');
	const context = () => Number(isExpression ? ctx.evaluateExpression(numCtx.slice(1), 0) : numCtx);
	return {
		id: modelIdOf(ctx, node),
		contextTokens: /ollama/i.test(node.type) ? context() || OLLAMA_CONTEXT : undefined,
		async ask(request) {
			const model = await (supplied ??= setUp());
			const { purpose, instructions, input } = request;
			const recordTokens = async ({ text, billed }: Answer) =>
				onUsage(purpose, billed ?? (await countUsage([instructions, input], text)));
			const { text } = await askChatModel(model, request, recordTokens).catch((error: unknown) => {
				throw redactApiKey(error, model);
			});
			return text;
		},
		async prepare() {
			await (supplied ??= setUp());
		},
		async detach() {
			isDetached = true;
			await closeRuns();
		},
	};
}
