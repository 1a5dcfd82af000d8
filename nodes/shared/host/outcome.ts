import type { IExecuteData, INode } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { callerOf, currentTry, isCalledInline, type NodeContext, runningNode } from './internals';
import { engineRunsTools } from './tool-calls';

/** `silent`: it ended without a fault, so an item that was not saved had an empty answer. */
export type TryOutcome = 'continues' | 'failed' | 'silent';

/** One try of one round of an agent. */
export interface Try {
	number: number;
	/** The items whose answer the agent has handed over. */
	handedOver: Set<number>;
}

const triesOfRound = new WeakMap<IExecuteData, Map<object, Try>>();

export function tryOf(ctx: NodeContext): Try {
	if (isCalledInline(ctx, callerOf(ctx))) return { number: 1, handedOver: new Set() };
	const tries = triesOfRound.get(runningNode(ctx)) ?? new Map<object, Try>();
	const current = tries.get(currentTry(ctx)) ?? { number: tries.size + 1, handedOver: new Set() };
	triesOfRound.set(runningNode(ctx), tries.set(currentTry(ctx), current));
	return current;
}

/** Within the bounds that the engine sets. */
function maxTries({ retryOnFail, maxTries }: INode): number {
	return retryOnFail === true ? Math.min(5, Math.max(2, maxTries || 3)) : 1;
}

export function continuesOnFail({ onError, continueOnFail }: INode): boolean {
	return onError === undefined ? continueOnFail === true : onError !== 'stopWorkflow';
}

/** How the agent's try ended. Known only once the memory closes. */
export function outcomeOf(
	ctx: NodeContext,
	{ number, handedOver }: Try,
	items: number,
): TryOutcome {
	const caller = callerOf(ctx);
	// Its memory closes with the agent above it, after all of its own rounds and tries.
	if (isCalledInline(ctx, caller)) return 'failed';
	// Agent 1 makes no report, so one that is there is its sub-agent's.
	const tracing = asObject(caller.typeVersion >= 2 && runningNode(ctx).metadata?.tracing);
	const isPositive = (name: string) => Number(tracing[`ai.agent.${name}`]) > 0;
	const succeeded = tracing['ai.agent.execution.succeeded'];

	if (engineRunsTools(ctx)) {
		// Without a report, an item that has no answer may well be waiting for its tools.
		if (succeeded === undefined) return handedOver.size < items ? 'continues' : 'silent';
		const asksForTools = isPositive('tool_calls.requested') || isPositive('iteration.count');
		if (succeeded && asksForTools) return 'continues';
	}
	const someFailed =
		succeeded === undefined ? handedOver.size < items : !succeeded || isPositive('items.failed');
	if (!someFailed) return 'silent';
	// Where errors become output, the engine looks only at the first item to decide on a retry.
	const isRetried = succeeded === false || !continuesOnFail(caller) || !handedOver.has(0);
	return isRetried && number < maxTries(caller) ? 'continues' : 'failed';
}
