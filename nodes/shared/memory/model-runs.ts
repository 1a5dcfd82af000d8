// A call to the memory's model may outlive its execution, which n8n's log of that model does not expect.
import { isObject } from '../../../core/util/json';

const UNFINISHED = 'The reply did not wait for this call. A later turn uses its answer.';

type Handle = (...values: unknown[]) => Promise<unknown>;

/** n8n's callback handler, which draws a model's runs in the editor. */
type Tracer = Record<'handleLLMStart' | 'handleLLMEnd' | 'handleLLMError', Handle>;

export function isTracer(handler: unknown): handler is Tracer {
	return isObject(handler) && handler.name === 'N8nLlmTracing';
}

/** Gives a function that ends the tracer's open runs, after which it logs nothing more. */
export function closable(tracer: Tracer): () => Promise<void> {
	const start = tracer.handleLLMStart.bind(tracer);
	const end = tracer.handleLLMEnd.bind(tracer);
	const fail = tracer.handleLLMError.bind(tracer);
	const open = new Set<unknown>();
	const writes: Array<Promise<unknown>> = [];
	let isClosed = false;
	const noted = (write: Promise<unknown>) => (writes.push(write), write);
	const ending =
		(handle: Handle): Handle =>
		async (outcome, runId, ...rest) =>
			open.delete(runId) && (await noted(handle(outcome, runId, ...rest)));

	tracer.handleLLMStart = async (model, prompts, runId, ...rest) => {
		if (isClosed) return;
		open.add(runId);
		await noted(start(model, prompts, runId, ...rest));
	};
	tracer.handleLLMEnd = ending(end);
	tracer.handleLLMError = ending(fail);
	return async () => {
		isClosed = true;
		const unfinished = [...open];
		open.clear();
		await Promise.allSettled(writes);
		await Promise.allSettled(
			unfinished.map((runId) => end({ generations: [[{ text: UNFINISHED }]] }, runId)),
		);
	};
}
