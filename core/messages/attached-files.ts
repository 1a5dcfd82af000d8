// The files that came with a message. Their names are stored in the message, and their contents beside it.
import { asArray, isObject } from '../util/json';
import type { MessageRecord } from './codec';
import { FILES, joinContent, type Message } from './message';
import { escapeNotices } from './notices';

export interface AttachedFile {
	name: string;
	/** Its media type, such as "image/png". */
	type: string;
	bytes?: number;
	/** Set where the content was stored too. */
	kept?: { id: string; until: number };
}

const MAX_NAME_CHARS = 120;

function isKept(value: unknown): value is NonNullable<AttachedFile['kept']> {
	return isObject(value) && typeof value.id === 'string' && typeof value.until === 'number';
}

/** Reads a list that anyone may have written. */
export function attachedFilesIn(list: unknown): AttachedFile[] {
	return asArray(list)
		.filter(isObject)
		.flatMap(({ name, type, bytes, kept }) => {
			if (typeof name !== 'string' || typeof type !== 'string') return [];
			return {
				name,
				type,
				...(typeof bytes === 'number' && { bytes }),
				...(isKept(kept) && { kept }),
			};
		});
}

export function filesOf(message: Message | undefined): AttachedFile[] {
	return attachedFilesIn(message?.additional_kwargs[FILES]);
}

/** The IDs under which the contents of a message's files were stored. */
export function fileIdsOf(message: Message | undefined): string[] {
	return filesOf(message).flatMap(({ kept }) => kept?.id ?? []);
}

/** The record with these files after its own. */
export function withFiles(record: MessageRecord, files: AttachedFile[] = []): MessageRecord {
	if (files.length === 0) return record;
	const fields = isObject(record.additional_kwargs) ? record.additional_kwargs : {};
	const all = [...attachedFilesIn(fields[FILES]), ...files];
	return { ...record, additional_kwargs: { ...fields, [FILES]: all } };
}

/** The sender chooses a file's name and type, so neither may end the notice that it stands in. */
function withinNotice(text: string): string {
	const oneLine = text.replace(/[[\]［］【】"\s\p{Cc}]+/gu, ' ').trim();
	return escapeNotices(oneLine.slice(0, MAX_NAME_CHARS).toWellFormed());
}

export function contentHeading({ name }: AttachedFile): string {
	return `[Content of the file "${withinNotice(name)}"]`;
}

/** The message with a line for each of its files. Its own text must have been escaped before. */
export function withFileNames(message: Message): Message {
	const lines = filesOf(message).map(
		({ name, type }) => `[Attached file "${withinNotice(name)}" (${withinNotice(type)})]`,
	);
	if (lines.length === 0) return message;
	return { ...message, content: joinContent(message.content, lines.join('\n')) };
}
