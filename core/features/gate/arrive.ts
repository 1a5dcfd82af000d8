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
import { recordRoute, ReplyRoute } from '../hand-off/route';
import { type Departure, isFull, leavesAt, MAX_BURST_BYTES, release } from './burst';
import { listAsOpen, listAsOpenAfterCommit } from './failure';
import { storableFields } from './fields';
import { asCorrection, placeAgain, placeEdit, placeNew } from './place';
import { idDigest, isLateEdit, recordSeen, SEEN_DOCUMENTS } from './seen';
import { checkSize } from './size';
import { type Arrival, Gate, type GateMessage, type GateState, updateGate } from './state';
import { storeInHistory, takeLapsed } from './unanswered';
import { openBurst } from './waiters';
import { wake } from './wake';

export interface Incoming extends Pick<
	Arrival,
	'text' | 'sentAt' | 'fields' | 'attachment' | 'files'
> {
	messageId?: string;
	/** Where the channel says that it is an edit, the sender's time for the message that it changes. */
	originalSentAt?: number;
	/** The files of its item. */
	uploads?: Upload[];
	/** The same for each try of one execution's item, and for n8n's Retry of it. */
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
	/** It is an edit, also if its ID is not known. */
	isEdit: boolean;
	uploads: ReadUpload[];
	/** Looked up beside the gate's own read. */
	author: Promise<Author>;
	resolve(entry: Departure | Waiter): void;
	reject(error: unknown): void;
}

const QUEUES: CacheKind<Queued[]> = { maxBytes: 2 ** 22 };

async function authorOf(scope: Scope): Promise<Author> {
	const { user } = scope;
	if (!user) return {};
	const shelf = await followMerge(scope, user);
	return { user: user.id, userGeneration: shelf.generation };
}

/** A message that is tried again shows that its first try has failed, though that may still hold a lease. */
function expireLeasesOfRetries(tx: Transaction, queue: Queued[]): void {
	const tokens = new Set<string | undefined>(queue.map(({ message }) => message.token));
	for (const lease of tx.get(Gate).leases)
		if (lease.messages.some(({ token }) => tokens.has(token))) lease.until = tx.now;
}

/** Closes the last burst if it is full. Gives whether it can leave at once. */
function closeIfFull(tx: Transaction, said: Arrival): boolean {
	const state = tx.get(Gate);
	if (state.burst.at(-1) !== said || !isFull(openBurst(state))) return false;
	said.fillsBurst = true;
	if (leavesAt(tx, state.burst.length, { quietMs: 0, maxWaitMs: 0 }) <= tx.now) return true;
	// Its own execution waits with the whole item, and every poll would read a stored copy.
	if (JSON.stringify(said.fields).length >= MAX_BURST_BYTES) said.fields = {};
	return false;
}

/** Takes in messages until a full burst leaves, and gives what became of each. */
async function admit(
	tx: Transaction,
	scope: Scope,
	queue: Queued[],
): Promise<Array<Departure | Waiter>> {
	const { now, generation } = tx.read;
	const outcomes: Array<Departure | Waiter> = [];
	expireLeasesOfRetries(tx, queue);
	const unanswered = await takeLapsed(tx, scope);
	const listed = new Set(tx.get(Authors)?.ids);
	for (const { scope: own, message, isEdit, uploads: given, author } of queue) {
		const seen = recordSeen(tx, message);
		const status = seen === 'new' && isEdit ? 'edit' : seen;
		const { user, userGeneration } = await author;
		const isNew = status !== 'duplicate';
		const uploads = isNew && given.length > 0 ? keepUploads(tx, own, given, user) : undefined;
		const receivedIn = own.execution === undefined ? undefined : [own.execution];
		const arrival = { ...message, at: now, user, userGeneration, uploads, receivedIn };
		const said = { new: placeNew, edit: placeEdit, duplicate: placeAgain }[status](tx, arrival);
		if (!said && !isNew) {
			outcomes.push({ exit: 'skipped', reason: 'duplicate' });
			continue;
		}
		if (user !== undefined && !listed.has(user)) {
			// Erasing the user must find the message, also before their first turn has listed the conversation.
			await listUnder(own, [user], now);
			listed.add(user);
		}
		if (!said) {
			unanswered.push(asCorrection(arrival));
			outcomes.push({ exit: 'skipped', reason: 'edited' });
			continue;
		}
		listAsOpen(tx, scope);
		recordRoute(tx, own);
		const { epoch, burst } = tx.get(Gate);
		if (closeIfFull(tx, said)) {
			outcomes.push(await release(tx, own, burst.length, unanswered.splice(0)));
			listAsOpenAfterCommit(tx, scope);
			return outcomes;
		}
		outcomes.push({ token: said.token, generation, epoch, burst: [...burst] });
	}
	await storeInHistory(tx, scope, unanswered);
	if (unanswered.length > 0) listAsOpenAfterCommit(tx, scope);
	return outcomes;
}

async function drain(queue: Queued[]): Promise<void> {
	for (let first = queue[0]; first; first = queue[0]) {
		const { scope } = first;
		try {
			const reading = { documents: [Pause, KeptFiles, ReplyRoute, ...SEEN_DOCUMENTS] };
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

/** Adds a message to its conversation's burst. A duplicate leaves at once, and so does a full burst whose turn it is. */
export async function arrive(scope: Scope, incoming: Incoming): Promise<Departure | Waiter> {
	const {
		messageId,
		originalSentAt,
		token = randomUUID(),
		uploads: unread = [],
		...given
	} = incoming;
	// Without a message ID, the token still tells a Retry from a new message.
	const knownAs = messageId || incoming.token;
	const id = knownAs ? idDigest(knownAs) : undefined;
	const message = { ...given, fields: storableFields(given.fields), token, id };
	checkSize(message);
	const isEdit = isLateEdit(given.sentAt, originalSentAt);
	const uploads = unread.length > 0 ? await readUploads(scope, unread) : [];
	const author = authorOf(scope);
	// The message gets the error when its turn in the queue comes.
	author.catch(() => {});
	const queues = scope.runtime.cache(QUEUES);
	const queue = queues.get(scope.session.id) ?? [];
	queues.set(scope.session.id, queue);
	return await new Promise((resolve, reject) => {
		if (queue.push({ scope, message, isEdit, uploads, author, resolve, reject }) === 1)
			void drain(queue);
	});
}
