import { randomUUID } from 'node:crypto';

import { compose, type Composed, type Composition } from './compose';
import { noteNewTurn } from '../view/tail';
import { isStillStored, originsOfView, type Shown } from './view-origins';
import { type Appending, appendMessages, type NewMessage } from '../conversation/append';
import { takeBackTurn } from '../conversation/erase';
import {
	type Home,
	keepHistories,
	keptHistories,
	releaseHistories,
	type RunOfRounds,
} from './kept-histories';
import type { TurnStart } from '../conversation/turn-start';
import { messageOf } from '../util/errors';
import { attributedMessages, startOf, type Ticket } from '../features/gate/ticket';
import { appendAnswer, burstsAnsweredBy } from '../features/gate/turn';
import { withoutOutputWrapper } from '../messages/agent-text';
import { type MessageRecord, shallowRecord } from '../messages/codec';
import type { Message } from '../messages/message';
import { normalize } from '../messages/normalize';
import type { Run } from './run';
import type { Scope } from '../scope/scope';
import { hasFullRights } from '../storage/rights';
import { afterTools, type MemoryTools } from './tool/turn-notes';
import { type Identity, userOf } from '../users/merged-keys';

export interface RoundOptions {
	scope: Scope;
	composition: Composition;
	run: Run;
	/** What left a Message Gate for this agent to answer. */
	bursts: Ticket[];
	memoryTools?: MemoryTools;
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
	home?: Home;
	/** False where the store's rights allow no documents. */
	canStore?: boolean;
	isNoted?: boolean;
	/** When the run first loaded, and the generations that it saw. */
	startedAt?: number;
	generation?: string;
	userGeneration?: string;
	/** Whom the User Key stood for, where it was one that had been merged. */
	person?: Identity;
	ordinal?: number;
}

/** One round of an agent's run: its loads, its saves, and its end. */
export class Round {
	private readonly notes: Notes;
	private readonly histories: Message[][] = [];
	private readonly shown: Shown[] = [];
	private loads = 0;
	private kept?: Promise<Message[][] | undefined>;
	private loaded?: Composed;

	constructor(private readonly options: RoundOptions) {
		this.notes = options.run.notes;
		const { scope } = options;
		if (scope.user && this.notes.person)
			Object.assign(scope.user, userOf(scope, this.notes.person));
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
			composition.recallTokens && import('../features/recall').then(({ settle }) => settle(scope)),
		]);
		await composition.facts?.source.settle();
	}

	private async composeView(input: string | undefined) {
		const { scope, run, composition, bursts, onEmpty } = this.options;
		const wantsQuestion = composition.recallTokens !== undefined || composition.facts;
		const givenId = scope.user?.id;
		// An anonymous writer beside a known one is someone else.
		const otherWriters = bursts
			.flatMap((ticket) => attributedMessages(scope, ticket))
			.flatMap(({ user = '' }) => (user === givenId ? [] : user));
		const composed = await compose(
			scope,
			composition,
			wantsQuestion ? this.options.question(input) : undefined,
			otherWriters,
		);
		const { head, shelf, nextOrdinal, view, shown } = (this.loaded = composed);
		this.shown.push(shown);
		if (!run.isResumed || this.notes.generation === undefined) {
			const began = { generation: head.generation, userGeneration: shelf?.generation };
			Object.assign(this.notes, began, { startedAt: head.now, canStore: hasFullRights(head) });
		}
		const { user } = scope;
		if (user && user.id !== givenId) this.notes.person = { id: user.id, key: user.key };
		this.notes.ordinal = nextOrdinal;
		this.tellTools({ isPrivate: composed.isPrivate });
		const notice = scope.store.notice?.();
		if (notice) scope.observer.warn(notice);
		if (shelf) composition.facts?.source.afterLoad(shelf);
		if (head.entries.length === 0 && !view.summary) await onEmpty?.();
		return view;
	}

	private async store(turn: MessageRecord[]): Promise<void> {
		const { scope, run, composition, structuredOutput, memoryTools, bursts } = this.options;
		if (turn.length === 0) return;
		const saving = scope.observer.step('save', async (report) => {
			const records = structuredOutput ? withoutOutputWrapper(turn) : turn;
			const { head, shelf } = this.loaded ?? {};
			const { ordinal } = this.notes;
			const tickets = burstsAnsweredBy(records, bursts);
			const starts = [this.start(), ...tickets.map(startOf)];
			// What was read is out of date after this, and the next turn has the next number.
			this.loaded = undefined;
			if (ordinal) this.notes.ordinal = ordinal + 1;
			let messages: NewMessage[] = [];
			let used: ReturnType<typeof afterTools> | undefined;
			const finish = (attributed: NewMessage[]): [NewMessage[], Appending] => {
				used = memoryTools && afterTools(attributed, memoryTools);
				messages = used?.messages ?? attributed;
				return [messages, { starts, ordinal, head, shelf, turn: used?.turn, isAgentsTurn: true }];
			};
			const isStored =
				tickets.length > 0
					? await appendAnswer(scope, tickets, records, finish)
					: await appendMessages(scope, ...finish(records.map((record) => ({ record }))));
			if (isStored) {
				used?.markStored();
				noteNewTurn(scope, messages.length);
				if (this.loads > 0) await composition.facts?.source.afterSave();
				report({
					messages: messages.flatMap(({ record }) => normalize(shallowRecord(record)) ?? []),
				});
			} else {
				if (used?.turn && scope.user) await takeBackTurn(scope, scope.user, used.turn);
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
		const { histories, shown, notes } = this;
		if (!run.continues()) {
			if (notes.keptAs) await releaseHistories(scope, this.rounds());
			Object.assign(notes, { keptAs: undefined, home: undefined, isNoted: undefined });
		} else if (histories.length > ((await this.kept)?.length ?? 0)) {
			notes.keptAs ??= randomUUID();
			const views = {
				histories,
				contents: shown.map((each) => originsOfView(scope, each)),
				areCurrent: async () =>
					(await Promise.all(shown.map((each) => isStillStored(scope, each)))).every(Boolean),
			};
			Object.assign(notes, await keepHistories(scope, this.rounds(), views));
			this.tellTools();
		}
	}

	private tellTools(more?: { isPrivate: boolean }): void {
		const { memoryTools } = this.options;
		if (memoryTools) Object.assign(memoryTools.notes, { start: this.start() }, more);
	}

	private start(): TurnStart {
		const { user } = this.options.scope;
		const { startedAt: at, generation, userGeneration, keptAs: runId, isNoted } = this.notes;
		const hasLoaded = user && userGeneration !== undefined;
		const users = hasLoaded ? [{ id: user.id, generation: userGeneration }] : [];
		return { at, generation, users, runId, isNoted };
	}

	private rounds(): RunOfRounds {
		const { keptAs: runId = '', home, canStore = true } = this.notes;
		return { ...this.start(), runId, home, mayWait: this.options.run.mayWait && canStore };
	}
}
