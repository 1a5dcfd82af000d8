// The files of an agent's input item. The agent sends them to its model, and never hands them to its memory.
import {
	appendIn,
	type AppendOptions,
	NEWEST_ENTRY,
	type NewMessage,
} from '../../conversation/append';
import { type AttachedFile, withFiles } from '../../messages/attached-files';
import type { Scope } from '../../scope/scope';
import type { Transaction } from '../../storage/transaction';
import { update } from '../../storage/update';
import { Authors } from '../../users/authors';
import { keepUploads, type ReadUpload, type Upload } from './keep';
import { KeptFiles } from './stored';

/** Leaves out the files that a Message Gate has stored already, and passed on to the agent. */
export function notAmong(uploads: Upload[], stored: AttachedFile[]): Upload[] {
	return uploads.filter(
		({ name, bytes }) => !stored.some((file) => name.startsWith(file.name) && file.bytes === bytes),
	);
}

/** Attaches the uploads to the turn's question, in an update that has read `KeptFiles`. */
export function withUploads(
	tx: Transaction,
	scope: Scope,
	turn: NewMessage[],
	uploads: ReadUpload[],
): NewMessage[] {
	const index = turn.findLastIndex(({ record }) => record.type === 'human');
	const question = turn[index];
	if (!question || uploads.length === 0) return turn;
	const files = keepUploads(tx, scope, uploads, question.user ?? scope.user?.id);
	return turn.with(index, { ...question, record: withFiles(question.record, files) });
}

/** Stores a turn with its files. Gives its messages, or undefined if something was erased meanwhile. */
export async function appendWithUploads(
	scope: Scope,
	{ turn, uploads }: { turn: NewMessage[]; uploads: ReadUpload[] },
	options: AppendOptions,
): Promise<NewMessage[] | undefined> {
	const reading = { documents: [Authors, KeptFiles], entries: NEWEST_ENTRY };
	const { result } = await update(scope.session, reading, async (tx) => {
		const messages = withUploads(tx, scope, turn, uploads);
		await appendIn(tx, scope, messages, options);
		return messages;
	});
	return result;
}
