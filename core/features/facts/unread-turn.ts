// A turn that the facts model has yet to read.
import type { Origin } from '../../lifecycle/events';
import type { Retention } from '../../scope/scope';
import type { FromWorkflow } from '../../users/workflows';

export interface UnreadTurn extends Origin, FromWorkflow {
	at: number;
	/** Where it was stored, as text, for a turn that is far from its conversation's end. An edit may have moved it. */
	near?: string;
	/** Set when its message may expire or be trimmed before the model's next regular call. */
	expiry?: 'soon' | 'later';
}

/** Messages that can expire within so many seconds or turns are read at once, and not five turns later. */
const SOON = { seconds: 7 * 86_400, turns: 5 };

export function expiryUnder({ ttlSeconds, maxTurns }: Retention): UnreadTurn['expiry'] {
	const isSoon = (ttlSeconds || Infinity) <= SOON.seconds || (maxTurns || Infinity) <= SOON.turns;
	return isSoon ? 'soon' : ttlSeconds ? 'later' : undefined;
}
