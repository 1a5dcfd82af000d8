// n8n's chat window shows an item's `output`, or else its raw JSON. When streaming, it shows only chunks.
import type { IExecuteFunctions } from 'n8n-workflow';

import { noteGiven } from '../../core/features/gate/reply';
import { markShown, unseenReplies } from '../../core/features/hand-off/unseen';
import type { Scope } from '../../core/scope/scope';
import { storeAtEnd } from '../shared/execution-end';
import { nonBlankText } from '../shared/host/prompt';
import { answersChatWindow } from '../shared/host/wiring';
import { readSizedParameter } from '../shared/parameters';
import { PAUSED_MESSAGE } from './properties';

/** What the chat window shows for a message that gets no answer of its own. It needs no translation. */
export const NO_REPLY_TEXT = '…';

/** n8n types `sendChunk` as void, but it returns a promise, which must settle before the response ends. */
export async function stream(
	ctx: IExecuteFunctions,
	itemIndex: number,
	text: string,
): Promise<void> {
	if (!ctx.isStreaming()) return;
	for (const type of ['begin', 'item', 'end'] as const)
		await Promise.resolve(ctx.sendChunk(type, itemIndex, type === 'item' ? text : undefined));
}

/** A Retry has the trigger's data of the failed execution, and no window that waits for it. */
export function hasLostWindow(ctx: IExecuteFunctions): boolean {
	return answersChatWindow(ctx) && ctx.getMode() === 'retry';
}

/**
 * Gives the replies of colleagues and the nudges that the chat window has not had. Other channels deliver
 * them when they are written. They count as shown once they are streamed, or the execution has ended well.
 */
export async function takeUnseenReplies(ctx: IExecuteFunctions, scope: Scope): Promise<string> {
	if (!answersChatWindow(ctx) || hasLostWindow(ctx)) return '';
	const unseen = await unseenReplies(scope);
	if (unseen.length === 0) return '';
	const until = Math.max(...unseen.map(({ at }) => at));
	if (ctx.isStreaming()) {
		await markShown(scope, until);
	} else {
		storeAtEnd(ctx, async (how) => {
			if (how !== 'failed') await markShown(scope, until);
		});
	}
	return unseen.map(({ text }) => text).join('\n\n');
}

export async function takePausedOutput(
	ctx: IExecuteFunctions,
	itemIndex: number,
	scope: Scope,
): Promise<string> {
	const words = await takeUnseenReplies(ctx, scope);
	if (words) return words;
	const notice = nonBlankText(
		readSizedParameter(ctx, 'options.pausedMessage', itemIndex, PAUSED_MESSAGE),
	);
	if (notice) await noteGiven(scope, notice);
	return notice ?? NO_REPLY_TEXT;
}
