import { Cluster, type Redis } from 'ioredis';

import { messageOf } from '../../errors';
import type { ScanStep } from '../contract';
import type { Client } from './client';
import { isListKey, sessionKeys } from './keys';
import { readNewest } from './scripts/read';

const SCAN_COUNT = 1000;

function serversOf(client: Client): Redis[] {
	if (!(client instanceof Cluster)) return [client];
	const address = ({ options }: Redis) => `${options.host}:${options.port}`;
	return client.nodes('master').sort((a, b) => (address(a) < address(b) ? -1 : 1));
}

/** One step over the keys of every server. The cursor is '' at the start, and again at the end. */
export async function scanKeys(client: Client, cursor: string, pattern = '*') {
	const servers = serversOf(client);
	const [server = '0', within = '0'] = cursor ? cursor.split(':') : [];
	const scanned = servers[Number(server)] ?? client;
	const [next, keys] = await scanned.scan(within, 'MATCH', pattern, 'COUNT', SCAN_COUNT);
	if (next !== '0') return { keys, cursor: `${server}:${next}` };
	const following = Number(server) + 1;
	return { keys, cursor: following < servers.length ? `${following}:0` : '' };
}

export async function scanSessions(client: Client, prefix: string, from = ''): Promise<ScanStep> {
	const { keys, cursor } = await scanKeys(client, from);
	const storedKeys = keys
		.filter((key) => key.startsWith(prefix))
		.map((key) => key.slice(prefix.length))
		.filter(isListKey);
	const found = await Promise.all(
		storedKeys.map(async (storedKey) => {
			const newest = await readNewest(client, sessionKeys(prefix + storedKey).keys, ['{}']).catch(
				(error: unknown) => {
					// What is no list, or is out of this user's reach, is no session of ours.
					if (/WRONGTYPE|NOPERM/.test(messageOf(error))) return null;
					throw error;
				},
			);
			return newest ? { storedKey, position: BigInt(newest[0]), at: newest[1] ?? undefined } : [];
		}),
	);
	return { sessions: found.flat(), cursor, done: cursor === '' };
}
