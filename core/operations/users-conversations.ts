// Finds every conversation that may hold something of a user, for erasing and exporting.
import { pendingUsersIn } from '../lifecycle/apply';
import { kindsAt } from '../lifecycle/kinds';
import { type Scope, scopeAt, type StoreScope } from '../scope/scope';
import type { User } from '../scope/user';
import type { Listed } from '../storage/contract';
import { allIn } from '../storage/directories';
import { type AnyDocument, namesOf } from '../storage/documents';
import { localKey } from '../storage/keys';
import {
	firstPage,
	NO_TEXT,
	OLDEST_ENTRY,
	type Page,
	pagesOf,
	readEntries,
} from '../storage/paging';
import { isOnlyBy, loadAuthors, usersOf } from '../users/access';
import { Authors, withAuthors } from '../users/authors';
import { seemsWithin } from './namespace';

const BATCH = 200;

export interface UsersConversation {
	scope: Scope;
	listed: Listed;
	/** The versions of the documents that tell who is writing in it. */
	versions: Record<string, string>;
	hasWritten: boolean;
	/** They have written in it, and no other user has or is about to. */
	isTheirs: boolean;
	/** Nothing shows that it is anyone else's. */
	isNobodyElses: boolean;
}

interface Found extends Pick<UsersConversation, 'scope' | 'listed'> {
	read: Page;
}

function documentsOnWriters(scope: StoreScope): AnyDocument[] {
	const kinds = kindsAt(scope, 'conversation').filter(({ pendingUsers }) => pendingUsers);
	return [Authors, ...kinds.flatMap(({ documents }) => documents)];
}

async function* readInBatches(scope: StoreScope, all: Listed[]) {
	const query = { entries: OLDEST_ENTRY, documents: namesOf(documentsOnWriters(scope)) };
	for (let from = 0; from < all.length; from += BATCH) {
		const some = all.slice(from, from + BATCH);
		const reads = await scope.store.readMany(some.map(({ storedKey }) => ({ storedKey, query })));
		const batch: Found[] = [];
		for (const [index, snapshot] of reads.entries()) {
			const listed = some[index] as Listed;
			const read = { ...snapshot, entries: await readEntries(snapshot.entries, NO_TEXT) };
			batch.push({
				listed,
				read,
				scope: scopeAt(scope, listed.storedKey, Authors.from(read)?.key),
			});
		}
		yield batch;
	}
}

async function holdsWordsOf({ session }: Scope, user: User): Promise<boolean> {
	for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT))
		if (entries.some((entry) => usersOf(entry).includes(user.id))) return true;
	return false;
}

/** Another bot's user may have the same key. Only a turn of ours with a User Key tells for certain. */
function isWithin(storedKey: string, { entries: [oldest] }: Page, namespace: string): boolean {
	const stamped = oldest?.namespace ?? (oldest?.user === undefined ? undefined : '');
	return stamped === undefined
		? seemsWithin(storedKey, namespace)
		: stamped === localKey(namespace);
}

/** Scans the whole store, since the user's own list may have been evicted. */
async function scanFor(scope: StoreScope, user: User): Promise<Listed[]> {
	const { store, namespace } = scope;
	const found: Listed[] = [];
	let cursor: string | undefined;
	for (let done = false; !done && store.scan;) {
		const step = await store.scan(cursor, { withoutEntries: true });
		({ cursor, done } = step);
		const sessions = step.sessions.map(({ storedKey, at = 0 }) => ({ storedKey, at }));
		for await (const batch of readInBatches(scope, sessions)) {
			for (const { listed, read, scope: within } of batch) {
				if (!isWithin(listed.storedKey, read, namespace)) continue;
				const authors = Authors.from(read);
				const isNamed = [...(authors?.ids ?? []), ...pendingUsersIn(scope, read)].includes(user.id);
				const isInDoubt = !authors && read.entries.length > 0;
				if (isNamed || (isInDoubt && (await holdsWordsOf(within, user)))) found.push(listed);
			}
		}
	}
	return found;
}

/** Whose a conversation is. Without `known`, it is read for that. */
export async function ownershipOf(
	scope: Scope,
	user: User,
	known?: Page,
): Promise<Omit<UsersConversation, 'scope' | 'listed'>> {
	const reading = { ...NO_TEXT, firstPage: 1, documents: namesOf(documentsOnWriters(scope)) };
	const read = known ?? (await firstPage(scope.session, 'oldest', reading));
	const authors = await loadAuthors(scope, read);
	const hasWritten = authors.ids.includes(user.id);
	const isNobodyElses = isOnlyBy(withAuthors(authors, pendingUsersIn(scope, read)), user.id);
	const versions = Object.fromEntries(
		documentsOnWriters(scope).map((document) => [document.name, document.versionIn(read)]),
	);
	return {
		versions,
		hasWritten,
		isNobodyElses,
		isTheirs: hasWritten && isNobodyElses,
	};
}

/** Yields the user's conversations in batches, the last active first. */
export async function* conversationsOf(scope: StoreScope, user: User) {
	const { store } = scope;
	const listed = await allIn(user.conversations);
	// A server forgets its evictions when it restarts, so an empty list is doubted even then.
	const isInDoubt = store.mayHaveEvicted && (listed.length === 0 || (await store.mayHaveEvicted()));
	const scanned = isInDoubt ? await scanFor(scope, user) : [];
	const all = new Map([...scanned, ...listed].map((each) => [each.storedKey, each]));
	const sorted = [...all.values()].sort((a, b) => b.at - a.at);
	for await (const batch of readInBatches(scope, sorted))
		yield await Promise.all(
			batch.map(async ({ read, ...found }) => ({
				...found,
				...(await ownershipOf(found.scope, user, read)),
			})),
		);
}
