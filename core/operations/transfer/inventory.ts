// Finds all that a namespace holds: conversations, users' shelves, and keys with data in a store of its own.
import { type KeyWithData, kindsAt } from '../../lifecycle/kinds';
import { isDerived, sessionOf } from '../../scope/keys';
import { activeDirectory, type StoreScope } from '../../scope/scope';
import { userWithKey } from '../../scope/user';
import type { InventoryStep } from '../../storage/contract';
import { localKey, mayGetStandIn } from '../../storage/keys';
import { NO_TEXT, type Page, readEntries } from '../../storage/paging';
import { Authors } from '../../users/authors';
import { asArray, tryParse } from '../../util/json';
import { seemsWithin } from '../namespace';
import { userShelfName } from './export-holders';

/** Something to export. It is plain JSON, because a cursor holds those that are still to come. */
export type Subject =
	{ storedKey: string } | { shelf: string; id: string } | { kind: string; listed: KeyWithData };

type Source = (cursor?: string) => Promise<InventoryStep<Subject>>;

const NEWEST = { end: 'newest', limit: 4, maxBytes: 2 ** 15, brief: true } as const;

/** It decides as List does, and takes a conversation that has only documents too. */
async function isOwn({ store, namespace }: StoreScope, storedKey: string, { entries }: Page) {
	const newest = entries.findLast(({ message }) => message);
	if (!newest) return entries.length === 0 && seemsWithin(storedKey, namespace);
	if (newest.namespace !== undefined) return newest.namespace === localKey(namespace);
	if (seemsWithin(storedKey, namespace)) return true;
	if (newest.at === undefined) return false;
	// A key with "__" in it may belong to no namespace. Then it is in that one's directory.
	const justAbove = { at: newest.at, storedKey: `${storedKey}\u0001` };
	const [listed] = await store
		.directory(activeDirectory(namespace))
		.page({ after: justAbove, limit: 1 });
	return listed?.storedKey === storedKey;
}

async function ownAmong(scope: StoreScope, storedKeys: string[]) {
	const query = { entries: NEWEST, documents: [Authors.name] };
	const reads = await scope.store.readMany(storedKeys.map((storedKey) => ({ storedKey, query })));
	const own: Array<{ storedKey: string; page: Page }> = [];
	for (const [index, read] of reads.entries()) {
		const storedKey = storedKeys[index] as string;
		const page = { ...read, entries: await readEntries(read.entries, NO_TEXT) };
		if (await isOwn(scope, storedKey, page)) own.push({ storedKey, page });
	}
	return own;
}

async function conversations(scope: StoreScope, from?: string): Promise<InventoryStep<Subject>> {
	const { store, namespace } = scope;
	const { items, cursor } = await store.inventory('session', from);
	const mayBeOwn = (key: string) => !namespace || isDerived(key) || seemsWithin(key, namespace);
	const own = await ownAmong(scope, items.filter(mayBeOwn));
	// The inventory of the shelves may not tell whose these are.
	const unusual = own
		.flatMap(({ page }) => Authors.from(page)?.ids ?? [])
		.filter((id) => mayGetStandIn(userShelfName('user', namespace, id)));
	const shelves = [...new Set(unusual)].flatMap((id) =>
		['user', 'keys'].map((shelf) => ({ shelf, id })),
	);
	return { items: [...own.map(({ storedKey }) => ({ storedKey })), ...shelves], cursor };
}

async function users(
	{ store, namespace }: StoreScope,
	from?: string,
): Promise<InventoryStep<Subject>> {
	const { items, cursor } = await store.inventory('shelf', from);
	const shelves = items.flatMap((name) => {
		const [, shelf = '', json = ''] = /^(\w+) (.*)$/s.exec(name) ?? [];
		const [own, id] = asArray(tryParse(json));
		return own === namespace && typeof id === 'string' ? { shelf, id } : [];
	});
	return { items: shelves, cursor };
}

async function isKnownKey(scope: StoreScope, key: string): Promise<boolean> {
	const { store, namespace } = scope;
	if ((await userWithKey(store, namespace, key).conversations.page({ limit: 1 })).length > 0)
		return true;
	return (await ownAmong(scope, [sessionOf(store, key, namespace).storedKey()])).length > 0;
}

export function sourcesOf(scope: StoreScope): Source[] {
	const keyed = kindsAt(scope, 'key').map(({ name, backup }): Source => async (from) => {
		const { items, cursor } = await backup.inventory(scope, from);
		const own: Subject[] = [];
		for (const listed of items)
			if (!listed.isAmbiguous || (await isKnownKey(scope, listed.key)))
				own.push({ kind: name, listed });
		return { items: own, cursor };
	});
	return [(from) => conversations(scope, from), (from) => users(scope, from), ...keyed];
}
