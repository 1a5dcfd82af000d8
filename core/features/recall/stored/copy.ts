// On a user's shelf lies a copy of each conversation's index, with only their own turns, so that
// one read finds them all. It is derived from the conversation, and goes before it or with it.
import { hash } from 'node:crypto';

import type { OfUser, UserKind, UserRules } from '../../../lifecycle/kinds';
import type { CacheKind } from '../../../runtime/runtime';
import { Transaction } from '../../../storage/transaction';
import { type Block, decodeBlock, encodeBlock } from './block';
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

/** The cache, with one entry for each user. */
export const COPIES: CacheKind<Copies> = { maxBytes: 32 * 2 ** 20 };

const HEADER_BYTES = 12;
const PREFIX = 'recall:';

export function copyName(storedKey: string): string {
	return PREFIX + hash('sha256', storedKey, 'base64url').slice(0, 22);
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

/** The next load makes the copy again. A load that is making it now checks the conversation afterwards. */
function drop(
	tx: Transaction,
	{ conversation }: { conversation: string },
	{ scope, user }: OfUser,
): void {
	scope.runtime.cache(COPIES).get(user.shelf.id)?.delete(conversation);
	tx.setRaw(copyName(conversation), undefined);
}

export const RECALL_COPIES: UserKind = {
	name: 'recallCopies',
	home: 'user',
	documents: [],
	prefix: PREFIX,
	on: {
		trimmed: drop,
		edited: drop,
		overridden: drop,
		deleted: drop,
		forgotten: (tx, { rewrite }, context) => rewrite && drop(tx, rewrite, context),
		userErased: drop,
		conversationLinked: drop,
		userMerged: drop,
	} satisfies UserRules,
};
