// An agent that had its prompt before the gate was added still reads the trigger's text, which is one message of
// the burst. A prompt that rewrites the whole burst, as by translating or redacting it, is no such mistake.
import type { GateMessage } from '../../core/features/gate/state';
import type { Ticket } from '../../core/features/gate/ticket';
import { lettersOf } from '../../core/features/gate/wording';
import type { Scope } from '../../core/scope/scope';
import { asObject } from '../../core/util/json';
import { unescaped } from './channels/slack';
import { isGate } from './host/caller';
import { inputItemsOf } from './host/input-items';
import { callerOf, type NodeContext, ownNode } from './host/internals';
import { isExpression } from './session-key/fixed-text';
import { REFERENCE } from './session-key/message-fields';

/** The texts that a template's expressions read. */
function textsReadBy(ctx: NodeContext, raw: unknown, itemIndex: number): string[] {
	const input = inputItemsOf(ctx).at(itemIndex);
	const references = isExpression(raw) ? (raw.match(REFERENCE) ?? []) : [];
	return references.flatMap((reference) => {
		try {
			const value = input.evaluate(`{{ ${reference} }}`);
			return (typeof value === 'string' ? value : JSON.stringify(value ?? undefined)) ?? [];
		} catch {
			// The agent reports its own broken prompt.
			return [];
		}
	});
}

/** Without the line that names its attachment. */
function wordsOf({ text, attachment }: GateMessage): string {
	return attachment ? text.split('\n').slice(1).join('\n') : text;
}

/** Whether the texts have every message. Each needs a place of its own, so "ok thanks" does not stand for "ok". */
function hasAll(texts: string[], words: string[]): boolean {
	let rest = texts.join('\n');
	return words
		.toSorted((a, b) => b.length - a.length)
		.every((said) => {
			const found = [said, JSON.stringify(said).slice(1, -1)].find((form) => rest.includes(form));
			if (found) rest = rest.replace(found, '\n');
			return found !== undefined;
		});
}

/** Nodes whose parameters do not show which fields they read. */
const READS_ANY_FIELD = /langchain|\.(?:code|function|functionItem|executeWorkflow)$/;
/** An expression that reads the burst's text, all of its messages, or the whole item. */
const READS_BURST = /[.[]\W*chatInput|\.messages\b(?!\[)|[$.]json\b(?![.[?])/;

function nodesAfterGate(ctx: NodeContext) {
	const agent = callerOf(ctx).name;
	const before = ctx.getParentNodes(agent, { connectionType: 'main', includeNodeParameters: true });
	return before.filter(
		(node) => node.name !== agent && !isGate(node) && ctx.getParentNodes(node.name).some(isGate),
	);
}

/** Whether the template, or a node between the gate and the agent, may make another text of the whole burst. */
function mayRewriteBurst(ctx: NodeContext, raw: unknown): boolean {
	return (
		/chatInput\??\./.test(String(raw)) ||
		nodesAfterGate(ctx).some(
			({ type, parameters = {} }) =>
				READS_ANY_FIELD.test(type) || stringsIn(parameters).some((text) => READS_BURST.test(text)),
		)
	);
}

function stringsIn(value: unknown): string[] {
	if (typeof value === 'string') return [value];
	return typeof value === 'object' ? Object.values(value ?? {}).flatMap(stringsIn) : [];
}

/** In place of a message's index, for a prompt that stands for none of them. */
const NO_MESSAGE = -1;

/** The one message that a template stands for, or undefined if it has the burst. */
function onlyMessageIn(
	ctx: NodeContext,
	raw: unknown,
	{ messages, items }: Ticket,
): number | undefined {
	const texts = textsReadBy(ctx, raw, items?.[0] ?? 0);
	const words = messages.map(wordsOf);
	if (hasAll(texts, words)) return undefined;
	const spellings = [...texts, ...texts.map(unescaped)];
	const same = words.findLastIndex((said) => said !== '' && spellings.includes(said));
	if (same >= 0) return same;

	const letters = texts.map(lettersOf);
	const similar = words
		.map(lettersOf)
		.findLastIndex((said) => said !== '' && hasAll(letters, [said]));
	if (similar >= 0) return mayRewriteBurst(ctx, raw) ? undefined : similar;
	// The trigger has no text for a photo or a voice message, so the prompt is a stand-in or a transcription.
	if (words.at(-1) === '' && !String(raw).includes('chatInput')) return words.length - 1;
	// The trigger has a caption, a button or an edit in another field than its text.
	const readsOtherField = isExpression(raw) && !READS_BURST.test(raw) && !raw.includes('chatInput');
	return readsOtherField && nodesAfterGate(ctx).length === 0 ? NO_MESSAGE : undefined;
}

/** Warns of such a prompt, and has the other messages stored beside it. */
export function checkPromptsHaveBursts(ctx: NodeContext, scope: Scope, tickets: Ticket[]): void {
	const { name, parameters } = callerOf(ctx);
	const prompt = parameters.promptType === 'auto' ? '={{ $json.chatInput }}' : parameters.text;
	const { userMessage } = asObject(ownNode(ctx).parameters.options);
	for (const ticket of tickets) {
		const isItemKnown = tickets.length === 1 || ticket.items !== undefined;
		if (!isItemKnown || ticket.messages.length < 2) continue;
		const ofPrompt = onlyMessageIn(ctx, prompt, ticket);
		ticket.promptedBy = userMessage ? onlyMessageIn(ctx, userMessage, ticket) : ofPrompt;
		if (ofPrompt === undefined) continue;
		scope.observer.warn(
			`The Message Gate joined ${ticket.messages.length} messages, but the prompt of "${name}" has ${ofPrompt === NO_MESSAGE ? 'none' : 'only one'} of them. All are stored. To have all of them answered, set the prompt to {{ $json.chatInput }}.`,
		);
	}
}
