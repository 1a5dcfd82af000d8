// A call to the memory's model may outlive its execution. n8n's tracer would then leave the run spinning in
// the editor and write to a finished execution, so its handlers are patched to stop when the memory closes.
import { asArray, isObject } from '../../../core/util/json';

const UNFINISHED = 'The reply did not wait for this call. A later turn uses its answer.';

type Handler = (...values: unknown[]) => Promise<unknown>;

/** n8n's LangChain callback handler, which draws a model's runs in the editor. */
type Tracer = Record<'handleLLMStart' | 'handleLLMEnd' | 'handleLLMError', Handler>;

/** Ends the tracer's open runs, after which it logs nothing more. */
export type CloseTracer = () => Promise<void>;

function isTracer(handler: unknown): handler is Tracer {
	return isObject(handler) && handler.name === 'N8nLlmTracing';
}

function patchTracer(tracer: Tracer): CloseTracer {
	const logStart = tracer.handleLLMStart.bind(tracer);
	const logEnd = tracer.handleLLMEnd.bind(tracer);
	const logError = tracer.handleLLMError.bind(tracer);
	const openRuns = new Set<unknown>();
	const writes: Array<Promise<unknown>> = [];
	let isClosed = false;

	const track = (write: Promise<unknown>) => {
		writes.push(write);
		return write;
	};
	const onlyIfOpen =
		(log: Handler): Handler =>
		async (outcome, runId, ...rest) => {
			if (openRuns.delete(runId)) await track(log(outcome, runId, ...rest));
		};

	tracer.handleLLMStart = async (model, prompts, runId, ...rest) => {
		if (isClosed) return;
		openRuns.add(runId);
		await track(logStart(model, prompts, runId, ...rest));
	};
	tracer.handleLLMEnd = onlyIfOpen(logEnd);
	tracer.handleLLMError = onlyIfOpen(logError);
	return async () => {
		isClosed = true;
		const unfinished = [...openRuns];
		openRuns.clear();
		await Promise.allSettled(writes);
		await Promise.allSettled(
			unfinished.map((runId) => logEnd({ generations: [[{ text: UNFINISHED }]] }, runId)),
		);
	};
}

/** Patches each of n8n's tracers among a model's callbacks, and returns the functions that close them. */
export function patchTracers(callbacks: unknown): CloseTracer[] {
	return asArray(callbacks).filter(isTracer).map(patchTracer);
}
