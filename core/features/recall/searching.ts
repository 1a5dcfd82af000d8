// Puts a question to a conversation, to a user's other conversations, or to both. The index is only a
// hint: whatever is shown has been read from the store again, and checked.
import type { ReadEntry } from '../../messages/turns';
import { QUESTION_WAIT_MS, questionVector } from '../../models/embeddings-model';
import { Backoff, modelJob } from '../../runtime/backoff';
import type { StoreScope } from '../../scope/scope';
import type { Position, Session, Store } from '../../storage/contract';
import { type Page, pageAt, pagesAt } from '../../storage/paging';
import { mayQuoteElsewhere } from '../../users/access';
import { Authors } from '../../users/authors';
import { isSpoken, wasToldTo } from '../../users/told';
import { isWithheld, warnOfWithheld } from '../../users/workflows';
import { messageOf } from '../../util/errors';
import { withAddressees } from './addressees';
import {
	type Candidate,
	candidatesOf,
	type OtherConversation,
	type Search,
	type Searched,
	workflowFilter,
} from './candidates';
import { extractsOf, renewExtract } from './other-conversations';
import { fingerprintOf, SEARCHED } from './passages';
import { blocksOf, openIndex } from './session-index';
import { workflowsIn } from './stored/block';

/** A candidate that the store still has. */
export interface Hit extends Candidate {
	entry: ReadEntry;
	/** The conversation's authors and expiry, which were read together with the entry. */
	origin: Pick<Page, 'documents' | 'expiresAt'>;
}

export interface Found extends Searched {
	hits: Hit[];
}

const EMBEDDING_QUESTIONS = modelJob('embeddings');

const MAX_QUESTION_CHARS = 2000;
const MAX_ATTEMPTS = 3;
/** Of the conversations that are too long for an extract, this many have their whole index searched. */
const MAX_WHOLE_INDEXES = 4;

const READING = { ...SEARCHED, documents: [Authors.name] };

/** Reads the candidates' entries. Candidates whose entry was changed or deleted are returned as `wrong`. */
async function readHits<Given extends Candidate>(store: Store, candidates: Given[], own?: Session) {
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

/** Oldest first. */
async function loadOtherConversations(
	scope: StoreScope,
	search: Search,
): Promise<OtherConversation[]> {
	const { user, session, since, conversations } = search;
	const isSearched = workflowFilter(search);
	const extracts = user
		? await extractsOf(scope, user, { except: session?.storedKey(), since, conversations })
		: [];
	const others: OtherConversation[] = [];
	let whole = 0;
	for (const { listed, block, isPartial } of extracts) {
		const other =
			isPartial && whole++ < MAX_WHOLE_INDEXES && scope.store.sessionAt(listed.storedKey);
		const index = other && (await openIndex({ session: other, runtime: scope.runtime }));
		const blocks = index ? withAddressees(blocksOf(index)) : [block];
		const workflows = blocks.flatMap(workflowsIn);
		const isPartlyWithheld = !workflows.every(isSearched);
		if (isPartlyWithheld) warnOfWithheld(scope);
		if (workflows.some(isSearched)) others.push({ listed, blocks, isPartlyWithheld });
	}
	return others.reverse();
}

/** The question's vector. If the embeddings model fails, this warns and returns undefined. */
export async function embedQuestion(
	scope: StoreScope,
	{ question, session, user }: Pick<Search, 'question' | 'session' | 'user'>,
) {
	const { embedder, observer } = scope;
	if (!embedder || !question) return undefined;
	const backoff = new Backoff(scope, EMBEDDING_QUESTIONS, session?.id ?? user?.shelf.id ?? '');
	const ask = () =>
		backoff.attempt(
			() => questionVector(embedder, question.slice(0, MAX_QUESTION_CHARS)),
			QUESTION_WAIT_MS,
		);
	let cause = backoff.failures()?.cause;
	if (!backoff.isPausing() && backoff.isWorthWaiting()) {
		try {
			return await ask();
		} catch (error) {
			cause = messageOf(error);
		}
	} else if (!backoff.isPausing()) {
		// This request only probes whether the model has recovered. The backoff records the outcome.
		ask().catch(() => {});
	}
	observer.warn(
		`Recall used words only, because the embeddings model failed: ${cause}. ${backoff.nextTry()}`,
	);
	return undefined;
}

/** The index has only a hash of the user, which two can share, so the entry itself is checked. */
function mayShow(scope: StoreScope, { session, entry, origin }: Hit, search: Search): boolean {
	const { user, since, isForOwner } = search;
	if (session === search.session) return true;
	if (!user || (since !== undefined && (entry.at ?? 0) < since)) return false;
	if (!isForOwner && !isSpoken(entry)) return false;
	// Such a message belongs to the workflow that holds the conversation, wherever the colleague wrote it.
	if (wasToldTo(entry, user.id, origin)) return !isWithheld(scope, Authors.from(origin) ?? {});
	if (isWithheld(scope, entry)) return false;
	return isForOwner ? entry.user === user.id : mayQuoteElsewhere(entry, user.id, origin);
}

export async function find(scope: StoreScope, given: Search): Promise<Found> {
	const search = { ...given, question: given.question.slice(0, MAX_QUESTION_CHARS) };
	const { session, user } = search;
	const asking = search.vector ?? embedQuestion(scope, search);
	let wrongHere: Position[] = [];
	for (let attempt = 1; ; attempt++) {
		const [index, others, vector] = await Promise.all([
			session && openIndex({ session, runtime: scope.runtime }, wrongHere, search.head),
			loadOtherConversations(scope, search),
			asking,
		]);
		const candidates = candidatesOf(scope, search, { index, others, vector });
		const { hits, wrong } = await readHits(scope.store, candidates, session);
		if (wrong.length === 0 || attempt === MAX_ATTEMPTS) {
			return { hits: hits.filter((hit) => mayShow(scope, hit, search)), index, others, vector };
		}
		const wrongIn = (other?: OtherConversation) =>
			wrong.filter((candidate) => candidate.other === other).map(({ position }) => position);
		wrongHere = wrongIn(undefined);
		for (const other of new Set(wrong.map((candidate) => candidate.other))) {
			if (other && user) await renewExtract(scope, user, other.listed, wrongIn(other));
		}
	}
}
