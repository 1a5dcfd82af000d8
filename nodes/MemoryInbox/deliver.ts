// Runs first in the execution that sends a reply, in queue mode on its worker, and learns how that ends.
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { messageOf } from '../../core/util/errors';
import { endReply } from '../../core/operations/reply';
import { onExecutionEnd } from '../shared/host/internals';
import { wiredMemory } from '../shared/memory/scope-input';
import { type ReplyItem, staffScope } from './request';

const DELIVERY = { over: 'sent', failed: 'failed', suspended: 'postponed' } as const;

export async function deliver(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const items = ctx.getInputData();
	const { key, text, author, replyId: id } = (items[0]?.json ?? {}) as Partial<ReplyItem>;
	// A sample has no ID.
	if (!id || !key || !text || !author) return [items];
	const wired = await wiredMemory(ctx, 0);
	const scope = staffScope(wired, key, wired.scope.observer);
	onExecutionEnd(ctx, (how) =>
		endReply(scope, { id, text, author }, DELIVERY[how]).catch((error: unknown) =>
			ctx.logger.warn(`The inbox could not note how a reply ended: ${messageOf(error)}`),
		),
	);
	return [items];
}
