import { randomUUID } from 'node:crypto';

import { compose, type Composed, type Composition } from './context/compose';
import { noteNewTurn } from './context/tail';
import { appendMessages } from './conversation/append';
import {
	keepHistories,
	keptHistories,
	releaseHistories,
	type RunOfRounds,
} from './conversation/kept-histories';
import { messageOf } from './errors';
import { type MessageRecord, shallowRecord } from './messages/codec';
import type { Message } from './messages/message';
import { normalize } from './messages/normalize';
import { withoutOutputWrapper } from './messages/structured-output';
import type { Run } from './run';
import type { Scope } from './scope';

export interface RoundOptions {
	scope: Scope;
	composition: Composition;
	run: Run;
	/** Chooses the question, given the agent's input if the agent passed it. */
	question(input: string | undefined): string | undefined;
	/** The agent has an output parser, so it hands over its answers in a wrapper. */
	structuredOutput?: boolean;
	/** Called when a load finds the session empty. */
	onEmpty?: () => Promise<void>;
}

/** What the run's later rounds need of its first. It holds no text. */
interface Notes {
	/** Set once the histories are kept. */
	keptAs?: string;
	generation?: string;
	userGeneration?: string;
	ordinal?: number;
}

/** One round of an agent's run: its loads, its saves, and its end. */
export class Round {
	private readonly notes: Notes;
	private readonly histories: Message[][] = [];
	private loads = 0;
	private kept?: Promise<Message[][] | undefined>;
	private loaded?: Composed;

	constructor(private readonly options: RoundOptions) {
		this.notes = options.run.notes;
	}

	async load(input: string | undefined): Promise<Message[]> {
		const { scope, run } = this.options;
		const place = this.loads++;
		return await scope.observer.step('load', async (report) => {
			if (run.isResumed && this.notes.keptAs) this.kept ??= keptHistories(scope, this.rounds());
			const first = (await this.kept)?.[place];
			if (first) report({ sameAsFirstRound: true, messageCount: first.length });
			const view = first ? undefined : await this.composeView(input);
			if (view) report(view);
			return (this.histories[place] = first ?? view?.messages ?? []);
		});
	}

	async save(given: MessageRecord[]): Promise<void> {
		await this.store(this.options.run.record(given));
	}

	/** Stores what a failed run left, and gives work that a load started a short time to finish. */
	async close(): Promise<void> {
		const { scope, run, composition } = this.options;
		for (const turn of run.unfinished()) {
			// The observer has shown the failure, which must not replace the agent's own outcome.
			await this.store(turn).catch(() => {});
		}
		await Promise.all([
			this.carryHistories().catch((error: unknown) =>
				scope.observer.warn(
					`The history was not kept for this run's next round: ${messageOf(error)}`,
				),
			),
			composition.recent.settle?.(),
			composition.recallTokens && import('./context/recall').then(({ settle }) => settle(scope)),
		]);
		await composition.facts?.source.settle();
	}

	private async composeView(input: string | undefined) {
		const { scope, run, composition, onEmpty } = this.options;
		const wantsQuestion = composition.recallTokens !== undefined || composition.facts;
		const composed = await compose(
			scope,
			composition,
			wantsQuestion ? this.options.question(input) : undefined,
		);
		const { head, shelf, nextOrdinal, view } = (this.loaded = composed);
		if (!run.isResumed || this.notes.generation === undefined) {
			Object.assign(this.notes, { generation: head.generation, userGeneration: shelf?.generation });
		}
		this.notes.ordinal = nextOrdinal;
		if (shelf) composition.facts?.source.learnIfDue(shelf);
		if (head.entries.length === 0 && !view.summary) await onEmpty?.();
		return view;
	}

	private async store(turn: MessageRecord[]): Promise<void> {
		const { scope, run, structuredOutput } = this.options;
		if (turn.length === 0) return;
		const saving = scope.observer.step('save', async (report) => {
			const records = structuredOutput ? withoutOutputWrapper(turn) : turn;
			const { head, shelf } = this.loaded ?? {};
			const { generation, userGeneration, ordinal } = this.notes;
			const how = { generation, userGeneration, ordinal, head, shelf };
			// What was read is out of date after this, and the next turn has the next number.
			this.loaded = undefined;
			if (ordinal) this.notes.ordinal = ordinal + 1;
			const messages = records.map((record) => ({ record }));
			if (await appendMessages(scope, messages, how)) {
				noteNewTurn(scope, messages.length);
				report({ messages: records.flatMap((record) => normalize(shallowRecord(record)) ?? []) });
			} else {
				scope.observer.warn(
					'This turn was not stored, because the conversation or its user was deleted while the agent answered.',
				);
			}
		});
		await saving.catch((error: unknown) => {
			run.notStored(turn);
			throw error;
		});
	}

	private async carryHistories(): Promise<void> {
		const { scope, run } = this.options;
		if (!run.continues()) {
			if (this.notes.keptAs) await releaseHistories(scope, this.rounds());
			delete this.notes.keptAs;
		} else if (this.histories.length > ((await this.kept)?.length ?? 0)) {
			this.notes.keptAs ??= randomUUID();
			await keepHistories(scope, this.rounds(), this.histories);
		}
	}

	private rounds(): RunOfRounds {
		const { keptAs = '', generation } = this.notes;
		return { id: keptAs, generation, mayWait: this.options.run.mayWait };
	}
}
