// Puts a question to a conversation, to a user's other conversations, or to both.
import { Backoff, modelJob } from '../../backoff';
import { messageOf } from '../../errors';
import type { StoreScope } from '../../scope';
import type { Position } from '../../stores/contract';
import { mayQuoteElsewhere } from '../../user/access';
import { copiesOf, renewCopy } from './copies';
import { readHits, type Hit } from './hits';
import { candidatesOf, type OtherConversation, type Search, type Searched } from './candidates';
import { QUESTION_WAIT_MS, questionVector } from './meaning';
import { blocksOf, openIndex } from './session-index';

export interface Found extends Searched {
	hits: Hit[];
}

const EMBEDDING_QUESTIONS = modelJob('embeddings');

const MAX_QUESTION_CHARS = 2000;
const MAX_ATTEMPTS = 3;
/** For so many conversations that are too long for their copy, their own index is searched instead. */
const MAX_WHOLE = 4;

/** Oldest first. */
async function othersOf(
	scope: StoreScope,
	{ user, session, since }: Search,
): Promise<OtherConversation[]> {
	const copies = user ? await copiesOf(scope, user, { except: session?.storedKey(), since }) : [];
	const others: OtherConversation[] = [];
	let whole = 0;
	for (const { listed, block, isPartial } of copies) {
		const other = isPartial && whole++ < MAX_WHOLE && scope.store.sessionAt(listed.storedKey);
		const index = other && (await openIndex({ session: other, runtime: scope.runtime }));
		others.push({ listed, blocks: index ? blocksOf(index) : [block] });
	}
	return others.reverse();
}

async function vectorOf(scope: StoreScope, { question, session, user }: Search) {
	const { embedder, observer } = scope;
	if (!embedder || !question) return undefined;
	const backoff = new Backoff(scope, EMBEDDING_QUESTIONS, session?.id ?? user?.shelf.id ?? '');
	const ask = () => backoff.attempt(() => questionVector(embedder, question), QUESTION_WAIT_MS);
	let cause = backoff.failures()?.cause;
	if (!backoff.isPausing() && backoff.isWorthWaiting()) {
		try {
			return await ask();
		} catch (error) {
			cause = messageOf(error);
		}
	} else if (!backoff.isPausing()) {
		// Only to find out whether the model is back. The backoff notes how it went.
		ask().catch(() => {});
	}
	observer.warn(
		`Recall used words only, because the embeddings model failed: ${cause}. ${backoff.nextTry()}`,
	);
	return undefined;
}

/** The index has only a hash of the user, which two can share, so the entry itself is checked. */
function mayShow({ session, entry, origin }: Hit, search: Search): boolean {
	const { user, since, isForOwner } = search;
	if (session === search.session) return true;
	if (!user || (since !== undefined && (entry.at ?? 0) < since)) return false;
	return isForOwner ? entry.user === user.id : mayQuoteElsewhere(entry, user.id, origin);
}

export async function find(scope: StoreScope, given: Search): Promise<Found> {
	const search = { ...given, question: given.question.slice(0, MAX_QUESTION_CHARS) };
	const { session, user } = search;
	const asking = vectorOf(scope, search);
	let wrongHere: Position[] = [];
	for (let attempt = 1; ; attempt++) {
		const [index, others, vector] = await Promise.all([
			session && openIndex({ session, runtime: scope.runtime }, wrongHere, search.head),
			othersOf(scope, search),
			asking,
		]);
		const candidates = candidatesOf(scope, search, { index, others, vector });
		const { hits, wrong } = await readHits(scope.store, candidates, session);
		if (wrong.length === 0 || attempt === MAX_ATTEMPTS) {
			return { hits: hits.filter((hit) => mayShow(hit, search)), index, others, vector };
		}
		const wrongIn = (other?: OtherConversation) =>
			wrong.filter((candidate) => candidate.other === other).map(({ position }) => position);
		wrongHere = wrongIn(undefined);
		for (const other of new Set(wrong.map((candidate) => candidate.other))) {
			if (other && user) await renewCopy(scope, user, other.listed, wrongIn(other));
		}
	}
}
