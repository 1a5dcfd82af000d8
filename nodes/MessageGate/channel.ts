// What a gate at its defaults takes from the Telegram, WhatsApp or Slack Trigger.
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { ChannelEvent } from '../shared/channels/channel';
import { reportOn } from '../shared/channels/events';
import { addHint } from '../shared/errors';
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

/**
 * Which of an item's messages its files belong to. The item does not say, so they are given to nobody if they
 * could be another customer's.
 */
function ownerOfFiles(ctx: IExecuteFunctions, events: ChannelEvent[]): ChannelEvent | undefined {
	const withAttachment = events.filter(({ attachment }) => attachment);
	const candidates = withAttachment.length > 0 ? withAttachment : events;
	if (new Set(candidates.map(({ chat }) => chat?.key)).size === 1) return candidates[0];
	addHint(
		ctx,
		'A file was left out, because it came with the messages of several people and could be any of theirs. Put a Split Out node for the field "messages" before the node that downloads files, as the WhatsApp example does.',
	);
	return undefined;
}

export function partsOf(
	ctx: IExecuteFunctions,
	item: INodeExecutionData,
	itemIndex: number,
): Part[] {
	const events = eventsOf(ctx, itemIndex);
	if (events.length <= 1) return [{ itemIndex, partIndex: 0, item, event: events[0] }];
	const { binary = {}, ...withoutFiles } = item;
	const owner = Object.keys(binary).length > 0 ? ownerOfFiles(ctx, events) : undefined;
	return events.map((event, partIndex) => {
		const json = { ...item.json, ...event.ownFields } as INodeExecutionData['json'];
		const own = event === owner ? item : withoutFiles;
		return { itemIndex, partIndex, item: { ...own, json }, event };
	});
}
