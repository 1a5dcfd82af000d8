// The index is only a hint: whatever is shown has been read from the store again, and checked.
import { type Page, pageAt } from '../../log';
import type { ReadEntry } from '../../messages/turns';
import type { Position, Session } from '../../stores/contract';
import { AUTHORS } from '../../user/authors';
import { fingerprintOf, SEARCHED } from './passages';

/** A passage that ranked well. */
export interface Lead {
	session: Session;
	position: Position;
	piece: number;
	fingerprint: number;
	/** The same for passages of one exchange. */
	exchange: number;
}

export interface Hit extends Lead {
	entry: ReadEntry;
	/** The read of its conversation that it came with. */
	origin: Pick<Page, 'documents' | 'expiresAt'>;
}

/** The leads that hold, in their order, and those whose entry has changed or gone. */
export async function follow<Given extends Lead>(leads: Given[]) {
	const wanted = new Map<Session, Set<Position>>();
	for (const { session, position } of leads) {
		wanted.set(session, (wanted.get(session) ?? new Set<Position>()).add(position));
	}
	const found = new Map<string, Pick<Hit, 'entry' | 'origin'>>();
	await Promise.all(
		[...wanted].map(async ([session, positions]) => {
			const origin = await pageAt(session, [...positions], { ...SEARCHED, documents: [AUTHORS] });
			for (const entry of origin.entries) {
				found.set(`${entry.position} ${fingerprintOf(entry)} ${session.id}`, { entry, origin });
			}
		}),
	);
	const hits: Hit[] = [];
	const wrong: Given[] = [];
	for (const lead of leads) {
		const hit = found.get(`${lead.position} ${lead.fingerprint} ${lead.session.id}`);
		if (hit) hits.push({ ...lead, ...hit });
		else wrong.push(lead);
	}
	return { hits, wrong };
}
