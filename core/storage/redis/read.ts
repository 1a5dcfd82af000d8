import type { Document, Entry, EntryRange, ReadRequest, Snapshot } from '../contract';
import { documentOf, reachesLimit, type Validity } from '../rules';
import type { RedisConnection } from './connection';
import { asName, type RecordKeys } from './keys';
import { read, type ReadReply } from './scripts/read';

function toDocument([terms, value]: [Buffer, Buffer]): Document {
	return documentOf(value, JSON.parse(terms.toString()) as Validity & { version: string });
}

/** The part of a range that remains after some entries were read, in the form that the script takes. */
function restOf(range: EntryRange, entries: Entry[], bytes: number) {
	const fromOldest = range.end === 'oldest';
	const last = entries.at(-1)?.position;
	const from = last !== undefined && fromOldest ? last + 1n : range.from;
	const before = last !== undefined && !fromOldest ? last : range.before;
	const positions = range.positions && [...new Set(range.positions.map(Number))];
	return {
		fromOldest,
		from: Number(from ?? 0),
		before: Number(before ?? Number.MAX_SAFE_INTEGER),
		positions: positions?.sort((a, b) => (fromOldest ? a - b : b - a)),
		limit: Math.min(range.limit - entries.length, Number.MAX_SAFE_INTEGER),
		maxBytes: Math.min(range.maxBytes - bytes, Number.MAX_SAFE_INTEGER),
		brief: range.brief,
	};
}

/** One call, unless entries are so large that it would hold up the server's other clients. */
export async function readSnapshot(
	connection: RedisConnection,
	{ keys, isShelf }: RecordKeys,
	query: ReadRequest,
): Promise<Snapshot> {
	connection.sweepTimer.noteUse();
	const names = query.documents ?? [];
	const range = query.entries && query.entries.limit >= 1 ? query.entries : undefined;
	const entries: Entry[] = [];
	let bytes = 0;
	const call = (documents: string[]): Promise<ReadReply> =>
		connection.run((client) => {
			const rest = range && restOf(range, entries, bytes);
			const request = { now: connection.now(), isShelf, documents, range: rest };
			return read(client, keys, [JSON.stringify(request)]);
		});

	let reply = await call(names.map(asName));
	const [generation, revision, , , , found, lifetimeMs] = reply;
	const expiresAt = lifetimeMs === null ? undefined : connection.now() + lifetimeMs;
	for (;;) {
		const [, latestRevision, positions, raws, stoppedEarly] = reply;
		// After an edit, the same positions may hold other entries.
		if (String(latestRevision) !== String(revision))
			return await readSnapshot(connection, { keys, isShelf }, query);
		for (const [index, raw] of raws.entries()) {
			entries.push({ position: BigInt(positions[index] ?? 0), raw: raw.toString() });
			bytes += raw.length;
		}
		if (!stoppedEarly) break;
		reply = await call([]);
	}
	const documents = new Map<string, Document>();
	for (const [index, name] of names.entries()) {
		if (found[index]) documents.set(name, toDocument(found[index]));
	}
	return {
		generation: generation?.toString() ?? '',
		revision: revision?.toString() ?? '',
		entries: range?.end === 'newest' ? entries.reverse() : entries,
		more: !!range && reachesLimit(range, entries.length, bytes),
		documents,
		now: connection.now(),
		expiresAt,
	};
}
