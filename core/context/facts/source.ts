import type { DocumentsRead } from '../../documents';
import { MemoryError } from '../../errors';
import type { Turn } from '../../messages/turns';
import { type CacheKind, type Job, type JobKind, outcomeWithin } from '../../runtime';
import type { Scope } from '../../scope';
import { FACTS, knowledgeIn, UNREAD } from '../../user/knowledge';
import type { User } from '../../user/user';
import type { Learned } from './changes';
import { isCallDue, learn, type Learner } from './learn';
import { type Shown, showKnowledge } from './show';

const LEARN: JobKind<Learned | undefined> = { name: 'learn' };

/** The result of a call that ended after its reply, for the log of the user's next one. */
const UNREPORTED: CacheKind<Learned> = { maxBytes: 2 ** 21 };

/** Lasting facts about the user, which the memory's model notes from their own words. */
export class FactsSource {
	readonly documents = [FACTS, UNREAD];

	private job?: Job<Learned | undefined>;

	constructor(
		private readonly scope: Scope,
		private readonly user: User,
		private readonly settings: Learner & { mayLearn: boolean },
	) {}

	async show(
		shelf: DocumentsRead,
		{ question, turns, room }: { question?: string; turns: Turn[]; room: number },
	): Promise<Shown> {
		const { facts, unread } = knowledgeIn(shelf);
		if (unread.failure) this.warnOfFailure(unread.failure);
		const inView = new Set(turns.flatMap(({ entries }) => entries.map(({ turn }) => turn)));
		const words = unread.words.filter(({ turn }) => !inView.has(turn));
		return await showKnowledge(facts, words, { question, room, timeZone: this.scope.timeZone });
	}

	/** Starts the model's call, when one is due, to run beside the agent's own. */
	learnIfDue(shelf: DocumentsRead): void {
		const { scope, user, settings } = this;
		if (!settings.mayLearn || !isCallDue(knowledgeIn(shelf).unread, scope.now())) return;
		this.job = scope.runtime.start(user.shelf.id, LEARN, async () => {
			const learned = await learn(scope, user, settings);
			const bytes = JSON.stringify(learned ?? '').length * 2;
			if (learned) scope.runtime.cache(UNREPORTED).set(user.shelf.id, learned, bytes);
			return learned;
		});
	}

	/** Logs what has been learned by now. It waits for nothing. */
	async settle(): Promise<void> {
		const { job, scope, user } = this;
		this.job = undefined;
		const outcome = job && (await outcomeWithin(job, 0));
		const unreported = scope.runtime.cache(UNREPORTED);
		const learned = unreported.get(user.shelf.id);
		if (!learned && !(outcome && 'failure' in outcome)) return;
		unreported.delete(user.shelf.id);
		await scope.observer.step('learn', async (report) => {
			if (learned) report(learned);
			if (outcome && 'failure' in outcome) this.warnOfFailure(outcome.failure, outcome.error);
		});
	}

	private warnOfFailure(failure: string, error?: unknown): void {
		const fix = error instanceof MemoryError ? error.fix : "Check the memory's own model.";
		this.scope.observer.warn(
			`No facts were learned (${failure}). The user's words are kept, and a later turn tries again. ${fix}`,
		);
	}
}
