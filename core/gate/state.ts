import { randomUUID } from 'node:crypto';

import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../documents';
import type { JsonObject } from '../json';
import { type ConversationKind, GOES, type Read, STAYS } from '../lifecycle/registry';
import { isoOf } from '../messages/time';
import type { Snapshot } from '../stores/contract';
import { storableFields } from './fields';

export const GATE = 'gate';

/** How long messages wait for the user's next one, once their execution has died. */
const KEPT_MS = 30 * 86_400_000;

/** What the history needs of a message. */
export interface Said {
	text: string;
	/** When it arrived, on the store's clock. */
	at: number;
	user?: string;
	/** That of the user's shelf when it arrived, which shows a later erasure. */
	userGeneration?: string;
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
	/** Whose messages it has. */
	users?: string[];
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

export function gateIn(snapshot: Read): GateState {
	return jsonIn<GateState>(snapshot, GATE) ?? { epoch: randomUUID(), burst: [], leases: [] };
}

function putting({ now }: Read, state: GateState): DocumentChanges {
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
	return { expect, ...putting(snapshot, state) };
}

/** All that the gate holds: what waits, and what an agent is answering. */
function messagesIn({ burst, leases }: GateState): Array<Said | Arrival> {
	return [...leases.flatMap(({ answering }) => answering?.messages ?? []), ...burst];
}

export const WAITING_MESSAGES: ConversationKind = {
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
				const isKept = ({ user }: Said) => user !== userId;
				for (const lease of state.leases) {
					lease.users = lease.users?.filter((id) => id !== userId);
					if (lease.answering) lease.answering.messages = lease.answering.messages.filter(isKept);
				}
				return putting(read, { ...state, burst: state.burst.filter(isKept) });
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
				return putting(read, state);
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
