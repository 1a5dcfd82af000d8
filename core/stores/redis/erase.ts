import { randomUUID } from 'node:crypto';

import { groupBy } from '../batches';
import type { SessionErasure } from '../contract';
import { sendCommit } from './commit';
import type { RedisConnection } from './connection';
import { directoryKey, sessionKeys } from './keys';
import { replace } from './scripts/directory';

interface Listing {
	directory: string;
	storedKey: string;
	at: string;
}

/** This may fail, as under an ACL without sorted sets, and a sweep makes up for it. */
async function unlist(connection: RedisConnection, prefix: string, listings: Listing[]) {
	await Promise.allSettled(
		Array.from(
			groupBy(listings, ({ directory }) => directory),
			([directory, ended]) => {
				const removals = ended.flatMap(({ storedKey, at }) => [storedKey, at, '']);
				return connection.run((client) =>
					replace(client, [directoryKey(prefix, directory)], removals),
				);
			},
		),
	);
}

/** Sends all the commits without waiting for an answer, and then ends their listings together. */
export async function eraseSessions(
	connection: RedisConnection,
	prefix: string,
	sessions: SessionErasure[],
): Promise<Array<number | undefined>> {
	const ended: Listing[] = [];
	const counts = sessions.map(async ({ storedKey, expect }) => {
		const commit = {
			id: randomUUID(),
			erase: true,
			countsErased: true,
			expect: { documents: expect },
		};
		const [outcome, listings, , erased] = await sendCommit(
			connection,
			sessionKeys(prefix + storedKey),
			commit,
		);
		if (outcome === 'done')
			ended.push(...listings.map(([directory, at]) => ({ directory, storedKey, at })));
		return outcome === 'refused' ? undefined : erased;
	});
	// One session's failure must not leave the others listed.
	await Promise.allSettled(counts);
	await unlist(connection, prefix, ended);
	return await Promise.all(counts);
}
