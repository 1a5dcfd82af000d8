import type { LookAlike, NamespaceGuesses, Session } from '../contract';
import { namespaceOf } from '../keys';

const ANY_ENTRY = { end: 'newest', limit: 1, maxBytes: 1, brief: true } as const;

export async function lookAlikeAmong(
	storedKeys: Iterable<string>,
	key: string,
	{ except = [] }: NamespaceGuesses,
	sessionAt: (storedKey: string) => Session,
): Promise<LookAlike | undefined> {
	for (const storedKey of storedKeys) {
		const namespace = storedKey.startsWith(key) ? namespaceOf(storedKey, key) : undefined;
		if (namespace === undefined || except.includes(namespace)) continue;
		const { entries } = await sessionAt(storedKey).read({ entries: ANY_ENTRY });
		if (entries.length > 0) return { namespace };
	}
	return undefined;
}
