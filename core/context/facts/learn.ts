import type { Backoff } from '../../backoff';
import { forgetFacts } from '../../conversation/forget';
import { messageOf } from '../../errors';
import { countTokens, cutToTokens } from '../../messages/tokens';
import type { Scope } from '../../scope';
import { type Fact, FACTS, factsIn } from '../../user/facts';
import { changeKnowledge, type Knowledge } from '../../user/knowledge';
import { allWords, type Unread, type Words } from '../../user/unread';
import type { User } from '../../users';
import { answerWithin, ModelError, type OwnModel, roomForInput } from '../chat-model';
import { withoutReasoningMarks } from '../reasoning';
import { checked, type Learned, type Proposal, withProposals } from './changes';
import { factInput, factInstructions, proposalsIn } from './prompt';

export interface Learner extends OwnModel {
	/** The owner's wishes on what to note or to skip. */
	instructions: string;
	backoff: Backoff;
}

const TURNS_PER_CALL = 5;
const CHARS_PER_CALL = 24_000;
const ANSWER_TOKENS = 250;
/** A line's number or date, and its break. */
const LINE_TOKENS = 4;
const LEAST_WORDS_TOKENS = 60;

/** Words that may go before the next regular call are read at once, or when their chat is left. */
export function isCallDue({ session, now }: Scope, unread: Unread): boolean {
	const { words, turnsSinceCall, busyUntil = 0 } = unread;
	const isPressing = words.some(
		({ goes, conversation }) => goes === 'soon' || (goes && conversation !== session.storedKey()),
	);
	return words.length > 0 && (isPressing || turnsSinceCall >= TURNS_PER_CALL) && busyUntil <= now();
}

interface Reading {
	/** Those that the model is told of. */
	facts: Fact[];
	words: Words[];
}

/** As many items as fit, from the first on. */
async function leading<Item extends { text: string }>(items: Item[], tokens: number) {
	let left = tokens;
	for (const [index, { text }] of items.entries()) {
		const cost = (await countTokens(JSON.stringify(text))) + LINE_TOKENS;
		if (cost > left) return { items: items.slice(0, index), left };
		left -= cost;
	}
	return { items, left };
}

/** The oldest unread words that fit into one call. A small model is told only the latest facts. */
async function readingFor(learner: Learner, facts: Fact[], stored: Words[]): Promise<Reading> {
	let chars = CHARS_PER_CALL;
	const words = stored
		.filter(({ text }) => (chars -= text.length) >= 0)
		.map((each) => ({ ...each, text: withoutReasoningMarks(each.text) }));
	const instructions = factInstructions(learner.instructions) + factInput([], []);
	const room = await roomForInput(learner, instructions, ANSWER_TOKENS);
	if (room === Infinity || !words[0]) return { facts, words };
	const latest = await leading(
		facts.toSorted((a, b) => b.at - a.at),
		room / 2,
	);
	const forWords = Math.max(room / 2 + latest.left, LEAST_WORDS_TOKENS);
	const { items } = await leading(words, forWords);
	const cut = { ...words[0], text: await cutToTokens(words[0].text, forWords - LINE_TOKENS) };
	return {
		facts: facts.filter((fact) => latest.items.includes(fact)),
		words: items.length > 0 ? items : [cut],
	};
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

async function propose(learner: Learner, { facts, words }: Reading): Promise<Proposal[]> {
	if (words.length === 0) return [];
	const instructions = factInstructions(learner.instructions);
	return await learner.backoff.attempt(async () => {
		const answer = await answerWithin(learner, { instructions, input: factInput(facts, words) });
		const items = proposalsIn(answer);
		const sound = items.flatMap((item) => checked(item, facts, words) ?? []);
		if (items.length > 0 && sound.length === 0) {
			throw new ModelError("none of its facts was borne out by the user's words");
		}
		return sound;
	}, learner.timeoutMs);
}

/** Grants the wishes to forget, and gives the texts of the facts that went. */
async function forgetAsWished(scope: Scope, user: User, wishes: Proposal[]): Promise<string[]> {
	if (wishes.length === 0) return [];
	// A wish that was read late does not undo what has been said since.
	const facts = factsIn(await user.shelf.read({ documents: [FACTS] })).filter((fact) =>
		wishes.some(({ about, said }) => about === fact.id && said.at >= fact.at),
	);
	await forgetFacts(
		scope,
		user,
		facts,
		wishes.map(({ said }) => said),
	);
	return facts.map(({ text }) => text);
}

/** Has the model read the user's unread words. Gives undefined when another worker is at it. */
export async function learn(
	scope: Scope,
	user: User,
	learner: Learner,
): Promise<(Learned & { isDueAgain: boolean }) | undefined> {
	const known = await claim(scope, user, learner.timeoutMs);
	if (!known) return undefined;
	const stored = await allWords(scope, user, known.unread.words);
	const reading = await readingFor(learner, known.facts, stored);
	const proposals = await propose(learner, reading).catch(async (error: unknown) => {
		const failure = messageOf(error).slice(0, 300);
		await changeKnowledge(scope, user, ({ unread }) => ({
			unread: unread.busyUntil ? { ...unread, busyUntil: undefined, failure } : undefined,
		}));
		throw error;
	});

	// Turns whose message has gone are done with too.
	const postponed = new Set(stored.slice(reading.words.length).map(({ turn }) => turn));
	const done = new Set(known.unread.words.flatMap(({ turn }) => (postponed.has(turn) ? [] : turn)));
	let result: (Omit<Learned, 'forgotten'> & { isDueAgain: boolean }) | undefined;
	let wishes: Proposal[] = [];
	await changeKnowledge(scope, user, ({ facts: current, unread }) => {
		if (!unread.busyUntil) return {};
		// Words that were undone or erased meanwhile are no longer listed, and give no fact.
		const listed = new Set(unread.words.map(({ turn }) => turn));
		const valid = proposals.filter(({ said }) => listed.has(said.turn));
		const { facts, ...learned } = withProposals(current, valid);
		wishes = valid.filter(({ forget }) => forget);
		// A wish stays unread until it is granted, so that one that is cut off is read again.
		const isOpen = ({ turn }: { turn?: string }) =>
			!done.has(turn) || wishes.some(({ said }) => said.turn === turn);
		const words = unread.words.filter(isOpen);
		result = {
			...learned,
			isDueAgain: words.some(({ turn, goes }) => goes === 'soon' && !done.has(turn)),
		};
		return { facts, unread: { ...unread, words, busyUntil: undefined, failure: undefined } };
	});
	return result && { ...result, forgotten: await forgetAsWished(scope, user, wishes) };
}
