import { pacedMap } from '../../util/batches';
import {
	type Directory,
	type Holder,
	INVENTORY_STEP,
	type InventoryStep,
	type Listed,
	type Session,
	type Store,
} from '../contract';
import { localKey } from '../keys';
import { applyCommit } from '../local/commit';
import { lookAlikeAmong, readSnapshot } from '../local/read';
import type { FileDatabase } from './database';
import { eraseSessions } from './erase';
import { FileRecord, type RecordName } from './record';

function openRecord(database: FileDatabase, name: RecordName): Session {
	const [, , key] = name;
	return {
		id: JSON.stringify([database.path, ...name]),
		storedKey: () => key,
		read: (query) =>
			database.step('read', (sql) => readSnapshot(new FileRecord(sql, name), query, Date.now())),
		async commit(commit) {
			const { erase, clear, dropFrom, dropBefore, put, remove, ttlSeconds } = commit;
			const isErasure = erase || clear || dropFrom !== undefined;
			const done = await database.step(isErasure ? 'erase' : 'write', (sql) =>
				applyCommit(new FileRecord(sql, name), commit, Date.now()),
			);
			if (dropBefore !== undefined || put || remove) database.truncateWalSoon();
			if (ttlSeconds) database.sweepTimer.wakeIn(ttlSeconds * 1000);
			if (put || isErasure) database.sweepTimer.noteUse();
			return done;
		},
	};
}

function openDirectory(database: FileDatabase, owner: string, directory: string): Directory {
	const forEach = (text: string) => (sessions: Listed[]) =>
		database.step('write', (sql) => {
			for (const { storedKey, at } of sessions) sql.run(text, owner, storedKey, directory, at);
		});
	return {
		page: ({ after = { at: Number.MAX_VALUE, storedKey: '' }, since = -Number.MAX_VALUE, limit }) =>
			database.step('read', (sql) => {
				const text = `SELECT key AS storedKey, at FROM listings
					WHERE owner = ? AND directory = ? AND (at, key) < (?, ?) AND at >= ?
					ORDER BY at DESC, key DESC LIMIT ?`;
				const rows = sql.each<Listed>(
					text,
					owner,
					directory,
					after.at,
					after.storedKey,
					since,
					limit,
				);
				return Array.from(rows, (row) => ({ ...row }));
			}),
		raise: forEach(
			'INSERT INTO listings VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)',
		),
		remove: forEach('DELETE FROM listings WHERE (owner, key, directory, at) = (?, ?, ?, ?)'),
	};
}

/** The stored keys that are `key`, or that go on from it with "__". In byte order, "`" follows "_". */
function keysLike(database: FileDatabase, owner: string, key: string): Promise<string[]> {
	const text = `SELECT key FROM records WHERE (owner, kind, key) = (?, 'session', ?)
		UNION ALL SELECT key FROM records WHERE (owner, kind) = (?, 'session') AND key > ? AND key < ?
		LIMIT 100`;
	return database.step('read', (sql) => {
		const rows = sql.each<{ key: string }>(text, owner, key, owner, `${key}__`, `${key}_\``);
		return Array.from(rows, (row) => row.key);
	});
}

function inventory(database: FileDatabase, owner: string, holder: Holder, from = '') {
	const text =
		'SELECT key FROM records WHERE (owner, kind) = (?, ?) AND key >= ? ORDER BY key LIMIT ?';
	return database.step('read', (sql): InventoryStep => {
		const rows = sql.each<{ key: string }>(text, owner, holder, from, INVENTORY_STEP + 1);
		const keys = Array.from(rows, (row) => row.key);
		return { items: keys.slice(0, INVENTORY_STEP), cursor: keys[INVENTORY_STEP] };
	});
}

/** Sessions that only the given owner (a workflow) can see. */
export function fileChatStore(database: FileDatabase, owner: string): Store {
	const sessionAt = (storedKey: string) => openRecord(database, [owner, 'session', storedKey]);
	const directory = (name: string) => openDirectory(database, owner, localKey(name));
	return {
		layout: 'nested',
		session: (key) => sessionAt(localKey(key)),
		sessionAt,
		readMany: (reads) =>
			pacedMap(reads, ({ storedKey, query }) => sessionAt(storedKey).read(query)),
		eraseMany: (sessions) => eraseSessions(database, owner, sessions),
		commitMany: (commits) =>
			pacedMap(commits, ({ storedKey, commit }) => sessionAt(storedKey).commit(commit)),
		inventory: (holder, cursor) => inventory(database, owner, holder, cursor),
		documentNames: (holder, storedKey) =>
			database.step('read', (sql) => {
				const record = new FileRecord(sql, [
					owner,
					holder,
					holder === 'shelf' ? localKey(storedKey) : storedKey,
				]);
				return Array.from(record.documentHeaders(), ([name]) => name);
			}),
		shelf: (name) => openRecord(database, [owner, 'shelf', localKey(name)]),
		directory,
		latestIn: (names, limit) => Promise.all(names.map((name) => directory(name).page({ limit }))),
		findLookAlike: async (key, namespaces) =>
			await lookAlikeAmong(
				await keysLike(database, owner, localKey(key)),
				key,
				namespaces,
				sessionAt,
			),
	};
}
