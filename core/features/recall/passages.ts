import type { TextLimits } from '../../storage/paging';
import { BRIEF_CHARS } from '../../messages/codec';
import { callsOf, isFromUser, textOf } from '../../messages/message';
import { isFiller } from '../../messages/repair';
import { cutToChars } from '../../messages/tokens';
import { withoutBase64 } from '../../messages/transcript';
import type { ReadEntry } from '../../messages/turns';
import type { Passage } from './stored/block';
import { paced } from '../../util/timing';
import { hashOf } from '../../text/hash';
import { piecesOf, sizeOf } from '../../text/pieces';
import { termsOf } from '../../text/terms';

/** How much of a message is searched. Of a longer one, its start and its end are. */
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
	/** It is the start of the message's text, or of a call. */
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

/** How the index holds the ID of a user or a workflow. 0 is for none. */
export function idHash(id: string | undefined): number {
	return id === undefined ? 0 : hashOf(id) || 1;
}

/** An entry without text gets an empty passage, so that the index shows that it has been read. */
export async function passagesOf(entry: ReadEntry): Promise<Passage[]> {
	const { message, position } = entry;
	const found = await paced(() => piecesIn(entry));
	const pieces = found.length > 0 ? found : [{ text: '', isCall: false }];
	const fingerprint = fingerprintOf(entry);
	const minute = Math.max(Math.floor((entry.at ?? 0) / 60_000), 0);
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
			fingerprint,
			minute,
			user: idHash(entry.user),
			workflow: idHash(entry.workflow),
			language,
			size: /\S/.test(text) ? sizeOf(text) : 0,
			terms,
		});
	}
	return passages;
}
