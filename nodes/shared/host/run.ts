import { asArray } from '../../../core/util/json';
import type { MessageRecord } from '../../../core/messages/codec';
import { plainRun, type Run, withKind } from '../../../core/agent/run';
import { AgentRun } from './agent-run';
import { holdsConversation, isAgent, isMemoryTool } from './caller';
import { callerOf, executionState, isTool, type NodeContext } from './internals';
import { settingsOfMainRun, stateOfRun } from './run-state';
import { nodesBehind, toolsOfCaller } from './wiring';

/** How a run's turns are stored. */
export interface Recording {
	readOnly: boolean;
	/** The caller is a sub-agent in its parent's session. */
	isSubAgent: boolean;
	/** By item: the user's own words, where they are not the whole prompt. */
	userMessages: Array<string | null>;
}

function shaped(turn: MessageRecord[], item: number, recording: Recording): MessageRecord[] {
	if (recording.readOnly) return [];
	if (recording.isSubAgent) return turn.map((record) => withKind(record, 'subAgent'));
	const [question, content] = [turn[0], recording.userMessages[item]];
	return question?.type === 'human' && content ? turn.with(0, { ...question, content }) : turn;
}

/** The run that the memory is asked for, and its settings, which are worked out once for each run. */
export function joinRun<Settings extends { recording: Recording }>(
	ctx: NodeContext,
	workOut: () => Settings,
): { run: Run; settings: Settings } {
	const caller = callerOf(ctx);
	if (isMemoryTool(caller))
		return { run: plainRun(), settings: settingsOfMainRun<Settings>(ctx) ?? workOut() };
	if (!holdsConversation(caller)) return { run: plainRun(), settings: workOut() };
	const { state, isResumed } = stateOfRun(ctx, workOut);
	const { settings } = state;
	const shape = (turn: MessageRecord[], item: number) => shaped(turn, item, settings.recording);
	if (isAgent(caller)) return { run: new AgentRun(ctx, state, isResumed, shape), settings };

	// Other agents are taken to save their items in order.
	let saved = 0;
	const record = (given: MessageRecord[]) => shape(given, saved++);
	return { run: { ...plainRun(state.notes), isResumed, record }, settings };
}

interface SessionInUse {
	agent: string;
	session: string;
}

/**
 * Whether the caller is a sub-agent in the session of an agent above it, through the same memory node
 * or another. It also notes the caller's session for the agents below it, so call it for every agent.
 */
export function sharesParentSession(ctx: NodeContext, session: string): boolean {
	const caller = callerOf(ctx);
	const state = executionState(ctx, 'flow');
	const inUse = asArray(state.sessionMemoryAgents) as SessionInUse[];
	const others = inUse.filter(({ agent }) => agent !== caller.name);
	if (toolsOfCaller(ctx).length > 0) {
		state.sessionMemoryAgents = [...others, { agent: caller.name, session }];
	}
	const isAbove = (agent: string) =>
		nodesBehind(ctx, agent, 'ai_tool').some(({ name }) => name === caller.name);
	return (
		isTool(ctx, caller) && others.some((other) => other.session === session && isAbove(other.agent))
	);
}
