// Messages that reach one conversation's gate together share a commit. Each on its own would conflict
// with all the others, and a platform that delivers its backlog brings hundreds.
import { randomUUID } from 'node:crypto';

import { listUnder } from '../../conversation/turn-start';
import { commitOf, CONFLICT, untilCommitted } from '../../storage/documents';
import type { CacheKind } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import { AUTHORS, authorsIn } from '../../users/authors';
import { followMerge } from '../../users/merged-keys';
import { type Departure, isFull, release } from './burst';
import { commitGate, takeLapsed } from './commit';
import { storableFields } from './fields';
import { PAUSE } from '../hand-off/pause';
import { idDigest, Seen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { type Arrival, GATE, gateChanges, gateIn, type GateMessage, type GateState } from './state';
import { wake } from './wake';

export interface Incoming extends Pick<
	Arrival,
	'text' | 'sentAt' | 'fields' | 'attachment' | 'files'
> {
	messageId?: string;
	/** The same for each try of one execution's item. */
	token?: string;
}

/** A message that is safe in the store, and all that waited before it. */
export interface Waiter extends Pick<GateState, 'epoch' | 'burst'> {
	exit?: undefined;
	token: string;
	generation: string;
}

interface Queued {
	scope: Scope;
	message: Omit<Arrival, 'at'>;
	resolve(entry: Departure | Waiter): void;
	reject(error: unknown): void;
}

/** Stored as part of the user's own text. So it is no notice, which would be escaped there. */
const EDITED = '[Changed an earlier message to:]';

const QUEUES: CacheKind<Queued[]> = { maxBytes: 2 ** 22 };

/**
 * Puts a message into the burst. An edit replaces its original if that still waits, and joins the burst
 * if that is being answered. Any other edit is given back, to be stored without an answer.
 */
function place(state: GateState, message: Arrival, isEdit: boolean): GateMessage | undefined {
	const isOriginal = ({ id, user, isRecorded }: Arrival) =>
		id === message.id && user === message.user && !isRecorded;
	const original = isEdit ? state.burst.find(isOriginal) : undefined;
	const said = isEdit && !original ? { ...message, text: `${EDITED} ${message.text}` } : message;
	const isOpen = state.leases.some(({ ids = [] }) => ids.some((id) => id === message.id));
	if (isEdit && !original && !isOpen) return said;
	if (original) {
		const { sentAt, files } = original;
		state.burst[state.burst.indexOf(original)] = { ...said, sentAt, files: said.files ?? files };
	} else {
		state.burst.push(said);
	}
	state.waiter = message.token;
	return undefined;
}

/** Takes in as many as fit into the burst, with one commit, and gives what became of each. */
async function admit(scope: Scope, queue: Queued[]) {
	const snapshot = await scope.session.read({
		documents: [GATE, PAUSE, ...SEEN_DOCUMENTS, AUTHORS],
	});
	const { now, generation } = snapshot;
	const [state, seen] = [gateIn(snapshot), new Seen(snapshot)];
	const authors = new Map<string | undefined, Pick<GateMessage, 'user' | 'userGeneration'>>();
	async function authorOf(own: Scope) {
		const { user } = own;
		const given = user?.id;
		if (user && !authors.has(given)) {
			const shelf = await followMerge(own, user);
			// So that erasing the user finds the message, also before their first turn has listed it.
			if (!authorsIn(snapshot)?.ids.includes(user.id)) await listUnder(own, [user.id], now);
			authors.set(given, { user: user.id, userGeneration: shelf.generation });
		}
		return authors.get(given);
	}

	const entries: Array<Departure | Waiter> = [];
	const forHistory = await takeLapsed(scope, state, now);
	let hasNews = forHistory.length > 0;
	for (const { scope: own, message } of queue) {
		const { token, id, text } = message;
		const isRetry = state.burst.some((waiting) => waiting.token === token);
		const status = isRetry ? undefined : seen.add(id, text);
		if (status === 'duplicate') {
			entries.push({ exit: 'skipped', reason: 'duplicate' });
			continue;
		}
		hasNews ||= !isRetry;
		const correction =
			status && place(state, { ...message, at: now, ...(await authorOf(own)) }, status === 'edit');
		if (correction) {
			forHistory.push(correction);
			entries.push({ exit: 'skipped', reason: 'edited' });
		} else if (isFull(state.burst)) {
			const departure = await release(own, snapshot, state, {
				changes: seen.changes(),
				forHistory,
			});
			return departure === CONFLICT ? CONFLICT : [...entries, departure];
		} else {
			entries.push({ token, generation, epoch: state.epoch, burst: [...state.burst] });
		}
	}
	const changes = commitOf(gateChanges(snapshot, state), seen.changes());
	return !hasNews || (await commitGate(scope, forHistory, changes)) ? entries : CONFLICT;
}

async function drain(queue: Queued[]): Promise<void> {
	for (let first = queue[0]; first; first = queue[0]) {
		const { scope } = first;
		try {
			const entries = await untilCommitted(() => admit(scope, [...queue]));
			wake(scope);
			for (const entry of entries) queue.shift()?.resolve(entry);
		} catch (error) {
			for (const queued of queue.splice(0)) queued.reject(error);
		}
	}
}

/** Adds a message to its session's burst. A duplicate, and a burst that is now full, leave at once. */
export async function arrive(scope: Scope, incoming: Incoming): Promise<Departure | Waiter> {
	const { messageId, token = randomUUID(), ...given } = incoming;
	const id = messageId ? idDigest(messageId) : undefined;
	const message = { ...given, fields: storableFields(given.fields), token, id };
	checkSize(message);
	const queues = scope.runtime.cache(QUEUES);
	const queue = queues.get(scope.session.id) ?? [];
	queues.set(scope.session.id, queue);
	return await new Promise((resolve, reject) => {
		if (queue.push({ scope, message, resolve, reject }) === 1) void drain(queue);
	});
}
