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

/** Decodes the escapes of JSON and of links, wherever in a text they are and however deeply they are nested. */
function unescaped(text: string): string {
	return text
		.replace(/\\{1,8}u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
		.replace(/\\{1,8}[nrt]/g, ' ')
		.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

/** All that a model could read in a message. Escapes would hide a value, so it is given decoded too. */
export function readableText(message: Message): string {
	const { reasoning_content: reasoning } = message.additional_kwargs;
	const parts = [
		textOf(message.content),
		...callsOf(message).map(({ args }) => JSON.stringify(args)),
		typeof reasoning === 'string' ? reasoning : '',
		...filesOf(message).map(({ name }) => name),
	];
	const text = withoutBase64(parts.join(' '));
	const decoded = unescaped(text);
	return decoded === text ? text : `${text} ${decoded}`;
}

/** Other users' messages are not this user's to forget. */
export function concernsUser(entry: ReadEntry, user: User): boolean {
	const users = usersOf(entry);
	return users.length === 0 || users.includes(user.id);
}
