// What a gate at its defaults takes from the Telegram, WhatsApp or Slack Trigger.
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { ChannelEvent } from '../shared/channels/channel';
import { reportOn } from '../shared/channels/events';
import { inputItemsOf } from '../shared/host/input-items';
import { ownNode } from '../shared/host/internals';
import { nonBlankText } from '../shared/host/prompt';
import { nodesBehind } from '../shared/host/wiring';
import { hasOwnSessionId } from '../shared/session-key/from-trigger';
import { DEFAULT_TEXT } from './properties';

/** One message, or one report, of an input item. WhatsApp puts several into one item. */
export interface Part {
	itemIndex: number;
	/** Its place among the item's parts. */
	partIndex: number;
	/** The input item, cut down to this part. */
	item: INodeExecutionData;
	event?: ChannelEvent;
}

export function hasDefaultText(ctx: IExecuteFunctions): boolean {
	const { text } = ownNode(ctx).parameters;
	return typeof text === 'string' && text.replaceAll(' ', '') === DEFAULT_TEXT.replaceAll(' ', '');
}

export function hasDefinedKey(ctx: IExecuteFunctions): boolean {
	const [memory] = nodesBehind(ctx, ownNode(ctx).name, 'ai_memory', 1);
	return memory?.parameters?.sessionIdType === 'customKey';
}

function eventsOf(ctx: IExecuteFunctions, itemIndex: number): ChannelEvent[] {
	const input = inputItemsOf(ctx).at(itemIndex);
	const events = hasDefinedKey(ctx) ? [] : (reportOn(ctx, itemIndex)?.events ?? []);
	if (hasDefaultText(ctx) && nonBlankText(input.json.chatInput) === undefined) return events;

	// The workflow supplies the text itself, as after transcribing a voice message.
	const [event] = events;
	if (!event || events.length > 1 || hasOwnSessionId(input)) return [];
	// Several items that were made of one message would count as edits of each other.
	const id = ctx.getInputData().length === 1 ? event.id : undefined;
	return [{ ...event, id, text: undefined, attachment: undefined }];
}

export function partsOf(
	ctx: IExecuteFunctions,
	item: INodeExecutionData,
	itemIndex: number,
): Part[] {
	const events = eventsOf(ctx, itemIndex);
	if (events.length <= 1) return [{ itemIndex, partIndex: 0, item, event: events[0] }];
	return events.map((event, partIndex) => {
		const json = { ...item.json, ...event.ownFields } as INodeExecutionData['json'];
		return { itemIndex, partIndex, item: { ...item, json }, event };
	});
}
