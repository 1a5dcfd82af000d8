// Makes a conversation's copy for a user's shelf.
import { randomUUID } from 'node:crypto';

import { commitOf } from '../../documents';
import { OLDEST_ENTRY } from '../../log';
import { blockOf, type Passage, passagesIn, positionAt, ROW } from '../../recall-index/block';
import { type Copy, copyName, encodeCopy } from '../../recall-index/copy';
import type { Segment } from '../../recall-index/segments';
import type { StoreScope } from '../../scope';
import type { Listed, Position } from '../../stores/contract';
import type { User } from '../../users';
import { userHash } from './passages';
import { saveIndex } from './saving';
import { openIndex } from './session-index';

const MAX_COPY_BYTES = 256 * 2 ** 10;

export interface Copying {
	scope: StoreScope;
	user: User;
	/** The shelf's, so that nothing is stored after the user was erased. */
	generation: string;
}

function newestOwn(segments: Segment[], user: User, from: Position) {
	const own = userHash(user.id);
	const newestFirst: Passage[] = [];
	let bytes = 0;
	for (const { block } of segments.toReversed()) {
		for (const passage of passagesIn(block).reverse()) {
			if (passage.user !== own || passage.position < from) continue;
			bytes += ROW * 4 + passage.terms.byteLength + (passage.vector?.values.length ?? 0);
			if (bytes > MAX_COPY_BYTES) return { passages: newestFirst.reverse(), isPartial: true };
			newestFirst.push(passage);
		}
	}
	return { passages: newestFirst.reverse(), isPartial: false };
}

export async function makeCopy(
	{ scope, user, generation }: Copying,
	{ storedKey, at }: Listed,
	wrong?: Position[],
): Promise<Copy> {
	const other = { session: scope.store.sessionAt(storedKey), runtime: scope.runtime };
	const readStart = () => other.session.read({ entries: OLDEST_ENTRY });
	const name = copyName(storedKey);
	const start = await readStart();
	const from = start.entries[0]?.position;
	const index = from === undefined ? undefined : await openIndex(other, wrong);
	const { passages, isPartial } = newestOwn(index?.segments ?? [], user, from ?? 0n);
	const block = passages.length > 0 ? blockOf(passages) : undefined;
	const copy = { at, block, isPartial };
	// The next worker that searches a long conversation needs its own index.
	if (index?.unsaved && (isPartial || wrong)) await saveIndex(other, index);

	if (block) {
		const { expiresAt } = start;
		const put = { [name]: { value: encodeCopy(copy, block), version: randomUUID(), expiresAt } };
		await user.shelf.commit(commitOf({ expect: { generation }, put }));
		const { revision, entries } = await readStart();
		const [oldest] = entries;
		const isIntact = oldest && oldest.position <= positionAt(block.table, 0);
		if (isIntact && revision === index?.revision) return copy;
	}
	await user.shelf.commit(commitOf({ remove: [name] }));
	// One that changed meanwhile is copied again by the next load.
	return block ? { ...copy, at: -1 } : copy;
}
