import type { ChatStore, VariableStore } from '../../../core/stores/contract';
import type { NodeContext } from '../parameters';

export const STORES = ['inProcess', 'postgres', 'postgresUrl', 'redis', 'redisUrl'] as const;

export type StoreName = (typeof STORES)[number];

/** `place` is a table name or a key prefix. */
export interface Backend {
	chatStore(place: string): ChatStore;
	variableStore(place: string): VariableStore;
	warning?: string;
}

/** Each driver loads when it is first used. */
export async function openBackend(
	ctx: NodeContext,
	store: StoreName,
	itemIndex: number,
): Promise<Backend> {
	switch (store) {
		case 'inProcess':
			return (await import('./in-process')).inProcessBackend(ctx);
		case 'postgres':
		case 'postgresUrl':
			return await (await import('./postgres')).postgresBackend(ctx, store, itemIndex);
		case 'redis':
		case 'redisUrl':
			return await (await import('./redis')).redisBackend(ctx, store, itemIndex);
	}
}
