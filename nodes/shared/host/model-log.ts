// The caller's requests to its models, as n8n logs them for the editor.
import { asArray, asObject, type JsonObject, tryParse } from '../../../core/util/json';
import { callerOf, type NodeContext, nodesServedByModel, runDataOf } from './internals';
import { nodesBehind } from './wiring';

export interface ModelRun {
	/** The run's position in the order in which all nodes ran. */
	order: number;
	/** All messages of the request, as one text. */
	prompt: string;
	/** The text of the answer. It is missing if the request failed or is still running. */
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
		// A Model Selector logs the runs of only some models, so their own logs are read. Those name the selector
		// as their source, and so can be used only if it serves one node.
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

// Reads a model's logged prompt, in which each message is a line such as "Human: …" or "AI: …".

const QUESTION = '\nHuman: ';
const REPLY = '\nAI: ';
const END_OF_CALLS = '}]\nTool: ';
const ATTACHMENTS = /\nHuman: (?:\[\w+\])+(?=\nAI: |$)/g;
/**
 * The log's placeholders for content blocks that are not text, and the speaker's name that a streaming Gemini
 * adds.
 */
const LABELS =
	/^model, |\[(?:(?:redacted_)?thinking|reasoning_content|tool_use|input_json_delta|functionCall)\]/g;

/** One message of a model, with the calls in it. */
export interface ToolRequest {
	text: string;
	calls: JsonObject[];
}

/** The prompt up to the end of its question, without the tool rounds that followed. */
function untilQuestion(prompt: string): string {
	const lines = `\n${prompt}`.replace(ATTACHMENTS, '');
	const end = lines.indexOf(REPLY, lines.lastIndexOf(QUESTION));
	return end < 0 ? lines : lines.slice(0, end);
}

export function questionIn(prompt: string): string {
	return untilQuestion(prompt).split(QUESTION).at(-1) ?? '';
}

function withoutNumbers(text: string): string {
	return text.replace(/\d+/g, '');
}

/** The item whose question the prompt ends with, unless several could be meant. */
export function findItemByPrompt(prompt: string, questions: string[]): number | undefined {
	const asked = untilQuestion(prompt);
	// A question that includes the current time differs between evaluations, so the second pass ignores
	// numbers.
	for (const read of [String, withoutNumbers]) {
		const text = read(asked);
		const items = [...questions.entries()].flatMap(([item, question]) =>
			question && text.endsWith(QUESTION + read(question)) ? item : [],
		);
		if (items.length > 0) return items.length === 1 ? items[0] : undefined;
	}
	return undefined;
}

/**
 * The model's tool request in answer to `prompt`, if the `later` prompt continues it with calls and their
 * results.
 */
export function requestBetween(prompt: string, later: string): ToolRequest | undefined {
	if (!later.startsWith(REPLY, prompt.length) || !later.startsWith(prompt)) return undefined;
	const end = later.indexOf(END_OF_CALLS, prompt.length);
	if (end < 0) return undefined;
	const message = later.slice(prompt.length + REPLY.length, end + '}]'.length);
	if (message.includes(QUESTION)) return undefined;
	for (const { index } of message.matchAll(/\[\{"/g)) {
		const calls = asArray(tryParse(message.slice(index))).map(asObject);
		if (calls.length > 0) return { text: message.slice(0, index).replace(LABELS, ''), calls };
	}
	return undefined;
}
