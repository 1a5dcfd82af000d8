import type { Commit, Session, Store } from '../contract';
import type { Client } from './client';
import { eraseSessions, sendCommit } from './commit';
import type { RedisConnection } from './connection';
import { latestIn, openDirectory } from './directory';
import { mayHaveEvicted, serverRun } from './eviction';
import { documentNames, sessionInventory, shelfInventory } from './inventory';
import { asName, directoryKey, listKey, sessionKeys, shelfKeys } from './keys';
import { readSnapshot } from './read';
import { findLookAlike, scanSessions } from './scan';
import type { CommitReply } from './scripts/commit';
import { replace } from './scripts/directory';

/**
 * The directory entries to correct after a commit: the directory, the time it has, and the right time
 * ('' removes).
 */
function correctionsOf({ listing }: Commit, [outcome, listings, length]: CommitReply) {
	const listed = listing && asName(listing.directory);
	if (outcome === 'done') {
		return listings
			.filter(([name]) => name !== listed)
			.map(([name, at]) => [name, at, ''] as const);
	}
	const before = listings.find(([name]) => name === listed)?.[1];
	if (!listing || (before === undefined && length > 0)) return [];
	return [[asName(listing.directory), listing.at, before ?? ''] as const];
}

function openSession(connection: RedisConnection, prefix: string, storedKey: string): Session {
	const record = sessionKeys(prefix + storedKey);
	return {
		id: JSON.stringify([connection.id, prefix + storedKey]),
		storedKey: () => storedKey,
		read: (query) => readSnapshot(connection, record, query),

		// A directory lies in another Cluster slot, so it is written beside the commit. If that write
		// fails, a later scan or sweep repairs the directory.
		async commit(commit) {
			const { listing } = commit;
			const list = async (client: Client) => {
				if (!listing) return;
				const key = directoryKey(prefix, asName(listing.directory));
				await client.zadd(key, listing.at, storedKey).catch(() => {});
			};
			const reply = await sendCommit(connection, record, commit, list);
			for (const [name, ...times] of correctionsOf(commit, reply)) {
				await connection
					.run((client) => replace(client, [directoryKey(prefix, name)], [storedKey, ...times]))
					.catch(() => {});
			}
			return reply[0] !== 'refused';
		},
	};
}

export function redisChatStore(connection: RedisConnection, prefix: string): Store {
	return {
		layout: 'nested',
		prefix,
		session: (key) => openSession(connection, prefix, listKey(prefix, key).slice(prefix.length)),
		sessionAt: (storedKey) => openSession(connection, prefix, storedKey),
		readMany: (reads) =>
			Promise.all(
				reads.map(({ storedKey, query }) =>
					readSnapshot(connection, sessionKeys(prefix + storedKey), query),
				),
			),
		eraseMany: (sessions) => eraseSessions(connection, prefix, sessions),
		commitMany: (commits) =>
			Promise.all(
				commits.map(({ storedKey, commit }) =>
					openSession(connection, prefix, storedKey).commit(commit),
				),
			),
		inventory: (holder, cursor) =>
			connection.run((client) =>
				holder === 'shelf'
					? shelfInventory(client, prefix, cursor)
					: sessionInventory(client, prefix, connection.now(), cursor),
			),
		documentNames: (holder, storedKey) =>
			connection.run((client) => documentNames(client, prefix, holder, storedKey)),
		shelf(name) {
			const record = shelfKeys(prefix, name);
			return {
				id: JSON.stringify([connection.id, record.keys[0]]),
				read: (query) => readSnapshot(connection, record, query),
				commit: async (commit) => (await sendCommit(connection, record, commit))[0] !== 'refused',
			};
		},
		directory: (name) => openDirectory(connection, directoryKey(prefix, asName(name))),
		latestIn: (names, limit) =>
			latestIn(
				connection,
				names.map((name) => directoryKey(prefix, asName(name))),
				limit,
			),
		scan: (from, options) =>
			connection.run((client) =>
				scanSessions(client, prefix, { ...options, from, now: connection.now() }),
			),
		findLookAlike: (key, namespaces) =>
			connection.run((client) => findLookAlike(client, prefix, key, namespaces)),
		notice: () => connection.eviction.warning(),
		mayHaveEvicted: () => connection.run(mayHaveEvicted),
		serverRun: () => connection.run(serverRun),
	};
}
