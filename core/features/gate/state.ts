import { randomUUID } from 'node:crypto';

import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../../storage/documents';
import type { JsonObject } from '../../util/json';
import { type ConversationKind, GOES, type Read, STAYS } from '../../lifecycle/registry';
import { isoOf } from '../../text/time';
import type { Snapshot } from '../../storage/contract';
import { storableFields } from './fields';

export const GATE = 'gate';

/** How long messages wait for the user's next one, once their execution has died. */
const KEPT_MS = 30 * 86_400_000;

/** What the history needs of a message. */
export interface GateMessage {
	/** Its ID. A burst that had left the gate before format 4 has none. */
	token?: string;
	text: string;
	/** When it arrived, on the store's clock. */
	at: number;
	user?: string;
	/** The generation of the user's shelf when it arrived. A different one later shows an erasure. */
	userGeneration?: string;
	/** What came with it, such as "photo". `text` names it too. */
	attachment?: string;
	/** It is in the history already, because a colleague wrote after it. */
	isRecorded?: true;
}

export interface Arrival extends GateMessage {
	token: string;
	/** The sender's own time for it. */
	sentAt?: number;
	fields: JsonObject;
	/** The host's descriptions of its files, by name. */
	files?: JsonObject;
	/** The digest of its message ID. */
	id?: string;
}

/** A burst that has left Ready. Later ones wait while it lasts. */
export interface Lease {
	token: string;
	until: number;
	/** The IDs of the execution that holds it, and of its sub-workflows' that use the conversation. */
	executions?: string[];
	/** Whose messages it has. */
	users?: string[];
	/** The digests of their IDs. */
	ids?: string[];
	/** Its messages that are not in the history yet. The commit that stores them removes them here. */
	messages: GateMessage[];
	/** An agent is answering them, so no other branch has handled them. */
	isTakenUp?: true;
	/** A colleague has answered meanwhile, under a pause. */
	isTakenOver?: true;
}

export interface GateState {
	/** New whenever the document has to be made afresh, as after its conversation was cleared. */
	epoch: string;
	/** In order of arrival. */
	burst: Arrival[];
	/** The token of the message whose execution waits for them all. */
	waiter?: string;
	leases: Lease[];
	/** The leases whose messages went into the history before their answer did. */
	recorded: string[];
	/** When the latest burst left. */
	releasedAt?: number;
	/** How many replies in a row were held back because the customer wrote again. */
	superseded?: number;
}

/** Format 2 gave a lease its messages only once an agent had taken it up. */
interface StoredState extends Omit<GateState, 'leases' | 'recorded'> {
	leases: Array<
		Omit<Lease, 'messages'> & { messages?: GateMessage[]; answering?: { messages: GateMessage[] } }
	>;
	recorded?: string[];
}

export function gateIn(snapshot: Read): GateState {
	const stored = jsonIn<StoredState>(snapshot, GATE) ?? {
		epoch: randomUUID(),
		burst: [],
		leases: [],
	};
	const leases = stored.leases.map(({ answering, messages, ...lease }) => ({
		...lease,
		messages: messages ?? answering?.messages ?? [],
	}));
	return { recorded: [], ...stored, leases };
}

export function waiterOf({ burst, waiter }: GateState): string | undefined {
	return (burst.find(({ token }) => token === waiter) ?? burst.at(-1))?.token;
}

function gateDocument({ now }: Read, state: GateState): DocumentChanges {
	return { put: { [GATE]: jsonDocument(state, { expiresAt: now + KEPT_MS }) } };
}

/** Writes the state, unless it or one of the other documents has changed since the snapshot. */
export function gateChanges(
	snapshot: Snapshot,
	state: GateState,
	...others: string[]
): DocumentChanges {
	const { generation, revision } = snapshot;
	const expect = { generation, revision, documents: versionsIn(snapshot, GATE, ...others) };
	return { expect, ...gateDocument(snapshot, state) };
}

/** All that the gate holds: what waits, and what an agent is answering. */
export function messagesIn({ burst, leases }: GateState): Array<GateMessage | Arrival> {
	return [...leases.flatMap(({ messages }) => messages), ...burst];
}

export const GATE_KIND: ConversationKind = {
	name: 'Messages at the gate',
	home: 'conversation',
	holds: 'anyone',
	documents: [GATE],
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: STAYS,
		overridden: STAYS,
		deleted: GOES,
		forgotten: STAYS,
		userErased: {
			fate: 'part goes',
			changes({ read }, { userId }) {
				if (!read.documents.has(GATE)) return undefined;
				const state = gateIn(read);
				const isKept = ({ user }: GateMessage) => user !== userId;
				for (const lease of state.leases) {
					lease.users = lease.users?.filter((id) => id !== userId);
					lease.messages = lease.messages.filter(isKept);
				}
				return gateDocument(read, { ...state, burst: state.burst.filter(isKept) });
			},
		},
		conversationLinked: STAYS,
		userMerged: {
			fate: 'follows',
			changes({ read }, { fromId, into }) {
				if (!read.documents.has(GATE)) return undefined;
				const state = gateIn(read);
				for (const said of messagesIn(state).filter(({ user }) => user === fromId))
					Object.assign(said, { user: into.id, userGeneration: into.generation });
				for (const lease of state.leases)
					lease.users = lease.users?.map((id) => (id === fromId ? into.id : id));
				return gateDocument(read, state);
			},
		},
	},
	pendingUsers(read) {
		const state = gateIn(read);
		const underWay = state.leases.flatMap(({ users = [] }) => users);
		return [...underWay, ...messagesIn(state).flatMap(({ user }) => user ?? [])];
	},
	exported: async ({ read, user, isTheirs }) => ({
		waiting: messagesIn(gateIn(read))
			.filter((said) => isTheirs || said.user === user.id)
			.map((said) => ({
				text: said.text,
				at: isoOf(said.at),
				...('fields' in said && { fields: storableFields(said.fields) }),
			})),
	}),
};
