import type { BaseLanguageModel } from '@langchain/core/language_models/base';

import { storable } from '../messages/codec';
import { textOf } from '../messages/message';
import { normalize } from '../messages/normalize';
import { countTokens } from '../messages/tokens';
import { messageOf } from '../util/errors';
import { asObject } from '../util/json';
import { withTimeout } from '../util/timing';
import { requireWholeAnswer } from './cut-off';
import { withoutReasoning } from './reasoning';

export interface ModelRequest {
	purpose: 'summary' | 'facts';
	instructions: string;
	input: string;
	signal: AbortSignal;
}

/** The memory's own model, which writes summaries and notes facts. */
export type AskModel = (request: ModelRequest) => Promise<string>;

export interface OwnModel {
	ask: AskModel;
	timeoutMs: number;
	/** The size of the model's context window. Missing or 0 means that it is large enough for any request. */
	contextTokens?: number;
}

/** Other models' tokens are shorter than those that we count, by a third in some languages. */
const USABLE_SHARE = 0.75;

/** How many tokens of input the model can read beside these instructions and its answer. */
export async function roomForInput(model: OwnModel, instructions: string, answerTokens: number) {
	if (!model.contextTokens) return Infinity;
	const usable = Math.floor(model.contextTokens * USABLE_SHARE);
	return usable - (await countTokens(instructions)) - answerTokens;
}

/** The model was at fault, and not the store. */
export class ModelError extends Error {}

export type ChatModel = Pick<BaseLanguageModel<unknown>, 'invoke' | 'callbacks'>;

export interface Answer {
	text: string;
	/** The tokens that the provider billed, if it says. */
	billed?: { input: number; output: number };
}

function billedFor(reply: unknown): Answer['billed'] {
	const usage = asObject(asObject(reply).usage_metadata);
	const { input_tokens: input, output_tokens: output, total_tokens: total } = usage;
	if (typeof input !== 'number' || typeof output !== 'number' || input <= 0) return undefined;
	// Gemini's client has the model's thinking only in the total.
	return { input, output: typeof total === 'number' ? Math.max(output, total - input) : output };
}

/**
 * Returns the model's complete answer, or throws. `onAnswer` is also called for a truncated answer,
 * because that is billed too.
 */
export async function askChatModel(
	model: ChatModel,
	request: ModelRequest,
	onAnswer?: (answer: Answer) => Promise<void>,
): Promise<Answer> {
	const reply = await model.invoke(
		[
			{ role: 'system', content: request.instructions },
			{ role: 'user', content: request.input },
		],
		// Inherited callbacks would put this call's text into the agent's stream to the user.
		{ signal: request.signal, callbacks: [] },
	);
	const content = typeof reply === 'string' ? reply : asObject(reply).content;
	const text = textOf(normalize({ type: 'ai', content })?.content ?? '');
	const answer = { text, billed: billedFor(reply) };
	await onAnswer?.(answer);
	requireWholeAnswer(reply, model);
	return answer;
}

/** The model's text, or a ModelError when it fails, takes too long or says nothing. */
export async function answerWithin(
	{ ask, timeoutMs }: OwnModel,
	request: Omit<ModelRequest, 'signal'>,
): Promise<string> {
	const stop = new AbortController();
	try {
		const whole = await withTimeout(ask({ ...request, signal: stop.signal }), timeoutMs);
		const reply = withoutReasoning(whole);
		if (!reply.trim()) throw new Error('it returned no text');
		return storable(reply.trim());
	} catch (error) {
		stop.abort();
		throw new ModelError(messageOf(error));
	}
}
