// Finds what the trigger reported about an input item. The channel is known only by the trigger's type.
import { inputItemsOf } from '../host/input-items';
import { type NodeContext, runningNode } from '../host/internals';
import { startingTrigger } from '../host/trigger';
import type { Channel, ChannelEvent } from './channel';
import { slack } from './slack';
import { telegram } from './telegram';
import { whatsApp } from './whatsapp';

const CHANNELS = [telegram, whatsApp, slack];

export interface Report {
	channel: Channel;
	/** The name of the trigger node. */
	trigger: string;
	events: ChannelEvent[];
}

/** The event that a running gate is opening its memory for, since n8n passes on only an item's index. */
const chosenEvents = new WeakMap<object, ChannelEvent>();

/** Has the memory that `open` asks for work on one event of an item. Calls must not overlap. */
export async function withEvent<Opened>(
	ctx: NodeContext,
	event: ChannelEvent | undefined,
	open: () => Promise<Opened>,
): Promise<Opened> {
	if (event) chosenEvents.set(runningNode(ctx), event);
	return await open().finally(() => chosenEvents.delete(runningNode(ctx)));
}

/** Of several events, those that the item or the nearest one before it still names. */
function eventsBehind(ctx: NodeContext, itemIndex: number, { channel, events }: Report) {
	for (const json of inputItemsOf(ctx).at(itemIndex).lineage()) {
		const ids = channel.idsIn?.(json) ?? [];
		const named = events.filter(({ id }) => id !== undefined && ids.includes(id));
		if (named.length > 0) return named;
	}
	return events;
}

/** Undefined unless one of the messaging triggers started this execution. */
export function reportOn(ctx: NodeContext, itemIndex: number): Report | undefined {
	const trigger = startingTrigger(ctx);
	const channel = CHANNELS.find((known) => known.trigger === trigger?.type);
	if (!trigger || !channel) return undefined;
	const chosen = chosenEvents.get(runningNode(ctx));
	const events = chosen ? [chosen] : trigger.items.flatMap((json) => channel.eventsIn(json));
	const report = { channel, trigger: trigger.name, events };
	return events.length > 1 ? { ...report, events: eventsBehind(ctx, itemIndex, report) } : report;
}
