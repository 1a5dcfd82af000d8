// Formats 2 and 3 stored a copy of each conversation's index on its user's shelf. Nothing reads or writes
// these copies now, but they hold hashes of words, so erasures, edits and trims still remove them.
import { hash } from 'node:crypto';

import type { CacheKind } from '../../../runtime/runtime';
import type { Scope } from '../../../scope/scope';
import { userWithId } from '../../../scope/user';
import type { Page } from '../../../storage/paging';
import { update } from '../../../storage/update';
import { authorsAmong } from '../../../users/access';
import { Authors } from '../../../users/authors';

export const COPY_PREFIX = 'recall:';

export function copyName(storedKey: string): string {
	return COPY_PREFIX + hash('sha256', storedKey, 'base64url').slice(0, 22);
}

/** The conversations whose copies this process has removed. */
const WITHOUT_COPIES: CacheKind<true> = { maxBytes: 2 ** 20 };

/**
 * Removes a conversation's copies before a trim. `start` is a read of `Authors` and of the oldest entries.
 * Only format 4 stamps an entry with its workflow, so a conversation that starts with one has no copy left.
 */
export async function removeCopiesOnce(scope: Scope, start: Page): Promise<void> {
	const { session, store, namespace, runtime } = scope;
	if (start.entries[0]?.workflow || runtime.cache(WITHOUT_COPIES).get(session.id)) return;
	const ids = new Set([...(Authors.from(start)?.ids ?? []), ...authorsAmong(start.entries)]);
	for (const id of ids) {
		await update(userWithId(store, namespace, id).shelf, { documents: [] }, (tx) =>
			tx.setRaw(copyName(session.storedKey()), undefined),
		);
	}
	if (ids.size > 0) runtime.cache(WITHOUT_COPIES).set(session.id, true);
}
