import type { Route } from '../../core/scope/scope';

/** What an item of a gate or of the inbox tells the channel's send node. */
export type ReplyFields = {
	replyTo: string | null;
	replyThread?: string;
};

export function replyFields({ replyTo, replyThread }: Partial<Route> = {}): ReplyFields {
	return { replyTo: replyTo ?? null, ...(replyThread && { replyThread }) };
}
