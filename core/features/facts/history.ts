// Reads all of a person's conversations, a bounded page at a time.
import { filesOf } from '../../messages/attached-files';
import { callsOf, type Message, textOf } from '../../messages/message';
import { withoutBase64 } from '../../messages/transcript';
import type { ReadEntry } from '../../messages/turns';
import { type Scope, scopeAt, type StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { Snapshot } from '../../storage/contract';
import { allIn } from '../../storage/directories';
import { type AnyDocument, namesOf } from '../../storage/documents';
import { PAGE_BYTES } from '../../storage/paging';
import { usersOf } from '../../users/access';
import { isWithheld } from '../../users/workflows';
import { shallowEnough, tryParse } from '../../util/json';

const CONVERSATIONS_AT_ONCE = 50;
const FIRST_PAGE = { end: 'oldest', limit: 200, maxBytes: PAGE_BYTES / 16 } as const;

export interface ConversationStart {
	scope: Scope;
	/** Its oldest entries, with the documents that were asked for. */
	first: Snapshot;
}

/** The user's conversations, and those of `alsoKeys`. Short ones take one round trip between them. */
export async function* conversationsOfUser(
	scope: StoreScope,
	user: User,
	{ alsoKeys = [], documents }: { alsoKeys?: string[]; documents: AnyDocument[] },
): AsyncGenerator<ConversationStart> {
	const listed = await allIn(user.conversations);
	const keys = [...new Set([...alsoKeys, ...listed.map(({ storedKey }) => storedKey)])];
	const query = { entries: FIRST_PAGE, documents: namesOf(documents) };
	for (let start = 0; start < keys.length; start += CONVERSATIONS_AT_ONCE) {
		const some = keys.slice(start, start + CONVERSATIONS_AT_ONCE);
		const reads = await scope.store.readMany(some.map((storedKey) => ({ storedKey, query })));
		for (const [index, first] of reads.entries())
			yield { scope: scopeAt(scope, some[index] as string), first };
	}
}

function stringsIn(value: unknown): string[] {
	if (typeof value === 'string' || typeof value === 'number') return [String(value)];
	return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** All that a model could read in a message. JSON is decoded, since its escapes would hide a value. */
export function readableText(message: Message): string {
	const text = textOf(message.content);
	const decoded = /^\s*[[{]/.test(text) ? stringsIn(shallowEnough(tryParse(text))) : [];
	const inCalls = callsOf(message).flatMap(({ args }) => stringsIn(args));
	const reasoning = stringsIn(message.additional_kwargs.reasoning_content);
	const fileNames = filesOf(message).map(({ name }) => name);
	return withoutBase64(
		[...(decoded.length > 0 ? decoded : [text]), ...inCalls, ...reasoning, ...fileNames].join(' '),
	);
}

/** Other users' messages, and what another workflow stored about its own customer, are not this user's to forget. */
export function concernsUser(scope: StoreScope, entry: ReadEntry, user: User): boolean {
	const users = usersOf(entry);
	return (users.length === 0 || users.includes(user.id)) && !isWithheld(scope, entry);
}
