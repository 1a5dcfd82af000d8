import { randomUUID } from 'node:crypto';

import { groupBy } from '../../util/batches';
import type { Commit, Document, Expectation, Position, SessionErasure } from '../contract';
import { timeoutFor } from '../network/failure';
import { validityOf } from '../rules';
import { type Client, inOneWrite } from './client';
import type { RedisConnection } from './connection';
import { asName, directoryKey, type RecordKeys, sessionKeys } from './keys';
import { sha1 } from './script';
import { commit as commitScript, type CommitReply } from './scripts/commit';
import { replace } from './scripts/directory';

const numberOf = (position?: Position) => (position === undefined ? undefined : Number(position));

function expectationOf({ generation, revision, newest, span, documents = {} }: Expectation) {
	return {
		generation,
		revision,
		newest: newest === null ? 'none' : numberOf(newest),
		documents: Object.fromEntries(
			Object.entries(documents).map(([name, version]) => [asName(name), version]),
		),
		span: span && {
			from: Number(span.from ?? 0),
			count: span.count,
			position: Number(span.anchor.position),
			digest: sha1(span.anchor.raw),
		},
	};
}

function documentTerms(document: Document) {
	return {
		version: document.version,
		next: numberOf(document.covers?.next),
		...validityOf(document),
	};
}

/** Runs the commit's script. `beside` may send more in the same round trip. */
export function sendCommit(
	connection: RedisConnection,
	{ keys, isShelf, shelfName }: RecordKeys,
	commit: Commit & { countsErased?: boolean },
	beside?: (client: Client) => Promise<void>,
): Promise<CommitReply> {
	const { id, erase, append = [], remove = [], ttlSeconds, listing } = commit;
	const replacements = commit.replace ?? [];
	const put = Object.entries(commit.put ?? {});
	const request = {
		id,
		isShelf,
		shelfName,
		expect: expectationOf(commit.expect ?? {}),
		erase,
		countsErased: commit.countsErased,
		clear: erase || commit.clear,
		dropBefore: numberOf(commit.dropBefore),
		dropFrom: numberOf(commit.dropFrom),
		replaced: replacements.map(({ position }) => Number(position)),
		appended: append.length,
		remove: remove.map(asName),
		put: put.map(([name, document]) => ({ name: asName(name), terms: documentTerms(document) })),
		ttlMs: ttlSeconds === undefined ? undefined : Math.ceil(ttlSeconds * 1000),
		listing: listing && { directory: asName(listing.directory), at: String(listing.at) },
	};
	connection.sweepTimer.wakeFor(commit);
	const bodies = [
		...append.map(({ raw }) => raw),
		...put.map(([, { value }]) => value),
		...replacements.map(({ raw }) => raw),
	];
	return connection.run(
		async (client, isRetry) => {
			const json = JSON.stringify({ ...request, isRetry, now: connection.now() });
			const [reply] = await inOneWrite(client, () =>
				Promise.all([commitScript(client, keys, [json, ...bodies]), beside?.(client)]),
			);
			return reply;
		},
		timeoutFor(bodies.reduce((sum, body) => sum + body.length, 0)),
	);
}

interface Listing {
	directory: string;
	storedKey: string;
	at: string;
}

/** A failure is ignored, because the sweep also removes dead sessions from directories. */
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
