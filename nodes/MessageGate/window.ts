// n8n's chat window shows an item's `output`, or else its raw JSON. When streaming, it shows only chunks.
import type { IExecuteFunctions } from 'n8n-workflow';

import { noteGiven } from '../../core/features/gate/reply';
import { takeUnseenReplies } from '../../core/features/hand-off/unseen';
import type { Scope } from '../../core/scope/scope';
import { asWords } from '../shared/host/prompt';
import { answersChatWindow } from '../shared/host/wiring';
import { sizedParameter } from '../shared/parameters';
import { PAUSED_MESSAGE } from './properties';

/** For a message that gets no answer of its own. It reads the same in every language. */
export const NO_WORDS = '…';

/** n8n types `sendChunk` as giving nothing, but it gives a promise, and the response must not end first. */
export async function stream(
	ctx: IExecuteFunctions,
	itemIndex: number,
	text: string,
): Promise<void> {
	if (!ctx.isStreaming()) return;
	for (const type of ['begin', 'item', 'end'] as const)
		await Promise.resolve(ctx.sendChunk(type, itemIndex, type === 'item' ? text : undefined));
}

/** What colleagues have written that the window has not had. Other channels got it when it was written. */
export async function colleaguesWords(ctx: IExecuteFunctions, scope: Scope, writingSince?: number) {
	if (!answersChatWindow(ctx)) return '';
	return (await takeUnseenReplies(scope, writingSince)).join('\n\n');
}

export async function pausedWords(
	ctx: IExecuteFunctions,
	itemIndex: number,
	scope: Scope,
	writingSince?: number,
): Promise<string> {
	const words = await colleaguesWords(ctx, scope, writingSince);
	if (words) return words;
	const notice = asWords(sizedParameter(ctx, 'options.pausedMessage', itemIndex, PAUSED_MESSAGE));
	if (notice) await noteGiven(scope, notice);
	return notice ?? NO_WORDS;
}
