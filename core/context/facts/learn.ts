import { messageOf } from '../../errors';
import type { StoreScope } from '../../scope';
import { changeKnowledge, type Knowledge, type Unread, type Words } from '../../user/knowledge';
import type { User } from '../../user/user';
import { answerWithin, type AskModel, ModelError } from '../chat-model';
import { checked, type Learned, withProposals } from './changes';
import { factInput, factInstructions, proposalsIn } from './prompt';

export interface Learner {
	ask: AskModel;
	/** The owner's wishes on what to note or to skip. */
	instructions: string;
	timeoutMs: number;
}

const TURNS_PER_CALL = 5;
const CHARS_PER_CALL = 24_000;

export function isCallDue({ words, turnsSinceCall, busyUntil = 0 }: Unread, now: number): boolean {
	return words.length > 0 && turnsSinceCall >= TURNS_PER_CALL && busyUntil <= now;
}

function oldestThatFit(words: Words[]): Words[] {
	let room = CHARS_PER_CALL;
	return words.filter(({ text }) => (room -= text.length) >= 0);
}

/** Takes the call for this worker, so that no other makes it too. */
async function claim(scope: StoreScope, user: User, timeoutMs: number) {
	let claimed: Knowledge | undefined;
	await changeKnowledge(user, (known) => {
		claimed = isCallDue(known.unread, scope.now()) ? known : undefined;
		// A turn that was stored since the call came due counts towards the next, but a backlog does not.
		const turnsSinceCall = known.unread.turnsSinceCall > TURNS_PER_CALL ? 1 : 0;
		const busyUntil = scope.now() + timeoutMs + 5000;
		return { unread: claimed && { ...known.unread, turnsSinceCall, busyUntil } };
	});
	return claimed;
}

/** Has the model read the user's unread words. Gives undefined when another worker is at it. */
export async function learn(
	scope: StoreScope,
	user: User,
	learner: Learner,
): Promise<Learned | undefined> {
	const known = await claim(scope, user, learner.timeoutMs);
	if (!known) return undefined;
	const read = oldestThatFit(known.unread.words);
	const request = {
		instructions: factInstructions(learner.instructions),
		input: factInput(known.facts, read),
	};

	const propose = async () => {
		const items = proposalsIn(await answerWithin(learner.ask, request, learner.timeoutMs));
		const sound = items.flatMap((item) => checked(item, known.facts, read) ?? []);
		if (items.length > 0 && sound.length === 0) {
			throw new ModelError("none of its facts was borne out by the user's words");
		}
		return sound;
	};
	const proposals = await propose().catch(async (error: unknown) => {
		const failure = messageOf(error).slice(0, 300);
		await changeKnowledge(user, ({ unread }) => ({
			unread: unread.busyUntil ? { ...unread, busyUntil: undefined, failure } : undefined,
		}));
		throw error;
	});

	let result: Learned | undefined;
	await changeKnowledge(user, ({ facts: current, unread }) => {
		// Words that were undone or erased meanwhile are no longer there, and give no fact.
		const waiting = new Set(unread.words.map(({ turn }) => turn));
		if (!unread.busyUntil) return {};
		const { facts, ...learned } = withProposals(
			current,
			proposals.filter(({ said }) => waiting.has(said.turn)),
		);
		result = learned;
		const done = new Set(read.map(({ turn }) => turn));
		const words = unread.words.filter(({ turn }) => !done.has(turn));
		return { facts, unread: { words, turnsSinceCall: unread.turnsSinceCall } };
	});
	return result;
}
