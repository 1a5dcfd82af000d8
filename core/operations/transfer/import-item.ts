// Imports one item of Export All. It only adds what the store lacks, so a second time changes nothing.
import { NEWEST_ENTRY } from '../../conversation/append';
import { listUnder } from '../../conversation/turn-start';
import { ConversationDetails } from '../../features/hand-off/details';
import { Pause } from '../../features/hand-off/pause';
import { updatePausedLists } from '../../features/hand-off/paused-lists';
import { pendingUsersIn } from '../../lifecycle/apply';
import { kindsAt } from '../../lifecycle/kinds';
import { decodeEntry, encodeEntry } from '../../messages/codec';
import { keyForStamp, sessionOf } from '../../scope/keys';
import type { Scope, StoreScope } from '../../scope/scope';
import { userWithId } from '../../scope/user';
import { localKey } from '../../storage/keys';
import { resultOf, update } from '../../storage/update';
import { Authors } from '../../users/authors';
import { MergedInto, readPerson, userOf } from '../../users/merged-keys';
import { pacedMap } from '../../util/batches';
import { type JsonObject, MAX_DEPTH, shallowEnough } from '../../util/json';
import { mergeUser } from '../merge';
import { havePruneLookAt } from '../prune/due';
import {
	addDocuments,
	afterImport,
	readDocuments,
	type Resolver,
	translate,
	typesOf,
} from './documents';
import { anchorAfter } from './entries';
import { userShelfName } from './export-holders';
import { importEntries, positionFromEnd } from './import-entries';
import { damaged, type ExportItem, fromNewerRelease, readItem, type Site } from './item';

/** `workflow` is set where the store is private to it, so that what the exporting workflow had becomes its own. */
type Target = Site;

interface Outcome {
	/** How many messages or variables were added. */
	imported: number;
	changed: boolean;
	expired?: true;
}

function resolverFor(scope: StoreScope, { from }: ExportItem, target: Target): Resolver {
	return {
		conversation: (key) => sessionOf(scope.store, key, scope.namespace).storedKey(),
		position: (position) => position,
		workflow: (id) => (id !== undefined && id === from.workflow ? (target.workflow ?? id) : id),
	};
}

function secondsLeft({ now }: StoreScope, { expiresAt }: ExportItem): number | undefined {
	return expiresAt === undefined ? undefined : Math.max((expiresAt - now()) / 1000, 1);
}

function entriesOf(scope: Scope, item: ExportItem, target: Target) {
	const isSameInstance = item.from.instance === target.instance;
	const { workflow } = resolverFor(scope, item, target);
	return pacedMap(item.entries ?? [], (given) => {
		const stored = decodeEntry(JSON.stringify(shallowEnough(given, MAX_DEPTH + 1)));
		const saveId = stored?.stamp.saveId;
		if (!stored || saveId === undefined) throw damaged('entries');
		const { record, stamp } = stored;
		const entry = encodeEntry(scope.store.layout, record, {
			...stamp,
			namespace: localKey(scope.namespace) || undefined,
			workflow: workflow(stamp.workflow),
			key: keyForStamp(scope.session, scope.key),
			execution: isSameInstance ? stamp.execution : undefined,
			receivedIn: isSameInstance ? stamp.receivedIn : undefined,
		});
		return { ...entry, saveId };
	});
}

async function importConversation(
	within: StoreScope,
	item: ExportItem,
	target: Target,
): Promise<Outcome> {
	const { key, after } = item;
	const scope: Scope = { ...within, key, session: sessionOf(within.store, key, within.namespace) };
	const given = readDocuments(scope, 'conversation', item.documents);
	const entries = await entriesOf(scope, item, target);
	const ttlSeconds = secondsLeft(scope, item) ?? (scope.retention.ttlSeconds || undefined);
	const imported = await importEntries(scope, { entries, after, ttlSeconds });
	if (entries.length > 0) await havePruneLookAt(scope);
	if (given.size === 0) return { imported, changed: imported > 0 };

	const end = anchorAfter(
		after,
		entries.map(({ saveId }) => saveId),
	);
	const reading = { documents: typesOf(scope, 'conversation', given), entries: NEWEST_ENTRY };
	const updated = await update(scope.session, reading, async (tx) => {
		const documents = await translate(scope, 'conversation', given, {
			...resolverFor(scope, item, target),
			position: (count) => positionFromEnd(scope, end, Number(count), tx.read.revision),
		});
		const read = { ...tx.read, documents };
		const users = [
			...(Authors.from(read)?.ids ?? []),
			...pendingUsersIn(scope, read),
			ConversationDetails.from(read).user ?? [],
		].flat();
		const [newest] = tx.read.entries;
		await listUnder(scope, [...new Set(users)], Math.round(newest?.at ?? 0));
		if (!newest && tx.read.documents.size === 0) tx.renewLifetime(ttlSeconds);
		return await addDocuments(tx, scope, { home: 'conversation', documents });
	});
	await afterImport(scope, given);
	if (given.has(Pause.name)) await updatePausedLists(scope);
	return { imported, changed: imported > 0 || resultOf(updated) };
}

async function importUser(scope: StoreScope, item: ExportItem, target: Target): Promise<Outcome> {
	const { store, namespace } = scope;
	const { key: id, shelf: name = 'user' } = item;
	const given = readDocuments(scope, 'user', item.documents);
	const user = userWithId(store, namespace, id);
	const { person } = await readPerson(scope, user);
	const documents = await translate(scope, 'user', given, resolverFor(scope, item, target));
	const mergedInto = MergedInto.from({ documents });
	documents.delete(MergedInto.name);
	// A merge also moves whatever this store already has under the old key.
	if (mergedInto && [user.id, mergedInto.id].includes(person.id))
		await mergeUser(scope, { from: user, into: userOf(scope, mergedInto) }, scope.variables);
	const owner = mergedInto ? (await readPerson(scope, user)).person : person;
	const shelf = store.shelf(userShelfName(name, namespace, owner.id));
	const updated = await update(shelf, { documents: typesOf(scope, 'user', documents) }, (tx) => {
		if (tx.read.documents.size === 0) tx.renewLifetime(secondsLeft(scope, item));
		return addDocuments(tx, scope, { home: 'user', documents, ofUser: { scope, user: owner } });
	});
	scope.runtime.forget(shelf.id);
	return { imported: 0, changed: resultOf(updated) || owner.id !== person.id };
}

async function outcomeOf(scope: StoreScope, item: ExportItem, target: Target): Promise<Outcome> {
	if ((item.expiresAt ?? Infinity) <= scope.now())
		return { imported: 0, changed: false, expired: true };
	if (item.type === 'conversation') return await importConversation(scope, item, target);
	if (item.type === 'user') return await importUser(scope, item, target);
	const kind = kindsAt(scope, 'key').find(({ name }) => name === item.type);
	if (!kind) throw fromNewerRelease();
	const imported = await kind.backup.restore(scope, item.key, item.data ?? {});
	return { imported, changed: imported > 0 };
}

export async function importItem(scope: StoreScope, given: JsonObject, target: Target = {}) {
	const item = readItem(given);
	const { type, key, nextCursor } = item;
	return {
		type,
		key,
		...(await outcomeOf(scope, item, target)),
		...(nextCursor && { nextCursor }),
	};
}
