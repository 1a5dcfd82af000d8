// Joins a Memory Tool to the run of the agent that calls it.
import { nodeNameToToolName } from 'n8n-workflow';

import { asArray, asObject, type JsonObject } from '../../../core/util/json';
import type { Session } from '../../../core/storage/contract';
import { keyDigest } from '../../../core/storage/keys';
import type { MemoryTools, TurnNotes } from '../../../core/agent/tool/turn-notes';
import { holdsConversation, isMemoryTool } from './caller';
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

/** The notes of the main-flow agent's present run, on one conversation. */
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

/** For an agent's memory. Gives undefined when the agent has no Memory Tool. */
export function memoryToolsOf(ctx: NodeContext, session: Session): MemoryTools | undefined {
	const caller = callerOf(ctx);
	const tools = holdsConversation(caller) ? nodesBehind(ctx, caller.name, 'ai_tool') : [];
	const names = tools.filter(isMemoryTool).map(({ name }) => nodeNameToToolName(name));
	if (names.length === 0) return undefined;
	// The customer's turn is the main agent's, so a sub-agent's own takes nothing from the notes.
	return { names, notes: isTool(ctx, caller) ? {} : turnNotesOf(ctx, session) };
}

/** The model's own. In the tool's input they are mixed with the item's fields, which may have a `from` too. */
export function modelArguments(ctx: NodeContext): JsonObject {
	const { node, runIndex, data } = runningNode(ctx);
	const request = waitingNodes(ctx)
		.flatMap(({ metadata }) => metadata?.subNodeExecutionData?.actions ?? [])
		.find((action) => action.nodeName === node.name && action.runIndex === runIndex);
	return asObject(request?.action.input ?? data.main?.[0]?.[0]?.json);
}
