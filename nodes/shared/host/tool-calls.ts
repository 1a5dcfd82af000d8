import { randomBytes } from 'node:crypto';

import { type ITaskData, nodeNameToToolName, type NodeTypeAndVersion } from 'n8n-workflow';

import { NOTICES } from '../../../core/messages/notices';
import { asArray, asObject, isObject, type JsonObject } from '../../../core/util/json';
import { callerOf, isCalledInline, type NodeContext, runDataOf, runningNode } from './internals';
import { type ModelLog, modelLogsFromNow } from './model-log';
import { toolsOfCaller } from './wiring';

/** One tool call. Its result is not copied here, but read from n8n's run data by `node` and `runIndex`. */
export interface Call {
	node: string;
	runIndex: number;
	/** Calls that the model asked for together share a round. */
	round: number;
	/** The agent ran the tool itself, so the call is known only from the tool's log. */
	isLogged?: boolean;
	/** For a logged call, the `order` of the model run that asked for it. */
	askedAt?: number;
	/** The index of the agent's input item. It may be unknown for a logged call. */
	item?: number;
	id: string;
	name: string;
	args: JsonObject;
	/** The text that the model wrote together with this round's calls. Only one call of the round has it. */
	said?: string;
	/** DeepSeek's `reasoning_content`. */
	reasoning?: string;
	thoughtSignature?: string;
	/** This run only asked a person to approve the call, and did not run the tool. */
	isApproval?: boolean;
	/** The result that the agent showed its model when the approval was denied. */
	denial?: string;
	isStored?: boolean;
}

export interface CallLog {
	calls: Call[];
	/** For each tool, how many runs it had before this run of the agent. */
	runsBefore: Array<[string, number]>;
	/** Present only if the agent runs its tools without the engine. */
	modelLogs?: ModelLog[];
	/** For each item, the model's text in the round whose calls the engine is running. */
	lastWords?: Record<number, string>;
}

/** Agent 3 hands its calls to the engine. Older agents and inline sub-agents make them by themselves. */
export function engineRunsTools(ctx: NodeContext): boolean {
	const caller = callerOf(ctx);
	return caller.typeVersion >= 3 && !isCalledInline(ctx, caller);
}

export function newCallLog(ctx: NodeContext): CallLog {
	const tools = engineRunsTools(ctx) ? [] : toolsOfCaller(ctx);
	return {
		calls: [],
		runsBefore: tools.map(({ name }) => [name, runsOf(ctx, name).length]),
		modelLogs: tools.length > 0 ? modelLogsFromNow(ctx) : undefined,
	};
}

export function runsOf(ctx: NodeContext, node: string): ITaskData[] {
	return runDataOf(ctx)[node] ?? [];
}

function textOrNothing(value: unknown): string | undefined {
	return typeof value === 'string' ? value : undefined;
}

function nextRound({ calls }: CallLog): number {
	return (calls.at(-1)?.round ?? -1) + 1;
}

function recordEngineCalls(ctx: NodeContext, log: CallLog): Call[] {
	const actions = runningNode(ctx).metadata?.subNodeExecutionData?.actions ?? [];
	const round = nextRound(log);
	recordDenials(ctx, log.calls);
	return actions.map(({ action, nodeName: node, runIndex }) => {
		const known = log.calls.find((call) => call.node === node && call.runIndex === runIndex);
		if (known) return known;
		const { itemIndex, toolName, hitl, google, deepseek } = asObject(action.metadata);
		const { tool, ...ownArgs } = action.input;
		const approval = log.calls.find(
			(call) => call.isApproval && call.id === action.id && !isDenied(ctx, call),
		);
		const name = textOrNothing(toolName ?? tool) ?? nodeNameToToolName(node);
		const call: Call = {
			node,
			runIndex,
			round,
			item: approval?.item ?? Number(itemIndex ?? 0),
			id: action.id,
			name,
			args: tool === name ? ownArgs : action.input,
			said: approval?.said,
			reasoning: approval?.reasoning ?? textOrNothing(asObject(deepseek).reasoningContent),
			thoughtSignature:
				approval?.thoughtSignature ?? textOrNothing(asObject(google).thoughtSignature),
			isApproval: hitl !== undefined,
		};
		log.calls = [...log.calls.filter((other) => other !== approval), call];
		return call;
	});
}

/** n8n's own tool nodes log their arguments inside a `query`. */
function loggedCall({ name, type, parameters }: NodeTypeAndVersion, task: ITaskData) {
	const logged = task.inputOverride?.ai_tool?.[0]?.[0]?.json ?? {};
	const { query, tool } = logged;
	const isWrapped = /n8n-nodes-langchain\.(tool|mcp|vectorStore)/.test(type) && query !== undefined;
	const named = isWrapped && (asObject(tool).name ?? parameters?.toolName ?? parameters?.name);
	return {
		name: textOrNothing(named) || nodeNameToToolName(name),
		args: !isWrapped ? logged : isObject(query) ? query : { input: query },
	};
}

/**
 * The tool runs that are already assigned to a call. One sub-agent may run several times at once, and each
 * tool run belongs to only one of them.
 */
const claimed = new WeakSet<ITaskData>();

/**
 * Reads the tools' logs, and records the calls that the agent has run without the engine since the last
 * check.
 */
export function recordLoggedCalls(ctx: NodeContext, log: CallLog): Call[] {
	if (log.runsBefore.length === 0) return [];
	const caller = callerOf(ctx).name;
	const runsBefore = new Map(log.runsBefore);
	const found = toolsOfCaller(ctx)
		.flatMap((tool) => runsOf(ctx, tool.name).map((task, runIndex) => ({ tool, task, runIndex })))
		.filter(({ tool, runIndex }) => runIndex >= (runsBefore.get(tool.name) ?? 0))
		.filter(({ task }) => task.source[0]?.previousNode === caller)
		.filter(({ task }) => task.executionStatus !== 'running' && !claimed.has(task))
		.sort((a, b) => a.task.executionIndex - b.task.executionIndex);
	return found.map(({ tool, task, runIndex }) => {
		claimed.add(task);
		// Nine letters and digits is the one form of ID that every provider takes.
		const id = randomBytes(5).toString('hex').slice(1);
		const round = log.calls.length;
		const call = {
			node: tool.name,
			runIndex,
			round,
			id,
			isLogged: true,
			...loggedCall(tool, task),
		};
		log.calls.push(call);
		return call;
	});
}

/** Records and returns the calls that led to this round. */
export function recordLatestCalls(ctx: NodeContext, log: CallLog): Call[] {
	return engineRunsTools(ctx) ? recordEngineCalls(ctx, log) : recordLoggedCalls(ctx, log);
}

// The person's answer to a request for approval.

function answerTo(ctx: NodeContext, { node, runIndex }: Call): JsonObject {
	const json = asObject(runDataOf(ctx)[node]?.[runIndex]?.data?.ai_tool?.[0]?.[0]?.json);
	return { ...asObject(json.data), ...json };
}

/** Like the agent, this counts anything but an approval as a denial, including a timeout. */
export function isDenied(ctx: NodeContext, call: Call): boolean {
	return call.isApproval === true && answerTo(ctx, call).approved !== true;
}

/**
 * Copies the agent's own wording of each denial, which appears only among the previous steps of a later
 * round.
 */
function recordDenials(ctx: NodeContext, calls: Call[]): void {
	const { previousRequests } = asObject(runningNode(ctx).metadata?.subNodeExecutionData?.metadata);
	const steps = asArray(previousRequests).map(asObject);
	for (const call of calls.filter((each) => each.denial === undefined && isDenied(ctx, each))) {
		const { observation } =
			steps.find(({ action }) => asObject(action).toolCallId === call.id) ?? {};
		if (typeof observation === 'string') call.denial = observation;
	}
}

/** The denial in the agent's wording, or in ours if the run ended before the agent's appeared. */
export function denialOf(ctx: NodeContext, call: Call): string {
	const { chatInput } = answerTo(ctx, call);
	const feedback =
		typeof chatInput === 'string' && chatInput ? `\nThe answer was: ${chatInput}` : '';
	return call.denial ?? NOTICES.denied + feedback;
}
