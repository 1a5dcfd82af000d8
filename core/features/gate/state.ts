import { randomUUID } from 'node:crypto';

import type { Events } from '../../lifecycle/events';
import { type DefinedDocument, defineDocument, UNAFFECTED } from '../../lifecycle/kinds';
import type { AttachedFile } from '../../messages/attached-files';
import { cutToChars } from '../../messages/tokens';
import type { Scope } from '../../scope/scope';
import { expiresAfter } from '../../storage/documents';
import { Transaction } from '../../storage/transaction';
import { type Reading, update, type Updated } from '../../storage/update';
import { isoOf } from '../../text/time';
import { Authors } from '../../users/authors';
import type { JsonObject } from '../../util/json';
import { Failure, listAsOpenNow } from './failure';
import { storableFields } from './fields';
import { SEEN_DOCUMENTS } from './seen';
import { fitsHistory } from './size';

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
	/** The names of its files, and where their contents are stored. */
	uploads?: AttachedFile[];
	/** The digest of its message ID. */
	id?: string;
	/** The execution that brought it, and those that brought its edits. They hold its words too. */
	receivedIn?: string[];
	/** It is in the history already, because a colleague wrote after it or its execution failed. */
	isRecorded?: true;
}

export interface Arrival extends GateMessage {
	token: string;
	/** The sender's own time for it. */
	sentAt?: number;
	fields: JsonObject;
	/** The host's descriptions of its files, by name. */
	files?: JsonObject;
	/** It is the last message of a full burst, which waits for its turn. */
	fillsBurst?: true;
	/** When the execution that waits with it last showed that it is alive. */
	heartbeatAt?: number;
}

/** A burst that has left Ready. Later ones wait while it lasts. */
export interface Lease {
	token: string;
	until: number;
	/** The IDs of the execution that holds it, and of its sub-workflows' that use the conversation. */
	executions?: string[];
	/** When it left, on the clock that dates its execution's messages. The store's may differ a little. */
	leftAt?: number;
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
	/** The execution that has stored its answer, which is yet to pass the reply gate. */
	answeredIn?: string;
}

export interface GateState {
	/** New whenever the document has to be made afresh, as after its conversation was cleared. */
	epoch: string;
	/** In order of arrival. */
	burst: Arrival[];
	/** The token of the message whose execution waits for the last burst. */
	waiter?: string;
	leases: Lease[];
	/** The leases whose messages went into the history before their answer did. */
	recorded: string[];
	/** The executions that stored an answer, and then ended or were put to wait before their reply gate. */
	stoppedBeforeReplyGate?: string[];
	/** When the latest burst left. */
	releasedAt?: number;
	/** How many replies in a row were held back because the customer wrote again. */
	superseded?: number;
}

/** Format 2 gave a lease its messages only once an agent had taken it up, and had no `recorded`. */
interface StoredState extends Omit<GateState, 'leases' | 'recorded'> {
	leases: Array<
		Omit<Lease, 'messages'> & { messages?: GateMessage[]; answering?: { messages: GateMessage[] } }
	>;
	recorded?: string[];
}

/** How much the history gets of a message that is too large for it. */
const KEPT_CHARS = 10_000;

/** Format 2 let in a message of any size, and one that the history refuses would hold up all later ones. */
function fitted<Said extends GateMessage>(said: Said): Said {
	return fitsHistory(said.text) ? said : { ...said, text: cutToChars(said.text, KEPT_CHARS) };
}

function upgrade(stored: StoredState): GateState {
	const leases = stored.leases.map(
		({ answering, messages = answering?.messages ?? [], ...lease }) => ({
			...lease,
			messages: messages.map(fitted),
		}),
	);
	return { recorded: [], ...stored, burst: stored.burst.map(fitted), leases };
}

/** All that the gate holds: what waits, and what an agent is answering. */
export function messagesIn({ burst, leases }: GateState): Array<GateMessage | Arrival> {
	return [...leases.flatMap(({ messages }) => messages), ...burst];
}

function removeMessagesOfUser(tx: Transaction, event: Events['userErased']): void {
	if (!tx.has(Gate)) return;
	const { userId, leavesNoMessage } = event;
	const state = tx.edit(Gate);
	const isKept = ({ user }: GateMessage) => user !== userId;
	state.burst = state.burst.filter(isKept);
	for (const lease of state.leases) {
		lease.users = lease.users?.filter((id) => id !== userId);
		lease.messages = lease.messages.filter(isKept);
	}
	// They were erased during their first turn, so nothing else would remove these.
	if (leavesNoMessage && messagesIn(state).length === 0)
		for (const document of [Gate, ...SEEN_DOCUMENTS]) tx.remove(document);
}

function renameUser(tx: Transaction, { fromId, into }: Events['userMerged']): void {
	if (!tx.has(Gate)) return;
	const state = tx.edit(Gate);
	for (const said of messagesIn(state).filter(({ user }) => user === fromId))
		Object.assign(said, { user: into.id, userGeneration: into.generation });
	for (const lease of state.leases)
		lease.users = lease.users?.map((id) => (id === fromId ? into.id : id));
}

/** In another n8n, the same IDs name other executions, which an erasure would then have deleted. */
function withoutExecutions(state: GateState): GateState {
	const copy = structuredClone(state);
	for (const said of messagesIn(copy)) delete said.receivedIn;
	delete copy.stoppedBeforeReplyGate;
	return copy;
}

export const Gate: DefinedDocument<GateState> = defineDocument<GateState>({
	name: 'gate',
	home: 'conversation',
	empty: () => ({ epoch: randomUUID(), burst: [], leases: [], recorded: [] }),
	upgrade,
	lifetime: expiresAfter(KEPT_MS),
	// A second import must not bring back the messages that have been answered since the first.
	transfer: { translate: withoutExecutions, join: (own) => own, afterImport: listAsOpenNow },
	on: {
		trimmed: UNAFFECTED,
		edited: UNAFFECTED,
		overridden: UNAFFECTED,
		forgotten: UNAFFECTED,
		userErased: removeMessagesOfUser,
		conversationLinked: UNAFFECTED,
		userMerged: renameUser,
	},
	pendingUsers(read) {
		const state = Gate.from(read);
		const beingAnswered = state.leases.flatMap(({ users = [] }) => users);
		return [...beingAnswered, ...messagesIn(state).flatMap(({ user }) => user ?? [])];
	},
	exported: (read, { user, isTheirs }) => ({
		waiting: messagesIn(Gate.from(read))
			.filter((said) => isTheirs || said.user === user.id)
			.map((said) => ({
				text: said.text,
				at: isoOf(said.at),
				...('fields' in said && { fields: storableFields(said.fields) }),
			})),
	}),
});

/** Updates the gate's state. What it reads is enough to add messages to the history in the same commit. */
export function updateGate<Result>(
	scope: Scope,
	reading: Partial<Reading>,
	change: (tx: Transaction) => Result | Promise<Result>,
): Promise<Updated<Result>> {
	const documents = [Gate, Authors, Failure, ...(reading.documents ?? [])];
	return update(scope.session, { ...reading, documents }, (tx) => {
		// A conversation that is about to expire would take the waiting messages with it.
		tx.renewLifetime(scope.retention.ttlSeconds || undefined);
		return change(tx);
	});
}
