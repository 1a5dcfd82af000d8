// What staff see beside a conversation's messages. No model is given any of it.
import {
	commitOf,
	CONFLICT,
	type DocumentChanges,
	FOR_EVER,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
} from '../../storage/documents';
import { MemoryError } from '../../util/errors';
import { type ConversationKind, GOES, STAYS } from '../../lifecycle/registry';
import { OLDEST_ENTRY } from '../../storage/paging';
import { storable } from '../../messages/codec';
import type { Scope } from '../../scope/scope';
import type { Snapshot } from '../../storage/contract';
import { requireFullRights } from '../../storage/rights';
import { AUTHORS, authorsIn } from '../../users/authors';
import { listUnder } from '../../conversation/turn-start';

export const DETAILS = 'details';

const MAX_CHARS = 200;
const MAX_TAGS = 50;

export interface Details {
	name: string | null;
	tags: string[];
	status: string | null;
	assignee: string | null;
}

interface StoredDetails extends Partial<Details> {
	/** What the memory's User Name last gave. A name that staff set is shown in its place. */
	userName?: string;
	/** Whose name that is, or for whom the details were set before the first message. */
	user?: string;
}

type Read = Pick<Snapshot, 'documents'>;

function storedIn(read: Read): StoredDetails {
	return jsonIn<StoredDetails>(read, DETAILS) ?? {};
}

export function detailsIn(read: Read): Details {
	const { name, userName, tags = [], status = null, assignee = null } = storedIn(read);
	return { name: name ?? userName ?? null, tags, status, assignee };
}

function detailsChanges(read: Read, change: StoredDetails): DocumentChanges {
	const details = { ...storedIn(read), ...change };
	return {
		expect: { documents: versionsIn(read, DETAILS) },
		// A workflow may set them before the first message is stored.
		put: { [DETAILS]: jsonDocument(details, { expiresAt: FOR_EVER }) },
	};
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
		throw new MemoryError(`${label} is not text`, 'Give one piece of text. Nothing was changed.');
	const text = oneLine(String((given as string | number | boolean | null | undefined) ?? ''));
	if (text.length <= MAX_CHARS) return text || null;
	throw new MemoryError(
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
		throw new MemoryError(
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

/** Sets those that are given, and clears those that are given as empty. Gives all of them. */
export async function setDetails(scope: Scope, given: GivenDetails): Promise<Details> {
	const { session, retention, user } = scope;
	const change: StoredDetails = checked(given);
	return await untilCommitted(async () => {
		const read = await session.read({ entries: OLDEST_ENTRY, documents: [DETAILS] });
		requireFullRights(read);
		const isEmpty = read.entries.length === 0;
		// Without a message, nothing else would lead Erase User here, or make the details expire.
		if (isEmpty && user) await listUnder(scope, [user.id], Math.round(scope.now()));
		const changes = detailsChanges(read, isEmpty && user ? { ...change, user: user.id } : change);
		const commit = commitOf(changes, {
			expect: { generation: read.generation },
			ttlSeconds: (isEmpty && retention.ttlSeconds) || undefined,
		});
		if (!(await session.commit(commit))) return CONFLICT;
		return detailsIn({ documents: new Map(Object.entries(changes.put ?? {})) });
	});
}

/** Follows the storing of a user's message. `loaded` is an earlier read of `DETAILS`, if there was one. */
export async function noteUserName(scope: Scope, loaded?: Read): Promise<void> {
	const userName = storable(oneLine(scope.userName ?? '').slice(0, MAX_CHARS));
	const user = scope.user?.id;
	const isNoted = (read: Read) =>
		storedIn(read).userName === userName && storedIn(read).user === user;
	if (!userName || (loaded && isNoted(loaded))) return;
	await untilCommitted(async () => {
		const read = await scope.session.read({ entries: OLDEST_ENTRY, documents: [DETAILS, AUTHORS] });
		const wasErased =
			read.entries.length === 0 || (user !== undefined && !authorsIn(read)?.ids.includes(user));
		if (wasErased || isNoted(read)) return;
		const commit = commitOf(detailsChanges(read, { userName, user }), {
			expect: { generation: read.generation, revision: read.revision },
		});
		return (await scope.session.commit(commit)) || CONFLICT;
	});
}

export const DETAILS_KIND: ConversationKind = {
	name: 'Details',
	home: 'conversation',
	holds: 'anyone',
	documents: [DETAILS],
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: STAYS,
		overridden: STAYS,
		deleted: GOES,
		forgotten: STAYS,
		userErased: {
			fate: 'part goes',
			changes({ read }, { userId, hasWritten }) {
				if (!read.documents.has(DETAILS)) return undefined;
				const { user } = storedIn(read);
				if (!hasWritten) return user === userId ? { remove: [DETAILS] } : undefined;
				// Nobody knows whom staff meant by a group's name, so that goes too.
				const isAnothers = user !== undefined && user !== userId;
				const theirs = isAnothers ? {} : { userName: undefined, user: undefined };
				return detailsChanges(read, { name: null, ...theirs });
			},
		},
		conversationLinked: STAYS,
		userMerged: {
			fate: 'follows',
			changes: ({ read }, { fromId, into }) =>
				storedIn(read).user === fromId ? detailsChanges(read, { user: into.id }) : undefined,
		},
	},
	async exported({ read, user, isTheirs }) {
		if (!read.documents.has(DETAILS)) return {};
		const stored = storedIn(read);
		const userName = isTheirs || stored.user === user.id ? stored.userName : undefined;
		const isForThem = stored.user === user.id && !authorsIn(read);
		if (isTheirs || isForThem)
			return { details: { ...detailsIn(read), ...(userName && { userName }) } };
		return userName ? { details: { userName } } : {};
	},
};
