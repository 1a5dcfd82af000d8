// What colleagues see beside a conversation's messages. No model is given any of it.
import { NEWEST_ENTRY } from '../../conversation/append';
import { listUnder } from '../../conversation/turn-start';
import type { Appended, Events } from '../../lifecycle/events';
import { type DefinedDocument, defineDocument, UNAFFECTED } from '../../lifecycle/kinds';
import { storable } from '../../messages/codec';
import { isFromUser } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { type DocumentsRead, FOR_EVER } from '../../storage/documents';
import { Transaction } from '../../storage/transaction';
import { resultOf, update } from '../../storage/update';
import { Authors } from '../../users/authors';
import { InputError } from '../../util/errors';
import { Pause, UNKNOWN_START } from './pause';

const MAX_CHARS = 200;
const MAX_TAGS = 50;

export interface Details {
	name: string | null;
	tags: string[];
	status: string | null;
	assignee: string | null;
}

interface StoredDetails extends Partial<Details> {
	/** What the memory's User Name last gave. A name that a colleague set is shown in its place. */
	userName?: string;
	/** Whose name that is, or for whom the details were set before the first message. */
	user?: string;
	/** The start of the pause that the assignee looks after. The assignment ends with that pause. */
	assignedPause?: number;
}

/** For a read that has `Pause` too. */
export function detailsIn(read: DocumentsRead): Details {
	return shownDetails(ConversationDetails.from(read), read);
}

function shownDetails(stored: StoredDetails, read: DocumentsRead): Details {
	const { name, userName, tags = [], status = null, assignee = null, assignedPause } = stored;
	// No code runs when a pause runs out, so its assignee is still stored.
	const hasEnded = assignedPause !== undefined && assignedPause !== Pause.from(read)?.since;
	return { name: name ?? userName ?? null, tags, status, assignee: hasEnded ? null : assignee };
}

/** Ties a new assignee to the pause, if there is one. The update must have read both documents. */
export function tieAssigneeToPause(tx: Transaction): void {
	const { assignee, assignedPause } = tx.get(ConversationDetails);
	if (!assignee || assignedPause !== undefined) return;
	const since = tx.get(Pause)?.since ?? UNKNOWN_START;
	if (since !== UNKNOWN_START) tx.edit(ConversationDetails).assignedPause = since;
}

function oneLine(text: string): string {
	return storable(text).replace(/\s+/g, ' ').trim();
}

/** For comparing details, so that "VIP" and "vip" are one tag. */
export function comparableText(text: string): string {
	return oneLine(text).normalize('NFKC').toLowerCase();
}

function asText(given: unknown, label: string): string | null {
	if (given !== null && typeof given === 'object')
		throw new InputError(`${label} is not text`, 'Give one piece of text. Nothing was changed.');
	const text = oneLine(String((given as string | number | boolean | null | undefined) ?? ''));
	if (text.length <= MAX_CHARS) return text || null;
	throw new InputError(
		`${label} has ${text.length} characters, over the limit of ${MAX_CHARS}`,
		'Shorten it, or keep long text in a note. Nothing was changed.',
	);
}

/** From a list, or from text with commas. */
export function asTags(given: unknown): string[] {
	const parts: unknown[] = typeof given === 'string' ? given.split(/[,，、،]/) : [given].flat();
	const tags = new Map<string, string>();
	for (const part of parts) {
		const tag = asText(part, 'A tag');
		if (tag && !tags.has(comparableText(tag))) tags.set(comparableText(tag), tag);
		if (tags.size <= MAX_TAGS) continue;
		throw new InputError(
			`There are more tags than the limit of ${MAX_TAGS}`,
			'Give fewer. Nothing was changed.',
		);
	}
	return [...tags.values()];
}

export type GivenDetails = Partial<Record<keyof Details, unknown>>;

function checked({ name, tags, status, assignee }: GivenDetails): Partial<Details> {
	return {
		...(name !== undefined && { name: asText(name, 'Name') }),
		...(tags !== undefined && { tags: asTags(tags) }),
		...(status !== undefined && { status: asText(status, 'Status') }),
		...(assignee !== undefined && { assignee: asText(assignee, 'Assignee') }),
	};
}

/** Applies to the stored tags only what was added and removed between `before` and `after`. */
function mergeTags(stored: string[], before: string[], after: string[]): string[] {
	const removed = before.filter((tag) => !after.includes(tag));
	const added = after.filter((tag) => !before.includes(tag));
	return asTags([...stored.filter((tag) => !removed.includes(tag)), ...added]);
}

/**
 * Sets those that are given, and clears those that are given as empty. Gives all of them. With the tags that
 * the given ones were edited from, someone else's change to the tags meanwhile is kept.
 */
export async function setDetails(
	scope: Scope,
	given: GivenDetails,
	tagsBefore?: string[],
): Promise<Details> {
	const { session, retention, user } = scope;
	const change = checked(given);
	const updated = await update(
		session,
		{ documents: [ConversationDetails, Pause], entries: NEWEST_ENTRY },
		async (tx) => {
			const { tags = [] } = tx.get(ConversationDetails);
			const details = Object.assign(tx.edit(ConversationDetails), change);
			if (change.tags && tagsBefore) details.tags = mergeTags(tags, tagsBefore, change.tags);
			if (change.assignee !== undefined) details.assignedPause = undefined;
			tieAssigneeToPause(tx);
			// Without a message, nothing else would lead Erase User here, or make the details expire.
			if (tx.read.entries.length === 0) {
				tx.renewLifetime(retention.ttlSeconds || undefined);
				if (user) await listUnder(scope, [user.id], Math.round(scope.now()));
				if (user) details.user = user.id;
			}
			return shownDetails(details, tx.read);
		},
	);
	return resultOf(updated);
}

/** Stores the memory's User Name once its user has said something. */
async function storeUserName(
	scope: Scope,
	{ messages, isHistory, loaded }: Appended,
): Promise<void> {
	const userName = storable(oneLine(scope.userName ?? '').slice(0, MAX_CHARS));
	const user = scope.user?.id;
	const hasSpoken = messages.some((each) => isFromUser(each.message) && each.user === user);
	const isStored = (details: StoredDetails) =>
		details.userName === userName && details.user === user;
	if (!userName || isHistory || !hasSpoken) return;
	if (loaded.head && isStored(ConversationDetails.from(loaded.head))) return;
	const reading = { documents: [ConversationDetails, Authors], entries: NEWEST_ENTRY };
	await update(scope.session, reading, (tx) => {
		const wasErased =
			tx.read.entries.length === 0 || (user !== undefined && !tx.get(Authors)?.ids.includes(user));
		if (wasErased || isStored(tx.get(ConversationDetails))) return;
		Object.assign(tx.edit(ConversationDetails), { userName, user });
	});
}

function afterErasingUser(tx: Transaction, { userId, hasWritten }: Events['userErased']): void {
	if (!tx.has(ConversationDetails)) return;
	const details = tx.get(ConversationDetails);
	if (!hasWritten) {
		if (details.user === userId) tx.remove(ConversationDetails);
		return;
	}
	// Nobody knows whom a colleague meant by a group's name, so that is removed too.
	const isAnothers = details.user !== undefined && details.user !== userId;
	const theirs = isAnothers ? {} : { userName: undefined, user: undefined };
	tx.set(ConversationDetails, { ...details, name: null, ...theirs });
}

export const ConversationDetails: DefinedDocument<StoredDetails> = defineDocument<StoredDetails>({
	name: 'details',
	home: 'conversation',
	empty: () => ({}),
	// A workflow may set them before the first message is stored.
	lifetime: () => ({ expiresAt: FOR_EVER }),
	on: {
		trimmed: UNAFFECTED,
		edited: UNAFFECTED,
		overridden: UNAFFECTED,
		forgotten: UNAFFECTED,
		userErased: afterErasingUser,
		conversationLinked: UNAFFECTED,
		userMerged(tx, { fromId, into }) {
			if (tx.get(ConversationDetails).user === fromId) tx.edit(ConversationDetails).user = into.id;
		},
	},
	afterAppend: { run: storeUserName, failure: 'the User Name was not' },
	exported(read, { user, isTheirs }) {
		if (!ConversationDetails.isStoredIn(read)) return {};
		const stored = ConversationDetails.from(read);
		const userName = isTheirs || stored.user === user.id ? stored.userName : undefined;
		const isForThem = stored.user === user.id && !Authors.isStoredIn(read);
		if (isTheirs || isForThem)
			return { details: { ...shownDetails(stored, read), ...(userName && { userName }) } };
		return userName ? { details: { userName } } : {};
	},
});
