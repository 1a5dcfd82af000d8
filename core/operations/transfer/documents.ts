// Which documents are exported, and how they enter another store. The kinds of core/kinds.ts decide both.
import { isDeepStrictEqual } from 'node:util';

import {
	type DataKind,
	kindsAt,
	type OfUser,
	type References,
	type Transfer,
} from '../../lifecycle/kinds';
import type { Scope, StoreScope } from '../../scope/scope';
import type { Document, Position } from '../../storage/contract';
import { type AnyDocument, DocumentType, FOR_EVER } from '../../storage/documents';
import type { Transaction } from '../../storage/transaction';
import { isObject, tryParse } from '../../util/json';
import { damaged, fromNewerRelease, fromPortable, type PortableDocument } from './item';

export type Home = 'conversation' | 'user';
export type Documents = Map<string, Document>;

function rulesOf({ transfer }: DataKind): Transfer {
	return typeof transfer === 'object' ? transfer : {};
}

function transferredKinds(scope: StoreScope, home: Home): DataKind[] {
	return kindsAt(scope, home).filter(({ transfer }) => transfer !== 'none');
}

export function transferredDocuments(scope: StoreScope, home: Home): AnyDocument[] {
	return transferredKinds(scope, home).flatMap(({ documents }) => documents);
}

/** The kinds that have further documents of any number and size, such as files. */
export function kindsWithAttachments(scope: StoreScope, home: Home): DataKind[] {
	return transferredKinds(scope, home).filter(
		(kind) => kind.prefix !== undefined && !rulesOf(kind).isPrefixDerived,
	);
}

export function isAttachment(scope: StoreScope, home: Home, name: string): boolean {
	return kindsWithAttachments(scope, home).some(
		({ prefix = '', documents }) =>
			name.startsWith(prefix) && !documents.some((document) => document.name === name),
	);
}

/** Like `References`, for answers that may take a read. */
export interface Resolver {
	conversation(key: string): string | Promise<string>;
	position(position: Position): Position | Promise<Position>;
	workflow: References['workflow'];
}

function translateWith(kinds: DataKind[], documents: Documents, to: References): Documents {
	const translated: Documents = new Map();
	for (const [name, document] of documents) {
		const kind = kinds.find((each) => each.documents[0]?.name === name);
		const type = kind?.documents[0];
		const value = kind && rulesOf(kind).translate && type?.from({ documents });
		const encoded =
			kind && value ? type?.encode(rulesOf(kind).translate?.(value, to), 0) : undefined;
		const { covers } = document;
		translated.set(name, {
			...document,
			value: encoded?.value ?? document.value,
			covers: covers && { ...covers, next: to.position(covers.next) },
		});
	}
	return translated;
}

/** A first pass only collects the references, so that the kinds' own rules need not wait for anything. */
export async function translate(
	scope: StoreScope,
	home: Home,
	documents: Documents,
	resolver: Resolver,
) {
	const conversations = new Map<string, string>();
	const positions = new Map<Position, Position>();
	const lookUp = <Key>(known: Map<Key, Key>, key: Key) => {
		if (!known.has(key)) known.set(key, key);
		return known.get(key) as Key;
	};
	const to: References = {
		conversation: (key) => lookUp(conversations, key),
		position: (position) => lookUp(positions, position),
		workflow: resolver.workflow,
	};
	const kinds = transferredKinds(scope, home);
	translateWith(kinds, documents, to);
	for (const key of conversations.keys()) conversations.set(key, await resolver.conversation(key));
	for (const position of positions.keys())
		positions.set(position, await resolver.position(position));
	return translateWith(kinds, documents, to);
}

/** Checks an item's documents before anything is stored, and leaves out those that have expired. */
export function readDocuments(
	scope: StoreScope,
	home: Home,
	given: PortableDocument[] = [],
): Documents {
	const documents: Documents = new Map(given.map((each) => [each.name, fromPortable(each)]));
	const types = transferredDocuments(scope, home);
	const unchanged = <Value>(value: Value) => value;
	const asTheyAre = { conversation: unchanged, position: unchanged, workflow: unchanged };
	for (const [name, document] of documents) {
		const type = types.find((each) => each.name === name);
		if (!type && !isAttachment(scope, home, name)) throw fromNewerRelease();
		if (type?.isJson && tryParse(document.value.toString()) === undefined) throw damaged(name);
		try {
			type?.from({ documents });
			translateWith(transferredKinds(scope, home), new Map([[name, document]]), asTheyAre);
		} catch {
			throw damaged(name);
		}
		if ((document.expiresAt ?? Infinity) <= scope.now()) documents.delete(name);
	}
	return documents;
}

/** What an update must read to add these documents. */
export function typesOf(scope: StoreScope, home: Home, documents: Documents): AnyDocument[] {
	const attachments = [...documents.keys()].filter((name) => isAttachment(scope, home, name));
	return [
		...transferredDocuments(scope, home),
		...attachments.map((name) => new DocumentType({ name, empty: () => undefined })),
	];
}

function withMissingParts(own: unknown, imported: unknown): unknown {
	if (Array.isArray(own) && Array.isArray(imported)) {
		const isNew = (item: unknown) => !own.some((other) => isDeepStrictEqual(item, other));
		return [...(imported as unknown[]).filter(isNew), ...(own as unknown[])];
	}
	return isObject(own) && isObject(imported) ? { ...imported, ...own } : own;
}

function isSameJson(a: unknown, b: unknown): boolean {
	return isDeepStrictEqual(tryParse(JSON.stringify(a)), tryParse(JSON.stringify(b)));
}

interface Addition {
	home: Home;
	documents: Documents;
	/** For a shelf. */
	ofUser?: OfUser;
}

/** Adds documents to an update that has read their `typesOf`. Gives whether that changes anything. */
export async function addDocuments(tx: Transaction, scope: StoreScope, addition: Addition) {
	const { home, documents, ofUser } = addition;
	let hasChanged = false;
	for (const type of typesOf(scope, home, documents)) {
		const document = documents.get(type.name);
		if (!document) continue;
		if (!tx.has(type)) {
			tx.setRaw(type.name, document);
			hasChanged = true;
			continue;
		}
		const kind = transferredKinds(scope, home).find((each) => each.documents.includes(type));
		if (!kind || !type.isJson) continue;
		const imported = { ...tx.read, documents };
		const isFirst = kind.documents[0] === type;
		if (isFirst && ofUser && kind.home === 'user' && kind.merge && !rulesOf(kind).join) {
			await kind.merge(tx, imported, ofUser);
		} else {
			const join = (isFirst && rulesOf(kind).join) || withMissingParts;
			const joined = join(tx.get(type) ?? {}, type.from(imported) ?? {});
			const lastsForEver = tx.read.documents.get(type.name)?.expiresAt === FOR_EVER;
			if (!isSameJson(joined, tx.get(type)))
				tx.set(type, joined, lastsForEver ? { expiresAt: FOR_EVER } : undefined);
		}
		hasChanged ||= !isSameJson(tx.get(type), type.from(tx.read));
	}
	return hasChanged;
}

export async function afterImport(scope: Scope, documents: Documents): Promise<void> {
	for (const kind of transferredKinds(scope, 'conversation'))
		if (kind.documents.some(({ name }) => documents.has(name)))
			await rulesOf(kind).afterImport?.(scope);
}
