import type { MessageRecord } from '../../../core/messages/codec';
import { plainRun, type Run, withKind } from '../../../core/run';
import { AgentRun } from './agent-run';
import { holdsConversation, isAgent, isMemoryTool } from './caller';
import { callerOf, type NodeContext } from './internals';
import { settingsOfMainRun, stateOfRun } from './run-state';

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
