// What is stored once an execution has ended. The cause of its failure is often that the store is down.
import { setTimeout as sleep } from 'node:timers/promises';

import { messageOf } from '../../core/util/errors';
import { type NodeContext, onExecutionEnd } from './host/internals';

/** The waits before each further try. */
const RETRY_DELAYS_MS = [2000, 5000, 10_000, 30_000, 60_000];

type Ending = Parameters<Parameters<typeof onExecutionEnd>[1]>[0];

/** Runs `store` when the execution ends. If that fails it is tried again in the background, so it must be idempotent. */
export function storeAtEnd(ctx: NodeContext, store: (how: Ending) => Promise<void>): void {
	const attempt = async (how: Ending, failures: number): Promise<void> => {
		try {
			await store(how);
		} catch (error) {
			const delay = RETRY_DELAYS_MS[failures];
			if (delay === undefined)
				ctx.logger.warn(`The memory could not store how an execution ended: ${messageOf(error)}`);
			else void sleep(delay, undefined, { ref: false }).then(() => attempt(how, failures + 1));
		}
	};
	onExecutionEnd(ctx, (how) => attempt(how, 0));
}
