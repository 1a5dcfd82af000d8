import { storedTurnsIn, TurnCount } from '../../conversation/retention';
import { escapeNotices, NOTICES } from '../../messages/notices';
import { acknowledged } from '../../messages/repair';
import { countMessages, cutToTokens } from '../../messages/tokens';
import { Backoff, modelJob } from '../../runtime/backoff';
import { type Job, type JobKind, outcomeWithin } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import { MemoryError } from '../../util/errors';
import { allFit, type Fit, fitTurns } from '../../view/fit';
import {
	type Recent,
	type RecentRequest,
	type RecentSource,
	textLimitsFor,
	turnRenderer,
	warnOfShrunkTurn,
} from '../../view/source';
import { readNewestTurns, type Tail } from '../../view/tail';
import { type StoredSummary, Summary, SUMMARY_DOCUMENTS, summaryForModelIn } from './document';
import * as sizes from './sizes';
import { type NewSummary, type Summarizer, takeOutForgotten, updateSummary } from './update';

const UPDATE: JobKind<NewSummary | undefined> = { name: 'update' };

const SUMMARIZING = modelJob('chat');

const EXPECTED_ENTRIES = 48;
/** How long a reply waits for an update without which turns would be missing from its view. */
const WAIT_BEFORE_REPLY_MS = 10_000;
/** How long a finished reply waits for the update that ran beside it. */
const WAIT_AFTER_REPLY_MS = 2000;

interface Failure {
	failure: string;
	error: unknown;
}

interface Measured extends Recent, Fit {
	stored?: StoredSummary;
	summarySize: number;
	/** One update would take all the turns that do not fit into the summary. */
	oneUpdateBehind: boolean;
}

/** A user message, because Gemini and Anthropic refuse a second system message. */
async function present(
	{ text: stored, next }: StoredSummary,
	room: number,
): Promise<Recent['summary']> {
	const text = await cutToTokens(escapeNotices(stored), sizes.shownSummaryTokens(room));
	return { text, next, messages: acknowledged(`${NOTICES.summary}\n${text}`) };
}

/** A running summary and the newest turns. */
export class SummarySource implements RecentSource {
	/** The call that this round reports on when it ends, and the failure that it may put right. */
	private pending?: { job: Job<NewSummary | undefined>; mayWait: boolean; earlier?: Failure };
	private storedTurns?: number;
	private readonly backoff: Backoff;
	private readonly summarizer: Summarizer;

	constructor(
		private readonly scope: Scope,
		model: Omit<Summarizer, 'attempt'>,
		/** False for a run's later rounds, so that a turn makes one call at most. */
		private readonly mayUpdate: boolean,
	) {
		const backoff = (this.backoff = new Backoff(scope, SUMMARIZING, scope.session.id));
		this.summarizer = { ...model, attempt: (call) => backoff.attempt(call, model.timeoutMs) };
	}

	async read(request: RecentRequest): Promise<Recent> {
		const { runtime, session } = this.scope;
		// Looked up before the read: an update that ends during the read would be done twice.
		const earlierJob = runtime.running(session.id, UPDATE);
		let now = await this.measureTail(request);
		this.storedTurns = storedTurnsIn(now.head);
		const isWithheld = !!now.stored && !now.summary;
		const isDue = isWithheld || sizes.needsUpdate(now, now.summarySize, request.room);
		// The model's failure in other conversations matters here only once a summary is due.
		const outage = isDue ? this.backoff.failures() : undefined;
		const failed = outage
			? { ...outage, failure: outage.cause }
			: runtime.lastFailure(session.id, UPDATE);

		let job = earlierJob ?? runtime.running(session.id, UPDATE);
		if (!job && this.mayUpdate && isDue && !this.backoff.isPausing()) {
			job = isWithheld
				? runtime.start(session.id, UPDATE, () => takeOutForgotten(this.scope, this.summarizer))
				: this.startUpdate(now, request);
			this.pending = { job, mayWait: this.backoff.isWorthWaiting(), earlier: failed };
		} else if (failed) {
			this.warnOfFailure(failed, !!job);
		}
		if (job && (isWithheld || (!now.complete && now.oneUpdateBehind)) && !failed) {
			const left = job.startedAt + WAIT_BEFORE_REPLY_MS - performance.now();
			if (await outcomeWithin(job, left)) now = await this.measureTail(request);
		}
		this.warnOfLimit(now, request);
		return now;
	}

	async settle(): Promise<void> {
		const { pending, scope } = this;
		if (!pending) return;
		this.pending = undefined;
		const { job, mayWait, earlier } = pending;
		await scope.observer.step('summarize', async (report) => {
			const isOver = scope.runtime.running(scope.session.id, UPDATE) !== job;
			const outcome = mayWait || isOver ? await outcomeWithin(job, WAIT_AFTER_REPLY_MS) : undefined;
			if (!outcome && earlier) {
				this.warnOfFailure(earlier, true);
			} else if (!outcome) {
				scope.observer.warn(
					'The Summary Model has not answered yet, so the reply did not wait for it. A later turn will use its summary. If you see this often, choose a faster model.',
				);
			} else if ('failure' in outcome) {
				this.warnOfFailure(outcome);
			} else {
				report(outcome.result ?? { foldedTurns: 0 });
			}
		});
	}

	private async measureTail(request: RecentRequest): Promise<Measured> {
		let measured: Measured | undefined;
		const tail = await readNewestTurns(this.scope, {
			...textLimitsFor(this.scope, sizes.batchTokens(request.room)),
			expectedEntries: EXPECTED_ENTRIES,
			documents: [
				...SUMMARY_DOCUMENTS,
				...(this.scope.retention.maxTurns ? [TurnCount] : []),
				...request.documents,
			],
			start: (head) => Summary.from(head)?.next,
			wanted: async (sofar) => {
				measured = await this.measure(sofar, request);
				return measured.oneUpdateBehind ? undefined : measured.turns.length;
			},
		});
		return measured ?? (await this.measure(tail, request));
	}

	private async measure({ turns, head }: Tail, request: RecentRequest): Promise<Measured> {
		const { room } = request;
		const stored = Summary.from(head);
		const summary = stored && summaryForModelIn(head) && (await present(stored, room));
		const summarySize = await countMessages(summary?.messages ?? []);
		const { show, today, room: usable } = turnRenderer(this.scope, turns, request, !!summary);
		const fit = await fitTurns(turns, usable - summarySize, show, this.scope.policy);
		// The newest turn left out is not measured: one huge turn is no backlog.
		const older = turns.slice(0, -fit.turns.length - 1);
		const oneUpdateBehind = await allFit(older, sizes.batchTokens(room) / 2, show);
		return { ...fit, head, stored, summary, summarySize, oneUpdateBehind, today };
	}

	private startUpdate(now: Measured, { room, timestamps }: RecentRequest) {
		const { scope } = this;
		const kept = now.turns[sizes.firstKept(now, now.summarySize, room)];
		const plan = {
			previous: now.stored,
			head: now.head,
			keepFrom: kept?.position ?? 0n,
			tokens: sizes.batchTokens(room),
			summaryTokens: sizes.summaryTokens(room),
			dated: timestamps !== 'off',
		};
		return scope.runtime.start(scope.session.id, UPDATE, () =>
			updateSummary(scope, this.summarizer, plan),
		);
	}

	private warnOfFailure({ failure, error }: Failure, isRetrying = false): void {
		const fix = error instanceof MemoryError ? error.fix : 'Check the Summary Model.';
		const { observer, retention } = this.scope;
		const next = isRetrying ? 'It is being tried again.' : this.backoff.nextTry();
		observer.warn(
			`The summary was not updated (${failure}). Nothing stored was lost: the agent gets the newest turns that fit. ${next} ${fix}`,
		);
		if (retention.maxTurns && (this.storedTurns ?? 0) > retention.maxTurns) {
			observer.warn(
				`This conversation has ${this.storedTurns} stored turns, though Max Stored Turns is ${retention.maxTurns}. Turns are deleted only once they are in the summary.`,
			);
		}
	}

	private warnOfLimit(
		{ complete, shrunk, stored, summary }: Measured,
		{ room, setting }: RecentRequest,
	): void {
		const { observer } = this.scope;
		if (room < sizes.SMALLEST_USEFUL_ROOM) {
			observer.warn(
				`${setting} is too small for a real chat: it leaves ${sizes.summaryTokens(room)} tokens for the summary, and the Summary Model is called on most turns. That is fine for a test. For real users, set 1000 or more.`,
			);
		}
		if (stored && !summary) {
			observer.warn(
				'The model did not get the summary, because something forgotten has yet to be taken out of it.',
			);
		} else if (stored && summary?.text !== escapeNotices(stored.text)) {
			observer.warn(
				`The stored summary is too long for ${setting}, so the model got both its ends. The next summary will fit.`,
			);
		}
		if (shrunk) warnOfShrunkTurn(this.scope, setting);
		if (!complete) {
			observer.warn(
				`Some turns were left out: they do not fit ${setting}, and are not in the summary yet. They are stored, and the coming turns add them to it.`,
			);
		}
	}
}
