// The caller's requests to its models, as n8n logs them for the editor.
import { asArray, asObject } from '../../../core/json';
import { callerOf, type NodeContext, nodesServedByModel, runDataOf } from './internals';
import { nodesBehind } from './wiring';

export interface ModelRun {
	/** Its place among the runs of all nodes. */
	order: number;
	/** All messages of the request, as one text. */
	prompt: string;
	/** The words of the answer. Missing where the request failed, or is under way. */
	text?: string;
}

/** Where the caller's next requests to one model will be logged. */
export interface ModelLog {
	node: string;
	/** A model node may also serve the memory or another agent, whose runs have another source. */
	source: string;
	runsBefore: number;
}

function logsBehind(ctx: NodeContext, source: string): ModelLog[] {
	return nodesBehind(ctx, source, 'ai_languageModel', 1).flatMap(({ name: node }) => {
		// A Model Selector logs for only some models. Theirs name it as the source, whoever asked it.
		const selected = nodesServedByModel(ctx, node) === 1 ? logsBehind(ctx, node) : [];
		const runsBefore = runDataOf(ctx)[node]?.length ?? 0;
		return selected.length > 0 ? selected : { node, source, runsBefore };
	});
}

export function modelLogsFromNow(ctx: NodeContext): ModelLog[] {
	return logsBehind(ctx, callerOf(ctx).name);
}

/** Oldest first. */
export function modelRunsIn(ctx: NodeContext, logs: ModelLog[]): ModelRun[] {
	return logs
		.flatMap(({ node, source, runsBefore }) => {
			const runs = runDataOf(ctx)[node]?.slice(runsBefore) ?? [];
			return runs.filter((run) => run.source[0]?.previousNode === source);
		})
		.map(({ executionIndex, inputOverride, data }) => {
			const [prompt] = asArray(inputOverride?.ai_languageModel?.[0]?.[0]?.json.messages);
			const { generations } = asObject(data?.ai_languageModel?.[0]?.[0]?.json.response);
			const { text } = asObject(asArray(generations).flat()[0]);
			return {
				order: executionIndex,
				prompt: typeof prompt === 'string' ? prompt : '',
				text: typeof text === 'string' ? text : undefined,
			};
		})
		.sort((a, b) => a.order - b.order);
}
