import type { JsonObject } from '../../../core/util/json';
import type { MessageRecord } from '../../../core/messages/codec';
import { plainMessage } from '../../../core/messages/message';
import { type Run, withKind } from '../../../core/agent/run';
import {
	answersItemsAtOnce,
	noteWordsOfEngineCalls,
	traceLoggedCalls,
	wordsOfRound,
} from './beside-calls';
import type { NodeContext } from './internals';
import { type ModelLog, modelLogsFromNow } from './model-log';
import { outcomeOf, type Try, tryOf } from './outcome';
import { agentPrompt, asWords, itemAsking, itemCount } from './prompt';
import type { RunState } from './run-state';
import { type Call, engineRunsTools, noteLatestCalls, noteLoggedCalls } from './tool-calls';
import { completedRound, toolRecords } from './tool-records';
import { hasToolThatMayWait } from './wiring';

/** Keeps a result that is put back well within the limit for one message. */
const MAX_RESULT_CHARS = 1_000_000;
/** A huge result may be what the model failed on, and must not fail every later turn as well. */
const MAX_INTERRUPTED_RESULT_CHARS = 20_000;

/** What Agents 1 and 2 give as their answer when they run out of rounds. */
const GAVE_UP = 'Agent stopped due to max iterations.';

const INTERRUPTED = withKind(
	plainMessage('ai', '[This turn was interrupted before a reply was given.]'),
	'interrupted',
);

function isAnswer({ content }: MessageRecord): boolean {
	return content !== GAVE_UP && asWords(content) !== undefined;
}

/** Puts together each item's whole turn, once, from what n8n's agents hand over and what they do not. */
export class AgentRun implements Run {
	readonly notes: JsonObject;
	readonly mayWait: boolean;

	private readonly items: number[];
	private readonly thisTry: Try;
	/** The calls that the agent itself hands over, if it answers in this round. */
	private readonly latestCalls: Call[];
	private readonly modelLogsOfRound: ModelLog[];
	private readonly prompts: string[] = [];
	private readonly undo = new WeakMap<MessageRecord[], () => void>();

	constructor(
		private readonly ctx: NodeContext,
		private readonly state: RunState,
		readonly isResumed: boolean,
		/** The last step for each item's turn. */
		private readonly shape: (turn: MessageRecord[], item: number) => MessageRecord[],
	) {
		this.notes = state.notes;
		this.mayWait = engineRunsTools(ctx) && hasToolThatMayWait(ctx);
		this.items = Array.from({ length: itemCount(ctx) }, (_, item) => item);
		this.thisTry = tryOf(ctx);
		const known = new Set(state.log.calls);
		this.latestCalls = noteLatestCalls(ctx, state.log);
		// A retry brings the same calls again, and what the failed try said was not beside them.
		const newCalls = this.latestCalls.filter((call) => !known.has(call));
		noteWordsOfEngineCalls(state.log, newCalls);
		this.modelLogsOfRound = engineRunsTools(ctx) ? modelLogsFromNow(ctx) : [];
	}

	record(given: MessageRecord[]): MessageRecord[] {
		const [question, answer] = [given[0], given.at(-1)];
		if (question?.type !== 'human' || answer?.type !== 'ai') return given;
		const traffic = given.slice(1, -1);
		const item = this.itemOf(question, traffic);
		this.thisTry.handedOver.add(item);
		this.noteLoggedCalls();
		const calls = this.unstoredCalls(item).filter((call) => !this.mayBeAnothers(call));
		if (!isAnswer(answer)) return this.interrupted(item, question, calls);
		// Agent 3 answers every item again in each round, and any agent in each try.
		if (this.state.stored[item] === 'answered' && calls.length === 0) return [];

		const kept = this.isUsable(traffic, item) ? traffic : [];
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
			// By the next round, another run of this agent may have logged answers too.
			this.state.log.lastWords = wordsOfRound(this.ctx, this.modelLogsOfRound, this.questions);
			return [];
		}
		this.noteLoggedCalls();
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

	notStored(turn: MessageRecord[]): void {
		this.undo.get(turn)?.();
	}

	continues(): boolean {
		return outcomeOf(this.ctx, this.thisTry, this.items.length) === 'continues';
	}

	private readonly questions = () => this.items.map((item) => this.promptOf(item));

	private noteLoggedCalls(): void {
		noteLoggedCalls(this.ctx, this.state.log);
		traceLoggedCalls(this.ctx, this.state.log, this.questions);
	}

	/** Where items are answered in parallel, a call that is not traced to its item yet may be another item's. */
	private mayBeAnothers({ isLogged, askedAt }: Call): boolean {
		const isLast = this.thisTry.handedOver.size === this.items.length;
		return isLogged === true && askedAt === undefined && !isLast && answersItemsAtOnce(this.ctx);
	}

	private promptOf(item: number): string {
		return (this.prompts[item] ??= agentPrompt(this.ctx, item) ?? '');
	}

	private itemOf(question: MessageRecord, traffic: MessageRecord[]): number {
		const open = this.items.filter((item) => !this.thisTry.handedOver.has(item));
		const ids = traffic.map((record) => record.tool_call_id);
		const byCall = open.filter((item) =>
			this.latestCalls.some((call) => call.item === item && ids.includes(call.id)),
		);
		const candidates = byCall.length > 0 ? byCall : open;
		const text = asWords(question.content) ?? '';
		return itemAsking(text, candidates, (item) => this.promptOf(item)) ?? 0;
	}

	/** A retry hands the round's calls over once for each try, or after they have been stored. */
	private isUsable(traffic: MessageRecord[], item: number): boolean {
		const ids = traffic.flatMap((record) => record.tool_call_id ?? []);
		const isStored = this.latestCalls.some((call) => call.item === item && call.isStored);
		return !isStored && new Set(ids).size === ids.length;
	}

	private unstoredCalls(item: number): Call[] {
		return this.state.log.calls.filter((call) => !call.isStored && (call.item ?? item) === item);
	}

	private interrupted(item: number, question: MessageRecord, calls: Call[]): MessageRecord[] {
		if (this.state.stored[item] && calls.length === 0) return [];
		const traffic = toolRecords(this.ctx, calls, MAX_INTERRUPTED_RESULT_CHARS);
		return this.turn(item, question, calls, 'interrupted', [...traffic, INTERRUPTED]);
	}

	/** Takes the item's question and these calls as stored from now on. */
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
		this.undo.set(turn, () => setStored(false));
		return turn;
	}
}
