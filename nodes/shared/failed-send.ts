// A bot without a Message Gate sends its reply from a node after the agent, and that node may fail.
import { markRepliesUncertain } from '../../core/features/gate/uncertain';
import type { Scope } from '../../core/scope/scope';
import { storeAtEnd } from './execution-end';
import { isAgent } from './host/caller';
import { callerOf, isTool, type NodeContext } from './host/internals';
import { failureCheckFor } from './host/unfinished';

/** Has the agent's replies marked as uncertain if a node after it fails. Otherwise it costs nothing. */
export function watchForFailedSend(ctx: NodeContext, scope: Scope): void {
	const caller = callerOf(ctx);
	if (!isAgent(caller) || isTool(ctx, caller)) return;
	const mayBeUnsent = failureCheckFor(ctx);
	storeAtEnd(ctx, async (how) => {
		if (how === 'failed' && mayBeUnsent()) await markRepliesUncertain(scope, [scope.execution]);
	});
}
