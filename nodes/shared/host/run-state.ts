import { hash } from 'node:crypto';

import type { IExecuteData } from 'n8n-workflow';

import { asArray, type JsonObject } from '../../../core/util/json';
import {
	callerOf,
	executionState,
	isAfterTools,
	isCalledInline,
	type NodeContext,
	ownNode,
	runIndexOf,
	runningNode,
} from './internals';
import { agentBehindTool } from './outer-agent';
import { inlineArguments } from './prompt';
import { type CallLog, newCallLog } from './tool-calls';

/** Runs of one agent can overlap under the legacy execution order. */
const REMEMBERED_RUNS = 10;

/**
 * The state that lasts for all rounds and tries of a run. It is plain JSON, because it is kept in the
 * execution.
 */
export interface RunState<Settings = unknown> {
	id: string;
	settings: Settings;
	notes: JsonObject;
	log: CallLog;
	/** For each item whose question is stored, how its turn ended. */
	stored: Record<number, 'answered' | 'interrupted' | undefined>;
}

/** Keyed by an object that n8n keeps for all tries of a round, or for one call of an inline sub-agent. */
const activeRuns = new WeakMap<object, Map<string, RunState>>();

function idOf(agent: string, runIndex: number, { data }: IExecuteData): string {
	const input = JSON.stringify(data.main?.[0]?.[0]?.json ?? {});
	return hash('sha1', `${agent}\n${runIndex}\n${input}`, 'base64');
}

function runId(ctx: NodeContext): string {
	return idOf(callerOf(ctx).name, runIndexOf(ctx), runningNode(ctx));
}

/** The ID of the main-flow agent's current run. It is the same for that agent's memory and for its tools. */
export function mainRunId(ctx: NodeContext): string {
	const { agent = runningNode(ctx) } = agentBehindTool(ctx) ?? {};
	return idOf(agent.node.name, agent.runIndex ?? runIndexOf(ctx), agent);
}

/** Returns the settings of the agent's run, if one memory node serves both the agent and its tool. */
export function settingsOfMainRun<Settings>(ctx: NodeContext): Settings | undefined {
	const id = mainRunId(ctx);
	return (asArray(executionState(ctx).runs) as Array<RunState<Settings>>).find(
		(run) => run.id === id,
	)?.settings;
}

function newState(ctx: NodeContext, id: string, resolveSettings: () => unknown): RunState {
	return { id, settings: resolveSettings(), notes: {}, log: newCallLog(ctx), stored: {} };
}

function keptInExecution(ctx: NodeContext, resolveSettings: () => unknown): RunState {
	const id = runId(ctx);
	const kept = executionState(ctx);
	const runs = asArray(kept.runs) as RunState[];
	const earlier = isAfterTools(runningNode(ctx)) && runs.find((run) => run.id === id);
	if (earlier) return earlier;
	const state = newState(ctx, id, resolveSettings);
	kept.runs = [state, ...runs.filter((run) => run.id !== id)].slice(0, REMEMBERED_RUNS);
	return state;
}

/**
 * Agent 3 asks for its memory again after each round of tool calls, when expressions may evaluate to another
 * user's values. So the first round's settings are kept for the whole run.
 */
export function stateOfRun<Settings>(
	ctx: NodeContext,
	resolveSettings: () => Settings,
): { state: RunState<Settings>; isResumed: boolean } {
	const caller = callerOf(ctx);
	const isInline = isCalledInline(ctx, caller);
	const anchor = inlineArguments(ctx) ?? runningNode(ctx);
	const states = activeRuns.get(anchor) ?? new Map<string, RunState>();
	const pair = JSON.stringify([caller.name, ownNode(ctx).name]);
	const known = states.get(pair);
	const state =
		known ??
		(isInline ? newState(ctx, '', resolveSettings) : keptInExecution(ctx, resolveSettings));
	activeRuns.set(anchor, states.set(pair, state));
	const isResumed = isInline ? known !== undefined : isAfterTools(runningNode(ctx));
	return { state: state as RunState<Settings>, isResumed };
}
