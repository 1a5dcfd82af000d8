import { type Run, withKind } from '../../../core/agent/run';
import type { Upload } from '../../../core/features/files/keep';
import type { MessageRecord } from '../../../core/messages/codec';
import { plainMessage } from '../../../core/messages/message';
import type { JsonObject } from '../../../core/util/json';
import {
	answersItemsAtOnce,
	attachTextToEngineCalls,
	textOfRound,
	traceLoggedCalls,
} from './beside-calls';
import { callerOf, isTool, type NodeContext, runningNode } from './internals';
import { type ModelLog, modelLogsFromNow } from './model-log';
import { outcomeOf, type Try, tryOf } from './outcome';
import { agentPrompt, findItemByQuestion, itemCount, nonBlankText } from './prompt';
import type { RunState } from './run-state';
import { claimQuestion } from './shared-question';
import { type Call, engineRunsTools, recordLatestCalls, recordLoggedCalls } from './tool-calls';
import { completedRound, toolRecords } from './tool-records';
import { uploadsOf } from './uploads';
import { hasToolThatMayWait } from './wiring';

/**
 * A tool result that is recovered from n8n's run data is cut to this, well within the size limit for one
 * message.
 */
const MAX_RESULT_CHARS = 1_000_000;
/**
 * The limit in an interrupted turn. A huge result may be why the model failed, and must not fail every later
 * turn as well.
 */
const MAX_INTERRUPTED_RESULT_CHARS = 20_000;

/** The answer that Agents 1 and 2 return when they run out of rounds. */
const OUT_OF_ROUNDS_ANSWER = 'Agent stopped due to max iterations.';

const INTERRUPTED = withKind(
	plainMessage('ai', '[This turn was interrupted before a reply was given.]'),
	'interrupted',
);

function isAnswer({ content }: MessageRecord): boolean {
	return content !== OUT_OF_ROUNDS_ANSWER && nonBlankText(content) !== undefined;
}

/**
 * Assembles each item's whole turn exactly once, from the messages that the agent saves and the tool calls
 * that it leaves out.
 */
export class AgentRun implements Run {
	readonly notes: JsonObject;
	readonly mayWait: boolean;

	private readonly items: number[];
	private readonly thisTry: Try;
	/**
	 * The previous round's calls. They are the only ones that the agent itself saves, if it answers in this
	 * round.
	 */
	private readonly latestCalls: Call[];
	private readonly modelLogsOfRound: ModelLog[];
	private readonly prompts: string[] = [];
	private readonly itemOfTurn = new WeakMap<MessageRecord[], number>();
	private readonly undo = new WeakMap<MessageRecord[], () => void>();

	constructor(
		private readonly ctx: NodeContext,
		private readonly state: RunState,
		readonly isResumed: boolean,
		/** Applies the node's recording options to an item's finished turn. */
		private readonly shape: (turn: MessageRecord[], item: number) => MessageRecord[],
	) {
		this.notes = state.notes;
		this.mayWait = engineRunsTools(ctx) && hasToolThatMayWait(ctx);
		this.items = Array.from({ length: itemCount(ctx) }, (_, item) => item);
		this.thisTry = tryOf(ctx);
		const known = new Set(state.log.calls);
		this.latestCalls = recordLatestCalls(ctx, state.log);
		// A retry repeats known calls, and the failed try's text must not be attached to them.
		const newCalls = this.latestCalls.filter((call) => !known.has(call));
		attachTextToEngineCalls(state.log, newCalls);
		this.modelLogsOfRound = engineRunsTools(ctx) ? modelLogsFromNow(ctx) : [];
	}

	record(given: MessageRecord[]): MessageRecord[] {
		const question = given[0];
		const answer = given.at(-1);
		if (question?.type !== 'human' || answer?.type !== 'ai') return given;
		const toolMessages = given.slice(1, -1);
		const item = this.findItem(question, toolMessages);
		this.thisTry.handedOver.add(item);
		this.recordLoggedCalls();
		const calls = this.unstoredCalls(item).filter((call) => !this.mayBelongToOtherItem(call));
		if (!isAnswer(answer)) return this.interrupted(item, question, calls);
		// Agent 3 answers every item again in each round, and any agent in each try.
		if (this.state.stored[item] === 'answered' && calls.length === 0) return [];

		const kept = this.canStoreToolMessages(toolMessages, item) ? toolMessages : [];
		const handedOver = calls.filter((call) => kept.length > 0 && this.latestCalls.includes(call));
		const missing = calls.filter((call) => !handedOver.includes(call));
		return this.turn(item, question, calls, 'answered', [
			...toolRecords(this.ctx, missing, MAX_RESULT_CHARS),
			...completedRound(kept, handedOver),
			answer,
		]);
	}

	unfinished(): MessageRecord[][] {
		const outcome = outcomeOf(this.ctx, this.thisTry, this.items.length);
		if (outcome === 'continues') {
			// The model's text is read now, because by the next round another run of this agent may have logged
			// answers too.
			this.state.log.lastWords = textOfRound(this.ctx, this.modelLogsOfRound, this.questions);
			return [];
		}
		this.recordLoggedCalls();
		const unanswered = this.items.filter((item) => !this.state.stored[item]);
		const turns = new Set([...unanswered, ...this.items]);
		return [...turns].flatMap((item) => {
			const calls = this.unstoredCalls(item);
			// A failure before any tool ran has changed nothing, and the user will ask again.
			if (calls.length === 0 && (outcome === 'failed' || this.state.stored[item])) return [];
			const prompt = this.promptOf(item);
			if (calls.length === 0 && !prompt) return [];
			const turn = this.interrupted(item, plainMessage('human', prompt), calls);
			return turn.length > 0 ? [turn] : [];
		});
	}

	itemOf(turn: MessageRecord[]): number | undefined {
		return this.itemOfTurn.get(turn);
	}

	async uploadsOf(turn: MessageRecord[]): Promise<Upload[]> {
		const item = this.itemOf(turn);
		// A sub-agent's task is not the user's message.
		if (item === undefined || isTool(this.ctx, callerOf(this.ctx))) return [];
		return await uploadsOf(this.ctx, runningNode(this.ctx).data.main?.[0]?.[item]);
	}

	notStored(turn: MessageRecord[]): void {
		this.undo.get(turn)?.();
	}

	claimQuestion(sessionId: string, question: string): string | undefined {
		return claimQuestion(this.ctx, sessionId, question);
	}

	continues(): boolean {
		return outcomeOf(this.ctx, this.thisTry, this.items.length) === 'continues';
	}

	private readonly questions = () => this.items.map((item) => this.promptOf(item));

	private recordLoggedCalls(): void {
		recordLoggedCalls(this.ctx, this.state.log);
		traceLoggedCalls(this.ctx, this.state.log, this.questions);
	}

	/** Where items are answered in parallel, a call that is not traced to its item yet may be another item's. */
	private mayBelongToOtherItem({ isLogged, askedAt }: Call): boolean {
		const isLast = this.thisTry.handedOver.size === this.items.length;
		return isLogged === true && askedAt === undefined && !isLast && answersItemsAtOnce(this.ctx);
	}

	private promptOf(item: number): string {
		return (this.prompts[item] ??= agentPrompt(this.ctx, item) ?? '');
	}

	private findItem(question: MessageRecord, toolMessages: MessageRecord[]): number {
		const open = this.items.filter((item) => !this.thisTry.handedOver.has(item));
		const ids = toolMessages.map((record) => record.tool_call_id);
		const byCall = open.filter((item) =>
			this.latestCalls.some((call) => call.item === item && ids.includes(call.id)),
		);
		const candidates = byCall.length > 0 ? byCall : open;
		const text = nonBlankText(question.content) ?? '';
		return findItemByQuestion(text, candidates, (item) => this.promptOf(item)) ?? 0;
	}

	/**
	 * Whether the tool messages that the agent saves can be stored. After a retry they are duplicated, or
	 * already stored.
	 */
	private canStoreToolMessages(toolMessages: MessageRecord[], item: number): boolean {
		const ids = toolMessages.flatMap((record) => record.tool_call_id ?? []);
		const isStored = this.latestCalls.some((call) => call.item === item && call.isStored);
		return !isStored && new Set(ids).size === ids.length;
	}

	private unstoredCalls(item: number): Call[] {
		return this.state.log.calls.filter((call) => !call.isStored && (call.item ?? item) === item);
	}

	private interrupted(item: number, question: MessageRecord, calls: Call[]): MessageRecord[] {
		if (this.state.stored[item] && calls.length === 0) return [];
		const toolMessages = toolRecords(this.ctx, calls, MAX_INTERRUPTED_RESULT_CHARS);
		return this.turn(item, question, calls, 'interrupted', [...toolMessages, INTERRUPTED]);
	}

	/**
	 * Builds the turn, and marks the item's question and these calls as stored. `notStored` undoes the marks.
	 */
	private turn(
		item: number,
		question: MessageRecord,
		calls: Call[],
		ending: 'answered' | 'interrupted',
		reply: MessageRecord[],
	): MessageRecord[] {
		const before = this.state.stored[item];
		const turn = this.shape(before ? reply : [question, ...reply], item);
		const setStored = (isStored: boolean) => {
			this.state.stored[item] = isStored ? ending : before;
			for (const call of calls) call.isStored = isStored;
		};
		setStored(true);
		this.itemOfTurn.set(turn, item);
		this.undo.set(turn, () => setStored(false));
		return turn;
	}
}
