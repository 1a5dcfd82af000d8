// Finds sessions among the server's keys.
import { Cluster } from 'ioredis';

import { messageOf } from '../../util/errors';
import type { LookAlike, NamespaceGuesses, ScanOptions, ScanStep } from '../contract';
import { namespaceOf, withNamespace } from '../keys';
import { type Client, serversOf } from './client';
import { isListKey, mayBeStateKey, sessionKeys } from './keys';
import { hasOnlyDocuments, readNewest } from './scripts/read';

/** One SCAN step covers a small database, and costs a large one about a millisecond. */
const SCAN_COUNT = 1000;

/** One step over the keys of every server. The cursor is '' at the start, and again at the end. */
export async function scanKeys(client: Client, cursor: string, pattern = '*', count = SCAN_COUNT) {
	const servers = serversOf(client);
	const [server = '0', within = '0'] = cursor ? cursor.split(':') : [];
	const scanned = servers[Number(server)] ?? client;
	const [next, keys] = await scanned.scan(within, 'MATCH', pattern, 'COUNT', count);
	if (next !== '0') return { keys, cursor: `${server}:${next}` };
	const following = Number(server) + 1;
	return { keys, cursor: following < servers.length ? `${following}:0` : '' };
}

/** Ignores a key of another type, or one that the ACL denies, because it cannot be one of our sessions. */
export function ignoreForeignKey(error: unknown): [] {
	if (/WRONGTYPE|NOPERM/.test(messageOf(error))) return [];
	throw error;
}

function storedKeyOf(prefix: string, list: string): string | undefined {
	const storedKey = list.slice(prefix.length);
	return list.startsWith(prefix) && isListKey(storedKey) ? storedKey : undefined;
}

async function findByList(client: Client, prefix: string, key: string) {
	const storedKey = storedKeyOf(prefix, key);
	if (storedKey === undefined) return [];
	const newest = await readNewest(client, sessionKeys(key).keys, ['{}']);
	return newest ? [{ storedKey, position: BigInt(newest[0]), at: newest[1] ?? undefined }] : [];
}

async function findByState(client: Client, prefix: string, key: string, now: number) {
	const list = await client.hget(key, 'list');
	const storedKey = list === null ? undefined : storedKeyOf(prefix, list);
	if (storedKey === undefined) return [];
	const { keys } = sessionKeys(prefix + storedKey);
	const isFound =
		keys[1] === key && (await hasOnlyDocuments(client, keys, [JSON.stringify({ now })]));
	return isFound ? [{ storedKey, position: 0n }] : [];
}

export async function scanSessions(
	client: Client,
	prefix: string,
	{
		from = '',
		now,
		withoutEntries,
		count,
	}: ScanOptions & { from?: string; now: number; count?: number },
): Promise<ScanStep> {
	const { keys, cursor } = await scanKeys(client, from, '*', count);
	const found = await Promise.all(
		keys.map((key): Promise<ScanStep['sessions']> =>
			withoutEntries && mayBeStateKey(prefix, key)
				? findByState(client, prefix, key, now).catch(ignoreForeignKey)
				: findByList(client, prefix, key).catch(ignoreForeignKey),
		),
	);
	return { sessions: found.flat(), cursor, done: cursor === '' };
}

export async function findLookAlike(
	client: Client,
	prefix: string,
	key: string,
	{ likely: likelyNamespaces, except = [] }: NamespaceGuesses,
): Promise<LookAlike | undefined> {
	const prefixes = [...new Set(['', prefix])];
	// An ACL may deny any of these commands, and then there is nothing to continue either.
	const firstList = async (given: Array<{ start: string; namespace: string }>) => {
		const candidates = given.filter(({ namespace }) => !except.includes(namespace));
		const types = await Promise.all(
			candidates.map(({ start, namespace }) =>
				client.type(start + withNamespace(key, namespace)).catch(() => 'none'),
			),
		);
		const found = candidates[types.indexOf('list')];
		return found && { namespace: found.namespace, unprefixed: found.start !== prefix };
	};
	const scan = async () => {
		if (client instanceof Cluster) return [];
		const [, keys] = await client.scan(0, 'MATCH', '*__*', 'COUNT', SCAN_COUNT);
		return keys;
	};

	const [likely, seen] = await Promise.all([
		firstList(
			prefixes.flatMap((start) => likelyNamespaces.map((namespace) => ({ start, namespace }))),
		),
		scan().catch((): string[] => []),
	]);
	const others = prefixes.flatMap((start) =>
		seen.flatMap((stored) => {
			const namespace = namespaceOf(stored, start + key);
			return namespace === undefined ? [] : { start, namespace };
		}),
	);
	return likely ?? (await firstList(others));
}
