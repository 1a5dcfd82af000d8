import type { IRunExecutionData } from 'n8n-workflow';

import type { NodeContext } from './internals';

/** In a sub-workflow, the ID of the execution that called it. */
export function parentExecutionOf(ctx: NodeContext): string | undefined {
	const { runExecutionData } = ctx as { runExecutionData?: IRunExecutionData };
	return runExecutionData?.parentExecution?.executionId;
}
