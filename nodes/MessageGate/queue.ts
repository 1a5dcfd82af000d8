// A waiting burst keeps one of n8n's execution slots. When all are taken, later messages sit in n8n's queue.
import type { IExecuteFunctions } from 'n8n-workflow';

import type { WaitTimes } from '../../core/features/gate/burst';
import { addHint } from '../shared/errors';
import { onExecutionEnd, runDataOf } from '../shared/host/internals';

/** Less than this is n8n's usual hand-over to a worker, or a difference between their clocks. */
const LEAST_QUEUED_MS = 1000;
const WARN_FROM_MS = 2000;
/** The rest of a burst is close behind in the queue, and needs a moment to catch up. */
const LEAST_QUIET_MS = 1000;
/** What n8n gives a worker unless it is told otherwise. */
const DEFAULT_SLOTS = 10;

/** This process's running executions that have come to a gate, and the most that there were at once. */
const executions = new Set<string>();
let mostAtOnce = 0;

function countExecution(ctx: IExecuteFunctions): void {
	const id = ctx.getExecutionId();
	if (executions.has(id)) return;
	executions.add(id);
	mostAtOnce = Math.max(mostAtOnce, executions.size);
	ctx.onExecutionCancellation(() => executions.delete(id));
	onExecutionEnd(ctx, async () => void executions.delete(id));
}

/** n8n sets up an execution's context when it takes the request, and runs the trigger when a slot is free. */
function timeInQueue(ctx: IExecuteFunctions): number {
	const receivedAt = ctx.getExecutionContext()?.establishedAt;
	const starts = Object.values(runDataOf(ctx)).flatMap((runs) => runs[0]?.startTime ?? []);
	// An execution from the editor may reuse the data of an earlier one.
	if (receivedAt === undefined || starts.length === 0 || ctx.getMode() === 'manual') return 0;
	const queuedMs = Math.min(...starts) - receivedAt;
	return queuedMs >= LEAST_QUEUED_MS ? queuedMs : 0;
}

/** Gives for how many ms this execution was queued, and warns if that was long. */
export function checkQueue(ctx: IExecuteFunctions): number {
	countExecution(ctx);
	const queuedMs = timeInQueue(ctx);
	if (queuedMs < WARN_FROM_MS) return queuedMs;
	const slots = 2 * Math.max(mostAtOnce, DEFAULT_SLOTS);
	addHint(
		ctx,
		`This message waited ${Math.round(queuedMs / 1000)} s in n8n's queue before the workflow started, so bursts may be answered in pieces. Raise the concurrency to at least ${slots}, or double it if it is that high already: start each worker with --concurrency=${slots}, or set N8N_CONCURRENCY_PRODUCTION_LIMIT=${slots}.`,
	);
	return queuedMs;
}

/** The time in the queue was quiet too, so it counts towards the Quiet Period. */
export function afterQueue({ quietMs, maxWaitMs }: WaitTimes, queuedMs: number): WaitTimes {
	return { quietMs: Math.max(quietMs - queuedMs, Math.min(quietMs, LEAST_QUIET_MS)), maxWaitMs };
}
