// On a user's shelf lies a copy of each conversation's index, with only their own turns, so that
// one read finds them all. It is derived from the conversation, and goes before it or with it.
import { hash } from 'node:crypto';

import { commitOf } from '../documents';
import type { CacheKind } from '../runtime';
import type { Scope } from '../scope';
import { userWithId } from '../user/user';
import type { Block } from './block';
import { decodeBlock, encodeBlock } from './encoding';
import { INDEX_FORMAT } from './segments';

export interface Copy {
	/** The conversation's time in the user's list when this was made. */
	at: number;
	/** Missing when the user has no turn there. */
	block?: Block;
	/** The conversation has older turns than these. */
	isPartial: boolean;
}

/** By stored key. */
export type Copies = Map<string, Copy>;

/** By shelf. */
export const COPIES: CacheKind<Copies> = { maxBytes: 32 * 2 ** 20 };

const HEADER_BYTES = 12;

export function copyName(storedKey: string): string {
	return `recall:${hash('sha256', storedKey, 'base64url').slice(0, 22)}`;
}

export function encodeCopy({ at, isPartial }: Copy, block: Block): Buffer {
	const header = Buffer.alloc(HEADER_BYTES);
	header.writeUInt16LE(INDEX_FORMAT, 0);
	header.writeUInt16LE(Number(isPartial), 2);
	header.writeDoubleLE(at, 4);
	return Buffer.concat([header, encodeBlock(block)]);
}

export function decodeCopy(bytes: Buffer): Copy | undefined {
	const block = decodeBlock(bytes.subarray(HEADER_BYTES));
	if (!block || bytes.readUInt16LE(0) !== INDEX_FORMAT) return undefined;
	return { at: bytes.readDoubleLE(4), block, isPartial: bytes.readUInt16LE(2) === 1 };
}

/** For after entries were deleted or changed. A copy that is stored later checks for that itself. */
export async function dropCopies(scope: Scope, userIds: Iterable<string>): Promise<void> {
	const storedKey = scope.session.storedKey();
	for (const id of new Set(userIds)) {
		const { shelf } = userWithId(scope.store, scope.namespace, id);
		await shelf.commit(commitOf({ remove: [copyName(storedKey)] }));
		scope.runtime.cache(COPIES).get(shelf.id)?.delete(storedKey);
	}
}
