// Messages that reach one conversation's gate together share a commit. Each on its own would conflict
// with all the others, and a platform that delivers its backlog brings hundreds.
import { randomUUID } from 'node:crypto';

import { listUnder } from '../../conversation/turn-start';
import type { CacheKind } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import { Transaction } from '../../storage/transaction';
import { resultOf } from '../../storage/update';
import { Authors } from '../../users/authors';
import { followMerge } from '../../users/merged-keys';
import { keepUploads, type ReadUpload, readUploads, type Upload } from '../files/keep';
import { KeptFiles } from '../files/stored';
import { Pause } from '../hand-off/pause';
import { type Departure, isFull, release } from './burst';
import { storableFields } from './fields';
import { idDigest, recordSeen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { type Arrival, Gate, type GateMessage, type GateState, updateGate } from './state';
import { storeInHistory, takeLapsed } from './unanswered';
import { wake } from './wake';

export interface Incoming extends Pick<
	Arrival,
	'text' | 'sentAt' | 'fields' | 'attachment' | 'files'
> {
	messageId?: string;
	/** The files of its item. */
	uploads?: Upload[];
	/** The same for each try of one execution's item. */
	token?: string;
}

/** A message that is safe in the store, and all that waited before it. */
export interface Waiter extends Pick<GateState, 'epoch' | 'burst'> {
	exit?: undefined;
	token: string;
	generation: string;
}

type Author = Pick<GateMessage, 'user' | 'userGeneration'>;

interface Queued {
	scope: Scope;
	message: Omit<Arrival, 'at'>;
	uploads: ReadUpload[];
	/** Looked up beside the gate's own read. */
	author: Promise<Author>;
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
		const { sentAt, files, uploads } = original;
		state.burst[state.burst.indexOf(original)] = {
			...said,
			sentAt,
			files: said.files ?? files,
			uploads: said.uploads ?? uploads,
		};
	} else {
		state.burst.push(said);
	}
	state.waiter = message.token;
	return undefined;
}

async function authorOf(scope: Scope): Promise<Author> {
	const { user } = scope;
	if (!user) return {};
	const shelf = await followMerge(scope, user);
	return { user: user.id, userGeneration: shelf.generation };
}

/** Takes in as many as fit into the burst, and gives what became of each. */
async function admit(
	tx: Transaction,
	scope: Scope,
	queue: Queued[],
): Promise<Array<Departure | Waiter>> {
	const { now, generation } = tx.read;
	const outcomes: Array<Departure | Waiter> = [];
	const unanswered = await takeLapsed(tx, scope);
	const listed = new Set(tx.get(Authors)?.ids);
	for (const { scope: own, message, uploads: given, author } of queue) {
		const { token, id, text } = message;
		const isRetry = tx.get(Gate).burst.some((waiting) => waiting.token === token);
		const status = isRetry ? undefined : recordSeen(tx, id, text);
		if (status === 'duplicate') {
			outcomes.push({ exit: 'skipped', reason: 'duplicate' });
			continue;
		}
		const { user, userGeneration } = await author;
		if (user !== undefined && !listed.has(user)) {
			// Erasing the user must find the message, also before their first turn has listed the conversation.
			await listUnder(own, [user], now);
			listed.add(user);
		}
		const uploads = status && given.length > 0 ? keepUploads(tx, own, given, user) : undefined;
		const correction =
			status &&
			place(
				tx.edit(Gate),
				{ ...message, at: now, user, userGeneration, uploads },
				status === 'edit',
			);
		const { epoch, burst } = tx.get(Gate);
		if (correction) {
			unanswered.push(correction);
			outcomes.push({ exit: 'skipped', reason: 'edited' });
		} else if (isFull(burst)) {
			return [...outcomes, await release(tx, own, unanswered)];
		} else {
			outcomes.push({ token, generation, epoch, burst: [...burst] });
		}
	}
	await storeInHistory(tx, scope, unanswered);
	return outcomes;
}

async function drain(queue: Queued[]): Promise<void> {
	for (let first = queue[0]; first; first = queue[0]) {
		const { scope } = first;
		try {
			const reading = { documents: [Pause, KeptFiles, ...SEEN_DOCUMENTS] };
			const entries = resultOf(
				await updateGate(scope, reading, (tx) => admit(tx, scope, [...queue])),
			);
			wake(scope);
			for (const entry of entries) queue.shift()?.resolve(entry);
		} catch (error) {
			for (const queued of queue.splice(0)) queued.reject(error);
		}
	}
}

/** Adds a message to its conversation's burst. A duplicate, and a burst that is now full, leave at once. */
export async function arrive(scope: Scope, incoming: Incoming): Promise<Departure | Waiter> {
	const { messageId, token = randomUUID(), uploads: unread = [], ...given } = incoming;
	const id = messageId ? idDigest(messageId) : undefined;
	const message = { ...given, fields: storableFields(given.fields), token, id };
	checkSize(message);
	const uploads = unread.length > 0 ? await readUploads(scope, unread) : [];
	const author = authorOf(scope);
	// A duplicate never asks for it, and any other message gets the error when it does.
	author.catch(() => {});
	const queues = scope.runtime.cache(QUEUES);
	const queue = queues.get(scope.session.id) ?? [];
	queues.set(scope.session.id, queue);
	return await new Promise((resolve, reject) => {
		if (queue.push({ scope, message, uploads, author, resolve, reject }) === 1) void drain(queue);
	});
}
