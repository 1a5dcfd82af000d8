// Joins a Memory Tool to the run of the agent that calls it.
import { nodeNameToToolName } from 'n8n-workflow';

import type { MemoryTools, TurnNotes } from '../../../core/agent/tool/turn-notes';
import type { Session } from '../../../core/storage/contract';
import { keyDigest } from '../../../core/storage/keys';
import { asArray, asObject, type JsonObject } from '../../../core/util/json';
import { isMemoryTool, talksWithUser } from './caller';
import {
	callerOf,
	executionState,
	isTool,
	type NodeContext,
	runningNode,
	waitingNodes,
} from './internals';
import { mainRunId } from './run-state';
import { nodesBehind } from './wiring';

/** Runs of one agent can overlap under the legacy execution order. */
const REMEMBERED_RUNS = 10;

type Kept = Array<[run: string, notes: TurnNotes]>;

/** The notes that the main-flow agent's current run shares with its Memory Tools, for one conversation. */
export function turnNotesOf(ctx: NodeContext, session: Session): TurnNotes {
	const state = executionState(ctx, 'flow');
	const run = `${mainRunId(ctx)} ${keyDigest(session.id).toString('base64url')}`;
	const kept = asArray(state.sessionMemoryTurns) as Kept;
	const known = kept.find(([other]) => other === run)?.[1];
	if (known) return known;
	const notes: TurnNotes = {};
	state.sessionMemoryTurns = [[run, notes], ...kept].slice(0, REMEMBERED_RUNS);
	return notes;
}

function handOffsIn(ctx: NodeContext): Kept {
	const kept = asArray(executionState(ctx, 'flow').sessionMemoryTurns) as Kept;
	return kept.filter(([, notes]) => notes.handOffReason !== undefined);
}

/** Whether an agent of this execution has handed a chat over, and no reply gate has said so yet. */
export function hasHandOffs(ctx: NodeContext): boolean {
	return handOffsIn(ctx).length > 0;
}

/** Gives an agent's hand-off of this conversation once, so that one turn raises one alert. */
export function takeHandOff(ctx: NodeContext, session: Session): { reason: string } | null {
	const digest = keyDigest(session.id).toString('base64url');
	const notes = handOffsIn(ctx).find(([run]) => run.endsWith(` ${digest}`))?.[1];
	if (!notes) return null;
	const reason = notes.handOffReason ?? '';
	delete notes.handOffReason;
	return { reason };
}

/** The Memory Tools of the calling agent, or undefined if it has none. */
export function memoryToolsOf(ctx: NodeContext, session: Session): MemoryTools | undefined {
	const caller = callerOf(ctx);
	const tools = talksWithUser(caller) ? nodesBehind(ctx, caller.name, 'ai_tool') : [];
	const names = tools.filter(isMemoryTool).map(({ name }) => nodeNameToToolName(name));
	if (names.length === 0) return undefined;
	// The notes belong to the main agent's turn with the customer, so a sub-agent gets empty ones.
	return { names, notes: isTool(ctx, caller) ? {} : turnNotesOf(ctx, session) };
}

/**
 * The arguments as the model sent them. The tool's input mixes them with the item's fields, which may have
 * the same names, such as `from`.
 */
export function modelArguments(ctx: NodeContext): JsonObject {
	const { node, runIndex, data } = runningNode(ctx);
	const request = waitingNodes(ctx)
		.flatMap(({ metadata }) => metadata?.subNodeExecutionData?.actions ?? [])
		.find((action) => action.nodeName === node.name && action.runIndex === runIndex);
	return asObject(request?.action.input ?? data.main?.[0]?.[0]?.json);
}
