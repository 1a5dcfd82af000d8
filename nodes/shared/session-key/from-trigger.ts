// The default Session ID: an item's own `sessionId`, or else what the trigger says.
import { MemoryError } from '../../../core/util/errors';
import type { Channel, Chat } from '../channels/channel';
import { type Report, reportOn } from '../channels/events';
import { talksWithUser } from '../host/caller';
import type { InputItem } from '../host/input-items';
import { callerOf, type NodeContext, ownNode } from '../host/internals';
import { startingTrigger } from '../host/trigger';
import { fieldsAdvice } from './advice';
import { resolveText } from './template';

export interface ChannelChat extends Chat {
	channel: Channel['name'];
}

export function hasOwnSessionId({ json, model }: InputItem): boolean {
	return (json.sessionId ?? '') !== '' || (model?.fields.includes('sessionId') ?? false);
}

/** The chat of the events, if they all belong to one. */
function onlyChatIn({ channel, events }: Report): ChannelChat | undefined {
	const chats = events.flatMap(({ chat }) => chat ?? []);
	const latest = chats.at(-1);
	const isOne = latest && chats.every(({ key }) => key === latest.key);
	return isOne ? { ...latest, channel: channel.name } : undefined;
}

/** The chat that the item belongs to, if a messaging trigger says so and the item does not overrule it. */
export function chatOfItem(
	ctx: NodeContext,
	input: InputItem,
	itemIndex: number,
): ChannelChat | undefined {
	const report = hasOwnSessionId(input) ? undefined : reportOn(ctx, itemIndex);
	return report && onlyChatIn(report);
}

function keyFromChannel(ctx: NodeContext, report: Report): string {
	const { trigger, events } = report;
	const caller = callerOf(ctx);
	const chat = onlyChatIn(report);
	const hasMessage = events.some(({ kind, chat: own }) => kind === 'message' && own);
	if (chat && (hasMessage || !talksWithUser(caller))) return chat.key;
	if (hasMessage) {
		throw new MemoryError(
			`"${trigger}" gave the messages of several people at once, and "${caller.name}" cannot tell whose this is`,
			'Put a Message Gate directly after the trigger, and a Loop Over Items node after the gate. On a Conversations node, you can add the option Session Key instead.',
		);
	}
	throw new MemoryError(
		`"${trigger}" gave something that is not a person's message, such as a delivery report or a bot's own message`,
		'Put a Message Gate directly after the trigger, which skips these. To answer them, set Session ID to "Define Below" on the memory node.',
	);
}

function noSessionId(ctx: NodeContext, input: InputItem): MemoryError {
	const trigger = startingTrigger(ctx);
	const caller = callerOf(ctx);
	const source = trigger ? `"${trigger.name}" started this run, and gives` : 'The input has';
	const message = `${source} no session ID, so the memory cannot tell which conversation this is`;
	if (caller.type.endsWith('.memoryConversations')) {
		return new MemoryError(
			message,
			`On "${caller.name}", add the option Session Key, and enter the conversation's key. The operation List shows the keys.`,
		);
	}
	const hasOtherTrigger = ctx.getChatTrigger() && trigger && !trigger.type.endsWith('.chatTrigger');
	const step = hasOtherTrigger
		? `Add an Edit Fields node after "${trigger.name}" that sets the field sessionId to something that tells one conversation from another. The chat then keeps working as it is.`
		: `On "${ownNode(ctx).name}", set Session ID to "Define Below", and enter a Session Key that tells one conversation from another.`;
	return new MemoryError(message, `${step} ${fieldsAdvice(input.json)}`);
}

export function keyFromTrigger(ctx: NodeContext, input: InputItem, itemIndex: number): string {
	if (hasOwnSessionId(input)) return resolveText('Session ID', '={{ $json.sessionId }}', input);
	const report = reportOn(ctx, itemIndex);
	if (report) return keyFromChannel(ctx, report);
	const chatTrigger = ctx.getChatTrigger();
	if (!chatTrigger) throw noSessionId(ctx, input);
	const name = JSON.stringify(chatTrigger.name).replaceAll('}', '\\u007d');
	const template = `={{ $(${name}).first().json.sessionId }}`;
	const key = resolveText('Session ID', template, input, { optional: 'ifEmptyOrFailing' });
	if (!key) throw noSessionId(ctx, input);
	return key;
}

/** For an error about a Session Key behind a trigger that needs none. */
export function defaultKeyAdvice(ctx: NodeContext, itemIndex: number): string | undefined {
	const report = reportOn(ctx, itemIndex);
	return (
		report &&
		`Behind "${report.trigger}" the memory needs no key, if you set Session ID to "From the Trigger".`
	);
}
