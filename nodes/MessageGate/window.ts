// n8n's chat window shows an item's `output`, or else its raw JSON. When streaming, it shows only chunks.
import type { IExecuteFunctions } from 'n8n-workflow';

import { noteGiven } from '../../core/features/gate/reply';
import { takeUnseenReplies } from '../../core/features/hand-off/unseen';
import type { Scope } from '../../core/scope/scope';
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

/**
 * Takes the colleagues' replies that the chat window has not shown yet. Other channels deliver them when they
 * are written.
 */
export async function takeUnseenColleagueReplies(
	ctx: IExecuteFunctions,
	scope: Scope,
	writingSince?: number,
) {
	if (!answersChatWindow(ctx)) return '';
	return (await takeUnseenReplies(scope, writingSince)).join('\n\n');
}

export async function takePausedOutput(
	ctx: IExecuteFunctions,
	itemIndex: number,
	scope: Scope,
	writingSince?: number,
): Promise<string> {
	const words = await takeUnseenColleagueReplies(ctx, scope, writingSince);
	if (words) return words;
	const notice = nonBlankText(
		readSizedParameter(ctx, 'options.pausedMessage', itemIndex, PAUSED_MESSAGE),
	);
	if (notice) await noteGiven(scope, notice);
	return notice ?? NO_REPLY_TEXT;
}
