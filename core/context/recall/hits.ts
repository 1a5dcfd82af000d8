// The index is only a hint: whatever is shown has been read from the store again, and checked.
import { type Page, pageAt, pagesAt } from '../../log';
import type { ReadEntry } from '../../messages/turns';
import type { Position, Session, Store } from '../../stores/contract';
import { AUTHORS } from '../../user/authors';
import { fingerprintOf, SEARCHED } from './passages';

/** A passage that ranked well. */
export interface Candidate {
	session: Session;
	position: Position;
	piece: number;
	fingerprint: number;
	/** The same for passages of one exchange. */
	exchange: number;
}

export interface Hit extends Candidate {
	entry: ReadEntry;
	/** What was read of its conversation together with it. */
	origin: Pick<Page, 'documents' | 'expiresAt'>;
}

const READING = { ...SEARCHED, documents: [AUTHORS] };

/** Reads the candidates' entries. Those whose entry has changed or gone come back as `wrong`. */
export async function readHits<Given extends Candidate>(
	store: Store,
	candidates: Given[],
	own?: Session,
) {
	const wanted = new Map<Session, Position[]>();
	for (const { session, position } of candidates) {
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
	for (const candidate of candidates) {
		const hit = found.get(`${candidate.position} ${candidate.fingerprint} ${candidate.session.id}`);
		if (hit) hits.push({ ...candidate, ...hit });
		else wrong.push(candidate);
	}
	return { hits, wrong };
}
