// What the memory and the gate need to know of a messaging service.
import type { Route } from '../../../core/scope/scope';
import type { JsonObject } from '../../../core/util/json';

/** One conversation on a channel. */
export interface Chat {
	/** The Session Key. */
	key: string;
	/** Where the channel's node sends a reply to. */
	replyTo: string;
	/** The Telegram topic or the Slack thread that the message was written in. */
	replyThread?: string;
	/** The person in a private chat. A group has no user. */
	user?: { key: string; name?: string };
}

/** One thing that a trigger reports. */
export interface ChannelEvent {
	/**
	 * An `echo` is a bot's own message, a `status` is a delivery report, and `failed` is the report that a reply
	 * did not arrive.
	 */
	kind: 'message' | 'echo' | 'status' | 'failed';
	/** Missing if the payload does not say whose conversation it is. */
	chat?: Chat;
	/** An edit has the ID of the message that it changes. */
	id?: string;
	text?: string;
	/** A word for what came with the message, such as "photo". */
	attachment?: string;
	/** When it was sent or last edited, in seconds since 1970. */
	sentAt?: string;
	/** For an edit, when the message that it changes was sent. */
	originalSentAt?: string;
	/** Where an item holds several events, the fields that cut it down to this one. */
	ownFields?: JsonObject;
}

export interface Channel {
	name: Route['channel'];
	/** The type of n8n's trigger node. */
	trigger: string;
	eventsIn(item: JsonObject): ChannelEvent[];
	/** For a trigger that gives several messages at once, the IDs of those that a later item still holds. */
	idsIn?(item: JsonObject): unknown[];
}

/** A payload's text or number as text. Anything else, and blank text, is undefined. */
export function textIn(value: unknown): string | undefined {
	const isText = typeof value === 'string' && value.trim() !== '';
	return isText || typeof value === 'number' ? String(value) : undefined;
}

/** Joins the values that are there. */
export function joined(separator: string, ...values: unknown[]): string | undefined {
	return values.flatMap((value) => textIn(value) ?? []).join(separator) || undefined;
}
