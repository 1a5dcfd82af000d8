// Recovers the text that a model writes together with a tool call. No agent saves that text. The model node's
// log has it, but does not say which item it belongs to.
import { isDeepStrictEqual } from 'node:util';

import { withoutReasoning } from '../../../core/models/reasoning';
import { asObject, isObject, tryParse } from '../../../core/util/json';
import { callerOf, isCalledInline, type NodeContext } from './internals';
import {
	findItemByPrompt,
	type ModelLog,
	type ModelRun,
	modelRunsIn,
	questionIn,
	requestBetween,
	type ToolRequest,
} from './model-log';
import { continuesOnFail } from './outcome';
import { itemCount } from './prompt';
import { type Call, type CallLog, runsOf } from './tool-calls';

/** Returns each item's question. It is lazy, because it evaluates an expression for each item. */
type Questions = () => string[];

export function answersItemsAtOnce(ctx: NodeContext): boolean {
	const { batchSize = 1 } = asObject(asObject(callerOf(ctx).parameters.options).batching);
	return batchSize !== 1 && itemCount(ctx) > 1;
}

/** The text of the model's answer for each item, in the round of Agent 3 that is ending. */
export function textOfRound(
	ctx: NodeContext,
	logs: ModelLog[],
	questions: Questions,
): Record<number, string> {
	const answers = modelRunsIn(ctx, logs).filter(({ text }) => text !== undefined);
	if (answers.every(({ text }) => !text)) return {};
	const isInOrder = answers.length === itemCount(ctx) && !answersItemsAtOnce(ctx);
	const items = answers.map(({ prompt }, place) =>
		isInOrder ? place : findItemByPrompt(prompt, questions()),
	);
	return Object.fromEntries(
		items.flatMap((item, place) =>
			item !== undefined && items.indexOf(item) === items.lastIndexOf(item)
				? [[item, answers[place]?.text ?? '']]
				: [],
		),
	);
}

/** Anthropic's client logs the arguments of a streamed call as if they were more text. */
function withoutStreamedArguments(text: string, calls: Call[]): string {
	if (!text.endsWith('}')) return text;
	for (const { index } of text.matchAll(/\{\s*["}]/g)) {
		const ending = tryParse(text.slice(index));
		if (!isObject(ending)) continue;
		const fields = Object.keys(ending).filter((field) => field !== 'hitlParameters');
		const areArguments = calls.some(({ args }) => fields.every((field) => field in args));
		return areArguments ? withoutStreamedArguments(text.slice(0, index), calls) : text;
	}
	return text;
}

/**
 * Attaches the text to only one of the calls that the model asked for together, so that it is stored once.
 */
function attachText(text: string, calls: Call[]): void {
	// A call that needs approval runs after the others, so the text is attached to another call if there is
	// one.
	const first = calls.find((call) => !call.isApproval) ?? calls[0];
	const said = withoutReasoning(withoutStreamedArguments(text, calls)).trim();
	if (first && said && !calls.some((call) => call.said)) first.said = said;
}

/** Attaches the previous round's text to the calls that the engine has just run. */
export function attachTextToEngineCalls(log: CallLog, calls: Call[]): void {
	for (const [item, text] of Object.entries(log.lastWords ?? {})) {
		attachText(
			text,
			calls.filter((call) => call.item === Number(item)),
		);
	}
	log.lastWords = undefined;
}

/** A model's answer with calls, as the next prompt repeats it. */
interface Repeated extends ToolRequest {
	repeatedAt: number;
}

function repeatOf(run: ModelRun, runs: ModelRun[]): Repeated | undefined {
	for (const later of runs) {
		const request = later.order > run.order && requestBetween(run.prompt, later.prompt);
		if (request) return { ...request, repeatedAt: later.order };
	}
	return undefined;
}

function orderOf(ctx: NodeContext, { node, runIndex }: Call): number {
	return runsOf(ctx, node)[runIndex]?.executionIndex ?? 0;
}

/** Where runs overlap, only a later prompt shows which of them asked for a call. */
function matchCallsToModelRuns(
	ctx: NodeContext,
	log: CallLog,
	open: Call[],
	runs: ModelRun[],
): void {
	const repeats = new Map(runs.map((run) => [run.order, repeatOf(run, runs)]));
	// A tool may log other arguments than it was given, such as defaults.
	for (const byArguments of [true, false]) {
		for (const call of open.filter(({ askedAt }) => askedAt === undefined)) {
			const ranAt = orderOf(ctx, call);
			const isAlike = ({ name, args }: { name?: unknown; args?: unknown }) =>
				name === call.name && (!byArguments || isDeepStrictEqual(args, call.args));
			call.askedAt = runs.find(({ order }) => {
				const repeat = repeats.get(order);
				if (!repeat || ranAt < order || ranAt > repeat.repeatedAt) return false;
				const found = log.calls.filter((other) => other.askedAt === order && isAlike(other));
				return found.length < repeat.calls.filter(isAlike).length;
			})?.order;
		}
	}
}

/**
 * For the calls that an agent ran without the engine, finds their round, their item and the text that came
 * with them.
 */
export function traceLoggedCalls(ctx: NodeContext, log: CallLog, questions: Questions): void {
	const open = log.calls.filter(
		(call) => call.isLogged && !call.isStored && call.askedAt === undefined,
	);
	if (open.length === 0) return;
	const caller = callerOf(ctx);
	const runs = modelRunsIn(ctx, log.modelLogs ?? []);
	const answers = runs.filter(({ text }) => text !== undefined);
	// A parent may give one sub-agent several tasks at once.
	const overlap = isCalledInline(ctx, caller)
		? new Set(runs.map(({ prompt }) => questionIn(prompt))).size > 1
		: answersItemsAtOnce(ctx);
	if (overlap) matchCallsToModelRuns(ctx, log, open, runs);
	for (const call of overlap ? [] : open) {
		call.askedAt = answers.findLast(({ order }) => order < orderOf(ctx, call))?.order;
	}

	// If items are answered one by one and none can be skipped, the calls belong to the next item that is
	// saved, and need no tracing.
	const needsItem = overlap || (itemCount(ctx) > 1 && continuesOnFail(caller));
	for (const run of answers.filter(({ order }) => open.some((call) => call.askedAt === order))) {
		const calls = log.calls.filter((call) => call.askedAt === run.order && !call.isStored);
		const item = needsItem ? findItemByPrompt(run.prompt, questions()) : undefined;
		for (const call of calls) Object.assign(call, { item, round: calls[0]?.round });
		if (needsItem && item === undefined) continue;
		// Some clients log no text for an answer that has calls.
		attachText(run.text || (repeatOf(run, runs)?.text ?? ''), calls);
	}
}
