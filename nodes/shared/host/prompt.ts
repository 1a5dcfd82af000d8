import { inputItemsOf } from './input-items';
import { callerOf, isCalledInline, type NodeContext, runningNode } from './internals';

/** Converts a value to text, or to undefined if it is blank. */
export function nonBlankText(value: unknown): string | undefined {
	const text = typeof value === 'string' ? value : JSON.stringify(value ?? undefined);
	return text?.trim() ? text : undefined;
}

/** What a sub-agent was called with, when its parent calls it inline. */
export function inlineArguments(ctx: NodeContext) {
	return isCalledInline(ctx, callerOf(ctx)) ? ctx.getInputData(0, 'ai_tool')[0]?.json : undefined;
}

/** Reads a parameter that holds text and is not a key, so it may use a model's arguments. */
export function readTextParameter(
	ctx: NodeContext,
	raw: unknown,
	itemIndex: number,
): string | undefined {
	if (typeof raw !== 'string' || !raw.startsWith('=')) return nonBlankText(raw);
	// $fromAI works only on the sub-agent itself, so its argument is looked up here.
	const argument = /\$fromai\(\s*['"`]([\w-]+)/i.exec(raw)?.[1];
	if (argument) {
		const given = inlineArguments(ctx) ?? runningNode(ctx).data.main?.[0]?.[itemIndex]?.json;
		return nonBlankText(given?.[argument]);
	}
	const input = inputItemsOf(ctx).at(itemIndex);
	return nonBlankText((input.model ?? input).evaluate(raw.slice(1)));
}

/** What the agent is about to ask its model. Agent 3 does not tell its memory. */
export function agentPrompt(ctx: NodeContext, itemIndex: number): string | undefined {
	const { promptType, text } = callerOf(ctx).parameters;
	const json = runningNode(ctx).data.main?.[0]?.[itemIndex]?.json;
	if (promptType === 'auto') return nonBlankText(json?.chatInput);
	if (promptType === 'guardrails') return nonBlankText(json?.guardrailsInput);
	try {
		return readTextParameter(ctx, text, itemIndex);
	} catch {
		// The agent reports its own broken prompt.
		return undefined;
	}
}

/** How many items the caller answers with this one memory. */
export function itemCount(ctx: NodeContext): number {
	return isCalledInline(ctx, callerOf(ctx)) ? 1 : Math.max(inputItemsOf(ctx).count, 1);
}

function commonPrefixAndSuffixLength(a: string, b: string): number {
	const most = Math.min(a.length, b.length);
	let start = 0;
	let end = 0;
	while (start < most && a[start] === b[start]) start++;
	while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
	return start + end;
}

/**
 * Finds the item that a saved question belongs to, which an agent never says. A prompt that includes the
 * current time differs between evaluations, so the closest one is taken if none is equal.
 */
export function findItemByQuestion(
	question: string,
	items: number[],
	promptOf: (item: number) => string,
): number | undefined {
	if (items.length <= 1) return items[0];
	const exact = items.find((item) => promptOf(item) === question);
	if (exact !== undefined) return exact;
	const likeness = items.map((item) => commonPrefixAndSuffixLength(promptOf(item), question));
	return items[likeness.indexOf(Math.max(...likeness))];
}
