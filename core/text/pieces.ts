/** A text up to this size stays whole, since most of what users write is shorter. */
const WHOLE = 800;
const PIECE = 600;
/** Where a piece may end, best first: a paragraph, a line, a sentence, a clause, a word. */
const BREAKS = [/\n\s*\n/g, /\n/g, /[.!?…।؟]\s|[。！？]/g, /[,;:]\s|[，、；]/g, /\s/g];
const DENSE = /[\u2e80-\ud7af]/g;

/**
 * A text's size in Latin letters. A Chinese, Japanese or Korean character counts as three, which is about
 * its cost in tokens.
 */
export function sizeOf(text: string): number {
	return text.length + 2 * (text.match(DENSE)?.length ?? 0);
}

function firstPiece(text: string, size: number): string {
	const start = text.slice(0, size);
	const window = start.slice(0, Math.ceil(start.length ** 2 / sizeOf(start)));
	for (const pattern of BREAKS) {
		const last = [...window.matchAll(pattern)].at(-1);
		const end = last ? last.index + last[0].length : 0;
		if (end > window.length / 2) return window.slice(0, end);
	}
	return window.length > 1 ? window.replace(/[\ud800-\udbff]$/, '') : window;
}

/** Cuts a text at its natural breaks. Joined, the pieces are the text again. */
export function piecesOf(text: string, size = PIECE, whole = WHOLE): string[] {
	const pieces: string[] = [];
	let rest = text;
	while (rest.length > whole || sizeOf(rest) > whole) {
		const piece = firstPiece(rest, size);
		pieces.push(piece);
		rest = rest.slice(piece.length);
	}
	return rest ? [...pieces, rest] : pieces;
}
