// Carries passages through an edit. A vector depends only on its text, so unchanged text keeps it.
import type { Replacement } from '../../lifecycle/events';
import { readEntry } from '../../messages/turns';
import type { NewEntry, Position } from '../../storage/contract';
import { abridged } from '../../storage/paging';
import { pacedMap } from '../../util/batches';
import { paced } from '../../util/timing';
import { fingerprintOf, passagesOf, piecesIn, SEARCHED, stampOf } from './passages';
import type { Passage } from './stored/block';

/** The passages of an entry that took another's place. `indexed` are those of the entry that it replaced. */
async function passagesAfter(indexed: Passage[], replacement: Replacement): Promise<Passage[]> {
	const before = abridged(replacement.before, SEARCHED);
	const after = abridged(replacement.after, SEARCHED);
	// The entry may have been changed by hand since it was indexed.
	if (indexed[0]?.fingerprint !== fingerprintOf(before)) return await passagesOf(after);

	const oldTexts = await paced(() => piecesIn(before).map(({ text }) => text));
	const newTexts = piecesIn(after).map(({ text }) => text);
	const hasSameText =
		before.message?.type === after.message?.type &&
		oldTexts.length === newTexts.length &&
		oldTexts.every((text, piece) => text === newTexts[piece]);
	if (hasSameText) {
		const stamp = stampOf(after);
		return indexed.map((passage) => ({ ...passage, ...stamp }));
	}
	const vectors = new Map(indexed.map(({ piece, vector }) => [oldTexts[piece], vector]));
	const passages = await passagesOf(after);
	return passages.map((passage) => ({
		...passage,
		vector: vectors.get(newTexts[passage.piece] ?? ''),
	}));
}

/** Updates the passages of the entries that were replaced in place. */
export async function withReplacements(
	passages: Passage[],
	replacements: ReadonlyMap<Position, Replacement>,
): Promise<Passage[]> {
	const byEntry = new Map<Position, Passage[]>();
	for (const passage of passages)
		byEntry.set(passage.position, [...(byEntry.get(passage.position) ?? []), passage]);
	const result: Passage[] = [];
	for (const [position, indexed] of byEntry) {
		const replacement = replacements.get(position);
		result.push(...(replacement ? await passagesAfter(indexed, replacement) : indexed));
	}
	return result;
}

/**
 * Selects the vectors of entries that an edit writes again. The store chooses their new positions, so the
 * next load has to index them, and finds these vectors by fingerprint.
 */
export async function movedVectors(displaced: Passage[], moved: NewEntry[]): Promise<Passage[]> {
	const embedded = displaced.filter(({ vector }) => vector);
	if (embedded.length === 0) return [];
	const fingerprints = new Set(
		await pacedMap(moved, (entry) =>
			fingerprintOf(abridged(readEntry({ ...entry, position: 0n }), SEARCHED)),
		),
	);
	return embedded
		.filter(({ fingerprint }) => fingerprints.has(fingerprint))
		.map((passage) => ({ ...passage, terms: new Uint32Array() }));
}
