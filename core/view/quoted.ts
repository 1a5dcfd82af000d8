// Names a stored entry that a view shows, without any of its words.
import { hash } from 'node:crypto';

import { textOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';

export interface Quoted {
	/** The conversation's stored key. */
	conversation: string;
	/** As text, so that it can be kept as JSON. */
	position: string;
	/** A hash of the entry's save and words, which shows whether it has been replaced. */
	digest: string;
}

/** Readers shorten long texts to different lengths, and all of them keep this much of the start. */
export const COMPARED_CHARS = 200;

export function digestOf({ saveId, message }: ReadEntry): string {
	const words =
		message?.type === 'tool' ? '' : textOf(message?.content ?? '').slice(0, COMPARED_CHARS);
	return hash('sha256', JSON.stringify([saveId, words]), 'base64url').slice(0, 12);
}

export function quotedFrom(conversation: string, entry: ReadEntry): Quoted {
	return { conversation, position: String(entry.position), digest: digestOf(entry) };
}
