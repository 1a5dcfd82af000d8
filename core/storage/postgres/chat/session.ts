import type { Commit, Session, SessionRead, Snapshot } from '../../contract';
import type { Database } from '../database';
import type { Tables } from '../tables';
import { applyCommit, lockAndDeleteStale } from './commit';
import { tryInOneStatement } from './one-statement';
import { readSnapshot, readSnapshots } from './read';
import type { ChatSchema } from './schema';

/** Returns the tables and the stored key of a session or a shelf. */
export type Locate = (sessions: ChatSchema) => [schema: ChatSchema, key: string];

function uploadBytes({ append = [], replace = [], put = {} }: Commit): number {
	const parts = [
		...[...append, ...replace].map(({ raw }) => raw),
		...Object.values(put).map(({ value }) => value),
	];
	return parts.reduce((sum, part) => sum + part.length, 0);
}

async function deleteStale(
	database: Database,
	schema: ChatSchema,
	key: string,
	storedNames: string[],
) {
	if (storedNames.length === 0) return;
	await database.transaction((locked) => lockAndDeleteStale(locked, schema, key, { storedNames }));
}

export async function readSessions(
	database: Database,
	tables: Tables<ChatSchema>,
	reads: SessionRead[],
): Promise<Snapshot[]> {
	if (reads.length === 0) return [];
	return await tables.use(async (query, schema) => {
		const results = await readSnapshots(query, schema, reads);
		for (const { storedKey, snapshot, stale } of results) {
			// An expired document can wait for the sweep. A mismatched one cannot: its checksum might match again.
			const mismatched = [...stale].filter(
				([, { expiresAt = Infinity }]) => expiresAt > snapshot.now,
			);
			await deleteStale(
				database,
				schema,
				storedKey,
				mismatched.map(([name]) => name),
			);
		}
		return results.map(({ snapshot }) => snapshot);
	});
}

export function readAndCommit(
	database: Database,
	tables: Tables<ChatSchema>,
	locate: Locate,
): Pick<Session, 'read' | 'commit'> {
	return {
		read: (wanted) =>
			tables.use(async (query, sessions) => {
				const [schema, key] = locate(sessions);
				const { snapshot, stale } = await readSnapshot(query, schema, key, wanted);
				await deleteStale(database, schema, key, [...stale.keys()]);
				return snapshot;
			}),

		commit: (commit) =>
			tables.use(async (query, sessions, isRetry) => {
				const [schema, key] = locate(sessions);
				tables.sweepTimer.wakeFor(commit);
				const bytes = uploadBytes(commit);
				if (!isRetry) {
					const outcome = await tryInOneStatement(query, schema, key, { commit, bytes });
					if (outcome !== undefined) return outcome;
				}
				return await database.transaction(
					(locked) => applyCommit(locked, schema, key, { commit, isRetry }),
					bytes,
				);
			}),
	};
}
