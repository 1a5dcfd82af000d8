// A provider answers without an error when it has cut an answer off or filtered it. Only the reason
// for stopping tells, and each LangChain client keeps that under a name of its own.
import { asObject } from '../util/json';

const OUTPUT_CAP = /length|max_(output_)?tokens/i;
const CONTEXT = /model_length|context_window|error_limit/i;
const FILTER =
	/filter|refusal|safety|guardrail|recitation|blocklist|prohibited|spii|language|toxic|sensitive/i;
const UNFINISHED =
	/incomplete|error|failed|cancel|timeout|other|malformed|pause_turn|insufficient/i;

function stopReasonsOf(reply: unknown): string[] {
	const { response_metadata, additional_kwargs } = asObject(reply);
	// When it streams, Anthropic's client puts the stop reason in `additional_kwargs`.
	return [asObject(response_metadata), asObject(additional_kwargs)]
		.flatMap((fields) => [
			// OpenAI and its like, Groq and Vertex
			fields.finish_reason,
			// Gemini, Mistral and Cohere
			fields.finishReason,
			// Anthropic
			fields.stop_reason,
			// Bedrock, whole and streamed
			fields.stopReason,
			asObject(fields.messageStop).stopReason,
			// Ollama
			fields.done_reason,
			// OpenAI's Responses API
			asObject(fields.incomplete_details).reason,
			fields.status,
		])
		.filter((reason) => typeof reason === 'string');
}

function capAdvice(model: object): string {
	const { maxTokens, maxOutputTokens, numPredict } = asObject(model);
	const cap = maxTokens ?? maxOutputTokens ?? numPredict;
	const size = typeof cap === 'number' && cap > 0 ? ` of ${cap} tokens` : '';
	const option = 'numPredict' in model ? 'Max Tokens to Generate' : 'Maximum Number of Tokens';
	return `its answer was cut off at the output cap${size}, which thinking counts against too. Raise ${option} on the model's node`;
}

/** Throws unless the model finished its answer. Half of a summary would replace a whole one. */
export function requireWholeAnswer(reply: unknown, model: object): void {
	for (const reason of stopReasonsOf(reply)) {
		if (CONTEXT.test(reason))
			throw new Error(
				"its answer was cut off because the model's context was full. Set Reading Limit of the Memory's Model",
			);
		if (OUTPUT_CAP.test(reason)) throw new Error(capAdvice(model));
		if (FILTER.test(reason)) throw new Error(`the provider's filter stopped its answer: ${reason}`);
		if (UNFINISHED.test(reason)) throw new Error(`it did not finish its answer: ${reason}`);
	}
}
