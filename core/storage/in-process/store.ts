import { pacedMap } from '../../util/batches';
import { MemoryError } from '../../util/errors';
import { paced } from '../../util/timing';
import type { Session, SessionErasure, Store } from '../contract';
import { localKey } from '../keys';
import { applyCommit, applyErasure } from '../local/commit';
import { lookAlikeAmong, readSnapshot } from '../local/read';
import { keyStart, type ProcessCache } from './cache';
import { bytesOfEntries, InProcessRecord, type Listings } from './record';

const KIND_OF = { session: 'chat', shelf: 'shelf' };
const UNLISTED: Listings = { list() {}, unlist() {} };

function recordIn(cache: ProcessCache, id: string, listings: Listings): InProcessRecord {
	const item = cache.get(id);
	return item instanceof InProcessRecord ? item : new InProcessRecord(listings);
}

function openRecord(
	cache: ProcessCache,
	id: string,
	storedKey: string,
	listings: Listings,
): Session {
	const open = () => recordIn(cache, id, listings);
	return {
		id,
		storedKey: () => storedKey,
		read: (query) => paced(() => readSnapshot(open(), query, Date.now())),
		async commit(commit) {
			const { append = [] } = commit;
			if (bytesOfEntries(append) > cache.roomFor(id) / 2) {
				throw new MemoryError(
					'This turn is too large for the in-process store',
					'Set Storage to File, raise N8N_SESSION_MEMORY_MAX_MB, or use Postgres Memory or Redis Memory.',
				);
			}
			const record = open();
			if (!applyCommit(record, commit, Date.now())) return false;
			record.shrinkTo(cache.roomFor(id), append.length);
			cache.put(id, record);
			return true;
		},
	};
}

/** Sessions that only the given owner (a workflow) can see. */
export function inProcessChatStore(cache: ProcessCache, owner: string): Store {
	const directories = cache.directoriesOf(owner);
	const idOf = (storedKey: string) => JSON.stringify(['chat', owner, storedKey]);
	const listingsOf = (storedKey: string): Listings => ({
		list: (name, at) => directories.list(name, storedKey, at),
		unlist: () => directories.unlist(storedKey),
	});
	const sessionAt = (storedKey: string) =>
		openRecord(cache, idOf(storedKey), storedKey, listingsOf(storedKey));
	const erase = async (erasure: SessionErasure) => {
		const id = idOf(erasure.storedKey);
		const record = recordIn(cache, id, listingsOf(erasure.storedKey));
		const count = applyErasure(record, erasure, Date.now());
		if (count !== undefined) cache.put(id, record);
		return count;
	};
	return {
		layout: 'nested',
		session: (key) => sessionAt(localKey(key)),
		sessionAt,
		readMany: (reads) =>
			pacedMap(reads, ({ storedKey, query }) => sessionAt(storedKey).read(query)),
		eraseMany: (sessions) => pacedMap(sessions, erase),
		commitMany: (commits) =>
			pacedMap(commits, ({ storedKey, commit }) => sessionAt(storedKey).commit(commit)),
		async inventory(holder, after) {
			const { items, cursor } = cache.inventory([keyStart(KIND_OF[holder], owner)], after);
			return { items: items.map((id) => (JSON.parse(id) as [string, string, string])[2]), cursor };
		},
		async documentNames(holder, storedKey) {
			const id = JSON.stringify([KIND_OF[holder], owner, storedKey]);
			return Array.from(recordIn(cache, id, UNLISTED).documentHeaders(), ([name]) => name);
		},
		shelf: (name) => openRecord(cache, JSON.stringify(['shelf', owner, name]), name, UNLISTED),
		directory: (name) => directories.named(name),
		latestIn: (names, limit) =>
			Promise.all(names.map((name) => directories.named(name).page({ limit }))),
		findLookAlike: (key, namespaces) =>
			lookAlikeAmong(directories.listedKeys(), key, namespaces, sessionAt),
	};
}
