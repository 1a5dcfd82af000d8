import type { Turn } from '../../messages/turns';
import type { Vector } from '../../models/vectors';
import { Backoff } from '../../runtime/backoff';
import { type CacheKind, type Job, type JobKind, outcomeWithin } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import type { User } from '../../scope/user';
import type { DocumentsRead } from '../../storage/documents';
import { type FromWorkflow, isWithheld } from '../../users/workflows';
import { MemoryError } from '../../util/errors';
import type { Learned } from './changes';
import type { Fact } from './fact';
import { knowledgeIn } from './knowledge';
import { type FactsModel, isCallDue, learn, LEARNING } from './learn';
import { type Known, showKnowledge } from './show';
import { expiryUnder } from './unread-turn';
import { recentWords } from './unread-words';

const LEARN: JobKind<void> = { name: 'learn' };

/** The result of a call that ended after its reply, for the log of the user's next one in that workflow. */
const UNREPORTED: CacheKind<FromWorkflow & { learned: Learned }> = { maxBytes: 2 ** 21 };

const MAX_SHOWN_TURNS = 12;

export interface FactSettings extends FactsModel {
	/** The agent has a Memory Tool, whose search finds the facts that are not shown. */
	canSearch?: boolean;
	/** False for a run's later rounds, whose load starts no call. */
	mayLearn: boolean;
	prepare?: () => Promise<void>;
}

export interface FactsRequest {
	question?: string;
	/** The question's, as Recall had it made. */
	vector?: Vector;
	turns: Turn[];
	room: number;
}

/** Lasting facts about the user, which the memory's model notes from their own words. */
export class FactsSource {
	private job?: Job<void>;
	/** Why the last call failed. It is warned of at the end of the round, unless a new call succeeds. */
	private earlierFailure?: string;
	private readonly backoff: Backoff;

	constructor(
		private readonly scope: Scope,
		private readonly user: User,
		private readonly settings: FactSettings,
	) {
		this.backoff = new Backoff(scope, LEARNING, user.shelf.id);
	}

	async show(
		shelf: DocumentsRead,
		{ question, vector, turns, room }: FactsRequest,
	): Promise<Known> {
		const { scope, user } = this;
		const { facts, unread } = knowledgeIn(scope, shelf);
		this.earlierFailure = unread.failure;
		const inView = new Set(turns.flatMap(({ entries }) => entries.map(({ saveId }) => saveId)));
		const unseen = unread.turns.filter(({ saveId }) => !inView.has(saveId)).slice(-MAX_SHOWN_TURNS);
		const words = await recentWords(scope, user, unseen);
		const closeness = async (among: Fact[]) =>
			vector ? await (await import('./meaning')).closenessTo(vector, among, scope, user) : [];
		const { timeZone } = scope;
		return await showKnowledge(facts, words, {
			question,
			room,
			timeZone,
			now: scope.now(),
			closeness,
			canSearch: this.settings.canSearch,
		});
	}

	/** Starts the model's call, when one is due, to run beside the agent's own. */
	afterLoad(shelf: DocumentsRead): void {
		const { scope, settings } = this;
		if (settings.mayLearn && isCallDue(scope, knowledgeIn(scope, shelf).unread))
			this.startLearning();
	}

	/** Learns at once from a turn that may expire or be trimmed soon, since there may be no next turn. */
	async afterSave(): Promise<void> {
		if (expiryUnder(this.scope.retention) !== 'soon') return;
		// The call says what is wrong with a model that cannot be set up.
		if (!this.backoff.isPausing()) await this.settings.prepare?.().catch(() => {});
		this.startLearning();
	}

	private startLearning(): void {
		const { scope, user, settings, backoff } = this;
		const failures = backoff.failures();
		if (failures && backoff.isPausing()) return this.warnOfFailure(failures.cause, failures.error);
		this.job = scope.runtime.start(user.shelf.id, LEARN, async () => {
			const learner = { ...settings, backoff, report: this.noteForLog.bind(this) };
			for (let isDue = true; isDue;) isDue = await learn(scope, user, learner);
		});
	}

	private noteForLog(latest: Partial<Learned>): void {
		const { runtime, workflow } = this.scope;
		const earlier = this.takeUnreported();
		const both = <Item>(first: Item[] = [], second: Item[] = []) => [...first, ...second];
		const learned = {
			learned: both(earlier?.learned, latest.learned),
			changed: both(earlier?.changed, latest.changed),
			forgotten: both(earlier?.forgotten, latest.forgotten),
			dropped: both(earlier?.dropped, latest.dropped),
		};
		const bytes = JSON.stringify(learned).length * 2;
		runtime.cache(UNREPORTED).set(this.user.shelf.id, { workflow, learned }, bytes);
	}

	private takeUnreported(): Learned | undefined {
		const cache = this.scope.runtime.cache(UNREPORTED);
		const unreported = cache.get(this.user.shelf.id);
		if (!unreported || isWithheld(this.scope, unreported)) return undefined;
		cache.delete(this.user.shelf.id);
		return unreported.learned;
	}

	/** Logs what has been learned by now. It waits for nothing. */
	async settle(): Promise<void> {
		const { job, scope, earlierFailure } = this;
		this.job = this.earlierFailure = undefined;
		const outcome = job && (await outcomeWithin(job, 0));
		const failed = outcome && 'failure' in outcome ? outcome : undefined;
		const failure = outcome ? failed?.failure : earlierFailure;
		const learned = this.takeUnreported();
		if (!learned && !failure) return;
		await scope.observer.step('learn', async (report) => {
			if (learned) report(learned);
			if (failure) this.warnOfFailure(failure, failed?.error, !!job && !outcome);
		});
	}

	private warnOfFailure(failure: string, error?: unknown, isRetrying = false): void {
		const fix = error instanceof MemoryError ? error.fix : "Check the memory's own model.";
		const next = isRetrying ? 'It is being tried again.' : this.backoff.nextTry();
		this.scope.observer.warn(
			`No facts were learned (${failure}). The user's messages stay unread. ${next} ${fix}`,
		);
	}
}
