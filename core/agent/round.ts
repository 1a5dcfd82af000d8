import { randomUUID } from 'node:crypto';

import { appendMessages, type AppendOptions, type NewMessage } from '../conversation/append';
import { takeBackTurn } from '../conversation/erase';
import { beginWaiting, type TurnStart } from '../conversation/turn-start';
import { removeWaitingRun, WaitingRuns } from '../conversation/waiting-runs';
import { appendWithUploads, notAmong, withUploads } from '../features/files/agents-turn';
import { type ReadUpload, readUploads } from '../features/files/keep';
import { type ShownFile, withContents } from '../features/files/show';
import {
	attributedMessages,
	isPartOf,
	startOf,
	type Ticket,
	uploadsIn,
} from '../features/gate/ticket';
import { appendAnswer, burstsAnsweredBy } from '../features/gate/turn';
import { withoutOutputWrapper } from '../messages/agent-text';
import { type MessageRecord, shallowRecord } from '../messages/codec';
import type { Message } from '../messages/message';
import { normalize } from '../messages/normalize';
import type { Scope } from '../scope/scope';
import { Transaction } from '../storage/transaction';
import { update } from '../storage/update';
import { type Identity, userOf } from '../users/merged-keys';
import { messageOf } from '../util/errors';
import { noteNewTurn } from '../view/tail';
import { compose, type Composed, type Composition } from './compose';
import {
	cachedHistories,
	cacheHistories,
	fitsInExecution,
	isStillStored,
	type KeptHistories,
	type Shown,
} from './kept-histories';
import { withoutRepeatedQuestion } from './repeated-question';
import type { Run } from './run';
import { type MemoryTools, toolUseIn } from './tool/turn-notes';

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
	/** Called when a load finds the conversation empty. */
	onEmpty?: () => Promise<void>;
}

/** What the run's later rounds need of its first. */
interface Notes {
	/** Set once the run is known to go on. */
	runId?: string;
	/** For a run that may be put to wait. */
	kept?: KeptHistories;
	/** It is among the conversation's waiting runs. */
	isNoted?: boolean;
	/** When the run first loaded, and the generations that it saw. */
	startedAt?: number;
	generation?: string;
	userGeneration?: string;
	/** Whom the User Key stood for, where it was one that had been merged. */
	person?: Identity;
	ordinal?: number;
	/** For each of the run's loads, the files that its history is given with. */
	files?: Record<number, ShownFile[]>;
}

/** An execution may wait across an update of the package. In 0.2.0, `runId` was called `keptAs`. */
function upgrade(notes: Notes & { keptAs?: string }): Notes {
	if (notes.keptAs !== undefined) notes.runId = notes.keptAs;
	delete notes.keptAs;
	return notes;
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
		this.notes = upgrade(options.run.notes);
		const { scope } = options;
		if (scope.user && this.notes.person)
			Object.assign(scope.user, userOf(scope, this.notes.person));
	}

	async load(input: string | undefined): Promise<Message[]> {
		const { scope, run, composition } = this.options;
		const place = this.loads++;
		return await scope.observer.step('load', async (report) => {
			if (run.isResumed) this.kept ??= this.keptHistories();
			const first = (await this.kept)?.[place];
			if (first) report({ sameAsFirstRound: true, messageCount: first.length });
			const view = first ? undefined : await this.composeView(input, place);
			if (view) report(view);
			const history = (this.histories[place] = first ?? view?.messages ?? []);
			const files = this.notes.files?.[place];
			const { passedFiles } = composition;
			return files && passedFiles
				? await withContents(scope, history, files, passedFiles)
				: history;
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

	private async composeView(input: string | undefined, place: number) {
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
			bursts.length > 0 ? (entry) => isPartOf(bursts, entry, run.isResumed) : undefined,
		);
		const { head, shelf, nextOrdinal, view, shown, files } = (this.loaded = composed);
		if (files.length > 0 || this.notes.files)
			this.notes.files = { ...this.notes.files, [place]: files };
		this.shown.push(shown);
		if (!run.isResumed || this.notes.generation === undefined) {
			const began = { generation: head.generation, userGeneration: shelf?.generation };
			Object.assign(this.notes, began, { startedAt: head.now });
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
		const { scope, run } = this.options;
		if (turn.length === 0) return;
		const saving = scope.observer.step('save', async (report) => {
			const stored = await this.append(turn);
			if (stored) {
				report({
					messages: stored.flatMap(({ record }) => normalize(shallowRecord(record)) ?? []),
				});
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

	/** Gives the messages as they were stored, or undefined if the conversation or its user was erased meanwhile. */
	private async append(turn: MessageRecord[]): Promise<NewMessage[] | undefined> {
		const { scope, composition, structuredOutput, memoryTools, bursts } = this.options;
		const records = structuredOutput ? withoutOutputWrapper(turn) : turn;
		const { tickets, isGuess } = burstsAnsweredBy(this.options.run.itemOf?.(turn), bursts);
		const toolUse = memoryTools && toolUseIn(records, memoryTools);
		const options: AppendOptions = {
			starts: [this.start(), ...tickets.map(startOf)],
			ordinal: this.notes.ordinal,
			saveId: toolUse?.saveId,
			isAgentsTurn: true,
			loaded: { head: this.loaded?.head, shelf: this.loaded?.shelf },
		};
		// What was read is out of date after this, and the next turn has the next number.
		this.loaded = undefined;
		if (options.ordinal) this.notes.ordinal = options.ordinal + 1;

		const unstored = await withoutRepeatedQuestion(scope, this.options.run, records);
		const finish = (messages: NewMessage[]) => toolUse?.applyTo(messages) ?? messages;
		const uploads = await this.uploadsOf(turn, tickets);
		let stored: NewMessage[] | undefined;
		if (tickets.length > 0) {
			const finishIn = (messages: NewMessage[], tx: Transaction) =>
				withUploads(tx, scope, finish(messages), uploads);
			const answer = { tickets, isGuess, turn: unstored, finish: finishIn };
			stored = await appendAnswer(scope, answer, options);
		} else {
			const messages = finish(unstored.map((record) => ({ record })));
			if (uploads.length > 0)
				stored = await appendWithUploads(scope, { turn: messages, uploads }, options);
			else if ((await appendMessages(scope, messages, options)) === 'done') stored = messages;
		}

		if (!stored) {
			if (toolUse?.saveId && scope.user) await takeBackTurn(scope, scope.user, toolUse.saveId);
			return undefined;
		}
		toolUse?.markStored();
		noteNewTurn(scope, stored.length);
		if (this.loads > 0) await composition.facts?.source.afterSave();
		return stored;
	}

	private async uploadsOf(turn: MessageRecord[], tickets: Ticket[]): Promise<ReadUpload[]> {
		const { scope, run } = this.options;
		const atGate = tickets.flatMap(({ messages }) => uploadsIn(messages));
		return await readUploads(scope, notAmong((await run.uploadsOf?.(turn)) ?? [], atGate));
	}

	private async keptHistories(): Promise<Message[][] | undefined> {
		const { scope, memoryTools } = this.options;
		const { runId, kept } = this.notes;
		if (!kept) return runId === undefined ? undefined : cachedHistories(scope, runId);
		if (await isStillStored(scope, kept, !!memoryTools?.notes.hasForgotten)) return kept.histories;
		this.notes.kept = undefined;
		return undefined;
	}

	private async carryHistories(): Promise<void> {
		const { scope, run } = this.options;
		const { histories, notes } = this;
		if (!run.continues()) return await this.releaseHistories();
		if (histories.length <= ((await this.kept)?.length ?? 0)) return;
		const runId = (notes.runId ??= randomUUID());
		const kept = { histories, shown: [...(notes.kept?.shown ?? []), ...this.shown] };
		notes.kept = run.mayWait && fitsInExecution(kept) ? kept : undefined;
		if (!notes.kept) cacheHistories(scope, runId, histories);
		if (run.mayWait && (await beginWaiting(scope, runId, this.start())) === 'done')
			notes.isNoted = true;
		this.tellTools();
	}

	private async releaseHistories(): Promise<void> {
		const { scope } = this.options;
		const { runId, isNoted } = this.notes;
		Object.assign(this.notes, { runId: undefined, kept: undefined, isNoted: undefined });
		if (runId === undefined) return;
		cacheHistories(scope, runId, undefined);
		if (isNoted)
			await update(scope.session, { documents: [WaitingRuns] }, (tx) =>
				removeWaitingRun(tx, runId),
			);
	}

	private tellTools(more?: { isPrivate: boolean }): void {
		const { memoryTools } = this.options;
		if (memoryTools) Object.assign(memoryTools.notes, { start: this.start() }, more);
	}

	private start(): TurnStart {
		const { user } = this.options.scope;
		const { startedAt: at, generation, userGeneration, runId, isNoted } = this.notes;
		const hasLoaded = user && userGeneration !== undefined;
		const users = hasLoaded ? [{ id: user.id, generation: userGeneration }] : [];
		return { at, generation, users, runId, isNoted };
	}
}
