// What the two stores without a server have in common.
import type { NodeContext } from '../parameters';

/** Identifies the workflow, because the data in these stores is private to it. */
export function ownerOf(ctx: NodeContext): string {
	const { id, name } = ctx.getWorkflow();
	return id ?? `unsaved ${name}`;
}

export function queueModeWarning(data: string): string | undefined {
	if (process.env.EXECUTIONS_MODE !== 'queue') return undefined;
	return `n8n runs in queue mode, and its workers may not share ${data}. Use Postgres or Redis.`;
}
