import { BRIEF_CHARS } from '../../messages/codec';
import { callsOf, isFromUser, textOf } from '../../messages/message';
import { isFiller } from '../../messages/repair';
import { cutToChars } from '../../messages/tokens';
import { withoutBase64 } from '../../messages/transcript';
import type { ReadEntry } from '../../messages/turns';
import type { TextLimits } from '../../storage/paging';
import { hashOf } from '../../text/hash';
import { piecesOf, sizeOf } from '../../text/pieces';
import { termsOf } from '../../text/terms';
import { paced } from '../../util/timing';
import type { Passage } from './stored/block';

/** How much of a message is searched. Of a longer message, only the start and the end are searched. */
export const SEARCHED = {
	resultChars: BRIEF_CHARS,
	textChars: 40_000,
	textOnly: true,
} satisfies TextLimits;
const CALL_CHARS = 2000;
const MAX_PIECES = 255;
const ONE_QUESTION = /^[^.!。！\n]{0,120}[?？؟]$/;

export interface Piece {
	text: string;
	isCall: boolean;
	/** The piece starts the message's text, or starts a tool call. */
	opens: boolean;
}

function textsIn({ message, forgotten }: ReadEntry): Array<Omit<Piece, 'opens'>> {
	if (!message || forgotten || isFiller(message)) return [];
	const chars = message.type === 'tool' ? SEARCHED.resultChars : SEARCHED.textChars;
	const calls = callsOf(message).map(({ name, args }) => ({
		text: cutToChars(`${name} ${JSON.stringify(args)}`, CALL_CHARS),
		isCall: true,
	}));
	return [{ text: cutToChars(textOf(message.content), chars), isCall: false }, ...calls];
}

/** The pieces of an entry, each of which is found and shown by itself. */
export function piecesIn(entry: ReadEntry): Piece[] {
	return textsIn(entry)
		.flatMap(({ text, isCall }) =>
			piecesOf(withoutBase64(text).trim()).map((piece, at) => ({
				text: piece,
				isCall,
				opens: at === 0,
			})),
		)
		.slice(0, MAX_PIECES);
}

export function fingerprintOf(entry: ReadEntry): number {
	const { message, at, user } = entry;
	const start = hashOf(`${message?.type} ${at} ${user}`);
	return textsIn(entry).reduce((hash, { text }) => hashOf(text, hash), start);
}

/** The hash under which the index stores a user's or a workflow's ID. 0 means that there is none. */
export function idHash(id: string | undefined): number {
	return id === undefined ? 0 : hashOf(id) || 1;
}

/** The fields that all passages of an entry share, and that can change while its text stays the same. */
export function stampOf(
	entry: ReadEntry,
): Pick<Passage, 'fingerprint' | 'minute' | 'user' | 'workflow'> {
	return {
		fingerprint: fingerprintOf(entry),
		minute: Math.max(Math.floor((entry.at ?? 0) / 60_000), 0),
		user: idHash(entry.user),
		workflow: idHash(entry.workflow),
	};
}

/** Indexes one entry. An entry without text gets an empty passage, which records that it has been indexed. */
export async function passagesOf(entry: ReadEntry): Promise<Passage[]> {
	const { message, position } = entry;
	const found = await paced(() => piecesIn(entry));
	const pieces = found.length > 0 ? found : [{ text: '', isCall: false }];
	const stamp = stampOf(entry);
	const isResult = message?.type === 'tool';
	const speaker = isFromUser(message) ? 'user' : 'reply';
	const passages: Passage[] = [];
	for (const [piece, { text, isCall }] of pieces.entries()) {
		const { terms, language } = await paced(() => termsOf(text));
		passages.push({
			position,
			piece,
			pieces: pieces.length,
			source: isCall || isResult ? 'tool' : speaker,
			onlyAsks: ONE_QUESTION.test(text),
			...stamp,
			language,
			size: /\S/.test(text) ? sizeOf(text) : 0,
			terms,
		});
	}
	return passages;
}
