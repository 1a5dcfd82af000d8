// n8n's own nodes do not note when a message was written. Such a row counts from when Prune first saw it.
import { type DefinedDocument, defineMetadata } from '../../lifecycle/kinds';
import type { ReadEntry } from '../../messages/turns';
import type { Session } from '../../storage/contract';
import { NO_TEXT, pagesOf } from '../../storage/paging';

/** The rows before a position, which is given as text, were there at this time. */
export interface Sighting {
	before: string;
	at: number;
}

/** Oldest first. It covers its rows, so the store drops it when other rows take their positions. */
export const FirstSeen: DefinedDocument<Sighting[]> = defineMetadata<Sighting[]>({
	name: 'firstSeen',
	home: 'conversation',
	transfer: 'none',
	empty: () => [],
	isEmpty: (sightings) => sightings.length === 0,
	lifetime: (sightings) => ({ covers: { next: BigInt(sightings.at(-1)?.before ?? 0) } }),
	on: {
		trimmed(tx, { before }) {
			if (!tx.has(FirstSeen)) return;
			tx.set(
				FirstSeen,
				tx.get(FirstSeen).filter((sighting) => BigInt(sighting.before) > before),
			);
		},
	},
});

/** The same sightings, with one more if there are rows without a date that none of them covers. */
export async function withNewRows(session: Session, sightings: Sighting[], now: number) {
	const last = sightings.at(-1);
	let undated = 0;
	let before = 0n;
	const reading = { ...NO_TEXT, from: last && BigInt(last.before) };
	for await (const { entries } of pagesOf(session, 'oldest', reading)) {
		for (const { position } of entries.filter(({ at }) => at === undefined)) {
			undated++;
			before = position + 1n;
		}
	}
	const added = undated > 0 ? [{ before: String(before), at: Math.round(now) }] : [];
	return { sightings: [...sightings, ...added], undated };
}

export function timeOf({ at, position }: ReadEntry, sightings: Sighting[]): number | undefined {
	return at ?? sightings.find(({ before }) => position < BigInt(before))?.at;
}
