import { randomBytes } from 'node:crypto';

import { type ITaskData, nodeNameToToolName, type NodeTypeAndVersion } from 'n8n-workflow';

import { asArray, asObject, isObject, type JsonObject } from '../../../core/util/json';
import { NOTICES } from '../../../core/messages/notices';
import { callerOf, isCalledInline, type NodeContext, runDataOf, runningNode } from './internals';
import { type ModelLog, modelLogsFromNow } from './model-log';
import { toolsOfCaller } from './wiring';

/** A tool call of a run. Its result stays where n8n has it, in that run of the tool's node. */
export interface Call {
	node: string;
	runIndex: number;
	/** Calls that the model asked for together share a round. */
	round: number;
	/** The agent ran the tool itself, so the call is known only from the tool's log. */
	isLogged?: boolean;
	/** For a logged call: the place of the model's run that asked for it, among all runs. */
	askedAt?: number;
	/** A logged call may have none. */
	item?: number;
	id: string;
	name: string;
	args: JsonObject;
	/** What the model said beside the calls of this round. Only one of them has it. */
	said?: string;
	/** DeepSeek's `reasoning_content`. */
	reasoning?: string;
	thoughtSignature?: string;
	/** It only asked a person to approve the call with this ID. */
	isApproval?: boolean;
	/** What the agent told its model when that person said no. */
	denial?: string;
	isStored?: boolean;
}

export interface CallLog {
	calls: Call[];
	/** By tool: how many runs it had before this run of the agent. */
	runsBefore: Array<[string, number]>;
	/** Only where the agent runs its tools itself. */
	modelLogs?: ModelLog[];
	/** By item: what the model said in the round whose calls the engine is running. */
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

function noteEngineCalls(ctx: NodeContext, log: CallLog): Call[] {
	const actions = runningNode(ctx).metadata?.subNodeExecutionData?.actions ?? [];
	const round = nextRound(log);
	noteDenials(ctx, log.calls);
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

/** Several calls of one sub-agent may be under way at once, and a tool's run belongs to only one. */
const claimed = new WeakSet<ITaskData>();

/** Notes the calls that the agent has made by itself since the last look, from the tools' logs. */
export function noteLoggedCalls(ctx: NodeContext, log: CallLog): Call[] {
	if (log.runsBefore.length === 0) return [];
	const [caller, runsBefore] = [callerOf(ctx).name, new Map(log.runsBefore)];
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

/** Notes the calls that led to this round, and gives them. */
export function noteLatestCalls(ctx: NodeContext, log: CallLog): Call[] {
	return engineRunsTools(ctx) ? noteEngineCalls(ctx, log) : noteLoggedCalls(ctx, log);
}

// What became of a call that a person was asked to approve.

function answerTo(ctx: NodeContext, { node, runIndex }: Call): JsonObject {
	const json = asObject(runDataOf(ctx)[node]?.[runIndex]?.data?.ai_tool?.[0]?.[0]?.json);
	return { ...asObject(json.data), ...json };
}

/** As for the agent, anything but a yes is a denial, also a time limit that ran out. */
export function isDenied(ctx: NodeContext, call: Call): boolean {
	return call.isApproval === true && answerTo(ctx, call).approved !== true;
}

/** The agent words a denial itself, and shows that only among the earlier steps of a later round. */
function noteDenials(ctx: NodeContext, calls: Call[]): void {
	const { previousRequests } = asObject(runningNode(ctx).metadata?.subNodeExecutionData?.metadata);
	const steps = asArray(previousRequests).map(asObject);
	for (const call of calls.filter((each) => each.denial === undefined && isDenied(ctx, each))) {
		const { observation } =
			steps.find(({ action }) => asObject(action).toolCallId === call.id) ?? {};
		if (typeof observation === 'string') call.denial = observation;
	}
}

/** In the agent's words, or in ours where the run ended before it showed them. */
export function denialOf(ctx: NodeContext, call: Call): string {
	const { chatInput } = answerTo(ctx, call);
	const feedback =
		typeof chatInput === 'string' && chatInput ? `\nThe answer was: ${chatInput}` : '';
	return call.denial ?? NOTICES.denied + feedback;
}
