import type { IExecuteData, INode } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { callerOf, currentTry, isCalledInline, type NodeContext, runningNode } from './internals';
import { engineRunsTools } from './tool-calls';

/** `silent` means that the try ended without an error, so an item that was not saved had an empty answer. */
export type TryOutcome = 'continues' | 'failed' | 'silent';

/** One try of one round of an agent. */
export interface Try {
	number: number;
	/** The items whose answer the agent has passed to the memory. */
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

/** The number of tries, clamped as n8n's engine clamps it. */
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
	// An inline sub-agent's memory closes with its parent's, when all of its own rounds and tries are over.
	if (isCalledInline(ctx, caller)) return 'failed';
	// Agent 1 writes no tracing metadata, so any that is present belongs to its sub-agent.
	const tracing = asObject(caller.typeVersion >= 2 && runningNode(ctx).metadata?.tracing);
	const isPositive = (name: string) => Number(tracing[`ai.agent.${name}`]) > 0;
	const succeeded = tracing['ai.agent.execution.succeeded'];

	if (engineRunsTools(ctx)) {
		// If n8n wrote no tracing metadata, an unanswered item may be waiting for its tools, and must not be
		// stored as interrupted.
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
