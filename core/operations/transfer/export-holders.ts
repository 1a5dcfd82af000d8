// The items of one conversation, and of one user's shelf.
import { isDerived, keyOf } from '../../scope/keys';
import type { StoreScope } from '../../scope/scope';
import type { Position, Session, Shelf } from '../../storage/contract';
import { namesOf } from '../../storage/documents';
import { entriesBackFrom, firstPage, NO_TEXT, pagesOf } from '../../storage/paging';
import { readFrom } from '../../storage/update';
import { Authors } from '../../users/authors';
import { pacedMap } from '../../util/batches';
import { tryParse } from '../../util/json';
import { positionIn } from '../cursor';
import {
	type Documents,
	type Home,
	isAttachment,
	kindsWithAttachments,
	transferredDocuments,
	translate,
} from './documents';
import { anchorAfter, portableEntry, saveIdOf } from './entries';
import { type Anchor, type Content, toPortable } from './item';

/** Where an item starts within its conversation, shelf or key. */
export interface Within {
	/** The position, as text, after the last message so far. */
	from?: string;
	revision?: string;
	after?: Anchor;
	/** The name to go on from, once the messages and the other documents have been given. */
	name?: string;
}

export interface Part {
	content: Content;
	/** Starting from here gives this part again. */
	within: Within;
}

/** A stored key does not always spell its Session Key. Then the record of authors does, or the stamps. */
async function sessionKeyOf({ store, namespace }: StoreScope, storedKey: string): Promise<string> {
	if (!isDerived(storedKey)) return keyOf(storedKey, namespace);
	const session = store.sessionAt(storedKey);
	const page = await firstPage(session, 'newest', {
		...NO_TEXT,
		firstPage: 8,
		documents: [Authors.name],
	});
	const authors = Authors.from(page);
	if (authors) return authors.key;
	for await (const { key } of entriesBackFrom(session, page)) {
		const stamped = tryParse(key ?? '');
		if (typeof stamped === 'string') return stamped;
	}
	return keyOf(storedKey, namespace);
}

async function countMessages(session: Session, from: Position, before: Position): Promise<bigint> {
	let count = 0;
	for await (const { entries } of pagesOf(session, 'oldest', { ...NO_TEXT, from, before }))
		count += entries.filter(({ message }) => message).length;
	return BigInt(count);
}

async function portable(
	scope: StoreScope,
	home: Home,
	documents: Documents,
	messagesFrom: (position: Position) => Promise<bigint> | bigint = () => 0n,
) {
	const translated = await translate(scope, home, documents, {
		conversation: (storedKey) => sessionKeyOf(scope, storedKey),
		position: messagesFrom,
		workflow: (id) => id,
	});
	return Array.from(translated, ([name, document]) => toPortable(name, document));
}

interface Attached {
	home: Home;
	holder: Session | Shelf;
	storedKey: string;
}

/** Each is an item of its own, because it may be large. */
async function* attachmentsOf(
	scope: StoreScope,
	attached: Attached,
	base: Content,
	within: Within,
) {
	const { home, holder, storedKey } = attached;
	if (kindsWithAttachments(scope, home).length === 0) return;
	const all = await scope.store.documentNames(home === 'user' ? 'shelf' : 'session', storedKey);
	const names = all.filter(
		(name) => isAttachment(scope, home, name) && name >= (within.name ?? ''),
	);
	for (const name of names.sort()) {
		const { documents, expiresAt } = await holder.read({ documents: [name] });
		const content = { ...base, expiresAt, documents: await portable(scope, home, documents) };
		if (documents.size > 0) yield { content, within: { ...within, name } };
	}
}

/** One item for each page of messages. The last of those has the documents too. */
export async function* conversationParts(
	scope: StoreScope,
	storedKey: string,
	start: Within,
): AsyncGenerator<Part, void> {
	const session = scope.store.sessionAt(storedKey);
	const base = { type: 'conversation', key: await sessionKeyOf(scope, storedKey) };
	const names = namesOf(transferredDocuments(scope, 'conversation'));
	let within = start;
	while (within.name === undefined) {
		const from = positionIn(within.from);
		const page = await firstPage(session, 'oldest', { from, documents: names });
		const { revision, more, expiresAt } = page;
		// After an edit, the same positions may hold other messages. Import passes over those that come twice.
		if (from !== undefined && revision !== '' && revision !== within.revision) {
			within = {};
			continue;
		}
		const messages = page.entries.filter(({ message }) => message);
		const end = (page.entries.at(-1)?.position ?? (from ?? 0n) - 1n) + 1n;
		const documents = more
			? []
			: await portable(scope, 'conversation', page.documents, (at) =>
					countMessages(session, at, end),
				);
		if (messages.length + documents.length > 0) {
			const entries = (await pacedMap(messages, portableEntry)).flat();
			yield { content: { ...base, expiresAt, after: within.after, entries, documents }, within };
		}
		const after = anchorAfter(within.after, messages.map(saveIdOf));
		within = more ? { from: String(end), revision, after } : { after, name: '' };
	}
	const attached = { home: 'conversation', holder: session, storedKey } as const;
	yield* attachmentsOf(scope, attached, { ...base, after: within.after }, within);
}

/** Each of a user's shelves is named by a word, the namespace and the User Key. */
export function userShelfName(shelf: string, namespace: string, id: string): string {
	return `${shelf} ${JSON.stringify([namespace, id])}`;
}

export async function* shelfParts(
	scope: StoreScope,
	shelf: string,
	id: string,
	within: Within,
): AsyncGenerator<Part, void> {
	const storedKey = userShelfName(shelf, scope.namespace, id);
	const holder = scope.store.shelf(storedKey);
	const base = { type: 'user', key: id, shelf };
	if (within.name === undefined) {
		const read = await readFrom(holder, { documents: transferredDocuments(scope, 'user') });
		const documents = await portable(scope, 'user', read.documents);
		if (documents.length > 0)
			yield { content: { ...base, expiresAt: read.expiresAt, documents }, within };
	}
	yield* attachmentsOf(scope, { home: 'user', holder, storedKey }, base, within);
}
