import { plainRun, type Run, withKind } from '../../../core/agent/run';
import type { MessageRecord } from '../../../core/messages/codec';
import { asArray } from '../../../core/util/json';
import { AgentRun } from './agent-run';
import { isAgent, isMemoryTool, talksWithUser } from './caller';
import { callerOf, executionState, isTool, type NodeContext } from './internals';
import { settingsOfMainRun, stateOfRun } from './run-state';
import { nodesBehind, toolsOfCaller } from './wiring';

/** How a run's turns are stored. */
export interface Recording {
	readOnly: boolean;
	/** The caller is a sub-agent in its parent's conversation. */
	isSubAgent: boolean;
	/** For each item, the value of User Message, which is stored in place of the agent's prompt. */
	userMessages: Array<string | null>;
}

function applyRecording(
	turn: MessageRecord[],
	item: number,
	recording: Recording,
): MessageRecord[] {
	if (recording.readOnly) return [];
	if (recording.isSubAgent) return turn.map((record) => withKind(record, 'subAgent'));
	const question = turn[0];
	const content = recording.userMessages[item];
	return question?.type === 'human' && content ? turn.with(0, { ...question, content }) : turn;
}

/** Returns the caller's current run and its settings. `resolveSettings` is called once for each run. */
export function joinRun<Settings extends { recording: Recording }>(
	ctx: NodeContext,
	resolveSettings: () => Settings,
): { run: Run; settings: Settings } {
	const caller = callerOf(ctx);
	if (isMemoryTool(caller))
		return { run: plainRun(), settings: settingsOfMainRun<Settings>(ctx) ?? resolveSettings() };
	if (!talksWithUser(caller)) return { run: plainRun(), settings: resolveSettings() };
	const { state, isResumed } = stateOfRun(ctx, resolveSettings);
	const { settings } = state;
	const shape = (turn: MessageRecord[], item: number) =>
		applyRecording(turn, item, settings.recording);
	if (isAgent(caller)) return { run: new AgentRun(ctx, state, isResumed, shape), settings };

	// Agents other than n8n's AI Agent are assumed to save their items in order.
	let saved = 0;
	const record = (given: MessageRecord[]) => shape(given, saved++);
	return { run: { ...plainRun(state.notes), isResumed, record }, settings };
}

interface ConversationInUse {
	agent: string;
	session: string;
}

/**
 * Whether the caller is a sub-agent in the conversation of an agent above it, through the same memory node or
 * another. It also records the caller's conversation for the agents below it, so call it for every agent.
 */
export function sharesParentConversation(ctx: NodeContext, session: string): boolean {
	const caller = callerOf(ctx);
	const state = executionState(ctx, 'flow');
	const inUse = asArray(state.sessionMemoryAgents) as ConversationInUse[];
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
