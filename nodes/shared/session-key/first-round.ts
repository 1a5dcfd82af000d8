import { createHash } from 'node:crypto';

import { asArray } from '../../../core/json';
import type { NodeContext } from '../parameters';
import { callerOf, nodeState, runIndexOf, runningNode } from './engine';

/** Runs of one agent can overlap under the legacy execution order. */
const REMEMBERED_RUNS = 10;

export function isResumed(ctx: NodeContext): boolean {
	const running = runningNode(ctx);
	return running.metadata?.nodeWasResumed === true && running.node.name === callerOf(ctx).name;
}

/**
 * Agent 3 asks for its memory again after each round of tool calls, when expressions may give
 * another user's values. What the first round worked out holds for the whole run.
 */
export function fromFirstRound<T>(ctx: NodeContext, workOut: () => T): T {
	const input = JSON.stringify(runningNode(ctx).data.main?.[0]?.[0]?.json ?? {});
	const run = createHash('sha1')
		.update(`${callerOf(ctx).name}\n${runIndexOf(ctx)}\n${input}`)
		.digest('base64');
	const state = nodeState(ctx);
	const runs = asArray(state.firstRounds) as Array<{ run: string; value: T }>;
	const kept = isResumed(ctx) ? runs.find((other) => other.run === run) : undefined;
	if (kept) return kept.value;
	const value = workOut();
	const others = runs.filter((other) => other.run !== run);
	state.firstRounds = [{ run, value }, ...others].slice(0, REMEMBERED_RUNS);
	return value;
}
