import { hash } from 'node:crypto';

import { asObject } from '../../../core/util/json';
import { callerOf, executionState, type NodeContext } from './internals';

/**
 * Notes that the caller is storing a question. Gives the name of another agent of this execution, if that agent
 * was the last to store a question in the conversation, and it was the same one.
 */
export function claimQuestion(
	ctx: NodeContext,
	sessionId: string,
	question: string,
): string | undefined {
	const state = executionState(ctx, 'flow');
	const latest = asObject(state.sessionMemoryQuestions);
	state.sessionMemoryQuestions = latest;
	const conversation = hash('sha1', sessionId, 'base64');
	const digest = hash('sha1', question, 'base64');
	const agent = callerOf(ctx).name;
	const earlier = asObject(latest[conversation]);
	if (earlier.digest === digest && earlier.agent !== agent) return String(earlier.agent);
	latest[conversation] = { agent, digest };
	return undefined;
}
