// Take Idle. Each call looks at the conversations that have changed since the last one, and lists them by
// the start of their silence. So its cost does not grow with the conversations that have long been over.
import { runsWaitSince, WaitingRuns } from '../conversation/waiting-runs';
import { Gate } from '../features/gate/state';
import { Pause } from '../features/hand-off/pause';
import { defineMetadata } from '../lifecycle/kinds';
import { isFromUser, kindOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import { activeDirectory, type StoreScope } from '../scope/scope';
import type { Listed } from '../storage/contract';
import { allIn } from '../storage/directories';
import { entriesBackFrom } from '../storage/paging';
import { readFrom, update } from '../storage/update';
import {
	type Overview,
	type Preview,
	PREVIEWS_AT_ONCE,
	previewsInBatches,
	previewsOf,
} from './overview';

const IDLE = 'idle ';

/** A message is stored a little after the time that it carries. */
const OVERLAP_MS = 120_000;
const MAX_NOTED = 20;

interface Taken {
	/** The start of the silence. */
	since: number;
	/** The values of Idle For under which it has been given out. */
	idleFor: number[];
	/** What these executions store is a follow-up, whatever its role. */
	executions: string[];
}

interface Progress {
	firstCall: number;
	/** Conversations that changed before this time have been looked at. */
	seenUpTo: number;
}

/** The silence that Take Idle last gave out for a conversation. */
export const IdleTaken = defineMetadata<Taken | undefined>({
	name: 'idleTaken',
	home: 'conversation',
	directory: IDLE,
	empty: () => undefined,
});

export const IdleProgress = defineMetadata<Progress | undefined>({
	name: 'idleProgress',
	home: 'namespace',
	empty: () => undefined,
});

const DOCUMENTS = [IdleTaken, Gate, WaitingRuns];

/** When the customer's or a colleague's last words were stored, with the bot's answer to them. */
async function silentSince({ store }: StoreScope, { listed, page }: Preview) {
	const followUps = IdleTaken.from(page)?.executions ?? [];
	let endOfSave: ReadEntry | undefined;
	for await (const entry of entriesBackFrom(store.sessionAt(listed.storedKey), page)) {
		const { message, saveId, execution = '' } = entry;
		if (!endOfSave || saveId === undefined || saveId !== endOfSave.saveId) endOfSave = entry;
		const isActivity = isFromUser(message) || (message && kindOf(message) === 'operator');
		if (isActivity && !followUps.includes(execution)) return Math.round(endOfSave.at ?? listed.at);
	}
	return undefined;
}

/** Paused, or with a customer's message that is not stored yet. */
function isBusy({ page, listTimes }: Preview, since: number): boolean {
	const { burst, leases } = Gate.from(page);
	return (
		listTimes.paused !== undefined ||
		burst.some(({ isRecorded }) => !isRecorded) ||
		leases.some(({ until }) => until > page.now) ||
		(runsWaitSince(page) ?? 0) > since
	);
}

/** Of all the callers that try this for one silence, one succeeds. */
async function take(scope: StoreScope, { listed, page }: Preview, since: number, idleFor: number) {
	const documents = [Pause, ...DOCUMENTS];
	const session = scope.store.sessionAt(listed.storedKey);
	const { result } = await update(session, { documents, loaded: page }, (tx) => {
		// Something has changed since the conversation was judged. The next call judges it again.
		if (tx.read !== page) return false;
		for (const document of documents) tx.dependOn(document);
		tx.expect({ newest: page.entries.at(-1)?.position });
		const earlier = tx.get(IdleTaken);
		tx.set(IdleTaken, {
			since,
			idleFor: [...(earlier?.since === since ? earlier.idleFor : []), idleFor].slice(-MAX_NOTED),
			executions: [...(earlier?.executions ?? []), scope.execution ?? []].flat().slice(-MAX_NOTED),
		});
		return true;
	});
	return result;
}

export interface IdleQuery {
	/** In seconds. */
	idleFor: number;
	limit: number;
}

/** Gives each conversation that has been silent so long, once for each silence. */
export async function takeIdle(scope: StoreScope, { idleFor, limit }: IdleQuery) {
	const { store, namespace } = scope;
	const name = IDLE + JSON.stringify([namespace, idleFor]);
	const shelf = store.shelf(name);
	const silences = store.directory(name);
	const read = await readFrom(shelf, { documents: [IdleProgress] });
	const now = Math.round(read.now);
	const dueIfSince = now - idleFor * 1000;
	const { firstCall = now, seenUpTo = dueIfSince } = IdleProgress.from(read) ?? {};

	/** The start of a silence that is still to be given out. */
	const openSilence = async (preview: Preview) => {
		const since = preview.overview && (await silentSince(scope, preview));
		if (since === undefined || since + idleFor * 1000 < firstCall) return undefined;
		const taken = IdleTaken.from(preview.page);
		return taken && taken.since >= since && taken.idleFor.includes(idleFor) ? undefined : since;
	};

	const active = store.directory(activeDirectory(namespace));
	const changed = await allIn(active, { since: seenUpTo - OVERLAP_MS });
	for await (const previews of previewsInBatches(scope, changed, DOCUMENTS)) {
		const open: Listed[] = [];
		for (const preview of previews) {
			const at = await openSilence(preview);
			if (at !== undefined) open.push({ ...preview.listed, at });
		}
		if (open.length > 0) await silences.raise(open);
	}
	await update(shelf, { documents: [IdleProgress], loaded: read }, (tx) => {
		// If another caller has stored its own progress meanwhile, that serves as well.
		if (tx.read === read) tx.set(IdleProgress, { firstCall, seenUpTo: now });
	});

	const conversations: Overview[] = [];
	let after: Listed | undefined = { at: dueIfSince + 1, storedKey: '' };
	while (after && conversations.length < limit) {
		const due: Listed[] = await silences.page({ after, limit: PREVIEWS_AT_ONCE });
		const over: Listed[] = [];
		for (const preview of await previewsOf(scope, due, DOCUMENTS)) {
			const since = await openSilence(preview);
			// One that has been given out leaves the directory here, at the next call.
			if (since === undefined || !preview.overview) over.push(preview.listed);
			else if (since > dueIfSince || isBusy(preview, since) || conversations.length >= limit)
				continue;
			else if (await take(scope, preview, since, idleFor)) conversations.push(preview.overview);
		}
		// A failure here must not lose what has been taken. The next call tries again.
		if (over.length > 0) await silences.remove(over).catch(() => {});
		after = due[PREVIEWS_AT_ONCE - 1];
	}
	return conversations;
}
