// Stores uploaded files in the same commit as the message that they came with.
import { randomUUID } from 'node:crypto';

import type { AttachedFile } from '../../messages/attached-files';
import type { Scope } from '../../scope/scope';
import type { Transaction } from '../../storage/transaction';
import { messageOf } from '../../util/errors';
import { documentNameOf, KeptFiles } from './stored';

const MB = 2 ** 20;
const MAX_FILE_BYTES = 5 * MB;
const MAX_MESSAGE_BYTES = 15 * MB;
const MAX_CONVERSATION_BYTES = 30 * MB;
const MAX_CONVERSATION_FILES = 200;
const MAX_NAMED_FILES = 50;
const MAX_NAME_CHARS = 255;

/** A file as the host has it. */
export interface Upload {
	name: string;
	type: string;
	bytes: number;
	read(): Promise<Buffer>;
}

/** An upload with its content, if that is to be stored. */
export interface ReadUpload {
	file: AttachedFile;
	content?: Buffer;
}

function warnOfNameOnly({ observer }: Scope, reason: string): void {
	observer.warn(`Only the name of a file was stored, because ${reason}.`);
}

async function contentOf(scope: Scope, upload: Upload, room: number): Promise<Buffer | undefined> {
	if (!scope.retention.fileSeconds) return undefined;
	if (upload.bytes > Math.min(room, MAX_FILE_BYTES)) {
		warnOfNameOnly(scope, 'a file can have 5 MB, and the files of one message 15 MB');
		return undefined;
	}
	try {
		return await upload.read();
	} catch (error) {
		warnOfNameOnly(scope, `n8n could not read it: ${messageOf(error)}`);
		return undefined;
	}
}

/** Reads the contents of one message's files, as far as they are to be stored. */
export async function readUploads(scope: Scope, uploads: Upload[]): Promise<ReadUpload[]> {
	const read: ReadUpload[] = [];
	let room = MAX_MESSAGE_BYTES;
	for (const upload of uploads.slice(0, MAX_NAMED_FILES)) {
		const content = await contentOf(scope, upload, room);
		room -= content?.length ?? 0;
		const name = upload.name.slice(0, MAX_NAME_CHARS).toWellFormed();
		const type = upload.type.slice(0, MAX_NAME_CHARS).toWellFormed();
		read.push({ file: { name, type, bytes: upload.bytes }, content });
	}
	return read;
}

/**
 * Adds the contents to an update that has read `KeptFiles`. Gives the files as their message is to name
 * them. `user` is the ID of the sender.
 */
export function keepUploads(
	tx: Transaction,
	scope: Scope,
	uploads: ReadUpload[],
	user: string | undefined,
): AttachedFile[] {
	return uploads.map(({ file, content }) => {
		if (!content) return file;
		const listed = tx.get(KeptFiles).filter(({ until }) => until > tx.now);
		const bytes = listed.reduce((sum, other) => sum + other.bytes, content.length);
		if (bytes > MAX_CONVERSATION_BYTES || listed.length >= MAX_CONVERSATION_FILES) {
			tx.afterCommit(() =>
				warnOfNameOnly(scope, 'a conversation can keep 200 files and 30 MB at a time'),
			);
			return file;
		}
		const id = randomUUID();
		const until = Math.round(tx.now + scope.retention.fileSeconds * 1000);
		tx.setRaw(documentNameOf(id), { value: content, version: id, expiresAt: until });
		tx.set(KeptFiles, [...listed, { id, bytes: content.length, until, user }]);
		return { ...file, kept: { id, until } };
	});
}
