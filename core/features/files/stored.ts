// Each file's content is a document of its own in the conversation, which the store drops when its time is
// up. A list of them bounds their size, and lets an erasure find those whose message is still at the gate.
import type { Events } from '../../lifecycle/events';
import { type DefinedDocument, defineDocument, UNAFFECTED } from '../../lifecycle/kinds';
import { type AttachedFile, filesOf } from '../../messages/attached-files';
import type { Message } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import type { Session } from '../../storage/contract';
import type { Transaction } from '../../storage/transaction';

export interface ListedFile {
	id: string;
	bytes: number;
	until: number;
	user?: string;
}

const PREFIX = 'file:';

export function documentNameOf(id: string): string {
	return PREFIX + id;
}

function removeFiles(tx: Transaction, isRemoved: (file: ListedFile) => boolean): void {
	const listed = tx.get(KeptFiles);
	const removed = listed.filter(isRemoved);
	if (removed.length === 0) return;
	for (const { id } of removed) tx.setRaw(documentNameOf(id), undefined);
	tx.set(
		KeptFiles,
		listed.filter((file) => !isRemoved(file)),
	);
}

function removeWithMessages(tx: Transaction, { deletedFiles }: { deletedFiles: string[] }): void {
	removeFiles(tx, ({ id }) => deletedFiles.includes(id));
}

function renameUser(tx: Transaction, { fromId, into }: Events['userMerged']): void {
	if (!tx.has(KeptFiles)) return;
	for (const file of tx.edit(KeptFiles)) if (file.user === fromId) file.user = into.id;
}

export const KeptFiles: DefinedDocument<ListedFile[]> = defineDocument<ListedFile[]>({
	name: 'files',
	home: 'conversation',
	prefix: PREFIX,
	empty: () => [],
	isEmpty: (files) => files.length === 0,
	lifetime: (files) => ({ expiresAt: Math.max(...files.map(({ until }) => until)) }),
	on: {
		trimmed: removeWithMessages,
		edited: removeWithMessages,
		overridden: (tx) => removeFiles(tx, () => true),
		// A forgotten message stays in the record, and no model gets it or its files.
		forgotten: UNAFFECTED,
		userErased: (tx, { userId, deletedFiles }) =>
			removeFiles(tx, ({ id, user }) => user === userId || deletedFiles.includes(id)),
		conversationLinked: UNAFFECTED,
		userMerged: renameUser,
	},
	pendingUsers: (read) => KeptFiles.from(read).flatMap(({ user }) => user ?? []),
});

/** The contents of those files that are still stored, by their IDs. It takes at most one round trip. */
export async function readContents(session: Session, ids: string[]): Promise<Map<string, Buffer>> {
	const contents = new Map<string, Buffer>();
	if (ids.length === 0) return contents;
	const { documents } = await session.read({ documents: ids.map(documentNameOf) });
	for (const id of ids) {
		const document = documents.get(documentNameOf(id));
		if (document) contents.set(id, document.value);
	}
	return contents;
}

/** The types that n8n's agent passes to a model as text. */
export function isTextFile({ type }: AttachedFile): boolean {
	return /^(?:text\/|application\/(?:json|xml|csv|x-yaml|yaml)$)/.test(type);
}

/** The contents of a message's text files that are still stored. */
export async function textFilesOf(scope: Scope, message: Message): Promise<string[]> {
	const ids = filesOf(message)
		.filter(isTextFile)
		.flatMap(({ kept }) => (kept && kept.until > scope.now() ? kept.id : []));
	const contents = await readContents(scope.session, ids);
	return [...contents.values()].map((content) => content.toString());
}
