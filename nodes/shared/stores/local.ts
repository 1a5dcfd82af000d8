// What the two stores without a server have in common.
import type { NodeContext } from '../parameters';

/** The workflow, to which the data of these stores is private. */
export function ownerOf(ctx: NodeContext): string {
	const { id, name } = ctx.getWorkflow();
	return id ?? `unsaved ${name}`;
}

export function inQueueMode(data: string): string | undefined {
	if (process.env.EXECUTIONS_MODE !== 'queue') return undefined;
	return `n8n runs in queue mode, and its workers may not share ${data}. Use Postgres or Redis.`;
}
