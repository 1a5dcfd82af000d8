import type { Clash, Delivery } from '../nodes/MemoryInbox/protocol';

/** A reply or a note that has left the box, and is not in the history yet. */
export interface Outgoing {
	/** Its idempotency key, so that a second try after a lost answer cannot send it twice. */
	id: string;
	text: string;
	kind: 'reply' | 'note';
	author: string;
	seenUntil?: number;
	isConfirmed?: boolean;
	/** It is 'slow' once its workflow has run for long, and 'refused' when its request failed. */
	state: 'queued' | 'slow' | 'refused' | 'clash' | Exclude<Delivery, 'sent'>;
	problem?: string;
	clash?: Clash;
}

export interface Draft {
	text: string;
	kind: Outgoing['kind'];
	outbox: Outgoing[];
}
