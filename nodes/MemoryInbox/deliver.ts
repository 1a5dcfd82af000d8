// The first step of the execution that sends a colleague's reply. It records how that execution ends, and in
// queue mode it runs on the worker.
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { endReply } from '../../core/operations/reply';
import { storeAtEnd } from '../shared/execution-end';
import { openWiredMemory } from '../shared/memory/scope-input';
import { colleagueScope, type ReplyItem } from './request';

const DELIVERY = { over: 'sent', failed: 'uncertain', suspended: 'postponed' } as const;

export async function deliver(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const items = ctx.getInputData();
	const { key, text, author, replyId: id } = (items[0]?.json ?? {}) as Partial<ReplyItem>;
	// The editor's sample reply has no ID, and is not recorded.
	if (!id || !key || !text || !author) return [items];
	const wired = await openWiredMemory(ctx, 0);
	const scope = colleagueScope(wired, key, wired.scope.observer);
	storeAtEnd(ctx, (how) => endReply(scope, { id, text, author }, DELIVERY[how]));
	return [items];
}
