// The index is only a hint: whatever is shown has been read from the store again, and checked.
import { type Page, pageAt, pagesAt } from '../../log';
import type { ReadEntry } from '../../messages/turns';
import type { Position, Session, Store } from '../../stores/contract';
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

const READING = { ...SEARCHED, documents: [AUTHORS] };

/** The leads that hold, in their order, and those whose entry has changed or gone. */
export async function follow<Given extends Lead>(store: Store, leads: Given[], own?: Session) {
	const wanted = new Map<Session, Position[]>();
	for (const { session, position } of leads) {
		const positions = wanted.get(session) ?? [];
		if (!positions.includes(position)) positions.push(position);
		wanted.set(session, positions);
	}
	const here = own && wanted.get(own);
	const elsewhere = [...wanted].filter(([session]) => session !== own);
	const [ownPage, pages] = await Promise.all([
		here && pageAt(own, here, READING),
		pagesAt(store, elsewhere, READING),
	]);
	if (own && ownPage) pages.set(own, ownPage);
	const found = new Map<string, Pick<Hit, 'entry' | 'origin'>>();
	for (const [session, origin] of pages) {
		for (const entry of origin.entries) {
			found.set(`${entry.position} ${fingerprintOf(entry)} ${session.id}`, { entry, origin });
		}
	}
	const hits: Hit[] = [];
	const wrong: Given[] = [];
	for (const lead of leads) {
		const hit = found.get(`${lead.position} ${lead.fingerprint} ${lead.session.id}`);
		if (hit) hits.push({ ...lead, ...hit });
		else wrong.push(lead);
	}
	return { hits, wrong };
}
