import { type Message, plainMessage } from '../../history/message';
import { ACKNOWLEDGEMENT } from '../../history/repair';
import type { Observer } from '../../observer';
import type { Session, Summary } from '../../stores/contract';
import { type Fit, fitTurns } from '../fit';
import { type RecallSettings, recallInto } from '../recall/settings';
import type { ViewPolicy } from '../shown-turn';
import type { Strategy, View } from '../strategy';
import { readTail, type TailTurns } from '../tail';
import { countMessages, cutToTokens } from '../tokens';
import { fold } from './fold';
import { type FoldJob, lastFailure, outcomeWithin, runningFold, startFold } from './jobs';
import type { Summarize } from './prompt';

export interface SummarySettings {
	maxTokens: number;
	policy: ViewPolicy;
	recall?: RecallSettings;
	instructions: string;
	timeoutMs: number;
	summarize: Summarize;
	/** Shared by all the loads of one turn, which together may start one fold. */
	turn: { foldStarted: boolean };
}

// Shares of the token limit.
const ASKED_SUMMARY = 0.15;
const EXPECTED_SUMMARY = 0.2;
const MAX_SUMMARY = 0.35;
const AFTER_FOLD = 0.6;
const COMING_TURN = { least: 0.1, most: 0.35 };

const MIN_SUMMARY_TOKENS = 10;
const MIN_PIECE_TOKENS = 8000;
const EXPECTED_ENTRIES = 48;
/** How long a reply waits for a fold without which turns would be missing from its view. */
const WAIT_BEFORE_REPLY_MS = 10_000;
/** How long a finished reply waits for the fold that ran beside it. */
const WAIT_AFTER_REPLY_MS = 2000;

const HEADING = '[Summary of the earlier conversation]\n';

interface Snapshot extends Fit {
	summary?: Summary;
	preamble: Message[];
	preambleTokens: number;
	/** One fold would bring back all that does not fit. */
	oneFoldBehind: boolean;
}

function sum(numbers: number[]): number {
	return numbers.reduce((total, number) => total + number, 0);
}

/** A running summary and the newest turns, under one token limit. */
export class SummaryStrategy implements Strategy {
	private readonly recallTokens: number;
	private readonly budget: number;
	private readonly pieceTokens: number;
	private job?: FoldJob;

	constructor(
		private readonly session: Session,
		private readonly settings: SummarySettings,
		private readonly observer: Observer,
	) {
		const { maxTokens, recall } = settings;
		this.recallTokens = Math.floor(Math.min(recall?.tokens ?? 0, maxTokens / 2));
		this.budget = maxTokens - this.recallTokens;
		this.pieceTokens = Math.max(MIN_PIECE_TOKENS, maxTokens * 2);
	}

	async view(question?: string): Promise<View> {
		const { session, settings } = this;
		// Looked up before the read: a fold that ends during the read would be done twice.
		const earlierJob = runningFold(session.id);
		const failure = lastFailure(session.id);
		let now = await this.read();
		if (failure) this.warnOfFailure(failure);

		let job = earlierJob ?? runningFold(session.id);
		if (!job && !settings.turn.foldStarted && this.needsFold(now)) job = this.startFold(now);
		if (job && !now.complete && now.oneFoldBehind && !failure) {
			const left = job.startedAt + WAIT_BEFORE_REPLY_MS - performance.now();
			if (await outcomeWithin(job, left)) now = await this.read();
		}

		const view: View = {
			preamble: [now.preamble],
			turns: now.turns,
			sessionIsEmpty: now.turns.length === 0,
			summary: now.summary?.text,
		};
		if (!settings.recall) return view;
		const recall = { ...settings.recall, tokens: this.recallTokens };
		return await recallInto(view, session, settings.policy, recall, question);
	}

	turnEnded(): void {
		this.settings.turn.foldStarted = false;
	}

	async settle(): Promise<void> {
		const { job } = this;
		if (!job) return;
		this.job = undefined;
		await this.observer.step('summarize', async (report) => {
			const outcome = await outcomeWithin(job, WAIT_AFTER_REPLY_MS);
			if (!outcome) {
				this.observer.warn(
					'The Summary Model has not answered yet, so the reply did not wait for it. A later turn will use its summary. If you see this often, choose a faster model.',
				);
			} else if ('failure' in outcome) {
				this.warnOfFailure(outcome.failure);
			} else {
				report(outcome.folded ?? { foldedTurns: 0 });
			}
		});
	}

	private warnOfFailure(failure: string): void {
		this.observer.warn(
			`The summary was not updated (${failure}). Nothing stored was lost: the agent gets the newest turns that fit, and a later turn tries again. Check the Summary Model.`,
		);
	}

	private async read(): Promise<Snapshot> {
		let snapshot: Snapshot | undefined;
		const options = { expectedEntries: EXPECTED_ENTRIES, withSummary: true };
		const tail = await readTail(this.session, options, async (sofar) => {
			snapshot = await this.measure(sofar);
			return snapshot.oneFoldBehind ? undefined : snapshot.turns.length;
		});
		return snapshot ?? (await this.measure(tail));
	}

	private async measure({ turns, summary }: TailTurns): Promise<Snapshot> {
		const preamble = summary ? await this.present(summary.text) : [];
		const preambleTokens = await countMessages(preamble);
		const fit = await fitTurns(turns, this.budget - preambleTokens, this.settings.policy);
		// The newest turn left out is not measured: one huge turn is no backlog.
		const older = turns.slice(0, -fit.turns.length - 1);
		const oneFoldBehind = (await fitTurns(older, this.pieceTokens / 2, this.settings.policy))
			.complete;
		return { ...fit, summary, preamble, preambleTokens, oneFoldBehind };
	}

	/** A user message, because Gemini and Anthropic refuse a second system message. */
	private async present(text: string): Promise<Message[]> {
		const wrap = (summary: string) => [plainMessage('human', HEADING + summary), ACKNOWLEDGEMENT];
		const room = Math.floor(this.budget * MAX_SUMMARY) - (await countMessages(wrap('')));
		return room < MIN_SUMMARY_TOKENS ? [] : wrap(await cutToTokens(text, room));
	}

	private needsFold({ complete, sizes, preambleTokens }: Snapshot): boolean {
		if (!complete) return true;
		const likely = Math.max(...sizes.slice(-5)) * 1.25;
		const coming = Math.min(
			Math.max(likely, this.budget * COMING_TURN.least),
			this.budget * COMING_TURN.most,
		);
		return sizes.length > 1 && preambleTokens + sum(sizes) + coming > this.budget;
	}

	private startFold(now: Snapshot): FoldJob {
		const { session, settings, budget } = this;
		let room = budget * AFTER_FOLD - Math.max(now.preambleTokens, budget * EXPECTED_SUMMARY);
		const firstTooMuch = now.sizes.findLastIndex((size) => (room -= size) < 0);
		const kept = now.turns[firstTooMuch + 1] ?? now.turns.at(-1);
		settings.turn.foldStarted = true;
		this.job = startFold(session.id, () =>
			fold(session, {
				...settings,
				previous: now.summary,
				keepFrom: kept?.position ?? 0,
				pieceTokens: this.pieceTokens,
				askedTokens: Math.floor(budget * ASKED_SUMMARY),
				maxSummaryTokens: Math.floor(settings.maxTokens * MAX_SUMMARY),
			}),
		);
		return this.job;
	}
}
