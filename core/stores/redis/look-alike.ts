import { Cluster } from 'ioredis';

import type { LookAlike, NamespaceGuesses } from '../contract';
import { namespaceOf, withNamespace } from '../keys';
import type { Client } from './client';

/** One SCAN step covers a small database, and costs a large one about a millisecond. */
const SCAN_COUNT = 1000;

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
