import type { Backoff } from '../../runtime/backoff';
import { forgetFacts } from './forget';
import { messageOf } from '../../util/errors';
import type { Scope } from '../../scope/scope';
import { originsOf } from './document';
import { changeKnowledge, type Knowledge } from './knowledge';
import { allWords, type Unread, withLinesBefore } from './unread';
import type { User } from '../../scope/user';
import { answerWithin, ModelError, type OwnModel } from '../../models/chat-model';
import { type Learned, type Proposal, withProposals } from './changes';
import { factInput, factInstructions, proposalsIn, type FactsBatch, batchFor } from './prompt';

export interface Learner extends OwnModel {
	/** The owner's wishes on what to note or to skip. */
	instructions: string;
	backoff: Backoff;
	/** Takes what the log should say. */
	report(learned: Partial<Learned>): void;
}

const TURNS_PER_CALL = 5;

/** Words that may go before the next regular call are read at once, or when their chat is left. */
export function isCallDue({ session, now }: Scope, unread: Unread): boolean {
	const { words, turnsSinceCall, busyUntil = 0 } = unread;
	const isPressing = words.some(
		({ goes, conversation }) => goes === 'soon' || (goes && conversation !== session.storedKey()),
	);
	return words.length > 0 && (isPressing || turnsSinceCall >= TURNS_PER_CALL) && busyUntil <= now();
}

/** Takes the call for this worker, so that no other makes it too. */
async function claim(scope: Scope, user: User, timeoutMs: number) {
	let claimed: Knowledge | undefined;
	await changeKnowledge(scope, user, (known) => {
		claimed = isCallDue(scope, known.unread) ? known : undefined;
		// A turn that was stored since the call came due counts towards the next, but a backlog does not.
		const turnsSinceCall = known.unread.turnsSinceCall > TURNS_PER_CALL ? 1 : 0;
		const busyUntil = scope.now() + timeoutMs + 5000;
		return { unread: claimed && { ...known.unread, turnsSinceCall, busyUntil } };
	});
	return claimed;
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
		// The words for numbers and dates load only for those who need them.
		const { checkedItems } = await import('./proposals');
		const { proposals, dropped: refused } = checkedItems(items, batch);
		const dropped = refused.map(({ fact, reason }) => ({ fact, reason }));
		if (proposals.length > 0 || !refused.every(({ isUnfounded }) => isUnfounded))
			return { proposals, dropped };
		learner.report({ dropped });
		throw new ModelError("none of its facts was borne out by the user's words");
	}, learner.timeoutMs);
}

/** Has the model read the user's unread words, unless another worker is at it. Gives whether more are due. */
export async function learn(scope: Scope, user: User, learner: Learner): Promise<boolean> {
	const known = await claim(scope, user, learner.timeoutMs);
	if (!known) return false;
	const stored = await withLinesBefore(
		scope,
		user,
		await allWords(scope, user, known.unread.words),
	);
	const { timeZone } = scope;
	const batch = await batchFor(learner, { facts: known.facts, words: stored, timeZone });
	const { proposals, dropped } = await propose(learner, batch).catch(async (error: unknown) => {
		const failure = messageOf(error).slice(0, 300);
		await changeKnowledge(scope, user, ({ unread }) => ({
			unread: unread.busyUntil ? { ...unread, busyUntil: undefined, failure } : undefined,
		}));
		throw error;
	});

	// Turns whose message has gone are done with too.
	const postponed = new Set(stored.slice(batch.words.length).map(({ turn }) => turn));
	const done = new Set(known.unread.words.flatMap(({ turn }) => (postponed.has(turn) ? [] : turn)));
	let revised: ReturnType<typeof withProposals> | undefined;
	let isDueAgain = false;
	await changeKnowledge(scope, user, ({ facts, unread }) => {
		revised = undefined;
		if (!unread.busyUntil) return {};
		// Words that were undone or erased meanwhile are no longer listed, and give no fact.
		const listed = new Set(unread.words.map(({ turn }) => turn));
		const valid = proposals.filter(({ said }) => listed.has(said.turn));
		revised = withProposals(facts, valid);
		// A wish to forget, and the turns that it is about, stay unread until they are forgotten. After a
		// crash in between, the next call then finds the wish again.
		const wished = [...revised.requests, ...revised.unwanted.flatMap(originsOf)];
		const words = unread.words.filter(
			({ turn }) => !done.has(turn) || wished.some((origin) => origin.turn === turn),
		);
		isDueAgain = words.some(({ turn, goes }) => goes === 'soon' && !done.has(turn));
		const left = { ...unread, words, busyUntil: undefined, failure: undefined };
		return { facts: revised.facts, unread: left };
	});
	if (!revised) return false;
	const { log, unwanted, requests } = revised;
	if (requests.length > 0) await forgetFacts(scope, user, unwanted, requests);
	// In one piece, or a reply that ends just now would log that nothing was learned.
	learner.report({ ...log, dropped: [...dropped, ...log.dropped] });
	return isDueAgain;
}
