import type { SaveIds } from '../../lifecycle/events';
import { answerWithin, ModelError, type OwnModel } from '../../models/chat-model';
import { type Backoff, modelJob } from '../../runtime/backoff';
import type { Scope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { update } from '../../storage/update';
import { messageOf } from '../../util/errors';
import { type Learned, type Proposal, withProposals } from './changes';
import { originsOf } from './fact';
import { type Knowledge, KNOWLEDGE, knowledgeIn, storeKnowledge } from './knowledge';
import { batchFor, factInput, factInstructions, type FactsBatch, proposalsIn } from './prompt';
import { checkedItems } from './proposals';
import { Unread, type UnreadState } from './unread';
import { allWords, withLinesBefore } from './unread-words';

export interface FactsModel extends OwnModel {
	/** The owner's wishes on what to note or to skip. */
	instructions: string;
}

export interface Learner extends FactsModel {
	backoff: Backoff;
	/** It reads whatever is unread, without waiting for five turns to gather. */
	readsAtOnce?: boolean;
	/** Takes what the log should say. */
	report(learned: Partial<Learned>): void;
}

export const LEARNING = modelJob('chat');

const TURNS_PER_CALL = 5;

/** Messages that may expire before the next regular call are read at once, or when their chat is left. */
export function isCallDue({ session, now }: Scope, unread: UnreadState): boolean {
	const { turns, failure, busyUntil = 0 } = unread;
	const isPressing = turns.some(
		({ expiry, conversation }) =>
			expiry === 'soon' || (expiry && conversation !== session.storedKey()),
	);
	const isRetry = failure !== undefined && turns.length > 0;
	return (isPressing || isRetry || turns.length >= TURNS_PER_CALL) && busyUntil <= now();
}

/** Takes the call for this worker, so that no other makes it too. Gives what is known, if a call is due. */
async function claim(
	scope: Scope,
	user: User,
	{ timeoutMs, readsAtOnce }: Learner,
): Promise<Knowledge | undefined> {
	const { result } = await update(user.shelf, { documents: KNOWLEDGE }, (tx) => {
		const known = knowledgeIn(scope, tx.read);
		const isFree = known.unread.turns.length > 0 && (known.unread.busyUntil ?? 0) <= scope.now();
		if (!(readsAtOnce ? isFree : isCallDue(scope, known.unread))) return undefined;
		const busyUntil = scope.now() + timeoutMs + 5000;
		storeKnowledge(tx, scope, { unread: { ...known.unread, busyUntil } });
		return known;
	});
	return result;
}

async function releaseAfterFailure(user: User, error: unknown): Promise<void> {
	const failure = messageOf(error).slice(0, 300);
	await update(user.shelf, { documents: [Unread] }, (tx) => {
		const unread = tx.get(Unread);
		if (unread?.busyUntil) tx.set(Unread, { ...unread, busyUntil: undefined, failure });
	});
}

interface Proposed {
	proposals: Proposal[];
	dropped: Learned['dropped'];
}

const NOTHING: Proposed = { proposals: [], dropped: [] };

async function propose(learner: Learner, batch: FactsBatch): Promise<Proposed> {
	if (batch.words.length === 0) return NOTHING;
	const request = {
		purpose: 'facts' as const,
		instructions: factInstructions(learner.instructions),
		input: factInput(batch),
	};
	return await learner.backoff.attempt(async () => {
		const items = proposalsIn(await answerWithin(learner, request));
		if (items.length === 0) return NOTHING;
		const { proposals, dropped: refused } = checkedItems(items, batch);
		const dropped = refused.map(({ fact, reason }) => ({ fact, reason }));
		if (proposals.length > 0 || !refused.every(({ isUnfounded }) => isUnfounded))
			return { proposals, dropped };
		learner.report({ dropped });
		throw new ModelError("none of its facts was borne out by the user's words");
	}, learner.timeoutMs);
}

/** Stores the proposals, and takes the saves in `done` off the unread list. Gives undefined after an erasure. */
async function storeLearned(scope: Scope, user: User, proposals: Proposal[], done: SaveIds) {
	const { result } = await update(user.shelf, { documents: KNOWLEDGE }, (tx) => {
		const { facts, unread } = knowledgeIn(scope, tx.read);
		if (!unread.busyUntil) return undefined;
		// Words that were undone or erased meanwhile are no longer listed, and give no fact.
		const listed = new Set(unread.turns.map(({ saveId }) => saveId));
		const revised = withProposals(
			facts,
			proposals.filter(({ said }) => listed.has(said.saveId)),
		);
		// A wish to forget, and the turns that it is about, stay unread until they are forgotten. After a
		// crash in between, the next call then finds the wish again.
		const wished = [...revised.requests, ...revised.unwanted.flatMap(originsOf)];
		const turns = unread.turns.filter(
			({ saveId }) => !done.has(saveId) || wished.some((origin) => origin.saveId === saveId),
		);
		storeKnowledge(tx, scope, {
			facts: revised.facts,
			unread: { ...unread, turns, busyUntil: undefined, failure: undefined },
		});
		const isDueAgain = turns.some(({ saveId, expiry }) => expiry === 'soon' && !done.has(saveId));
		return { ...revised, isDueAgain };
	});
	return result;
}

/** Has the model read the user's unread words, unless another worker is at it. Gives whether more are due. */
export async function learn(scope: Scope, user: User, learner: Learner): Promise<boolean> {
	const known = await claim(scope, user, learner);
	if (!known) return false;
	const words = await withLinesBefore(scope, user, await allWords(scope, user, known.unread.turns));
	const batch = await batchFor(learner, { facts: known.facts, words, timeZone: scope.timeZone });
	const { proposals, dropped } = await propose(learner, batch).catch(async (error: unknown) => {
		await releaseAfterFailure(user, error);
		throw error;
	});

	// A turn whose message has been deleted counts as read too.
	const postponed = new Set(words.slice(batch.words.length).map(({ saveId }) => saveId));
	const done = new Set(
		known.unread.turns.flatMap(({ saveId }) => (postponed.has(saveId) ? [] : saveId)),
	);
	const stored = await storeLearned(scope, user, proposals, done);
	if (!stored) return false;
	const { log, unwanted, requests, isDueAgain } = stored;
	if (requests.length > 0) {
		// The word lists load only when something is forgotten.
		const { forgetFacts } = await import('./forget');
		const { facts } = await forgetFacts(scope, user, { facts: unwanted, requests });
		log.forgotten = [...new Set([...log.forgotten, ...facts.map(({ text }) => text)])];
	}
	// It is reported in one piece, or a reply that ends just now would log that nothing was learned.
	learner.report({ ...log, dropped: [...dropped, ...log.dropped] });
	return isDueAgain;
}
