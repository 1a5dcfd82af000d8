import { randomUUID } from 'node:crypto';

import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../documents';
import type { JsonObject } from '../json';
import type { Snapshot } from '../stores/contract';

export const GATE = 'gate';

/** How long messages wait for the user's next one, once their execution has died. */
const KEPT_MS = 30 * 86_400_000;

/** What the history needs of a message. */
export interface Said {
	text: string;
	/** When it arrived, on the store's clock. */
	at: number;
	user?: string;
}

export interface Arrival extends Said {
	token: string;
	/** The sender's own time for it. */
	sentAt?: number;
	fields: JsonObject;
}

/** A burst that has left Ready. Later ones wait while it lasts. */
export interface Lease {
	token: string;
	until: number;
	/** Set once an agent has taken it up. Its answer will lie at `from` or later. */
	answering?: { from: string; messages: Said[] };
}

export interface GateState {
	/** New whenever the document has to be made afresh, as after its conversation was cleared. */
	epoch: string;
	/** In order of arrival. The execution that brought the last one waits for them all. */
	burst: Arrival[];
	leases: Lease[];
}

export function gateIn(snapshot: Snapshot): GateState {
	return jsonIn<GateState>(snapshot, GATE) ?? { epoch: randomUUID(), burst: [], leases: [] };
}

/** Writes the state, unless it or one of the other documents has changed since the snapshot. */
export function gateChanges(
	snapshot: Snapshot,
	state: GateState,
	...others: string[]
): DocumentChanges {
	return {
		expect: { generation: snapshot.generation, documents: versionsIn(snapshot, GATE, ...others) },
		put: { [GATE]: jsonDocument(state, { expiresAt: snapshot.now + KEPT_MS }) },
	};
}

/** Takes one user's messages out of a gate that others share. The snapshot must have read `GATE`. */
export function dropWaitingOf(snapshot: Snapshot, userId: string): DocumentChanges | undefined {
	if (!snapshot.documents.has(GATE)) return undefined;
	const state = gateIn(snapshot);
	const isKept = ({ user }: Said) => user !== userId;
	for (const { answering } of state.leases) {
		if (answering) answering.messages = answering.messages.filter(isKept);
	}
	return gateChanges(snapshot, { ...state, burst: state.burst.filter(isKept) });
}
