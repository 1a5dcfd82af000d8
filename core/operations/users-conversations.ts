// Finds every conversation that may hold something of a user, for erasing and exporting.
import { pendingUsersIn } from '../lifecycle/apply';
import { defineMetadata, kindsAt } from '../lifecycle/kinds';
import { type Scope, scopeAt, type StoreScope } from '../scope/scope';
import { type User, userWithId } from '../scope/user';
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
import { readFrom, update } from '../storage/update';
import { isOnlyBy, loadAuthors, usersOf } from '../users/access';
import { Authors, withAuthors } from '../users/authors';
import { groupBy } from '../util/batches';
import { namespaceShelf } from './catch-up';
import { mapConversations } from './many-conversations';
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

async function usersStampedIn({ session }: Scope): Promise<string[]> {
	const ids = new Set<string>();
	for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT))
		for (const id of entries.flatMap(usersOf)) ids.add(id);
	return [...ids];
}

/** Another bot's user may have the same key. Only a turn of ours with a User Key tells for certain. */
function isWithin(storedKey: string, { entries: [oldest] }: Page, namespace: string): boolean {
	const stamped = oldest?.namespace ?? (oldest?.user === undefined ? undefined : '');
	return stamped === undefined
		? seemsWithin(storedKey, namespace)
		: stamped === localKey(namespace);
}

/** Scans the whole store for the namespace's conversations, and yields each once for each of its users. */
async function* scanForUsers(scope: StoreScope) {
	const { store, namespace } = scope;
	let cursor: string | undefined;
	for (let done = false; !done && store.scan;) {
		const step = await store.scan(cursor, { withoutEntries: true });
		({ cursor, done } = step);
		const sessions = step.sessions.map(({ storedKey, at = 0 }) => ({ storedKey, at }));
		for await (const batch of readInBatches(scope, sessions)) {
			const own = batch.filter(({ listed, read }) => isWithin(listed.storedKey, read, namespace));
			const inDoubt = own.filter(({ read }) => !Authors.from(read) && read.entries.length > 0);
			const stamped = await mapConversations(scope, inDoubt, (each) => usersStampedIn(each.scope));
			yield own.flatMap((found) => {
				const { listed, read } = found;
				const writers = Authors.from(read)?.ids ?? stamped[inDoubt.indexOf(found)] ?? [];
				return [...writers, ...pendingUsersIn(scope, read)].map((id) => ({ id, listed }));
			});
		}
	}
}

/** The run of the server in which every user's list of conversations was last made complete. */
export const ListsChecked = defineMetadata<string | undefined>({
	name: 'listsChecked',
	home: 'namespace',
	empty: () => undefined,
});

/**
 * A server forgets its evictions when it restarts. So one that reports none is still scanned once in each
 * run, and that scan restores the lists of all users.
 */
async function restoreLists(scope: StoreScope): Promise<void> {
	const { store, namespace } = scope;
	const shelf = namespaceShelf(scope);
	const run = await store.serverRun?.();
	if (run && run === ListsChecked.from(await readFrom(shelf, { documents: [ListsChecked] })))
		return;
	for await (const found of scanForUsers(scope)) {
		const raising = Array.from(
			groupBy(found, ({ id }) => id),
			([id, own]) =>
				userWithId(store, namespace, id).conversations.raise(own.map(({ listed }) => listed)),
		);
		await Promise.all(raising);
	}
	if (run) await update(shelf, { documents: [] }, (tx) => tx.set(ListsChecked, run));
}

/** The conversations in the user's own list, and those that an eviction may have taken out of it. */
async function listedFor(scope: StoreScope, user: User): Promise<Listed[]> {
	const { store } = scope;
	const listed = await allIn(user.conversations);
	if (!store.mayHaveEvicted) return listed;
	if (await store.mayHaveEvicted()) {
		const scanned: Listed[] = [];
		for await (const found of scanForUsers(scope))
			scanned.push(...found.filter(({ id }) => id === user.id).map((each) => each.listed));
		return [...scanned, ...listed];
	}
	if (listed.length > 0) return listed;
	await restoreLists(scope);
	return await allIn(user.conversations);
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
	const all = new Map((await listedFor(scope, user)).map((each) => [each.storedKey, each]));
	const sorted = [...all.values()].sort((a, b) => b.at - a.at);
	for await (const batch of readInBatches(scope, sorted))
		yield await Promise.all(
			batch.map(async ({ read, ...found }) => ({
				...found,
				...(await ownershipOf(found.scope, user, read)),
			})),
		);
}
