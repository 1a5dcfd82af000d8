// Finds the conversations that have failed. No code runs when a worker dies, so this is also where the
// messages that it left at the gate are noticed.
import { NEWEST_ENTRY } from '../conversation/append';
import { Failure, hasFailed, openConversations } from '../features/gate/failure';
import { Gate } from '../features/gate/state';
import { hasLapsed, recordLapsed } from '../features/gate/unanswered';
import { scopeAt, type StoreScope } from '../scope/scope';
import type { Listed } from '../storage/contract';
import { namesOf } from '../storage/documents';
import { NO_TEXT, OLDEST_ENTRY, type Page, readEntries } from '../storage/paging';
import { readFrom } from '../storage/update';
import { PREVIEWS_AT_ONCE } from './overview';

/** How many of the latest open conversations a list of any other state looks through. */
const MAX_SWEPT = 2000;

const DOCUMENTS = [Gate, Failure];

function isAtGate(page: Page): boolean {
	const { burst, leases } = Gate.from(page);
	return leases.length > 0 || burst.some(({ isRecorded }) => !isRecorded);
}

/** Stores what was abandoned in these conversations, unlists those that are well, and gives the failed ones. */
async function sweep(scope: StoreScope, open: Listed[]): Promise<Listed[]> {
	if (open.length === 0) return [];
	const entries = { ...OLDEST_ENTRY, end: 'newest' } as const;
	const query = { entries, documents: namesOf(DOCUMENTS) };
	const reads = await scope.store.readMany(open.map(({ storedKey }) => ({ storedKey, query })));
	const failed: Listed[] = [];
	const well: Listed[] = [];
	for (const [index, read] of reads.entries()) {
		const listed = open[index] as Listed;
		let page: Page = { ...read, entries: await readEntries(read.entries, NO_TEXT) };
		if (hasLapsed(Gate.from(page), page.now)) {
			const conversation = scopeAt(scope, listed.storedKey);
			// The node that lists is not the one that the customer wrote to.
			await recordLapsed({ ...conversation, user: undefined, userName: undefined });
			page = await readFrom(conversation.session, { documents: DOCUMENTS, entries: NEWEST_ENTRY });
		}
		if (hasFailed(page)) failed.push(listed);
		else if (!isAtGate(page)) well.push(listed);
	}
	if (well.length > 0) await openConversations(scope).remove(well);
	return failed;
}

/** The next failed conversations, the latest first. Fewer than `count` means that there are no more. */
export async function nextFailed(
	scope: StoreScope,
	{ after, count, maxRead = Infinity }: { after?: Listed; count: number; maxRead?: number },
): Promise<Listed[]> {
	const failed: Listed[] = [];
	for (let read = 0; failed.length < count && read < maxRead; read += PREVIEWS_AT_ONCE) {
		const open = await openConversations(scope).page({ after, limit: PREVIEWS_AT_ONCE });
		failed.push(...(await sweep(scope, open)));
		if (open.length < PREVIEWS_AT_ONCE) break;
		after = open.at(-1);
	}
	return failed.slice(0, count);
}

/** Puts the messages that dead executions left at the gate into their conversations, where a list finds them. */
export async function recordAbandoned(scope: StoreScope): Promise<void> {
	await nextFailed(scope, { count: Infinity, maxRead: MAX_SWEPT });
}
